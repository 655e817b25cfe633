// SPDX-License-Identifier: GPL-2.0

#include "engine/reset.h"
#include "engine/sq.h"
#include "engine/state.h"
#include "strict/hooks.h"
#include "xrc/hooks.h"

/*
 * Drop all work and all attributes. In RESET a QP completes nothing, raises
 * nothing, and neither sets its timer nor asks for its worker.
 */
void lb_qp_reset(struct lb_qp *qp)
{
	lockdep_assert_held(&qp->sq.lock);

	lb_qp_set_state(qp, IB_QPS_RESET);
	memset(&qp->attr, 0, sizeof(qp->attr));

	if (lb_qp_is_strict(qp))
		lb_strict_reset(qp);
	lb_sq_rewind(&qp->sq);
	lb_sq_discard(&qp->sq, &qp->sq.ring);
	lb_fault_end_batch(&qp->sq.fault);
	qp->sq.flushed_at = 0;
	qp->sq.draining = false;
	qp->sq.capture = (struct lb_capture_state) {};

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
