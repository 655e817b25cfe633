// SPDX-License-Identifier: GPL-2.0
/*
 * A mistake shows only if the program makes it before the request has run. So a request is
 * delayed until its owner polls the send CQ, or sleeps with a CQ armed. That is as late as
 * it can run without keeping the program waiting.
 *
 * A process may also wait in ways that we cannot see, so a delay has a limit. Delays that
 * reach the limit may use up half of the process's time, and get shorter as that allowance
 * runs out. A delay is measured by counting short timer periods, called naps, and not by
 * the clock. If a CPU stalls, as a virtual one does, the posting thread then loses at most
 * one nap of its chance to make the mistake.
 */

#include <linux/sched.h>

#include "engine/retry.h"
#include "strict/strict.h"

#define LB_DELAY_SAVINGS_NS	(80 * NSEC_PER_MSEC)
#define LB_SHORTEST_DELAY_NS	(16 * NSEC_PER_USEC)
#define LB_LONGEST_DELAY_NS	NSEC_PER_SEC
#define LB_DELAY_NAPS		4

static s64 lb_savings(struct lb_checker *checker, ktime_t now)
{
	return clamp_t(s64, now - atomic64_read(&checker->paid_until), 0, LB_DELAY_SAVINGS_NS);
}

static bool lb_expects_event(const struct lb_qp *qp)
{
	return READ_ONCE(qp->send_cq->armed) || READ_ONCE(qp->recv_cq->armed);
}

static void lb_delay_nap(struct lb_qp *qp, ktime_t now)
{
	struct lb_delay *delay = &qp->strict->delay;

	delay->nap = delay->limit / LB_DELAY_NAPS;
	if (lb_expects_event(qp))
		delay->nap = min(delay->nap, delay->spent);
	delay->nap = max_t(s64, delay->nap, LB_SHORTEST_DELAY_NS);
	delay->tick = now + delay->nap;
	lb_qp_run_at(qp, delay->tick, 0);
}

/* Start to delay the requests that have been examined, unless a delay has begun already. */
void lb_delay_begin(struct lb_qp *qp)
{
	struct lb_strict *strict = qp->strict;
	struct lb_delay *delay = &strict->delay;

	if (delay->began)
		return;
	delay->began = ktime_get();
	delay->tick = 0;
	delay->spent = 0;
	delay->trapped = false;
	/* The kernel's users poll from their handlers, and get one short nap. */
	delay->limit = qp->user ? lb_savings(strict->checker, delay->began) / 4 : 0;
	if (qp->send_cq->trap) {
		delay->waiter.id = qp->ibqp.qp_num;
		lb_trap_add(qp->send_cq->trap, &delay->waiter);
	}
}

/* End the delay, and let the requests that have been examined run. */
void lb_delay_end(struct lb_qp *qp)
{
	struct lb_delay *delay = &qp->strict->delay;

	qp->strict->released = qp->strict->examined;
	delay->began = 0;
	put_pid(delay->poster);
	delay->poster = NULL;
	if (qp->send_cq->trap)
		lb_trap_remove(qp->send_cq->trap, &delay->waiter);
}

/* End a strict QP's delay early, and run its requests. */
void lb_delay_cut_short(struct lb_qp *qp, enum lb_caller caller)
{
	spin_lock_irq(&qp->sq.lock);
	lb_delay_end(qp);
	spin_unlock_irq(&qp->sq.lock);
	lb_qp_run(qp, caller);
}

/* On an adapter, the delayed requests would most likely have run before a modify_qp(). */
void lb_strict_modify(struct lb_qp *qp)
{
	lb_delay_cut_short(qp, LB_BY_VERB);
}

/* The calling thread is on its way back from a doorbell, and the naps count from here. */
void lb_delay_rewind(struct lb_qp *qp)
{
	struct lb_delay *delay = &qp->strict->delay;

	if (!delay->began || delay->poster)
		return;
	delay->poster = get_pid(task_pid(current));
	delay->runtime = current->se.sum_exec_runtime;
	/* A waiting request is using the timer. The naps start when it is done. */
	if (!qp->sq.wqe)
		lb_delay_nap(qp, ktime_get());
}

/* Count the nap that has ended. Returns true if the poster sleeps for an event. */
static bool lb_delay_count_nap(struct lb_qp *qp)
{
	struct lb_delay *delay = &qp->strict->delay;
	bool sleeps = true, ran = true;
	struct task_struct *task;

	rcu_read_lock();
	task = pid_task(delay->poster, PIDTYPE_PID);
	if (task) {
		u64 runtime = READ_ONCE(task->se.sum_exec_runtime);

		sleeps = !task_is_running(task) &&
			 !(READ_ONCE(task->__state) & TASK_UNINTERRUPTIBLE);
		/* The scheduler adds to a running task's time only at its ticks. */
		ran = runtime != delay->runtime || delay->nap < TICK_NSEC;
		delay->runtime = runtime;
	}
	rcu_read_unlock();

	if (sleeps || ran)
		delay->spent += delay->nap;
	return sleeps && lb_expects_event(qp);
}

/* Whether the request at the head, which has not started, must be delayed further. */
bool lb_strict_delays(struct lb_qp *qp)
{
	struct lb_strict *strict = qp->strict;
	struct lb_delay *delay = &strict->delay;
	ktime_t now;

	if (lb_head(qp) < strict->released)
		return false;
	/* That doorbell will start the first nap when it returns. */
	if (delay->doorbells && !delay->poster)
		return true;

	now = ktime_get();
	if (now < delay->tick) {
		lb_qp_run_at(qp, delay->tick, 0);
		return true;
	}
	if (!delay->tick || !lb_delay_count_nap(qp)) {
		if (!delay->tick ||
		    (delay->spent < delay->limit && now - delay->began < LB_LONGEST_DELAY_NS)) {
			lb_delay_nap(qp, now);
			return true;
		}
		atomic64_set(&strict->checker->paid_until,
			     now - lb_savings(strict->checker, now) + 2 * delay->spent);
	}
	lb_delay_end(qp);
	return false;
}
