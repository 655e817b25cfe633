// SPDX-License-Identifier: GPL-2.0
/*
 * The responder keeps no state between two slices of a request, except for the
 * receive that it has taken. Each slice looks its keys up afresh, so that
 * nothing has to wait for longer than one slice to take a key away.
 *
 * A request can come back with all of its bytes moved, if all that is left is
 * an invalidation that was busy.
 */

#include "capture/hooks.h"
#include "engine/complete.h"
#include "engine/line.h"
#include "engine/responder.h"
#include "engine/state.h"
#include "engine/sweep.h"
#include "infiniband/hooks.h"
#include "paging/hooks.h"
#include "split/hooks.h"
#include "strict/hooks.h"
#include "trace/trace.h"

/* To copy this much takes less time than to drop the locks and take them again. */
#define LB_SHORT_MESSAGE 256

/* Only once the checks have passed, or each try of a waiting request would show. */
static inline void lb_trace_execute(const struct lb_qp *peer, const struct lb_transfer *xfer)
{
	trace_lb_execute(&xfer->qp->ibqp, xfer->wqe->label.wr_id, xfer->wqe->opcode,
			 peer->ibqp.qp_num, xfer->offset, xfer->length);
}

/* Refuse a request because of the receive that it has taken. */
static struct lb_result lb_nak_recv(struct lb_qp *peer, const struct lb_qp *qp,
				    enum ib_wc_status status, enum lb_cause cause)
{
	/* Nothing would revive QP1. It keeps the receive for the next message. */
	if (peer->ibqp.qp_type != IB_QPT_GSI && !qp->sq.progress.ahead) {
		/* Only on RC does a sender's mistake cost the responder its QP. */
		if (status != IB_WC_LOC_LEN_ERR || lb_qp_is_reliable(peer))
			lb_qp_fail(peer);
		lb_fail_recv(peer, status, cause);
	}
	return lb_result(LB_NAK,
			 status == IB_WC_LOC_LEN_ERR ? IB_WC_REM_INV_REQ_ERR :
			 status == IB_WC_LOC_ACCESS_ERR ? IB_WC_REM_ACCESS_ERR :
			 IB_WC_REM_OP_ERR, cause);
}

static bool lb_take_recv(struct lb_qp *peer, bool urgent)
{
	if (!peer->has_recv) {
		peer->has_recv = lb_qp_shares_receives(peer) ? lb_line_take(peer, urgent) :
							       lb_rq_take(peer->rq, peer->recv);
		peer->recv_offset = 0;
		peer->recv_ticket = 0;
	}
	return peer->has_recv;
}

/* Only RC tries again. */
static bool lb_is_urgent(const struct lb_transfer *xfer)
{
	return !lb_qp_is_reliable(xfer->qp) || xfer->qp->sq.progress.urgent;
}

/* Refuse a remote key. A receive that the request is for tells of it, or an event. */
static struct lb_result lb_nak_access(struct lb_qp *peer, const struct lb_transfer *xfer,
				      enum lb_cause cause)
{
	if (xfer->wqe->opcode == IB_WR_RDMA_WRITE_WITH_IMM && lb_qp_is_reliable(peer) &&
	    lb_take_recv(peer, true))
		return lb_nak_recv(peer, xfer->qp, IB_WC_LOC_ACCESS_ERR, cause);
	return lb_nak(peer, xfer->qp, IB_WC_REM_ACCESS_ERR, cause);
}

static struct lb_result lb_rnr_nak(struct lb_qp *peer, struct lb_transfer *xfer)
{
	struct lb_result result = lb_result(LB_RNR_NAK, IB_WC_RNR_RETRY_EXC_ERR,
					    LB_CAUSE_NO_RECEIVE);

	if (!lb_is_waiting_for(xfer->qp, LB_CAUSE_NO_RECEIVE))
		lb_explain(&xfer->qp->ibqp, LB_CAUSE_NO_RECEIVE,
			   "QP %u has no receive posted", peer->ibqp.qp_num);
	else if (xfer->qp->sq.wait.old)
		lb_sweep_add(peer);
	if (lb_qp_is_reliable(peer)) {
		WRITE_ONCE(peer->peer_starved, true);
		if (lb_rq_ask(peer->rq))
			lb_qp_schedule(xfer->qp);
	}
	result.rnr_timer = peer->attr.min_rnr_timer;
	result.kernel = !peer->user;
	result.in_line = lb_qp_shares_receives(peer);
	return result;
}

