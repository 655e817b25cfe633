// SPDX-License-Identifier: GPL-2.0
/*
 * A mistake shows only if the request has not run by the time it is made. So a
 * request is held until its owner polls the send CQ, which is as late as it can
 * run without being waited for, or sleeps with a CQ armed.
 *
 * A process may also wait in ways that cannot be seen, so a hold has a limit.
 * Holds that reach it are paid for from half of the process's time, and get shorter
 * as that runs out. The limit is counted in naps and not by the clock: a CPU that
 * stalls, as a virtual one does, then costs the poster one nap at most.
 */

#include <linux/sched.h>

#include "engine/retry.h"
#include "strict/strict.h"

#define LB_HOLD_SAVINGS_NS	(80 * NSEC_PER_MSEC)
#define LB_SHORTEST_HOLD_NS	(16 * NSEC_PER_USEC)
#define LB_LONGEST_HOLD_NS	NSEC_PER_SEC
#define LB_HOLD_NAPS		4

static s64 lb_savings(struct lb_checker *checker, ktime_t now)
{
	return clamp_t(s64, now - atomic64_read(&checker->paid_until), 0, LB_HOLD_SAVINGS_NS);
}

static bool lb_expects_event(const struct lb_qp *qp)
{
	return READ_ONCE(qp->send_cq->armed) || READ_ONCE(qp->recv_cq->armed);
}

static void lb_hold_nap(struct lb_qp *qp, ktime_t now)
{
	struct lb_hold *hold = &qp->strict->hold;

	hold->nap = hold->limit / LB_HOLD_NAPS;
	if (lb_expects_event(qp))
		hold->nap = min(hold->nap, hold->spent);
	hold->nap = max_t(s64, hold->nap, LB_SHORTEST_HOLD_NS);
	hold->tick = now + hold->nap;
	lb_qp_run_at(qp, hold->tick, 0);
}

/* Hold back what has been examined, unless a hold has begun. */
void lb_hold_begin(struct lb_qp *qp)
{
	struct lb_strict *strict = qp->strict;
	struct lb_hold *hold = &strict->hold;

	if (hold->began)
		return;
	hold->began = ktime_get();
	hold->tick = 0;
	hold->spent = 0;
	hold->trapped = false;
	/* The kernel's users poll from their handlers, and get one short nap. */
	hold->limit = qp->user ? lb_savings(strict->checker, hold->began) / 4 : 0;
	if (qp->send_cq->trap) {
		hold->waiter.id = qp->ibqp.qp_num;
		lb_trap_add(qp->send_cq->trap, &hold->waiter);
	}
}

/* Release what has been examined. */
void lb_hold_end(struct lb_qp *qp)
{
	struct lb_hold *hold = &qp->strict->hold;

	qp->strict->released = qp->strict->examined;
	hold->began = 0;
	put_pid(hold->poster);
	hold->poster = NULL;
	if (qp->send_cq->trap)
		lb_trap_remove(qp->send_cq->trap, &hold->waiter);
}

/* The calling thread is on its way back from a doorbell, and the naps count from here. */
void lb_hold_rewind(struct lb_qp *qp)
{
	struct lb_hold *hold = &qp->strict->hold;

	if (!hold->began || hold->poster)
		return;
	hold->poster = get_pid(task_pid(current));
	hold->runtime = current->se.sum_exec_runtime;
	/* A request that waits has the timer, and comes back here when it is done. */
	if (!qp->sq.wqe)
		lb_hold_nap(qp, ktime_get());
}

/* Count the nap that has ended. Returns true if the poster sleeps for an event. */
static bool lb_hold_count_nap(struct lb_qp *qp)
{
	struct lb_hold *hold = &qp->strict->hold;
	bool sleeps = true, ran = true;
	struct task_struct *task;

	rcu_read_lock();
	task = pid_task(hold->poster, PIDTYPE_PID);
	if (task) {
		u64 runtime = READ_ONCE(task->se.sum_exec_runtime);

		sleeps = !task_is_running(task) &&
			 !(READ_ONCE(task->__state) & TASK_UNINTERRUPTIBLE);
		/* The scheduler adds to a running task's time only at its ticks. */
		ran = runtime != hold->runtime || hold->nap < TICK_NSEC;
		hold->runtime = runtime;
	}
	rcu_read_unlock();

	if (sleeps || ran)
		hold->spent += hold->nap;
	return sleeps && lb_expects_event(qp);
}

/* Whether the request at the head, which has not started, is still held. */
bool lb_hold_goes_on(struct lb_qp *qp)
{
	struct lb_strict *strict = qp->strict;
	struct lb_hold *hold = &strict->hold;
	ktime_t now;

	if (lb_head(qp) < strict->released)
		return false;
	/* That doorbell ends with lb_hold_rewind(). */
	if (hold->doorbells && !hold->poster)
		return true;

	now = ktime_get();
	if (now < hold->tick) {
		lb_qp_run_at(qp, hold->tick, 0);
		return true;
	}
	if (!hold->tick || !lb_hold_count_nap(qp)) {
		if (!hold->tick ||
		    (hold->spent < hold->limit && now - hold->began < LB_LONGEST_HOLD_NS)) {
			lb_hold_nap(qp, now);
			return true;
		}
		atomic64_set(&strict->checker->paid_until,
			     now - lb_savings(strict->checker, now) + 2 * hold->spent);
	}
	lb_hold_end(qp);
	return false;
}
