// SPDX-License-Identifier: GPL-2.0
/*
 * A report gets details only about the QPs of its own processes. About a peer outside the
 * check, it learns just the attributes on which both ends must agree, and the cause of a
 * completion.
 */

#include "strict/checker.h"
#include "trace/names.h"

/**
 * struct lb_news - a finding, a request's error or a verb's refusal, on its way to reports
 * @kind: the value by which a repeat from the same process is recognised
 * @name: for the entry
 * @finding: or NULL
 * @qp_num: or 0
 * @peer: a QP that may know why the request has failed, or 0
 * @post: of the request, or NULL
 * @cause: of an error, else 0
 * @text: the words that follow the QP's name
 */
struct lb_news {
	const void *kind;
	const char *name;
	const struct lb_finding_kind *finding;
	u32 qp_num;
	u32 peer;
	const struct lb_label *post;
	enum lb_cause cause;
	struct va_format text;
};

static const struct lb_sentence *lb_sentence_of(const struct lb_report *report, u32 qp_num,
						enum lb_cause cause)
{
	const struct lb_sentence *sentence = &report->sentences[qp_num % LB_REPORT_SENTENCES];

	return sentence->qp_num == qp_num && sentence->cause == cause ? sentence : NULL;
}

static void lb_word_entry(const struct lb_report *report, struct lb_report_entry *entry,
			  const struct lb_news *news)
{
	const struct lb_sentence *why;

	if (news->finding) {
		strscpy(entry->fix, news->finding->fix, sizeof(entry->fix));
		snprintf(entry->text, sizeof(entry->text), "QP %u (pid %d): %pV",
			 news->qp_num, entry->pid, &news->text);
	} else if (news->qp_num) {
		why = lb_sentence_of(report, news->qp_num, news->cause) ?:
		      lb_sentence_of(report, news->peer, news->cause);
		snprintf(entry->text, sizeof(entry->text), "QP %u (pid %d): %pV%s%s",
			 news->qp_num, entry->pid, &news->text, why ? ": " : "",
			 why ? why->text : "");
	} else {
		snprintf(entry->text, sizeof(entry->text), "%pV", &news->text);
	}
}

static bool lb_is_observed(const struct lb_checker *checker, const struct lb_news *news)
{
	return checker->observer && (news->finding || news->post);
}

static void lb_fill_entry(struct lb_checker *checker, struct lb_report_entry *entry,
			  const struct lb_news *news)
{
	strscpy(entry->comm, checker->comm, sizeof(entry->comm));
	strscpy(entry->name.text, news->name, sizeof(entry->name.text));
	entry->qp_num = news->qp_num;
	entry->vendor_err = news->cause;
	if (lb_is_observed(checker, news))
		entry->flags |= LB_ENTRY_IS_OBSERVED;
	if (!news->post)
		return;
	entry->wr_id = news->post->wr_id;
	entry->flags |= LB_ENTRY_HAS_WR_ID;
}

/* An error's text can quote another process of the check, and so is left out. */
static noinline_for_stack void lb_tell_observer(struct lb_checker *checker,
						const struct lb_news *news)
{
	struct lb_observation observation = {
		.entry = { .count = 1, .pid = checker->pids[0] },
		.place = news->post ? news->post->place : 0,
	};

	lb_fill_entry(checker, &observation.entry, news);
	if (news->finding) {
		observation.entry.flags |= LB_ENTRY_IS_FINDING;
		lb_word_entry(checker->reports[0], &observation.entry, news);
	}
	lb_observer_tell(checker->observer, &observation);
}

/* Give @news to each of the checker's reports that wants it, and to its observer. */
static void lb_spread(struct lb_checker *checker, const struct lb_news *news)
{
	struct lb_report_entry *entry;
	bool is_first = false;
	unsigned long flags;
	unsigned int i;

	for (i = 0; i < checker->nr_reports; i++) {
		struct lb_report *report = checker->reports[i];

		if (news->finding && test_bit(news->finding - lb_findings, &report->suppressed))
			continue;
		spin_lock_irqsave(&report->lock, flags);
		entry = lb_report_begin(report, news->kind, checker->pids[i], news->finding);
		if (entry) {
			lb_fill_entry(checker, entry, news);
			lb_word_entry(report, entry, news);
			strscpy(report->devices[entry - report->entries], checker->ibdev->name,
				IB_DEVICE_NAME_MAX);
			is_first = true;
		}
		spin_unlock_irqrestore(&report->lock, flags);
	}
	if (lb_is_observed(checker, news) && (news->finding || is_first))
		lb_tell_observer(checker, news);
}

