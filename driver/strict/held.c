// SPDX-License-Identifier: GPL-2.0
/*
 * Each checker remembers its last delays, and hands them to its reports when its context is
 * closed. A test runner goes on after a test has failed, so a report prefers the delays of
 * processes that it has seen fail.
 */

#include <linux/sched.h>
#include <linux/uaccess.h>

#include "strict/checker.h"
#include "trace/names.h"

/* The number of the oldest entry that is left in a ring of @size, which has had @count. */
static u64 lb_oldest(u64 count, u32 size)
{
	return count - min_t(u64, count, size);
}

/* Interrupts are off. */
void lb_held_add(struct lb_held *held, const struct lb_hold *hold)
{
	spin_lock(&held->lock);
	held->holds[held->count++ % LB_HELD_BY_CHECKER] = *hold;
	spin_unlock(&held->lock);
}

static void lb_run_take(struct lb_run *run, const struct lb_checker *checker, pid_t pid)
{
	const struct lb_held *held = &checker->held;
	u64 i;

	for (i = lb_oldest(held->count, LB_HELD_BY_CHECKER); i < held->count; i++) {
		struct lb_held_request *request = &run->held[run->count++ % LB_HELD_BY_RUN];
		const struct lb_hold *hold = &held->holds[i % LB_HELD_BY_CHECKER];

		*request = (struct lb_held_request) {
			.release = hold->release,
			.wr_id = hold->wr_id,
			.held_us = div_u64(hold->ns, NSEC_PER_USEC),
			.followers = hold->followers,
			.length = hold->length,
			.qp_num = hold->qp_num,
			.pid = pid,
		};
		strscpy(request->comm, checker->comm, sizeof(request->comm));
		strscpy(request->opcode.text, lb_name(&lb_opcode_names, hold->opcode),
			sizeof(request->opcode.text));
	}
}

/* The checker has no QP left. Its process's fate is known only if that is what closes it. */
void lb_held_hand_over(struct lb_checker *checker)
{
	bool exits = current->flags & PF_EXITING && task_tgid_nr(current) == checker->pid;
	bool fails = exits && current->exit_code;
	unsigned int i;

	if (!checker->held.count)
		return;
	for (i = 0; i < checker->nr_reports; i++) {
		struct lb_report *report = checker->reports[i];
		struct lb_run *run = &report->run;

		spin_lock_irq(&report->lock);
		if (fails && !run->failed) {
			run->failed = true;
			run->count = 0;
		}
		if (fails || !run->failed)
			lb_run_take(run, checker, checker->pids[i]);
		spin_unlock_irq(&report->lock);
	}
}

u64 lb_held_seed(struct lb_report *report)
{
	u64 seed;

	spin_lock_irq(&report->lock);
	seed = report->run.seed;
	spin_unlock_irq(&report->lock);
	return seed;
}

int lb_held_begin_run(struct lb_report *report, const u64 __user *from)
{
	u64 seed;

	if (copy_from_user(&seed, from, sizeof(seed)))
		return -EFAULT;
	spin_lock_irq(&report->lock);
	report->run.seed = seed;
	report->run.count = 0;
	report->run.failed = false;
	spin_unlock_irq(&report->lock);
	return 0;
}

int lb_held_tell(struct lb_report *report, struct lb_held_request __user *user)
{
	const struct lb_run *run = &report->run;
	struct lb_held_request request;
	bool exists;
	u64 number;
	u32 index;

	if (get_user(index, &user->index))
		return -EFAULT;
	spin_lock_irq(&report->lock);
	number = lb_oldest(run->count, LB_HELD_BY_RUN) + index;
	exists = number < run->count;
	request = run->held[number % LB_HELD_BY_RUN];
	spin_unlock_irq(&report->lock);
	if (!exists)
		return -ENOENT;
	request.index = index;
	return copy_to_user(user, &request, sizeof(request)) ? -EFAULT : 0;
}
