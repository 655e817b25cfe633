// SPDX-License-Identifier: GPL-2.0
/*
 * A mistake shows only if the program makes it before the request has run. So a request is
 * delayed until its owner polls the send CQ, or sleeps with a CQ armed. That is as late as
 * it can run without keeping the program waiting. But a delay must not save a program that
 * would fail without it, so it also ends before a CQ is armed.
 *
 * A process may also wait in ways that we cannot see, so a delay has a limit. Delays that
 * reach the limit may use up half of the process's time, or a fifth once its requests are only
 * sampled, and get shorter as that allowance runs out. A delay is measured by counting short
 * timer periods, called naps, and not by the clock. If a CPU stalls, as a virtual one does, the
 * posting thread then loses at most one nap of its chance to make the mistake.
 *
 * A pause stops requests that have been released, for a moment that no poll shortens. It is
 * paid from the same allowance.
 */

#include <linux/file.h>
#include <linux/sched.h>

#include "engine/retry.h"
#include "strict/strict.h"

#define LB_DELAY_SAVINGS_NS	(80 * NSEC_PER_MSEC)
#define LB_SHORTEST_DELAY_NS	(16 * NSEC_PER_USEC)
#define LB_LONGEST_DELAY_NS	NSEC_PER_SEC
#define LB_DELAY_NAPS		4
/* A pause takes one part in so many of the savings. */
#define LB_PAUSE_SHARE		16
#define LB_SAMPLED_PRICE	4
/* What comes after these must find that the requests have run, so no pause may stop them. */
#define LB_URGENT_RELEASES (BIT(LB_RELEASE_ARM) | BIT(LB_RELEASE_MODIFY) | BIT(LB_RELEASE_EXIT))

static s64 lb_savings(struct lb_checker *checker, ktime_t now)
{
	return clamp_t(s64, now - atomic64_read(&checker->paid_until), 0, LB_DELAY_SAVINGS_NS);
}

/*
 * Set the allowance to what is left of @savings, once the request at the head has been kept
 * from @start to @end. That time earns nothing, or late timers would pay for the next delay.
 * One of the first requests costs only the @useful part, so that a stall spoils no later one.
 */
static void lb_pay(struct lb_qp *qp, s64 savings, ktime_t start, ktime_t end, s64 useful)
{
	s64 price = lb_record(qp, lb_head(qp))->sampled ? LB_SAMPLED_PRICE * (end - start) : useful;

	atomic64_set(&qp->strict->checker->paid_until, end - savings + price);
}

