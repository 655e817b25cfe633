/* SPDX-License-Identifier: GPL-2.0 */
/* The end of a request: its completion, or its flush. */
#ifndef LB_ENGINE_COMPLETE_H
#define LB_ENGINE_COMPLETE_H

#include "engine/strict.h"

bool lb_signal_send(struct lb_qp *qp, const struct lb_wqe *wqe, enum ib_wc_status status,
		    enum lb_cause cause);
void lb_complete_recv(struct lb_qp *qp, struct ib_wc *wc, bool solicited);
void lb_fail_recv(struct lb_qp *qp, enum ib_wc_status status,
		  enum lb_cause cause);
bool lb_flush_one(struct lb_qp *qp);

/* End the send queue's oldest request. Returns false if the CQ has overrun. */
static __always_inline bool lb_complete_send(struct lb_qp *qp, enum ib_wc_status status,
					     enum lb_cause cause)
{
	const struct lb_wqe *wqe = qp->sq.wqe;

	lockdep_assert_held(&qp->sq.lock);

	if (unlikely(qp->strict))
		lb_strict_complete_send(qp, status, cause);
	/* Whoever sees the completion may count on a free slot. */
	lb_sq_rewind(&qp->sq);
	lb_sq_pop(&qp->sq, &qp->sq.ring, 1);

	return (!status && !(wqe->flags & IB_SEND_SIGNALED)) ||
	       lb_signal_send(qp, wqe, status, cause);
}

#endif /* LB_ENGINE_COMPLETE_H */
