// SPDX-License-Identifier: GPL-2.0
/*
 * A report hears only of QPs that belong to it. Of a peer that does not, it
 * learns the attributes that the two have to agree on, and a completion's cause.
 */

#include <linux/hashtable.h>
#include <linux/pid_namespace.h>
#include <linux/sched/mm.h>
#include <linux/slab.h>
#include <rdma/loopback-abi.h>

#include "strict/checker.h"
#include "trace/names.h"

/* A verb can be refused in any context, and knows only the process that has called it. */
static DEFINE_HASHTABLE(lb_checkers, 6);
static DEFINE_SPINLOCK(lb_checkers_lock);

static void lb_checker_enlist(struct lb_checker *checker, struct lb_report **reports,
			      unsigned int count)
{
	unsigned int i;

	for (i = 0; i < count; i++) {
		checker->reports[i] = reports[i];
		checker->pids[i] = pid_nr_ns(task_tgid(current), ns_of_pid(reports[i]->owner));
	}
	checker->nr_reports = count;
	checker->mm = current->mm;
	mmgrab(checker->mm);
	spin_lock(&lb_checkers_lock);
	hash_add_rcu(lb_checkers, &checker->node, (unsigned long)checker->mm);
	spin_unlock(&lb_checkers_lock);
}

static void lb_reports_put(struct lb_report **reports, unsigned int count)
{
	while (count--)
		lb_report_put(reports[count]);
}

/* For the calling process, or for the kernel. Returns NULL if it is not to be strict. */
struct lb_checker *lb_checker_create(struct ib_device *ibdev, bool user)
{
	struct lb_report *reports[LB_MAX_NESTED];
	unsigned int count = user ? lb_reports_join(reports) : 0;
	struct lb_checker *checker;

	if (!count && !READ_ONCE(to_lb_device(ibdev)->strict))
		return NULL;

	checker = kzalloc_obj(*checker, GFP_KERNEL_ACCOUNT);
	if (!checker) {
		lb_reports_put(reports, count);
		return ERR_PTR(-ENOMEM);
	}
	checker->ibdev = ibdev;
	if (user) {
		checker->pid = task_tgid_nr(current);
		get_task_comm(checker->comm, current->group_leader);
	}
	xa_init_flags(&checker->stacks, XA_FLAGS_ALLOC1 | XA_FLAGS_ACCOUNT);
	lb_watch_init(&checker->watch);
	INIT_LIST_HEAD(&checker->suspects);
	spin_lock_init(&checker->suspects_lock);
	mutex_init(&checker->suspects_mutex);
	if (count)
		lb_checker_enlist(checker, reports, count);
	return checker;
}

void lb_checker_destroy(struct lb_checker *checker)
{
	if (!checker)
		return;
	lb_watch_destroy(&checker->watch);
	lb_stacks_destroy(&checker->stacks);
	if (checker->nr_reports) {
		spin_lock(&lb_checkers_lock);
		hash_del_rcu(&checker->node);
		spin_unlock(&lb_checkers_lock);
		mmdrop(checker->mm);
	}
	lb_reports_put(checker->reports, checker->nr_reports);
	kfree_rcu(checker, rcu);
}

/* What our provider is told of a context that has @checker, which may be NULL. */
u32 lb_checker_flags(const struct lb_checker *checker)
{
	if (!checker)
		return 0;
	return LB_CONTEXT_IS_STRICT | (checker->nr_reports ? LB_CONTEXT_WANTS_STACKS : 0);
}

/* Whether anyone wants @finding to be looked for. @checker may be NULL. */
bool lb_checks(const struct lb_checker *checker, enum lb_finding finding)
{
	unsigned int i;

	if (!checker)
		return false;
	for (i = 0; i < checker->nr_reports; i++)
		if (!test_bit(finding, &checker->reports[i]->suppressed))
			return true;
	return !checker->nr_reports;
}

/* @checker may be NULL. */
void lb_checker_note_dereg(struct lb_checker *checker, u32 key)
{
	u32 place;

	if (!checker)
		return;
	place = (u32)atomic_inc_return(&checker->nr_deregistered);
	WRITE_ONCE(checker->deregistered[place % ARRAY_SIZE(checker->deregistered)], key);
}

/* This tells a key that has gone from one that never was. */
bool lb_checker_saw_dereg(const struct lb_checker *checker, u32 key)
{
	int i;

	for (i = 0; key && i < ARRAY_SIZE(checker->deregistered); i++)
		if (READ_ONCE(checker->deregistered[i]) == key)
			return true;
	return false;
}

static void lb_describe(struct lb_report_entry *entry, const char *comm, const char *name)
{
	strscpy(entry->comm, comm, sizeof(entry->comm));
	strscpy(entry->name.text, name, sizeof(entry->name.text));
}

static void lb_describe_post(struct lb_checker *checker, struct lb_report *report,
			     struct lb_report_entry *entry, u32 qp_num, const struct lb_label *post)
{
	entry->qp_num = qp_num;
	if (!post)
		return;
	entry->wr_id = post->wr_id;
	entry->flags |= LB_ENTRY_HAS_WR_ID;
	report->stacks[entry - report->entries] = lb_stack_get(&checker->stacks, post->stack);
}

/* The log gets no wr_id, which for the kernel's users is a pointer. */
static void lb_log_finding(struct lb_checker *checker, enum lb_finding finding, u32 qp_num,
			   struct va_format *text)
{
	const struct lb_finding_kind *kind = &lb_findings[finding];

	if (test_and_set_bit(finding, &checker->logged))
		return;
	if (checker->pid)
		ibdev_notice_ratelimited(checker->ibdev, "%s: QP %u (pid %d) %pV. %s\n",
					 kind->name, qp_num, checker->pid, text, kind->fix);
	else
		ibdev_notice_ratelimited(checker->ibdev, "%s: QP %u (kernel) %pV. %s\n",
					 kind->name, qp_num, text, kind->fix);
}