bool lb_delay_is_overdrawn(const struct lb_qp *qp)
{
	return ktime_get() < atomic64_read(&qp->strict->checker->paid_until);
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

void lb_delay_init(struct lb_delay *delay)
{
	INIT_LIST_HEAD(&delay->waiter.node);
	INIT_LIST_HEAD(&delay->remote_waiter.node);
	delay->remote_waiter.remote = true;
}

/* Be among the waiters of the traps for just as long as something is delayed or paused. */
static void lb_delay_listen(struct lb_qp *qp)
{
	struct lb_strict *strict = qp->strict;
	struct lb_delay *delay = &strict->delay;
	struct file *trap = qp->send_cq->trap;

	if (!trap)
		return;
	if (delay->began || delay->paused_until) {
		delay->waiter.id = qp->ibqp.qp_num;
		lb_trap_add(trap, &delay->waiter, lb_choose(qp, strict->released, LB_ASK_QP_FIRST));
		return;
	}
	lb_trap_remove(trap, &delay->waiter);
	if (delay->remote_trap) {
		lb_trap_remove(delay->remote_trap, &delay->remote_waiter);
		fput(delay->remote_trap);
		delay->remote_trap = NULL;
	}
}

/*
 * The request that is being examined completes a receive in the CQ of @trap. This takes the
 * caller's reference to it. A delay follows only one such CQ, so it ends if it has another.
 */
void lb_delay_aim(struct lb_qp *qp, struct file *trap)
{
	struct lb_delay *delay = &qp->strict->delay;

	if (delay->remote_trap == trap) {
		fput(trap);
	} else if (delay->remote_trap) {
		delay->paused_until = 0;
		lb_delay_end(qp, LB_RELEASE_POST);
	}
	delay->remote_trap = trap;
	delay->remote_waiter.id = qp->ibqp.qp_num;
	lb_trap_add(trap, &delay->remote_waiter, false);
}

/* Delay the request that has just been examined, with any that are delayed already. */
void lb_delay_begin(struct lb_qp *qp, u64 serial)
{
	struct lb_strict *strict = qp->strict;
	struct lb_delay *delay = &strict->delay;

	if (delay->began)
		return;
	delay->began = ktime_get();
	delay->tick = 0;
	delay->spent = 0;
	delay->savings = lb_savings(strict->checker, delay->began);
	delay->trapped = false;
	delay->outlasts_poll = lb_record(qp, serial)->pace == LB_AFTER_POLL;
	/* The kernel's users poll from their handlers, and get one short nap. */
	delay->limit = qp->user ? delay->savings / 4 : 0;
	lb_delay_listen(qp);
}

static void lb_delay_remember(struct lb_qp *qp, enum lb_release why)
{
	const struct lb_strict *strict = qp->strict;
	const struct lb_wqe *wqe = lb_request(qp, strict->released);

	lb_held_add(&strict->checker->held, &(struct lb_hold) {
		.wr_id = wqe->label.wr_id,
		.ns = ktime_get() - strict->delay.began,
		.followers = strict->examined - strict->released - 1,
		.length = wqe->length,
		.qp_num = qp->ibqp.qp_num,
		.opcode = wqe->opcode,
		.release = why,
	});
}

/* End the delay, and let the requests that have been examined run. */
void lb_delay_end(struct lb_qp *qp, enum lb_release why)
{
	struct lb_strict *strict = qp->strict;
	struct lb_delay *delay = &strict->delay;

	/* A QP that has failed has flushed what was delayed. */
	if (delay->began && strict->checker->nr_reports && lb_head(qp) <= strict->released)
		lb_delay_remember(qp, why);
	if (delay->began && delay->outlasts_poll && why == LB_RELEASE_POLL)
		lb_delay_pause(qp);
	if (BIT(why) & LB_URGENT_RELEASES) {
		delay->hurried = strict->examined;
		delay->paused_until = 0;
	}
	strict->released = strict->examined;
	delay->began = 0;
	put_pid(delay->poster);
	delay->poster = NULL;
	lb_delay_listen(qp);
}

/* End a strict QP's delay early, and run its requests. */
void lb_delay_cut_short(struct lb_qp *qp, enum lb_release why)
{
	spin_lock_irq(&qp->sq.lock);
	lb_delay_end(qp, why);
	spin_unlock_irq(&qp->sq.lock);
	lb_qp_run(qp, why == LB_RELEASE_MODIFY ? LB_BY_VERB : LB_BY_POLL);
}

/* On an adapter, the delayed requests would most likely have run before a modify_qp(). */
void lb_strict_modify(struct lb_qp *qp)
{
	lb_delay_cut_short(qp, LB_RELEASE_MODIFY);
}

/* Give the program a moment to see things as they are, before the head of the queue goes on. */
void lb_delay_pause(struct lb_qp *qp)
{
	struct lb_strict *strict = qp->strict;
	ktime_t now = ktime_get();
	s64 savings = lb_savings(strict->checker, now);
	s64 pause = max_t(s64, savings / LB_PAUSE_SHARE, LB_SHORTEST_DELAY_NS);

	if (lb_head(qp) < strict->delay.hurried)
		return;
	lb_pay(qp, savings, now, now + pause, pause);
	strict->delay.paused_until = now + pause;
	lb_delay_listen(qp);
}

/* If this returns true, the timer has been set. */
bool lb_delay_is_paused(struct lb_qp *qp)
{
	struct lb_delay *delay = &qp->strict->delay;

	if (!delay->paused_until)
		return false;
	if (ktime_get() < delay->paused_until) {
		lb_qp_run_at(qp, delay->paused_until, 0);
		return true;
	}
	delay->paused_until = 0;
	lb_delay_listen(qp);
	return false;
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
	if (delay->tick && lb_delay_count_nap(qp)) {
		lb_delay_end(qp, LB_RELEASE_SLEEP);
		return false;
	}
	if (!delay->tick ||
	    (delay->spent < delay->limit && now - delay->began < LB_LONGEST_DELAY_NS)) {
		lb_delay_nap(qp, now);
		return true;
	}
	lb_pay(qp, delay->savings, delay->began, now, delay->spent);
	lb_delay_end(qp, LB_RELEASE_LIMIT);
	return false;
}
