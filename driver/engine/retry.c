// SPDX-License-Identifier: GPL-2.0
/*
 * A request gives up when an adapter's would. Until then it is tried more
 * often than an adapter would try it, because rxe's provider does not tell when
 * it posts a receive: at first after microseconds, and then so that the
 * wait is at most an eighth longer than it had to be. After 2 s a wait is old.
 * engine/sweep.c then looks for its receive, and its own tries can be rare.
 */

#include "engine/retry.h"
#include "engine/sweep.h"
#include "strict/hooks.h"
#include "trace/trace.h"

#define LB_SHORTEST_NAP_NS	(4 * NSEC_PER_USEC)
#define LB_ENDLESS		KTIME_MAX

/*
 * Some of the kernel's users post a receive only just in time for a reply that
 * comes over a wire, and have their peers not retry at all. Here the reply can
 * come first, by as long as the scheduler keeps the receiver waiting.
 */
#define LB_KERNEL_RNR_GRACE_NS	(5LL * NSEC_PER_SEC)

/* From 2 on, the codes alternate between 2 and 3 times a power of two of 10 us. */
static s64 lb_rnr_timer_ns(u8 code)
{
	const s64 unit = 10 * NSEC_PER_USEC;

	if (code == IB_RNR_TIMER_000_01)
		return unit;
	if (code == IB_RNR_TIMER_655_36)
		code = 32;
	return (2 + code % 2) * unit << (code / 2 - 1);
}

s64 lb_ack_timeout_ns(const struct lb_qp *qp)
{
	return 4096LL << qp->attr.timeout;
}

/* How long a request may go without any answer. */
s64 lb_silence_limit_ns(const struct lb_qp *qp)
{
	return qp->attr.timeout ? lb_ack_timeout_ns(qp) * (qp->attr.retry_cnt + 1) : LB_ENDLESS;
}

/* How long the QP's attributes let a request get this answer. */
static s64 lb_patience_ns(const struct lb_qp *qp, struct lb_result result)
{
	bool grace = (result.kernel || !qp->user) &&
		     !(lb_qp_is_strict(qp) && lb_strict_denies_grace(qp));
	const struct lb_qp_attr *attr = &qp->attr;

	if (result.outcome == LB_SILENCE)
		return lb_silence_limit_ns(qp);

	if (result.outcome == LB_RNR_NAK && attr->rnr_retry != LB_RNR_RETRY_ENDLESS)
		return max(attr->rnr_retry * lb_rnr_timer_ns(result.rnr_timer),
			   grace ? LB_KERNEL_RNR_GRACE_NS : 0);

	return LB_ENDLESS;
}

static s64 lb_nap_after(s64 waited)
{
	return clamp_t(s64, waited / 8, LB_SHORTEST_NAP_NS, LB_LONGEST_NAP_NS);
}

/*
 * Have the QP run again by @when, give or take @slack. It may run sooner for another's
 * sake, so whoever still waits then asks again.
 */
void lb_qp_run_at(struct lb_qp *qp, ktime_t when, u64 slack)
{
	lockdep_assert_held(&qp->sq.lock);

	if (!hrtimer_is_queued(&qp->timer) || hrtimer_get_expires(&qp->timer) > when + slack)
		hrtimer_start_range_ns(&qp->timer, when, slack, HRTIMER_MODE_ABS_SOFT);
}

static void lb_nap(struct lb_qp *qp, ktime_t now, s64 nap)
{
	lb_qp_run_at(qp, now + nap, min_t(s64, nap, LB_LONGEST_NAP_NS) / 4);
}

/* Arrange another try of the oldest request, or return false if it is too late. */
bool lb_retry_later(struct lb_qp *qp, struct lb_result result)
{
	struct lb_wait *wait = &qp->sq.wait;
	s64 patience = lb_patience_ns(qp, result), waited, nap;
	ktime_t now = ktime_get();

	if (wait->cause)
		lb_count(qp->dev, LB_RETRIES);
	/* Another CPU is soon out of the way, however long a page was waited for. */
	if (!wait->cause || wait->outcome != result.outcome ||
	    (result.cause == LB_CAUSE_BUSY && wait->cause != LB_CAUSE_BUSY)) {
		wait->since = now;
		wait->outcome = result.outcome;
		wait->old = false;
		if (result.outcome == LB_RNR_NAK)
			lb_count(qp->dev, LB_RNR_WAITS);
	}
	if (wait->cause != result.cause)
		trace_lb_wait(&qp->ibqp, qp->sq.wqe->label.wr_id, result.cause);
	wait->cause = result.cause;

	waited = ktime_sub(now, wait->since);
	if (waited >= patience)
		return false;

	nap = lb_nap_after(waited);
	if (wait->old) {
		/* A try that was not the timer's must not put that off. */
		if (hrtimer_is_queued(&qp->timer))
			return true;
		nap = lb_share_space_out(&qp->turn, now, nap);
	}
	wait->old = nap >= LB_LONGEST_NAP_NS;
	lb_nap(qp, now, min(nap, patience - waited));
	return true;
}

/* A process may yet post receives to its failed QP, and wait for their flush. */
void lb_watch_receives(struct lb_qp *qp)
{
	ktime_t now = ktime_get();
	s64 nap;

	if (qp->own_rq.abi == LB_ABI_OWN) {
		if (lb_rq_ask(&qp->own_rq))
			lb_qp_schedule(qp);
		return;
	}
	if (!qp->sq.flushed_at)
		qp->sq.flushed_at = now;
	nap = lb_nap_after(ktime_sub(now, qp->sq.flushed_at));
	if (nap < LB_LONGEST_NAP_NS)
		lb_nap(qp, now, nap);
	else
		lb_sweep_add(qp);
}