/*
 * Report a mistake, in words that follow "QP 5". Returns false if it is not looked
 * for, and the request is to go on as it would outside strict mode.
 */
bool lb_find(struct lb_checker *checker, enum lb_finding finding, u32 qp_num,
	     const struct lb_label *post, const char *fmt, ...)
{
	const struct lb_finding_kind *kind = &lb_findings[finding];
	struct va_format text = { .fmt = fmt };
	struct lb_report_entry *entry;
	unsigned long flags;
	unsigned int i;
	va_list args;

	if (!lb_checks(checker, finding))
		return false;

	va_start(args, fmt);
	text.va = &args;
	if (!checker->nr_reports)
		lb_log_finding(checker, finding, qp_num, &text);
	for (i = 0; i < checker->nr_reports; i++) {
		struct lb_report *report = checker->reports[i];

		if (test_bit(finding, &report->suppressed))
			continue;
		spin_lock_irqsave(&report->lock, flags);
		entry = lb_report_begin(report, kind, checker->pids[i], true);
		if (entry) {
			lb_describe(entry, checker->comm, kind->name);
			lb_describe_post(checker, report, entry, qp_num, post);
			strscpy(entry->fix, kind->fix, sizeof(entry->fix));
			snprintf(entry->text, sizeof(entry->text), "QP %u (pid %d) %pV",
				 qp_num, entry->pid, &text);
		}
		spin_unlock_irqrestore(&report->lock, flags);
	}
	va_end(args);
	return true;
}

/* An XRC target has no PD, and belongs to no one process. */
static struct lb_checker *lb_checker_of_qp(const struct ib_qp *qp)
{
	return qp->pd ? lb_checker_of(qp->pd) : NULL;
}

/* The place that finds a fault knows why, but not whether the request will fail for it. */
void lb_keep_sentence(const struct ib_qp *qp, enum lb_cause cause, const char *fmt, ...)
{
	struct lb_checker *checker = lb_checker_of_qp(qp);
	struct lb_sentence sentence = { .qp_num = qp->qp_num, .cause = cause };
	unsigned long flags;
	unsigned int i;
	va_list args;

	if (!checker)
		return;
	va_start(args, fmt);
	vsnprintf(sentence.text, sizeof(sentence.text), fmt, args);
	va_end(args);

	for (i = 0; i < checker->nr_reports; i++) {
		struct lb_report *report = checker->reports[i];

		spin_lock_irqsave(&report->lock, flags);
		report->sentences[qp->qp_num % LB_REPORT_SENTENCES] = sentence;
		spin_unlock_irqrestore(&report->lock, flags);
	}
}

static const struct lb_sentence *lb_sentence_of(const struct lb_report *report, u32 qp_num,
						enum lb_cause cause)
{
	const struct lb_sentence *sentence = &report->sentences[qp_num % LB_REPORT_SENTENCES];

	return sentence->qp_num == qp_num && sentence->cause == cause ? sentence : NULL;
}

/* Tell the reports of a strict @qp that the request @what has ended @how. */
void lb_tell_error(const struct ib_qp *qp, u32 peer, const struct lb_label *post,
		   const char *what, const char *how, enum lb_cause cause)
{
	struct lb_checker *checker = lb_checker_of(qp->pd);
	const char *name = lb_name(&lb_cause_names, cause);
	const struct lb_sentence *why;
	struct lb_report_entry *entry;
	unsigned long flags;
	unsigned int i;

	for (i = 0; i < checker->nr_reports; i++) {
		struct lb_report *report = checker->reports[i];

		spin_lock_irqsave(&report->lock, flags);
		entry = lb_report_begin(report, name, checker->pids[i], false);
		if (entry) {
			why = lb_sentence_of(report, qp->qp_num, cause) ?:
			      lb_sentence_of(report, peer, cause);
			lb_describe(entry, checker->comm, name);
			lb_describe_post(checker, report, entry, qp->qp_num, post);
			entry->vendor_err = cause;
			snprintf(entry->text, sizeof(entry->text), "QP %u (pid %d): %s: %s%s%s",
				 qp->qp_num, entry->pid, what, how, why ? ": " : "",
				 why ? why->text : "");
		}
		spin_unlock_irqrestore(&report->lock, flags);
	}
}

/* The calling process's latest checker that has reports, or NULL. Under RCU. */
static struct lb_checker *lb_checker_of_current(void)
{
	struct lb_checker *checker;

	if (!in_task())
		return NULL;
	hash_for_each_possible_rcu(lb_checkers, checker, node, (unsigned long)current->mm)
		if (checker->mm == current->mm)
			break;
	return checker;
}

/* Tell the calling process's reports, if it has any, why a verb fails. */
void lb_tell_refusal(const char *fmt, ...)
{
	struct va_format text = { .fmt = fmt };
	struct lb_report_entry *entry;
	struct lb_checker *checker;
	unsigned long flags;
	unsigned int i;
	va_list args;

	va_start(args, fmt);
	text.va = &args;
	rcu_read_lock();
	checker = lb_checker_of_current();
	for (i = 0; checker && i < checker->nr_reports; i++) {
		struct lb_report *report = checker->reports[i];

		spin_lock_irqsave(&report->lock, flags);
		entry = lb_report_begin(report, fmt, checker->pids[i], false);
		if (entry) {
			lb_describe(entry, checker->comm, "refused");
			snprintf(entry->text, sizeof(entry->text), "%pV", &text);
		}
		spin_unlock_irqrestore(&report->lock, flags);
	}
	rcu_read_unlock();
	va_end(args);
}
