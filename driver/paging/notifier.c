// SPDX-License-Identifier: GPL-2.0

#include <linux/sched/signal.h>

#include "paging/notifier.h"

/*
 * Inserting a process's first notifier fails if any signal is pending, but registering
 * memory should not. Restarting the call would not be enough, because a profiler's timer
 * can fire during every try. So block signals.
 */
int lb_notifier_insert(struct mmu_interval_notifier *notifier, unsigned long start,
		       unsigned long length, const struct mmu_interval_notifier_ops *ops)
{
	sigset_t blocked, before;
	int err;

	siginitsetinv(&blocked, sigmask(SIGKILL) | sigmask(SIGSTOP));
	sigprocmask(SIG_BLOCK, &blocked, &before);
	err = mmu_interval_notifier_insert(notifier, current->mm, start, length, ops);
	sigprocmask(SIG_SETMASK, &before, NULL);
	/* What cannot be blocked is rare: a stop, the freezer, or work of io_uring's. */
	return err == -EINTR ? restart_syscall() : err;
}