/* Take a receive, and open @cursor on what is left of @length bytes in it. */
static struct lb_result lb_open_recv(struct lb_qp *peer, struct lb_transfer *xfer,
				     struct lb_cursor *cursor, u32 length)
{
	const struct lb_recv *recv = peer->recv;
	enum lb_cause cause;

	if (!lb_take_recv(peer, lb_is_urgent(xfer)))
		return lb_rnr_nak(peer, xfer);
	if (unlikely(peer->recv_ticket != xfer->qp->sq.progress.ticket))
		lb_void_tickets(peer, xfer->qp);

	if (unlikely(recv->malformed)) {
		cause = lb_explain(&peer->ibqp, LB_CAUSE_MALFORMED,
				   "a receive has more than %u SGEs",
				   peer->rq->max_sge);
		return lb_nak_recv(peer, xfer->qp, IB_WC_LOC_QP_OP_ERR, cause);
	}
	if (unlikely(recv->length < length)) {
		cause = lb_explain(&peer->ibqp, LB_CAUSE_RECEIVE_TOO_SMALL,
				   "a message of %u bytes does not fit a receive of %llu bytes",
				   length, recv->length);
		return lb_nak_recv(peer, xfer->qp, IB_WC_LOC_LEN_ERR, cause);
	}

	cursor->access = (struct lb_access) {
		.qp = &peer->ibqp,
		.pd = peer->rq->pd,
		.hint = &xfer->qp->sq.far_key,
		.rights = IB_ACCESS_LOCAL_WRITE,
	};
	if (unlikely(!lb_cursor_open(cursor, recv->sge, xfer->offset, length)))
		return lb_nak_recv(peer, xfer->qp, IB_WC_LOC_PROT_ERR, cursor->cause);
	lb_trace_execute(peer, xfer);
	return lb_done();
}

static __always_inline void lb_copy_slice(struct lb_transfer *xfer, struct lb_cursor *to,
					  struct lb_cursor *from)
{
	struct lb_progress *progress = &xfer->qp->sq.progress;
	u32 left = xfer->length;

	if (unlikely(progress->landed > xfer->offset)) {
		u32 landed = min(progress->landed - xfer->offset, left);

		if (!lb_cursor_pass(to, landed) || !lb_cursor_pass(from, landed))
			return;
		left -= landed;
	}

	if (lb_is_worth_a_split(xfer->wqe->length))
		left = lb_copy_split(to, from, left);
	else
		left = lb_copy(to, from, left);
	if (unlikely(left))
		progress->landed = xfer->offset + xfer->length - left;
}

static __always_inline void lb_exchange(struct lb_transfer *xfer, struct lb_cursor *far,
					struct lb_cursor *header)
{
	if (xfer->wqe->op->flags & LB_OP_SCATTERS) {
		/* An adapter looks at the local buffer only when the reply lands. */
		if (likely(lb_transfer_open(xfer)))
			lb_copy_slice(xfer, &xfer->local, far);
	} else if (!header || !lb_copy(far, header, header->span)) {
		lb_copy_slice(xfer, far, &xfer->local);
	}
	lb_cursor_close(far);
}

/* This is the one place where a requester drops the locks of both QPs. */
static noinline void lb_visit(struct lb_qp *peer, struct lb_transfer *xfer,
			      struct lb_cursor *far, struct lb_cursor *header)
{
	/* For sparse, which cannot tell that the callers hold them. */
	__acquire(&xfer->qp->sq.lock);
	__acquire(&peer->lock);
	WRITE_ONCE(peer->visited, true);
	spin_unlock(&peer->lock);
	lb_runner_unlock(xfer->qp, xfer->runner);

	if (lb_capture_is_on() && !header)
		lb_capture_slice(xfer);
	lb_exchange(xfer, far, header);

	lb_runner_lock(xfer->qp, xfer->runner);
	spin_lock(&peer->lock);
	WRITE_ONCE(peer->visited, false);
	if (unlikely(peer->awaited))
		lb_qp_see_off(peer);
	__release(&peer->lock);
	__release(&xfer->qp->sq.lock);
}

static noinline struct lb_result lb_copy_failed(struct lb_qp *peer, struct lb_transfer *xfer,
						struct lb_cursor *cursor)
{
	if (cursor->cause == LB_CAUSE_PAGE_ABSENT)
		return lb_await_page(peer, xfer, cursor);
	return lb_failed(IB_WC_LOC_PROT_ERR, cursor->cause);
}

