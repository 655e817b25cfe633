// SPDX-License-Identifier: GPL-2.0
/* What a rule that fires, or deferred mode, does to the request at the head of a queue. */

#include "engine/retry.h"
#include "engine/route.h"
#include "engine/state.h"
#include "fault/paths.h"
#include "fault/rules.h"
#include "trace/names.h"

static void lb_postpone(struct lb_sq *sq, u32 us)
{
	sq->fault.not_before = ktime_add_us(sq->fault.not_before ?: ktime_get(), us);
}

/* The first request of a batch waits, and those that were queued by then follow. */
static void lb_defer(struct lb_sq *sq, u32 us)
{
	if (!sq->fault.batch) {
		sq->fault.batch = max(lb_ring_count(&sq->ring), 1U);
		lb_postpone(sq, us);
	}
	sq->fault.batch--;
}

static bool lb_is_responders_status(enum ib_wc_status status)
{
	return status == IB_WC_REM_ACCESS_ERR || status == IB_WC_REM_OP_ERR ||
	       status == IB_WC_REM_INV_REQ_ERR;
}

/* Get the QP that @wqe goes to. There is none for a multicast, or for a change of a key. */
static struct lb_qp *lb_get_addressee(struct lb_qp *qp, const struct lb_wqe *wqe)
{
	if (wqe->op->kind == LB_OP_LOCAL)
		return NULL;
	if (lb_qp_is_datagram(qp))
		return lb_route_find_addressee(qp, &wqe->ud.av, wqe->ud.qp_num);
	return lb_qp_get_peer(qp, qp->attr.dest_qp_num);
}

static struct lb_result lb_inject(struct lb_qp *qp, const struct lb_wqe *wqe)
{
	struct lb_qp *peer = lb_get_addressee(qp, wqe);
	struct lb_fault fault;
	bool fires;

	fires = lb_fault_on_request(&qp->ibqp, qp->pid, wqe->opcode,
				    peer ? peer->ibqp.device : NULL, &fault);
	if (peer)
		lb_qp_put(peer);
	if (!fires)
		return lb_done();
	lb_explain(&qp->ibqp, LB_CAUSE_INJECTED, "a rule fires on this %s",
		   lb_name(&lb_opcode_names, wqe->opcode));

	switch (fault.action) {
	case LB_ACTION_ERROR:
		if (!lb_qp_is_reliable(qp) || wqe->op->kind == LB_OP_LOCAL ||
		    !lb_is_responders_status(fault.status))
			return lb_failed(fault.status, LB_CAUSE_INJECTED);
		qp->sq.fault.status = fault.status;
		break;
	case LB_ACTION_DROP:
		qp->sq.fault.lost = true;
		break;
	case LB_ACTION_DELAY:
		lb_postpone(&qp->sq, fault.delay_us);
		break;
	case LB_ACTION_BREAK:
		lb_qp_break(qp, fault.event);
		return lb_failed(IB_WC_WR_FLUSH_ERR, LB_CAUSE_FLUSHED);
	}
	return lb_done();
}

/* Once for each well-formed request, however often it is tried. */
struct lb_result lb_fault_start(struct lb_qp *qp, const struct lb_wqe *wqe)
{
	u32 defer_us = READ_ONCE(qp->dev->defer_us);

	lb_crossing_start(&qp->sq.fault);
	if (defer_us || qp->sq.fault.batch)
		lb_defer(&qp->sq, defer_us);
	return lb_faults_enabled() ? lb_inject(qp, wqe) : lb_done();
}

/* Whether the request must still wait. If so, the QP is run again at the end of that. */
bool lb_fault_is_early(struct lb_qp *qp)
{
	if (!ktime_before(ktime_get(), qp->sq.fault.not_before))
		return false;
	lb_qp_run_at(qp, qp->sq.fault.not_before, 0);
	return true;
}
