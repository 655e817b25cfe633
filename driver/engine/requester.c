// SPDX-License-Identifier: GPL-2.0
/*
 * Runs a send queue: take the oldest request, find its peer, let the peer
 * respond, complete it. One request runs at a time and to its end, so every
 * request is fenced, and no PSN or outstanding read has to be counted, except
 * in strict mode.
 */

#include "capture/hooks.h"
#include "engine/complete.h"
#include "engine/datagram.h"
#include "engine/requester.h"
#include "engine/responder.h"
#include "engine/retry.h"
#include "engine/route.h"
#include "engine/state.h"
#include "fault/hooks.h"
#include "strict/hooks.h"
#include "trace/counters.h"
#include "trace/trace.h"
#include "xrc/hooks.h"

/* A runner is soon done, but a task that has paused a QP may not get a CPU for long. */
#define LB_BUSY_JIFFIES	(HZ / 10)

/* What is done once for each well-formed request, however often it is tried. */
static struct lb_result lb_start(struct lb_qp *qp, struct lb_wqe *wqe)
{
	trace_lb_post(&qp->ibqp, wqe->label.wr_id, wqe->opcode, wqe->flags,
		      wqe->length, wqe->remote.addr, wqe->remote.lkey);
	return lb_fault_may_start(qp->dev, &qp->sq.fault) ? lb_fault_start(qp, wqe) : lb_done();
}

static struct lb_result lb_change_key(struct lb_qp *qp, const struct lb_wqe *wqe)
{
	enum lb_cause cause;

	if (wqe->opcode == IB_WR_REG_MR)
		cause = lb_mr_register(&qp->ibqp, &wqe->binding);
	else if (wqe->opcode == IB_WR_BIND_MW)
		cause = lb_mw_bind(&qp->ibqp, &wqe->binding);
	else
		cause = lb_key_invalidate(&qp->ibqp, qp->ibqp.pd, wqe->invalidate_rkey);

	if (cause == LB_CAUSE_BUSY)
		return lb_busy();
	/* The verbs call this status a memory management error. */
	return cause ? lb_failed(IB_WC_MW_BIND_ERR, cause) : lb_done();
}

/* The data of a READ, and the result of an atomic, travel towards the requester. */
static __always_inline void lb_count_message(const struct lb_qp *qp, const struct lb_qp *peer,
					     const struct lb_wqe *wqe)
{
	struct lb_device *from = qp->dev, *to = peer->dev;
	u32 length = wqe->length, packets = lb_packets(qp, length);

	if (wqe->op->flags & LB_OP_SCATTERS)
		swap(from, to);
	lb_count_traffic(&from->counters->xmit, length, packets, false);
	lb_count_traffic(&to->counters->rcv, length, packets, false);
}

static __always_inline struct lb_result lb_send_connected(struct lb_transfer *xfer)
{
	struct lb_qp *qp = xfer->qp, *peer = lb_qp_get_peer(qp, qp->attr.dest_qp_num);
	const struct lb_av *av = &qp->attr.av;
	struct lb_result result;
	enum lb_cause cause;

	if (unlikely(!peer))
		return lb_silence(lb_route_explain(qp, av, qp->attr.dest_qp_num,
						   NULL, LB_CAUSE_PEER_ABSENT));

	spin_lock(&peer->lock);
	cause = lb_route_check_connected(qp, peer);
	if (unlikely(cause))
		result = lb_silence(lb_route_explain(qp, av, qp->attr.dest_qp_num,
						     peer, cause));
	else
		result = lb_fault_cross(xfer, peer->dev);
	if (unlikely(!lb_is_done(result)))
		goto out;

	if (unlikely(lb_qp_is_engaged(peer)) || (lb_qp_is_strict(qp) && !lb_strict_meet(qp, peer)))
		result = lb_busy();
	else if (unlikely(lb_qp_is_target(peer)))
		result = lb_xrc_respond(peer, xfer);
	else
		result = lb_respond(peer, xfer);
	if (likely(lb_is_done(result)))
		lb_count_message(qp, peer, xfer->wqe);
out:
	spin_unlock(&peer->lock);
	lb_qp_put(peer);
	return result;
}

/* Try the next slice of a request. */
static __always_inline struct lb_result lb_execute(struct lb_qp *qp, const struct lb_wqe *wqe,
						   struct lb_runner *runner)
{
	struct lb_transfer xfer __uninitialized;
	struct lb_result result;

	if (wqe->op->kind == LB_OP_LOCAL)
		return lb_change_key(qp, wqe);

