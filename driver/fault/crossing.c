// SPDX-License-Identifier: GPL-2.0
/*
 * What a faulty path does to a request. Unlike a rule, a path is asked at each try and for
 * each slice. So a cut stops a message that is under way, and healing it lets that go on.
 */

#include "engine/retry.h"
#include "engine/transfer.h"
#include "fault/paths.h"
#include "trace/explain.h"

/* How soon a delayed request notices that its path has changed. */
#define LB_RECHECK_NS (100 * NSEC_PER_MSEC)

/* The next request has come to the head of its queue. */
void lb_crossing_start(struct lb_fault_state *state)
{
	struct lb_burst *bursts = state->bursts;

	state->drawn_for = NULL;
	if (bursts[0].count && !--bursts[0].count) {
		bursts[0] = bursts[1];
		bursts[1].count = 0;
	}
}

/*
 * On a wire, requests travel side by side, so a delay must count from the post and not from
 * a request's turn. Posts carry no time, but each runs the queue and so comes by here. This
 * keeps one time for the oldest burst of requests, and one for all that have followed.
 */
static ktime_t lb_posted_by(struct lb_sq *sq, ktime_t now, ktime_t since)
{
	struct lb_burst *bursts = sq->fault.bursts;
	u32 count = max(lb_ring_count(&sq->ring), 1U);

	/* Nothing has counted the requests down while there was no path. */
	if (!bursts[0].count || bursts[0].posted_by < since) {
		bursts[0] = (struct lb_burst) { now, count };
		bursts[1].count = 0;
	} else if (count > bursts[0].count + bursts[1].count) {
		bursts[1] = (struct lb_burst) { now, count - bursts[0].count };
	}
	return bursts[0].posted_by;
}

/* Draw lots for all tries of a request. Returns when one gets through. */
static ktime_t lb_draw_tries(struct lb_qp *qp, const struct lb_device *to, ktime_t now)
{
	unsigned int lost = 0, tries = lb_qp_is_reliable(qp) ? qp->attr.retry_cnt + 1 : 1;

	while (lost < tries && lb_paths_lose(qp->dev, to))
		lost++;
	/* An RC QP without a timeout never gives up. */
	if (lost == tries && (!lb_qp_is_reliable(qp) || qp->attr.timeout))
		return KTIME_MAX;
	/* The next request would show the gap, and draw a NAK long before the timeout. */
	if (lost && lb_ring_count(&qp->sq.ring) > 1) {
		lb_count(qp->dev, LB_RETRIES);
		lost--;
	}
	return now + lost * lb_ack_timeout_ns(qp);
}

static bool lb_is_lost(struct lb_qp *qp, const struct lb_device *to, ktime_t now, ktime_t since)
{
	struct lb_fault_state *state = &qp->sq.fault;

	/*
	 * A multicast draws for each device. Lots from before @since may be an earlier
	 * request's, as nothing clears them while there is no path.
	 */
	if (state->drawn_for != to || state->drawn_at < since) {
		state->drawn_for = to;
		state->drawn_at = now;
		state->lost_until = lb_draw_tries(qp, to, now);
	}
	return now < state->lost_until;
}

static struct lb_result lb_unheard(struct lb_qp *qp, const struct lb_device *to, const char *why)
{
	if (!lb_is_waiting_for(qp, LB_CAUSE_INJECTED))
		lb_explain(&qp->ibqp, LB_CAUSE_INJECTED, "the path to %s %s", to->ibdev.name, why);
	return lb_silence(LB_CAUSE_INJECTED);
}

bool lb_fault_cuts(const struct lb_device *a, const struct lb_device *b)
{
	return lb_faults_enabled() && a != b && lb_paths_between(a, b).loss_ppm == LB_ALL_LOST_PPM;
}

/* Returns done if this slice gets to the device @to now. */
struct lb_result lb_fault_cross_path(struct lb_transfer *xfer, const struct lb_device *to)
{
	struct lb_qp *qp = xfer->qp;
	struct lb_path_sum path;
	ktime_t now, due;

	if (to == qp->dev)
		return lb_done();
	path = lb_paths_between(qp->dev, to);
	if (path.loss_ppm == LB_ALL_LOST_PPM) {
		/* This is only for the count, which is of messages and not of tries. */
		if (!lb_is_waiting_for(qp, LB_CAUSE_INJECTED))
			lb_paths_lose(qp->dev, to);
		return lb_unheard(qp, to, "is cut");
	}
	if (lb_qp_is_reliable(qp) && 2 * path.delay_ns >= lb_silence_limit_ns(qp))
		return lb_unheard(qp, to, "is too slow for the QP's timeout");

	now = ktime_get();
	if (path.delay_ns) {
		/* A request that brings something back waits for both ways at once. */
		due = lb_posted_by(&qp->sq, now, path.since) +
		      path.delay_ns * (xfer->wqe->op->flags & LB_OP_GATHERS ? 1 : 2);
		if (now < due) {
			lb_qp_run_at(qp, min(due, now + LB_RECHECK_NS), 0);
			return lb_result(LB_DELAYED, IB_WC_SUCCESS, LB_CAUSE_INJECTED);
		}
	}
	if (path.loss_ppm && lb_is_lost(qp, to, now, path.since))
		return lb_unheard(qp, to, "has lost the message");
	return lb_done();
}
