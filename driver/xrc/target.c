// SPDX-License-Identifier: GPL-2.0
/*
 * A target, the receiving QP of XRC, has no PD, CQ or receives of its own. Each request
 * names an SRQ in the target's domain. The target borrows all three from that SRQ, and then
 * responds as an RC QP on it would. A target has only one sender, so it needs only one SRQ
 * at a time.
 *
 * The loan lasts until a request names another SRQ, because a receive that the target has
 * taken, and its place in the SRQ's line, can outlast a slice. The core does not know about
 * the loan, and lets the SRQ's process destroy the SRQ. Destruction therefore waits for the
 * slices that hold the SRQ, and then ends each loan under its target's lock.
 */

#include "engine/complete.h"
#include "engine/responder.h"
#include "engine/state.h"
#include "xrc/hooks.h"

static void lb_xrc_join(struct lb_qp *target, struct lb_srq *srq)
{
	target->rq = &srq->rq;
	target->recv_cq = to_lb_cq(srq->ibsrq.ext.cq);
	target->remote_pd = srq->ibsrq.pd;
	spin_lock(&srq->rq.lock);
	list_add(&target->srq_node, &srq->targets);
	spin_unlock(&srq->rq.lock);
}

/* End the loan, if there is one. A receive that is taken is forgotten. */
void lb_xrc_leave(struct lb_qp *target)
{
	struct lb_rq *rq = target->rq;

	lockdep_assert_held(&target->lock);

	if (!lb_qp_shares_receives(target))
		return;
	lb_qp_stop_waiting(target);
	target->has_recv = false;
	target->rq = &target->own_rq;
	target->recv_cq = NULL;
	target->remote_pd = NULL;
	spin_lock(&rq->lock);
	list_del(&target->srq_node);
	spin_unlock(&rq->lock);
}

/* End all loans of an SRQ, which has already been removed from its table. */
void lb_xrc_dismiss(struct lb_srq *srq)
{
	struct lb_qp *target;

	do {
		lb_keep_cpu();
		spin_lock_irq(&srq->rq.lock);
		target = list_first_entry_or_null(&srq->targets, struct lb_qp, srq_node);
		/* A QP is reset, and so off the list, before it leaves its table. */
		if (target)
			lb_entry_get(target->entry);
		spin_unlock_irq(&srq->rq.lock);

		if (target) {
			spin_lock_irq(&target->lock);
			if (target->rq == &srq->rq)
				lb_xrc_leave(target);
			spin_unlock_irq(&target->lock);
			lb_qp_put(target);
		}
		lb_release_cpu();
		cond_resched();
	} while (target);
}

static struct lb_result lb_respond_through(struct lb_qp *target, struct lb_transfer *xfer,
					   struct lb_srq *srq)
{
	/* The QP serves other processes too, so it fails only once a request needs this CQ. */
	if (READ_ONCE(to_lb_cq(srq->ibsrq.ext.cq)->overrun))
		return lb_nak(target, xfer->qp, IB_WC_REM_OP_ERR,
			      lb_explain(&xfer->qp->ibqp, LB_CAUSE_BAD_SRQ,
					 "the CQ of SRQ %u has overrun", srq->entry->id));

	if (target->rq != &srq->rq) {
		/* The sender was reset in the middle of a message. */
		if (target->has_recv)
			lb_fail_recv(target, IB_WC_WR_FLUSH_ERR, LB_CAUSE_FLUSHED);
		lb_xrc_leave(target);
		lb_xrc_join(target, srq);
	}
	return lb_respond(target, xfer);
}

/* As lb_respond(). */
struct lb_result lb_xrc_respond(struct lb_qp *target, struct lb_transfer *xfer)
{
	struct lb_srq *srq = lb_table_get(&lb_srqs, xfer->wqe->srq_num);
	struct lb_result result;

	if (srq && srq->ibsrq.srq_type == IB_SRQT_XRC &&
	    srq->ibsrq.ext.xrc.xrcd == target->ibqp.xrcd)
		result = lb_respond_through(target, xfer, srq);
	else
		result = lb_nak(target, xfer->qp, IB_WC_REM_INV_REQ_ERR,
				lb_explain(&xfer->qp->ibqp, LB_CAUSE_BAD_SRQ,
					   "the XRC domain of QP %u has no SRQ %u",
					   target->ibqp.qp_num, xfer->wqe->srq_num));
	if (srq)
		lb_entry_put(srq->entry);
	return result;
}
