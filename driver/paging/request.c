// SPDX-License-Identifier: GPL-2.0
/*
 * A slice that finds a page absent is tried again. It resumes at the byte where it stopped,
 * because it may already have overwritten its own source. Between the tries, a runner that
 * may sleep fetches the page if that is quick, and passes the result to the next slice.
 * Otherwise the request waits for a pager.
 *
 * Meanwhile the receive can be flushed, or another sender's datagram can write to it. So
 * the request and the receive are given the same number, a ticket. The bytes that were
 * already copied count only while both still have that ticket.
 */

#include "engine/transfer.h"
#include "paging/pager.h"

/* The longest time for which a receiver's absent page may block a sender of datagrams. */
#define LB_DATAGRAM_PATIENCE_MS 1000

static void lb_page_has_come(u32 id)
{
	struct lb_qp *qp;

	lb_keep_cpu();
	qp = lb_qp_get(id);
	if (qp) {
		lb_qp_schedule(qp);
		lb_qp_put(qp);
	}
	lb_release_cpu();
}

/* Between two slices, in a task that holds nothing. */
void lb_runner_fetch(struct lb_runner *runner)
{
	long bytes = runner->wants_page ? lb_fetch(&runner->miss) : 0;

	runner->fetch_error = bytes == -ESTALE || bytes == -ENOENT ? 0 : min(bytes, 0L);
}

/*
 * A QP may wait only for the pages of its own user. The kernel's QPs may be doing
 * writeback, and must not wait for memory at all. And a process can stall even a quick
 * fetch of its pages, by invalidating them continuously.
 */
static bool lb_may_wait_for(const struct lb_qp *qp, kuid_t owner)
{
	return qp->user && uid_eq(qp->uid, owner);
}

/* Returns 0 if a quick fetch of @owner's page should be tried, or else the reason why not. */
static int lb_page_outlook(struct lb_transfer *xfer, kuid_t owner, const struct lb_miss *miss)
{
	struct lb_runner *runner = xfer->runner;
	struct lb_sq *sq = &xfer->qp->sq;
	int err = sq->pager ? lb_pager_answer(sq->pager, miss) : 0;

	if (err != -EINPROGRESS)
		lb_pager_abandon(&sq->pager);
	if (err)
		return err;
	if (!lb_may_wait_for(xfer->qp, owner))
		return -EWOULDBLOCK;
	if (runner->fetch_error && lb_is_same_miss(&runner->miss, miss))
		swap(err, runner->fetch_error);
	return err;
}

/* Anyone can join a group, so a datagram never waits for another user's page. */
static bool lb_datagram_is_lost(const struct lb_qp *qp, const struct lb_qp *peer)
{
	return !lb_may_wait_for(qp, peer->rq->uid) ||
	       (lb_is_waiting_for(qp, LB_CAUSE_PAGE_ABSENT) &&
		ktime_ms_delta(ktime_get(), qp->sq.wait.since) > LB_DATAGRAM_PATIENCE_MS);
}

/* As an adapter does, drop the datagram and fetch the page for the next. */
static struct lb_result lb_lose_datagram(struct lb_qp *qp, struct lb_qp *peer,
					 const struct lb_miss *miss)
{
	lockdep_assert_held(&peer->lock);

	if (!peer->recv_pager || lb_pager_answer(peer->recv_pager, miss) != -EINPROGRESS) {
		lb_pager_abandon(&peer->recv_pager);
		peer->recv_pager = lb_pager_start(miss, NULL, 0);
	}
	return lb_silence(lb_explain(&qp->ibqp, LB_CAUSE_PAGE_ABSENT,
				     "the receive of QP %u is not paged in yet",
				     peer->ibqp.qp_num));
}

static void lb_issue_ticket(struct lb_qp *peer, struct lb_qp *qp)
{
	static atomic_t last_ticket;

	peer->recv_ticket = atomic_add_return(2, &last_ticket) | 1;
	qp->sq.progress.ticket = peer->recv_ticket;
}

/* The receive no longer has the bytes that @qp had copied, so its slice must start again. */
void lb_void_tickets(struct lb_qp *peer, struct lb_qp *qp)
{
	peer->recv_ticket = 0;
	qp->sq.progress.ticket = 0;
	qp->sq.progress.landed = 0;
}

/* @cursor has found a page absent. Its cause is cleared, unless nothing is mapped there. */
struct lb_result lb_await_page(struct lb_qp *peer, struct lb_transfer *xfer,
			       struct lb_cursor *cursor)
{
	const struct lb_miss *miss = &cursor->miss;
	bool far = cursor != &xfer->local;
	struct lb_qp *qp = xfer->qp;
	int err;

	if (xfer->wqe->op->kind == LB_OP_SEND)
		lb_issue_ticket(peer, qp);
	err = lb_page_outlook(xfer, far ? peer->rq->uid : qp->uid, miss);
	/* The hole may have been found for an earlier datagram, which was lost. */
	if (far && peer->recv_pager && lb_pager_answer(peer->recv_pager, miss) == -EFAULT)
		err = -EFAULT;
	if (err == -EFAULT) {
		cursor->cause = lb_explain(cursor->access.qp, LB_CAUSE_PAGE_UNMAPPED,
					   "nothing is mapped for %s at %#lx of an on-demand MR",
					   miss->write ? "writing" : "reading", miss->addr);
		return lb_failed(IB_WC_LOC_PROT_ERR, cursor->cause);
	}

	cursor->cause = LB_CAUSE_NONE;
	if (!err) {
		xfer->runner->miss = *miss;
		xfer->runner->wants_page = true;
		return lb_result(LB_PAGING, IB_WC_SUCCESS, LB_CAUSE_PAGE_ABSENT);
	}

	if (lb_qp_is_datagram(qp) && far && lb_datagram_is_lost(qp, peer))
		return lb_lose_datagram(qp, peer, miss);
	if (err == -EWOULDBLOCK)
		qp->sq.pager = lb_pager_start(miss, lb_page_has_come, qp->entry->id);
	return lb_result(LB_BUSY, IB_WC_SUCCESS, LB_CAUSE_PAGE_ABSENT);
}
