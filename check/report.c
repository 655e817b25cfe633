// SPDX-License-Identifier: GPL-2.0

#include <linux/cred.h>
#include <linux/nospec.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/user_namespace.h>
#include <linux/xarray.h>

#include "check/report.h"

/* A verb may be refused with interrupts off, and then looks up only so many ancestors. */
#define LB_REFUSAL_DEPTH 64

/* By the address of the owner's struct pid, which unlike its number is held. */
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
	report->owner = get_pid(task_tgid(current));
	report->cred = get_current_cred();
	report->privileged = ns_capable_noaudit(current_user_ns(), CAP_SYS_PTRACE);

	err = xa_insert(&lb_reports, (unsigned long)report->owner, report, GFP_KERNEL);
	if (!err)
		return report;
	lb_report_put(report);
	return ERR_PTR(err);
}

/* A process that lives on fails no more for mistakes that nobody would hear of. */
void lb_report_close(struct lb_report *report)
{
	xa_erase(&lb_reports, (unsigned long)report->owner);
	WRITE_ONCE(report->suppressed, ULONG_MAX);
	lb_report_put(report);
}

static void lb_report_free(struct kref *users)
{
	struct lb_report *report = container_of(users, struct lb_report, users);
	u32 i;

	for (i = 0; i < report->count; i++)
		lb_stack_put(report->stacks[i]);
	put_pid(report->owner);
	put_cred(report->cred);
	kvfree_rcu(report, rcu);
}

void lb_report_put(struct lb_report *report)
{
	kref_put(&report->users, lb_report_free);
}

/* A report shows addresses and keys, and changes what works: as a debugger does. */
static bool lb_report_covers_current(const struct lb_report *report)
{
	const struct cred *owner = report->cred, *cred = current_cred();

	if (!current_in_userns(owner->user_ns))
		return false;
	if (report->privileged)
		return true;
	return uid_eq(cred->uid, owner->euid) && uid_eq(cred->euid, owner->euid) &&
	       uid_eq(cred->suid, owner->euid) && gid_eq(cred->gid, owner->egid) &&
	       gid_eq(cred->egid, owner->egid) && gid_eq(cred->sgid, owner->egid) &&
	       (cred->user_ns != owner->user_ns ||
		cap_issubset(cred->cap_permitted, owner->cap_permitted));
}

static struct lb_report *lb_report_of_nearest_ancestor(unsigned int depth)
{
	struct lb_report *report = NULL;
	struct task_struct *task;

	rcu_read_lock();
	for (task = current; !report && task->pid && depth--;
	     task = rcu_dereference(task->real_parent))
		report = xa_load(&lb_reports, (unsigned long)task_tgid(task));
	if (report && !kref_get_unless_zero(&report->users))
		report = NULL;
	rcu_read_unlock();
	return report;
}

/* Get the report that the calling task belongs to, or NULL. @opening counts it there. */
struct lb_report *lb_report_get(bool opening)
{
	struct lb_report *report;
	bool covered;

	if (xa_empty(&lb_reports) || !in_task())
		return NULL;
	report = lb_report_of_nearest_ancestor(opening ? UINT_MAX : LB_REFUSAL_DEPTH);
	if (!report)
		return NULL;

	covered = lb_report_covers_current(report);
	if (opening) {
		spin_lock_irq(&report->lock);
		report->totals.checked += covered;
		report->totals.unchecked += !covered;
		spin_unlock_irq(&report->lock);
	}
	if (covered)
		return report;
	lb_report_put(report);
	return NULL;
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

/* The call stack of an entry's post, or NULL. It lasts as long as the report. */
const char *lb_report_stack(struct lb_report *report, u32 index)
{
	struct lb_stack *stack = NULL;

	spin_lock_irq(&report->lock);
	if (index < report->count)
		stack = report->stacks[array_index_nospec(index, ARRAY_SIZE(report->stacks))];
	spin_unlock_irq(&report->lock);
	return stack ? stack->text : NULL;
}