	xfer.qp = qp;
	xfer.wqe = wqe;
	xfer.runner = runner;
	xfer.offset = qp->sq.progress.offset;
	xfer.length = lb_runner_spend(runner, wqe->length - xfer.offset);
	xfer.local.access = (struct lb_access) {
		.qp = &qp->ibqp,
		.pd = qp->ibqp.pd,
		.hint = &qp->sq.local_key,
		.rights = wqe->op->flags & LB_OP_SCATTERS ? IB_ACCESS_LOCAL_WRITE : 0,
	};

	/* A bad source fails whatever the peer's state, and spares the peer. */
	if (wqe->op->flags & LB_OP_SCATTERS)
		lb_cursor_open_buffer(&xfer.local, NULL, 0);
	else if (unlikely(!lb_transfer_open(&xfer)))
		return lb_failed(IB_WC_LOC_PROT_ERR, xfer.local.cause);

	if (lb_fault_loses(&qp->sq.fault))
		result = lb_silence(LB_CAUSE_INJECTED);
	else if (lb_qp_is_datagram(qp))
		result = lb_send_datagram(&xfer);
	else
		result = lb_send_connected(&xfer);
	lb_cursor_close(&xfer.local);
	qp->sq.progress.offset = xfer.offset;
	if (lb_capture_is_on())
		lb_capture_answer(&xfer, result);

	if (lb_is_done(result) && wqe->opcode == IB_WR_RDMA_READ_WITH_INV)
		return lb_change_key(qp, wqe);
	return result;
}

/* Only RC takes its receive queue down with it. */
static void lb_fail_send(struct lb_qp *qp, struct lb_result result)
{
	spin_lock(&qp->lock);
	if (qp->state != IB_QPS_ERR)
		lb_qp_set_state(qp, lb_qp_is_reliable(qp) ? IB_QPS_ERR : IB_QPS_SQE);
	if (lb_qp_must_keep_quiet(qp))
		qp->sq.progress.verdict = result;
	else
		lb_complete_send(qp, result.status, result.cause);
	spin_unlock(&qp->lock);
}

static __always_inline bool lb_succeed(struct lb_qp *qp)
{
	const struct lb_wqe *wqe = qp->sq.wqe;

	lb_count_request(qp->dev, wqe->op->counter, wqe->length);
	return lb_complete_send(qp, IB_WC_SUCCESS, LB_CAUSE_NONE);
}

static bool lb_is_worth_a_spin(struct lb_progress *progress)
{
	u32 now = jiffies | 1;

	if (!progress->busy_since)
		progress->busy_since = now;
	return now - progress->busy_since < LB_BUSY_JIFFIES;
}

/* Act on a result. Returns false if the queue cannot go on for now. */
static noinline bool lb_conclude(struct lb_qp *qp, struct lb_runner *runner,
				 struct lb_result result)
{
	if (unlikely(result.outcome >= LB_SILENCE) && !lb_qp_is_reliable(qp)) {
		lb_note_drop(qp, result.cause);
		result = lb_done();
	}

	switch (result.outcome) {
	case LB_DONE:
		return lb_succeed(qp);
	case LB_PARTLY_DONE:
		qp->sq.wait.cause = LB_CAUSE_NONE;
		qp->sq.progress.busy_since = 0;
		return true;
	case LB_PAGING:
		runner->budget = 0;
		return true;
	case LB_DELAYED:
		return false;
	case LB_BUSY:
		if (runner->patient && result.cause == LB_CAUSE_BUSY &&
		    lb_is_worth_a_spin(&qp->sq.progress)) {
			runner->budget = 0;
			return true;
		}
		fallthrough;
	case LB_SILENCE:
	case LB_RNR_NAK:
		if (lb_retry_later(qp, result))
			return false;
		if (result.in_line && !qp->sq.progress.urgent) {
			qp->sq.progress.urgent = true;
			return true;
		}
		fallthrough;
	default:
		lb_fail_send(qp, result);
		return true;
	}
}

