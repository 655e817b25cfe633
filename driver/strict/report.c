// SPDX-License-Identifier: GPL-2.0

#include <linux/cred.h>
#include <linux/nospec.h>
#include <linux/ptrace.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/workqueue.h>
#include <linux/xarray.h>

#include "strict/report.h"

#ifdef LB_OUT_OF_TREE
#include "compat/ptrace.h"
#endif

/* Indexed by the address of the owner's struct pid. We hold that, so it cannot be reused. */
static DEFINE_XARRAY_FLAGS(lb_reports, XA_FLAGS_ACCOUNT);

/* The calling process becomes the owner, and can own only one at a time. */
struct lb_report *lb_report_open(void)
{
	struct lb_report *report = kvzalloc(sizeof(*report), GFP_KERNEL_ACCOUNT);
	int err;

	if (!report)
		return ERR_PTR(-ENOMEM);
	kref_init(&report->users);
	init_waitqueue_head(&report->wait);
	spin_lock_init(&report->lock);
	INIT_LIST_HEAD(&report->letters);
	report->owner = get_pid(task_tgid(current));
	report->cred = get_current_cred();

	err = xa_insert(&lb_reports, (unsigned long)report->owner, report, GFP_KERNEL);
	if (!err)
		return report;
	lb_report_put(report);
	return ERR_PTR(err);
}

/* Suppress all findings, so that a process that lives on does not fail for unreported ones. */
void lb_report_close(struct lb_report *report)
{
	xa_erase(&lb_reports, (unsigned long)report->owner);
	WRITE_ONCE(report->suppressed, ULONG_MAX);
	lb_report_refuse_letters(report);
	lb_report_put(report);
}

static void lb_report_free(struct kref *users)
{
	struct lb_report *report = container_of(users, struct lb_report, users);

	put_pid(report->owner);
	put_cred(report->cred);
	kvfree_rcu(report, rcu);
}

void lb_report_put(struct lb_report *report)
{
	kref_put(&report->users, lb_report_free);
}

void lb_reports_put(struct lb_report **reports, unsigned int count)
{
	while (count--)
		lb_report_put(reports[count]);
}

struct lb_inspection {
	const struct cred *cred;
	struct task_struct *task;
};

static long lb_inspect(void *data)
{
	const struct lb_inspection *inspection = data;
	const struct cred *own = override_creds(inspection->cred);
	bool allowed = ptrace_may_access(inspection->task, PTRACE_MODE_READ_FSCREDS);

	revert_creds(own);
	return allowed;
}

/*
 * A report shows addresses and keys, so its owner must have the right to read the process's
 * /proc/PID/maps. The test runs in a worker, because it would always pass for a task that
 * looks at its own process.
 */
static bool lb_report_covers_current(const struct lb_report *report)
{
	struct lb_inspection inspection = { .cred = report->cred, .task = current };

	/* An exec keeps the process, but gives it new credentials. */
	if (report->owner == task_tgid(current) && report->cred == current_cred())
		return true;
	return work_on_cpu(raw_smp_processor_id(), lb_inspect, &inspection);
}

static void lb_report_count(struct lb_report *report, bool checked)
{
	spin_lock_irq(&report->lock);
	report->totals.checked += checked;
	report->totals.unchecked += !checked;
	spin_unlock_irq(&report->lock);
}

/* Get the reports of the calling process and its ancestors, nearest first. */
static unsigned int lb_reports_of_ancestors(struct lb_report **reports, bool opening)
{
	struct lb_report *report;
	struct task_struct *task;
	unsigned int count = 0;

	rcu_read_lock();
	for (task = current; task->pid; task = rcu_dereference(task->real_parent)) {
		report = xa_load(&lb_reports, (unsigned long)task_tgid(task));
		if (!report)
			continue;
		if (count < LB_MAX_NESTED && kref_get_unless_zero(&report->users))
			reports[count++] = report;
		else if (opening)
			lb_report_count(report, false);
	}
	rcu_read_unlock();
	return count;
}

/*
 * Get the reports that cover the calling process, up to LB_MAX_NESTED, and return their
 * number. An outer check gets the findings of an inner one too. If the process is @opening
 * a device, that is counted.
 */
unsigned int lb_reports_join(struct lb_report **reports, bool opening)
{
	unsigned int found = xa_empty(&lb_reports) ? 0 : lb_reports_of_ancestors(reports, opening);
	unsigned int i, count = 0;

	for (i = 0; i < found; i++) {
		bool covered = lb_report_covers_current(reports[i]);

		if (opening)
			lb_report_count(reports[i], covered);
		if (covered)
			reports[count++] = reports[i];
		else
			lb_report_put(reports[i]);
	}
	return count;
}

/* Count an occurrence. If it is the first, return its entry for the caller to fill. */
struct lb_report_entry *lb_report_begin(struct lb_report *report, const void *kind,
					pid_t pid, bool finding)
{
	struct lb_report_entry *entry;
	u32 i;

	lockdep_assert_held(&report->lock);

	for (i = 0; i < report->count; i++)
		if (report->kinds[i] == kind && report->entries[i].pid == pid) {
			report->entries[i].count++;
			return NULL;
		}

	if ((finding ? report->findings : report->count - report->findings) == LB_REPORT_ROOM) {
		report->totals.lost_findings += finding;
		report->totals.lost_errors += !finding;
		return NULL;
	}
	report->findings += finding;
	report->kinds[i] = kind;
	entry = &report->entries[i];
	entry->count = 1;
	entry->pid = pid;
	entry->flags = finding ? LB_ENTRY_IS_FINDING : 0;
	WRITE_ONCE(report->count, i + 1);
	wake_up_interruptible(&report->wait);
	return entry;
}

bool lb_report_read(struct lb_report *report, u64 index, struct lb_report_entry *entry)
{
	bool exists;

	spin_lock_irq(&report->lock);
	exists = index < report->count;
	if (exists)
		*entry = report->entries[array_index_nospec(index, ARRAY_SIZE(report->entries))];
	spin_unlock_irq(&report->lock);
	return exists;
}