/*
 * Copy a datagram's @header, if there is one, and the slice. This closes @far. If that
 * is left with a cause, the failure is the responder's to report.
 */
static __always_inline struct lb_result
lb_move_slice(struct lb_qp *peer, struct lb_transfer *xfer, struct lb_cursor *far,
	      struct lb_cursor *header)
{
	if (xfer->wqe->length <= LB_SHORT_MESSAGE && !lb_capture_is_on())
		lb_exchange(xfer, far, header);
	else
		lb_visit(peer, xfer, far, header);
	if (unlikely(xfer->local.cause || far->cause))
		return lb_copy_failed(peer, xfer, far->cause ? far : &xfer->local);
	xfer->offset += xfer->length;
	return xfer->offset == xfer->wqe->length ? lb_done() : lb_partly_done();
}

static struct lb_result lb_end_without_data(struct lb_qp *peer, struct lb_transfer *xfer)
{
	lb_trace_execute(peer, xfer);
	if (lb_capture_is_on())
		lb_capture_slice(xfer);
	return lb_done();
}

static void lb_deliver(struct lb_qp *peer, const struct lb_transfer *xfer,
		       struct ib_wc *wc)
{
	const struct lb_wqe *wqe = xfer->wqe;

	wc->opcode = wqe->op->kind == LB_OP_SEND ? IB_WC_RECV :
						   IB_WC_RECV_RDMA_WITH_IMM;
	wc->byte_len += wqe->length;
	wc->src_qp = xfer->qp->ibqp.qp_num;
	if (lb_is_infiniband(peer->dev)) {
		wc->slid = xfer->qp->dev->lid;
		wc->sl = lb_address(xfer->qp, wqe)->sl & 0xf;
	}
	if (wqe->op->flags & LB_OP_IMM) {
		wc->wc_flags |= IB_WC_WITH_IMM;
		wc->ex.imm_data = wqe->imm_data;
	} else if (wqe->op->flags & LB_OP_INV) {
		wc->wc_flags |= IB_WC_WITH_INVALIDATE;
		wc->ex.invalidate_rkey = wqe->invalidate_rkey;
	}
	lb_complete_recv(peer, wc, wqe->flags & IB_SEND_SOLICITED);
}

static noinline struct lb_result lb_respond_to_send(struct lb_qp *peer, struct lb_transfer *xfer)
{
	const struct lb_wqe *wqe = xfer->wqe;
	struct lb_result result;
	struct lb_cursor to __uninitialized;
	enum lb_cause cause;

	/* The peer has been reset since the last slice, and has lost the start. */
	if (unlikely(xfer->offset) &&
	    (!peer->has_recv || peer->recv_offset != xfer->offset)) {
		xfer->offset = 0;
		return lb_partly_done();
	}

	result = lb_open_recv(peer, xfer, &to, wqe->length);
	if (!lb_is_done(result))
		return result;
	result = lb_move_slice(peer, xfer, &to, NULL);
	if (unlikely(to.cause))
		return lb_nak_recv(peer, xfer->qp, IB_WC_LOC_PROT_ERR, to.cause);
	peer->recv_offset = xfer->offset;
	if (!lb_is_done(result))
		return result;

	if (wqe->op->flags & LB_OP_INV) {
		cause = lb_key_invalidate(&peer->ibqp, peer->remote_pd, wqe->invalidate_rkey);
		if (cause == LB_CAUSE_BUSY)
			return lb_busy();
		if (cause) {
			/* The rules have no NAK for this, so the sender times out. */
			lb_nak_recv(peer, xfer->qp, IB_WC_MW_BIND_ERR, cause);
			return lb_silence(cause);
		}
	}
	lb_deliver(peer, xfer, &(struct ib_wc) {});
	return result;
}

static struct lb_result lb_respond_to_rdma(struct lb_qp *peer, struct lb_transfer *xfer,
					   struct lb_cursor *far)
{
	bool notifies = xfer->wqe->op->flags & LB_OP_IMM;
	struct lb_result result;

