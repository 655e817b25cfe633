// SPDX-License-Identifier: GPL-2.0

#include "engine/complete.h"
#include "engine/runner.h"
#include "engine/state.h"
#include "profile/hooks.h"

static bool lb_complete(struct lb_qp *qp, struct lb_cq *cq, struct ib_wc *wc,
			bool solicited)
{
	if (unlikely(wc->status)) {
		if (wc->vendor_err != LB_CAUSE_FLUSHED)
			lb_count(qp->dev, LB_ERRORS);
		lb_profile_spoil(qp->dev, wc);
	}
	wc->qp = &qp->ibqp;
	wc->port_num = LB_PORT;
	return lb_cq_push(cq, wc, solicited);
}

static noinline bool lb_signal_send(struct lb_qp *qp, const struct lb_wqe *wqe,
				    enum ib_wc_status status, enum lb_cause cause)
{
	struct ib_wc wc = {
		.wr_id = wqe->label.wr_id,
		.status = status,
		.opcode = wqe->op->wc_opcode,
		.vendor_err = cause,
		.byte_len = status ? 0 : wqe->length,
	};

	return lb_complete(qp, qp->send_cq, &wc, false);
}

/* End the send queue's oldest request. Returns false if the CQ has overrun. */
bool lb_complete_send(struct lb_qp *qp, enum ib_wc_status status, enum lb_cause cause)
{
	const struct lb_wqe *wqe = qp->sq.wqe;

	lockdep_assert_held(&qp->sq.lock);

	if (lb_qp_is_strict(qp))
		lb_strict_complete_send(qp, status, cause);
	/* Whoever sees the completion may count on a free slot. */
	lb_sq_rewind(&qp->sq);
	lb_sq_pop(&qp->sq, &qp->sq.ring, 1);

	return (!status && !(wqe->flags & IB_SEND_SIGNALED)) ||
	       lb_signal_send(qp, wqe, status, cause);
}

/* End the receive that the QP has taken. */
void lb_complete_recv(struct lb_qp *qp, struct ib_wc *wc, bool solicited)
{
	lockdep_assert_held(&qp->lock);

	qp->has_recv = false;
	wc->wr_id = qp->recv->label.wr_id;
	if (!wc->status)
		lb_count_request(qp->dev, LB_RECV_REQUESTS, wc->byte_len);
	if (lb_qp_is_strict(qp))
		lb_strict_complete_recv(qp, wc);
	lb_complete(qp, qp->recv_cq, wc, solicited);
}

void lb_fail_recv(struct lb_qp *qp, enum ib_wc_status status,
		  enum lb_cause cause)
{
	struct ib_wc wc = {
		.status = status,
		.opcode = IB_WC_RECV,
		.vendor_err = cause,
	};

	lb_complete_recv(qp, &wc, false);
}

/* Flush one request of a QP in ERR or SQE. Returns false if none is left for now. */
bool lb_flush_one(struct lb_qp *qp)
{
	lockdep_assert_held(&qp->lock);

	if (lb_qp_must_keep_quiet(qp))
		return false;
	if (qp->sq.wqe || lb_sq_take(&qp->sq)) {
		struct lb_result verdict = qp->sq.progress.verdict;

		lb_complete_send(qp, verdict.status ?: IB_WC_WR_FLUSH_ERR,
				 verdict.cause ?: LB_CAUSE_FLUSHED);
		return true;
	}
	if (qp->state != IB_QPS_ERR)
		return false;

	/* What is still in an SRQ is left for its other QPs. */
	if (qp->has_recv || (!lb_qp_shares_receives(qp) && lb_rq_take(qp->rq, qp->recv))) {
		lb_fail_recv(qp, IB_WC_WR_FLUSH_ERR, LB_CAUSE_FLUSHED);
		return true;
	}
	if (qp->ibqp.srq && !qp->last_wqe_reached) {
		qp->last_wqe_reached = true;
		lb_qp_raise(qp, IB_EVENT_QP_LAST_WQE_REACHED);
	}
	return false;
}
