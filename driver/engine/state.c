// SPDX-License-Identifier: GPL-2.0

#include "engine/line.h"
#include "engine/runner.h"
#include "engine/state.h"
#include "engine/sweep.h"
#include "strict/hooks.h"
#include "trace/trace.h"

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

/* The event that goes with a NAK. Adapters take a bad XRC SRQ number for an access error. */
static enum ib_event_type lb_nak_event(enum ib_wc_status status, enum lb_cause cause)
{
	if (status == IB_WC_REM_ACCESS_ERR ||
	    (status == IB_WC_REM_INV_REQ_ERR && cause == LB_CAUSE_BAD_SRQ))
		return IB_EVENT_QP_ACCESS_ERR;
	return status == IB_WC_REM_INV_REQ_ERR ? IB_EVENT_QP_REQ_ERR : IB_EVENT_QP_FATAL;
}

/* Refuse a request of @qp's that concerns no receive. UC just lets it pass. */
struct lb_result lb_nak(struct lb_qp *peer, const struct lb_qp *qp, enum ib_wc_status status,
			enum lb_cause cause)
{
	if (lb_qp_is_reliable(peer) && !qp->sq.progress.ahead) {
		lb_qp_fail(peer);
		lb_qp_raise(peer, lb_nak_event(status, cause));
		if (lb_qp_is_strict(peer))
			lb_strict_note_nak(peer, status, cause);
	}
	return lb_result(LB_NAK, status, cause);
}
