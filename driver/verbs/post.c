// SPDX-License-Identifier: GPL-2.0
/* Posting through the core: the kernel's lists of requests, and the doorbell of rxe's provider. */

#include "engine/line.h"
#include "engine/schedule.h"
#include "engine/sq.h"
#include "strict/hooks.h"
#include "verbs/verbs.h"

int lb_refuse_early(struct lb_qp *qp, const char *what)
{
	return lb_refuse(qp->ibqp.device, -EINVAL, "QP %u cannot %s in state %s",
			 qp->ibqp.qp_num, what,
			 lb_name(&lb_state_names, READ_ONCE(qp->state)));
}

static int lb_post_list(struct lb_qp *qp, const struct ib_send_wr *wr)
{
	if (READ_ONCE(qp->state) < IB_QPS_RTS)
		return lb_refuse_early(qp, "send");
	if (lb_qp_is_strict(qp) && lb_strict_overflows(qp, wr))
		return -ENOMEM;
	return lb_sq_post(qp, wr);
}

int lb_post_send(struct ib_qp *ibqp, const struct ib_send_wr *wr,
		 const struct ib_send_wr **bad_wr)
{
	struct lb_qp *qp = to_lb_qp(ibqp);
	unsigned long flags;
	int err;

	if (qp->user && !wr)
		return lb_ring_all_sends(qp);

	if (qp->user) {
		/* Their inline addresses would be taken for the kernel's. */
		err = lb_refuse(ibqp->device, -EINVAL,
				"requests belong in the ring, not in the command");
	} else {
		spin_lock_irqsave(&qp->sq.lock, flags);
		err = lb_post_list(qp, wr);
		spin_unlock_irqrestore(&qp->sq.lock, flags);
	}

	if (err)
		*bad_wr = wr;
	else
		lb_qp_run(qp, in_task() && !irqs_disabled() ? LB_BY_KERNEL_TASK : LB_BY_ANYONE);
	return err;
}

/* Only the kernel calls this and the next: a process just writes its ring. */
int lb_post_recv(struct ib_qp *ibqp, const struct ib_recv_wr *wr,
		 const struct ib_recv_wr **bad_wr)
{
	struct lb_qp *qp = to_lb_qp(ibqp);
	int err;

	if (ibqp->srq || READ_ONCE(qp->state) == IB_QPS_RESET) {
		*bad_wr = wr;
		return lb_refuse_early(qp, "take a receive of its own");
	}

	/* The queue's lock orders this against a flush: one sees the other. */
	err = lb_rq_post(qp->rq, wr, bad_wr);
	if (READ_ONCE(qp->state) == IB_QPS_ERR)
		lb_qp_schedule(qp);
	else
		lb_qp_feed_peer(qp);
	return err;
}

int lb_post_srq_recv(struct ib_srq *ibsrq, const struct ib_recv_wr *wr,
		     const struct ib_recv_wr **bad_wr)
{
	struct lb_rq *rq = &to_lb_srq(ibsrq)->rq;
	int err = lb_rq_post(rq, wr, bad_wr);

	lb_line_serve(rq);
	return err;
}