	if (notifies && !lb_take_recv(peer, lb_is_urgent(xfer))) {
		lb_cursor_close(far);
		return lb_rnr_nak(peer, xfer);
	}
	lb_trace_execute(peer, xfer);
	result = lb_move_slice(peer, xfer, far, NULL);
	if (unlikely(far->cause))
		return lb_nak_access(peer, xfer, far->cause);
	if (notifies && lb_is_done(result))
		lb_deliver(peer, xfer, &(struct ib_wc) {});
	return result;
}

/* A set bit in @boundaries is the top of a field, which passes no carry on. */
static u64 lb_masked_add(u64 a, u64 b, u64 boundaries)
{
	return ((a & ~boundaries) + (b & ~boundaries)) ^ ((a ^ b) & boundaries);
}

/*
 * Returns false if the word changed under a masked operation. That does not
 * loop, because a process could keep it looping.
 */
static bool lb_apply_atomic(const struct lb_wqe *wqe, atomic64_t *word, u64 *old)
{
	const typeof(wqe->atomic) *arg = &wqe->atomic;
	u64 new;

	switch (wqe->opcode) {
	case IB_WR_ATOMIC_CMP_AND_SWP:
		*old = atomic64_cmpxchg(word, arg->compare_add, arg->swap);
		return true;
	case IB_WR_ATOMIC_FETCH_AND_ADD:
		*old = atomic64_fetch_add(arg->compare_add, word);
		return true;
	case IB_WR_ATOMIC_WRITE:
		*old = atomic64_xchg(word, arg->swap);
		return true;
	case IB_WR_MASKED_ATOMIC_CMP_AND_SWP:
		*old = atomic64_read(word);
		new = *old;
		if (!((*old ^ arg->compare_add) & arg->compare_add_mask))
			new ^= (*old ^ arg->swap) & arg->swap_mask;
		break;
	default:
		*old = atomic64_read(word);
		new = lb_masked_add(*old, arg->compare_add, arg->compare_add_mask);
	}
	return atomic64_cmpxchg(word, *old, new) == *old;
}

static struct lb_result lb_nak_misaligned(struct lb_qp *peer, const struct lb_transfer *xfer)
{
	return lb_nak(peer, xfer->qp, IB_WC_REM_INV_REQ_ERR,
		      lb_explain(&peer->ibqp, LB_CAUSE_MISALIGNED,
				 "atomic operation at %#llx is not aligned to 8 bytes",
				 xfer->wqe->remote.addr));
}

/* This closes @far. */
static struct lb_result lb_operate(struct lb_qp *peer, struct lb_transfer *xfer,
				   struct lb_cursor *far)
{
	struct lb_progress *progress = &xfer->qp->sq.progress;
	atomic64_t *word = (atomic64_t *)lb_cursor_word(far);
	struct lb_result result;

	progress->applied = word && lb_apply_atomic(xfer->wqe, word, &progress->found);
	lb_cursor_close(far);
	if (word)
		return progress->applied ? lb_done() : lb_busy();

	/* Through a zero-based window, an aligned address can name a word that is not. */
	if (!far->cause)
		return lb_nak_misaligned(peer, xfer);
	result = lb_await_page(peer, xfer, far);
	return far->cause ? lb_nak_access(peer, xfer, far->cause) : result;
}

/* The result can find its page absent. The operation is then not done again. */
static struct lb_result lb_return_result(struct lb_qp *peer, struct lb_transfer *xfer)
{
	struct lb_cursor from;

	lb_cursor_open_buffer(&from, &xfer->qp->sq.progress.found, sizeof(u64));
	return lb_move_slice(peer, xfer, &from, NULL);
}

static struct lb_result lb_respond_to_atomic(struct lb_qp *peer,
					     struct lb_transfer *xfer,
					     struct lb_cursor *far)
{
	struct lb_result result = lb_operate(peer, xfer, far);

	if (!lb_is_done(result))
		return result;
	if (!(xfer->wqe->op->flags & LB_OP_SCATTERS))
		return lb_end_without_data(peer, xfer);
	lb_trace_execute(peer, xfer);
	return lb_return_result(peer, xfer);
}

/* The requests that name memory by a remote key. */
static __always_inline struct lb_result lb_respond_by_key(struct lb_qp *peer,
							  struct lb_transfer *xfer)
{
	const struct lb_wqe *wqe = xfer->wqe;
	const struct ib_sge *remote = &wqe->remote;
	enum lb_cause cause;
	struct lb_cursor far __uninitialized;