static __printf(3, 4) void lb_tell(struct lb_checker *checker, struct lb_news *news,
				   const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	news->text = (struct va_format) { fmt, &args };
	lb_spread(checker, news);
	va_end(args);
}

/* The log gets no wr_id, which for the kernel's users is a pointer. */
static void lb_log_finding(struct lb_checker *checker, enum lb_finding finding, u32 qp_num,
			   struct va_format *text)
{
	const struct lb_finding_kind *kind = &lb_findings[finding];

	if (test_and_set_bit(finding, &checker->logged))
		return;
	if (checker->pid)
		ibdev_notice_ratelimited(checker->ibdev, "%s: QP %u (pid %d): %pV. %s\n",
					 kind->name, qp_num, checker->pid, text, kind->fix);
	else
		ibdev_notice_ratelimited(checker->ibdev, "%s: QP %u (kernel): %pV. %s\n",
					 kind->name, qp_num, text, kind->fix);
}

/*
 * Report a mistake. @fmt is a sentence, which follows "QP 5 (pid 812): ". Returns false if
 * the finding is suppressed, and the request should then go on as it would outside strict
 * mode.
 */
bool lb_find(struct lb_checker *checker, enum lb_finding finding, u32 qp_num,
	     const struct lb_label *post, const char *fmt, ...)
{
	const struct lb_finding_kind *kind = &lb_findings[finding];
	struct lb_news news = {
		.kind = kind, .name = kind->name, .finding = kind, .qp_num = qp_num, .post = post,
	};
	va_list args;

	if (!lb_checks(checker, finding))
		return false;

	va_start(args, fmt);
	news.text = (struct va_format) { fmt, &args };
	if (checker->nr_reports)
		lb_spread(checker, &news);
	else
		lb_log_finding(checker, finding, qp_num, &news.text);
	va_end(args);
	return true;
}

/* An XRC target has no PD, and belongs to no one process. */
static struct lb_checker *lb_checker_of_qp(const struct ib_qp *qp)
{
	return qp->pd ? lb_checker_of(qp->pd) : NULL;
}

/*
 * The code that finds a fault knows the details, but not whether the request will fail
 * because of it. So keep its sentence for lb_tell_error().
 */
void lb_keep_sentence(const struct ib_qp *qp, enum lb_cause cause, const char *fmt, ...)
{
	struct lb_checker *checker = lb_checker_of_qp(qp);
	struct lb_sentence sentence = { .qp_num = qp->qp_num, .cause = cause };
	unsigned long flags;
	unsigned int i;
	va_list args;

	if (!checker || !checker->nr_reports)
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

/* Add an error to the reports of a strict @qp. @what names the request, and @how its end. */
void lb_tell_error(const struct ib_qp *qp, u32 peer, const struct lb_label *post,
		   const char *what, const char *how, enum lb_cause cause)
{
	const char *name = lb_name(&lb_cause_names, cause);
	struct lb_news news = {
		.kind = name, .name = name, .qp_num = qp->qp_num, .peer = peer, .post = post,
		.cause = cause,
	};

	lb_tell(lb_checker_of(qp->pd), &news, "%s: %s", what, how);
}

/* Tell the calling process's reports, if it has any, why a verb fails. */
void lb_tell_refusal(const char *fmt, ...)
{
	struct lb_news news = { .kind = fmt, .name = "refused" };
	struct lb_checker *checker;
	va_list args;

	va_start(args, fmt);
	news.text = (struct va_format) { fmt, &args };
	rcu_read_lock();
	checker = lb_checker_of_current();
	if (checker)
		lb_spread(checker, &news);
	rcu_read_unlock();
	va_end(args);
}