/* Returns false if there is nothing to do for now. */
static __always_inline bool lb_step(struct lb_qp *qp, struct lb_runner *runner)
{
	struct lb_wqe *wqe = qp->sq.wqe;
	struct lb_result result;

	if (likely(!wqe)) {
		void *slot = lb_ring_peek_posted(&qp->sq.ring);

		if (!slot || (lb_qp_is_strict(qp) && lb_strict_delays(qp)))
			return false;
		wqe = lb_sq_take_slot(&qp->sq, slot);
		result = lb_qp_is_strict(qp) ? lb_strict_flaw(qp) :
			 lb_wqe_prepare(qp, wqe, wqe != slot ? slot : NULL);
		if (likely(lb_is_done(result)))
			result = lb_start(qp, wqe);
		if (unlikely(!lb_is_done(result)) || (lb_qp_is_strict(qp) && lb_strict_has_run(qp)))
			return lb_conclude(qp, runner, result);
	}
	if (lb_fault_delays(qp, &qp->sq.fault))
		return false;

	if (lb_qp_is_strict(qp)) {
		if (!lb_strict_compare(qp, runner))
			return true;
		result = lb_strict_choose(qp, runner, &wqe);
		if (!lb_is_done(result))
			return lb_conclude(qp, runner, result);
	}
	result = lb_execute(qp, wqe, runner);
	if (lb_qp_is_strict(qp) && qp->sq.progress.ahead && !lb_is_under_way(result)) {
		lb_strict_end_overtaking(qp, result);
		return true;
	}
	return likely(lb_is_done(result)) ? lb_succeed(qp) : lb_conclude(qp, runner, result);
}

static noinline bool lb_step_flush(struct lb_qp *qp)
{
	bool flushed;

	lb_fault_end_batch(&qp->sq.fault);
	qp->sq.draining = false;
	spin_lock(&qp->lock);
	flushed = lb_flush_one(qp);
	spin_unlock(&qp->lock);

	if (flushed)
		qp->sq.flushed_at = 0;
	else if (qp->own_rq.abi != LB_ABI_KERNEL && READ_ONCE(qp->state) == IB_QPS_ERR)
		lb_watch_receives(qp);
	return flushed;
}

/* SQD lets the request that has started come to its end, and no other begin. */
static noinline bool lb_step_drain(struct lb_qp *qp, struct lb_runner *runner)
{
	if (qp->sq.wqe)
		return lb_step(qp, runner);
	if (qp->sq.draining && qp->attr.en_sqd_async_notify)
		lb_qp_raise(qp, IB_EVENT_SQ_DRAINED);
	qp->sq.draining = false;
	return false;
}

/* Do one thing that the QP's state calls for. Returns true if there may be more. */
static __always_inline bool lb_take_step(struct lb_qp *qp, struct lb_runner *runner)
{
	enum ib_qp_state state = READ_ONCE(qp->state);
	bool more = false;

	if (likely(state == IB_QPS_RTS))
		more = lb_step(qp, runner);
	else if (state == IB_QPS_SQD)
		more = lb_step_drain(qp, runner);
	else if (state == IB_QPS_SQE || state == IB_QPS_ERR)
		more = lb_step_flush(qp);
	return more && (READ_ONCE(qp->state) != IB_QPS_RTS || lb_qp_is_strict(qp) ||
			lb_sq_has_work(&qp->sq));
}

/* The same, until the slice is used up. */
static __always_inline bool lb_take_steps(struct lb_qp *qp, struct lb_runner *runner)
{
	for (;;) {
		/* Requests can come in whenever the lock is dropped. */
		if (lb_qp_is_strict(qp) && !lb_strict_admit(qp, runner))
			return true;
		if (!lb_take_step(qp, runner))
			return false;
		runner->budget -= LB_REQUEST_COST;
		if (runner->budget <= 0)
			return true;
		/* A list of short messages would keep interrupts off for all of the slice. */
		lb_runner_unlock(qp, runner);
		lb_runner_lock(qp, runner);
	}
}

/* Run one slice. */
enum lb_slice_end lb_sq_run(struct lb_qp *qp, struct lb_runner *runner)
{
	enum lb_slice_end end = LB_SLICE_REFUSED;
	struct lb_sq *sq = &qp->sq;

	runner->budget = runner->irqs_off ? LB_SLICE_IRQS_OFF : LB_SLICE;
	runner->wants_page = false;
	lb_keep_cpu();
	lb_runner_lock(qp, runner);
	if (unlikely(sq->running || qp->pauses)) {
		WRITE_ONCE(sq->missed, true);
	} else {
		WRITE_ONCE(sq->running, true);
		end = lb_take_steps(qp, runner) ? LB_SLICE_MORE : LB_SLICE_IDLE;
		WRITE_ONCE(sq->running, false);
		if (unlikely(sq->missed || qp->pauses)) {
			WRITE_ONCE(sq->missed, false);
			lb_qp_wake_waiters(qp);
			end = LB_SLICE_MORE;
		}
	}
	lb_runner_unlock(qp, runner);
	lb_release_cpu();
	return end;
}
