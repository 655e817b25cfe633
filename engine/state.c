// SPDX-License-Identifier: GPL-2.0

#include "debug/trace.h"
#include "engine/line.h"
#include "engine/runner.h"
#include "engine/state.h"
#include "engine/strict.h"
#include "engine/sweep.h"
#include "engine/xrc.h"

/* A handler must not run inside a verb, so the QP's worker calls it. */
void lb_qp_raise(struct lb_qp *qp, enum ib_event_type event)
{
	set_bit(event, &qp->events);
	lb_qp_schedule(qp);
}

/* By their numbers, a failure comes before the LAST_WQE_REACHED that it causes. */
void lb_qp_send_events(struct lb_qp *qp)
{
	unsigned long events = 0;
	unsigned int type;

	if (!READ_ONCE(qp->events))
		return;
	spin_lock_irq(&qp->sq.lock);
	spin_lock(&qp->lock);
	/* A runner writes the completions itself, but can still be copying before an event. */
	if (qp->state == IB_QPS_ERR && qp->sq.running)
		lb_qp_schedule(qp);
	else if (!lb_qp_must_keep_quiet(qp))
		events = xchg(&qp->events, 0);
	spin_unlock(&qp->lock);
	spin_unlock_irq(&qp->sq.lock);

	for_each_set_bit(type, &events, BITS_PER_LONG) {
		struct ib_event event = {
			.device = qp->ibqp.device,
			.element.qp = &qp->ibqp,
			.event = type,
		};

		if (qp->ibqp.event_handler)
			qp->ibqp.event_handler(&event, qp->ibqp.qp_context);
	}
}

/* The QP will take no receive for a sender that waits. */
void lb_qp_stop_waiting(struct lb_qp *qp)
{
	if (lb_qp_shares_receives(qp))
		lb_line_leave(qp);
	/* A sender that has waited long would not notice soon by itself. */
	if (lb_sweep_remove(qp))
		lb_wake_sender(qp);
}

void lb_qp_set_state(struct lb_qp *qp, enum ib_qp_state state)
{
	lockdep_assert_held(&qp->lock);

	if (state == qp->state)
		return;
	trace_lb_state(&qp->ibqp, qp->state, state);
	WRITE_ONCE(qp->state, state);
	if (state == IB_QPS_RESET || state == IB_QPS_ERR)
		lb_qp_stop_waiting(qp);
}

/*
 * Move to ERR from outside the QP's own send queue. The flush has to wait for
 * the lock, so the caller's own error completion comes before it.
 */
void lb_qp_fail(struct lb_qp *qp)
{
	lb_qp_set_state(qp, IB_QPS_ERR);
	lb_qp_schedule(qp);
}

/* Fail a working QP for a reason that no completion tells. */
void lb_qp_break(struct lb_qp *qp, enum ib_event_type event)
{
	unsigned long flags;

	spin_lock_irqsave(&qp->lock, flags);
	if (qp->state != IB_QPS_RESET && qp->state != IB_QPS_ERR) {
		lb_qp_fail(qp);
		lb_qp_raise(qp, event);
	}
	spin_unlock_irqrestore(&qp->lock, flags);
}

/*
 * Drop all work and all attributes. In RESET a QP completes nothing, raises
 * nothing, and neither sets its timer nor asks for its worker.
 */
void lb_qp_reset(struct lb_qp *qp)
{
	lockdep_assert_held(&qp->sq.lock);

	lb_qp_set_state(qp, IB_QPS_RESET);
	memset(&qp->attr, 0, sizeof(qp->attr));

	if (qp->strict)
		lb_strict_reset(qp);
	lb_sq_rewind(&qp->sq);
	lb_sq_discard(&qp->sq, &qp->sq.ring);
	qp->sq.batch = 0;
	qp->sq.flushed_at = 0;
	qp->sq.draining = false;
	qp->sq.wire_psn = 0;
	qp->sq.wire_msn = 0;

	qp->resets++;
	qp->has_recv = false;
	lb_pager_abandon(&qp->recv_pager);
	qp->established = false;
	qp->last_wqe_reached = false;
	if (lb_qp_is_target(qp)) {
		lb_xrc_leave(qp);
	} else if (!lb_qp_shares_receives(qp)) {
		spin_lock(&qp->rq->lock);
		lb_ring_discard(&qp->rq->ring);
		spin_unlock(&qp->rq->lock);
		lb_rq_stop_asking(qp->rq);
	}
}