	if (unlikely(!lb_qp_permits(peer, wqe))) {
		cause = lb_explain(&peer->ibqp, LB_CAUSE_PEER_LACKS_RIGHT,
				   "%s needs qp_access_flags %#x, and they are %#x",
				   lb_name(&lb_opcode_names, wqe->opcode),
				   wqe->remote_rights, peer->attr.qp_access_flags);
		return lb_nak(peer, xfer->qp, IB_WC_REM_INV_REQ_ERR, cause);
	}
	if (wqe->op->kind == LB_OP_ATOMIC) {
		/* A request is judged by itself before its key is looked up. */
		if (!IS_ALIGNED(remote->addr, sizeof(u64)))
			return lb_nak_misaligned(peer, xfer);
		if (xfer->qp->sq.progress.applied)
			return lb_return_result(peer, xfer);
	}

	far.access = lb_remote_access(peer, xfer->qp, wqe);
	if (wqe->op->kind == LB_OP_FLUSH) {
		/* Every earlier write is then visible to every CPU. */
		smp_mb();
		cause = lb_key_check(&far.access, remote->lkey, remote->addr,
				     remote->length);
		if (cause)
			return lb_nak_access(peer, xfer, cause);
		return lb_end_without_data(peer, xfer);
	}

	if (unlikely(!lb_cursor_open(&far, remote, xfer->offset, wqe->length)))
		return lb_nak_access(peer, xfer, far.cause);
	if (unlikely(lb_checker_of(peer->remote_pd)))
		lb_strict_note_access(peer->remote_pd, xfer->qp, wqe->remote_rights);
	if (wqe->op->kind == LB_OP_ATOMIC)
		return lb_respond_to_atomic(peer, xfer, &far);
	return lb_respond_to_rdma(peer, xfer, &far);
}

/* Fail as the fault would that an injected status stands for. */
static struct lb_result lb_respond_injected(struct lb_qp *peer,
					    struct lb_transfer *xfer,
					    enum ib_wc_status status)
{
	if (status == IB_WC_REM_ACCESS_ERR)
		return lb_nak_access(peer, xfer, LB_CAUSE_INJECTED);
	if (!lb_op_takes_recv(xfer->wqe->op) || !lb_take_recv(peer, true))
		return lb_nak(peer, xfer->qp, status, LB_CAUSE_INJECTED);
	return lb_nak_recv(peer, xfer->qp, status == IB_WC_REM_INV_REQ_ERR ?
			   IB_WC_LOC_LEN_ERR : IB_WC_LOC_PROT_ERR,
			   LB_CAUSE_INJECTED);
}

/* @peer has passed lb_route_check_connected(). */
struct lb_result lb_respond(struct lb_qp *peer, struct lb_transfer *xfer)
{
	lockdep_assert_held(&peer->lock);

	if (unlikely(peer->state == IB_QPS_RTR && !peer->established)) {
		peer->established = true;
		lb_qp_raise(peer, IB_EVENT_COMM_EST);
	}

	if (unlikely(lb_fault_status(&xfer->qp->sq.fault)))
		return lb_respond_injected(peer, xfer, lb_fault_status(&xfer->qp->sq.fault));
	if (xfer->wqe->op->kind == LB_OP_SEND)
		return lb_respond_to_send(peer, xfer);
	return lb_respond_by_key(peer, xfer);
}

/*
 * The receive gets @header, of @wc->byte_len bytes, and then the whole message. With no
 * header those bytes stay as they are, and programs do lay them over other data.
 */
struct lb_result lb_respond_to_datagram(struct lb_qp *peer,
					struct lb_transfer *xfer, void *header,
					struct ib_wc *wc)
{
	struct lb_cursor to, from;
	struct lb_result result;

	lockdep_assert_held(&peer->lock);

	result = lb_open_recv(peer, xfer, &to, wc->byte_len + xfer->length);
	if (!lb_is_done(result))
		return result;

	lb_cursor_open_buffer(&from, header, wc->byte_len);
	if (header || lb_cursor_pass(&to, wc->byte_len))
		result = lb_move_slice(peer, xfer, &to, header ? &from : NULL);
	else
		lb_cursor_close(&to);
	if (unlikely(to.cause))
		return lb_nak_recv(peer, xfer->qp, IB_WC_LOC_PROT_ERR, to.cause);
	if (lb_is_done(result))
		lb_deliver(peer, xfer, wc);
	return result;
}
