// SPDX-License-Identifier: GPL-2.0
/* Posting: the kernel's lists of requests, and a process's doorbell. */

#include "debug/names.h"
#include "engine/line.h"
#include "engine/schedule.h"
#include "engine/strict.h"
#include "memory/stale.h"
#include "verbs/verbs.h"

static int lb_refuse_early(struct lb_qp *qp, const char *what)
{
	return lb_refuse(qp->ibqp.device, -EINVAL, "QP %u cannot %s in state %s",
			 qp->ibqp.qp_num, what,
			 lb_name(&lb_state_names, READ_ONCE(qp->state)));
}

/* Leave the requests held, and see to it that the caller's next moves are noticed. */
static noinline int lb_ring_strict_doorbell(struct lb_qp *qp)
{
	struct lb_strict *strict = qp->strict;
	struct lb_hold *hold = &strict->hold;
	bool set_trap;
	u64 turn, addr;
	u32 length;
	int err;

	lb_stale_settle(strict->checker);
	spin_lock_irq(&qp->sq.lock);
	err = lb_strict_announce(qp);
	hold->doorbells++;
	spin_unlock_irq(&qp->sq.lock);

	lb_qp_run_sleepable(qp);

	spin_lock_irq(&qp->sq.lock);
	turn = lb_buffers_claim_watch(qp, &addr, &length);
	set_trap = hold->began && !hold->trapped;
	hold->trapped = true;
	spin_unlock_irq(&qp->sq.lock);
	if (turn)
		lb_watch_start(&strict->checker->watch, turn, addr, length);
	if (set_trap)
		lb_trap_set(qp->send_cq->trap);

	spin_lock_irq(&qp->sq.lock);
	hold->doorbells--;
	lb_hold_rewind(qp);
	spin_unlock_irq(&qp->sq.lock);
	lb_qp_feed_peer(qp);
	return err;
}

/* The provider has written the requests to the ring. */
static int lb_ring_doorbell(struct lb_qp *qp)
{
	if (unlikely(READ_ONCE(qp->state) < IB_QPS_RTS)) {
		/* What is refused must not run later. */
		spin_lock_irq(&qp->sq.lock);
		if (READ_ONCE(qp->state) < IB_QPS_RTS) {
			lb_ring_discard(qp->strict ? &qp->strict->shared : &qp->sq.ring);
			spin_unlock_irq(&qp->sq.lock);
			return lb_refuse_early(qp, "send");
		}
		spin_unlock_irq(&qp->sq.lock);
	}
	if (unlikely(qp->strict))
		return lb_ring_strict_doorbell(qp);

	lb_qp_run_sleepable(qp);
	lb_qp_feed_peer(qp);
	return 0;
}

static int lb_post_list(struct lb_qp *qp, const struct ib_send_wr *wr)
{
	if (READ_ONCE(qp->state) < IB_QPS_RTS)
		return lb_refuse_early(qp, "send");
	if (unlikely(qp->strict) && lb_strict_overflows(qp, wr))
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
		return lb_ring_doorbell(qp);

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
		lb_qp_run_atomic(qp);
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
