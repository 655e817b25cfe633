// SPDX-License-Identifier: GPL-2.0
/*
 * The kernel's requests are converted into the ring as they are posted. A process
 * writes the ring itself. Its requests are copied out as they reach the head, or in
 * strict mode at the doorbell.
 */

#include <linux/slab.h>

#include "abi/kernel.h"
#include "engine/sq.h"

static size_t lb_wqe_size(const struct lb_sq *sq)
{
	return sizeof(struct lb_wqe) + lb_wqe_room(&sq->rules);
}

/* With @udata the ring is for the calling process to post to, and else private. */
int lb_sq_ring_init(const struct lb_sq *sq, struct lb_ring *ring, u32 entries,
		    struct ib_udata *udata)
{
	size_t size = udata ? lb_send_slot_size(&sq->rules) : lb_wqe_size(sq);
	int err = lb_ring_init(ring, entries, size, LB_OWNER_PRODUCES, udata);

	if (!err && udata && lb_is_rxe(sq->rules.abi))
		lb_rxe_mark_slots(ring, ring->mask + 1);
	return err;
}

/* A strict QP's ring is private, and its process gets another. */
int lb_sq_init(struct lb_qp *qp, const struct ib_qp_init_attr *init, bool strict,
	       struct ib_udata *udata)
{
	struct lb_send_rules *rules = &qp->sq.rules;
	const u32 *limits = qp->dev->limits;
	struct lb_sq *sq = &qp->sq;

	spin_lock_init(&sq->lock);
	rules->qp = &qp->ibqp;
	rules->abi = lb_abi_of(udata);
	rules->forced_flags = init->sq_sig_type == IB_SIGNAL_ALL_WR ? IB_SEND_SIGNALED : 0;
	rules->op_flags = (qp->user ? LB_OP_USER : LB_OP_KERNEL) |
			  (lb_qp_is_datagram(qp) ? LB_OP_UD :
			   lb_qp_is_reliable(qp) ? LB_OP_RC : LB_OP_UC);
	rules->op_mask = rules->op_flags | (limits[LB_HAS_ATOMICS] ? 0 : LB_OP_IF_ATOMICS) |
			 (limits[LB_HAS_FLUSH] ? 0 : LB_OP_IF_FLUSH);
	rules->max_message = limits[LB_LIMIT_MESSAGE];

	/* As much inline data as there is room for SGEs is free. */
	rules->max_sge = max(init->cap.max_send_sge, 1U);
	rules->max_read_sge = min(rules->max_sge, limits[LB_LIMIT_READ_SGE]);
	rules->max_inline = init->cap.max_inline_data;
	rules->max_inline = min_t(size_t, lb_wqe_room(rules), limits[LB_LIMIT_INLINE]);

	if (udata && !strict) {
		sq->copy = kzalloc(lb_wqe_size(sq), GFP_KERNEL_ACCOUNT);
		if (!sq->copy)
			return -ENOMEM;
	}
	return lb_sq_ring_init(sq, &sq->ring, init->cap.max_send_wr, strict ? NULL : udata);
}

/* This also undoes a failed lb_sq_init(). */
void lb_sq_destroy(struct lb_sq *sq)
{
	lb_ring_destroy(&sq->ring);
	kfree(sq->copy);
}

/*
 * Queue all of the kernel's requests from @wr on, or none of them: some callers
 * cannot cope with a list that is partly posted.
 */
int lb_sq_post(struct lb_qp *qp, const struct ib_send_wr *wr)
{
	struct lb_sq *sq = &qp->sq;
	u32 count;
	int err;

	lockdep_assert_held(&sq->lock);

	for (count = 0; wr; wr = wr->next, count++) {
		struct lb_wqe *wqe = lb_ring_claim(&sq->ring, count);

		if (!wqe)
			return lb_refuse(qp->ibqp.device, -ENOMEM,
					 "the send queue of QP %u is full",
					 qp->ibqp.qp_num);

		err = lb_kernel_read_send(&sq->rules, wqe, wr);
		if (err)
			return err;
	}
	lb_ring_push(&sq->ring, count);
	return 0;
}

static enum lb_cause lb_wqe_measure(struct lb_qp *qp, struct lb_wqe *wqe)
{
	u64 length = wqe->length + lb_sge_total(wqe->sge, wqe->num_sge);
	u32 max = qp->sq.rules.max_message;

	if (unlikely(wqe->op->kind == LB_OP_ATOMIC)) {
		if (wqe->op->flags & LB_OP_SCATTERS && length < sizeof(u64))
			return lb_explain(&qp->ibqp, LB_CAUSE_RESULT_TOO_SMALL,
					  "an atomic operation returns 8 bytes, and its buffer has %llu",
					  length);
		length = sizeof(u64);
	}

	if (lb_qp_is_datagram(qp))
		max = ib_mtu_enum_to_int(READ_ONCE(qp->dev->mtu));
	if (unlikely(length > max))
		return lb_explain(&qp->ibqp, LB_CAUSE_TOO_LONG,
				  "a message of %llu bytes is over the limit of %u%s",
				  length, max, qp->dev->like);

	wqe->length = length;
	if (wqe->op->kind != LB_OP_FLUSH)
		wqe->remote.length = length;
	return LB_CAUSE_NONE;
}

/* Read the rest of @wqe from @slot, if it has one, and check all that needs no key or peer. */
struct lb_result lb_wqe_prepare(struct lb_qp *qp, struct lb_wqe *wqe, const void *slot)
{
	enum lb_cause cause = LB_CAUSE_NONE;

	if (unlikely(!lb_wqe_is_allowed(&qp->sq.rules, wqe))) {
		cause = lb_explain(&qp->ibqp, LB_CAUSE_BAD_OPCODE,
				   "opcode %u (%s) is not valid on this QP%s",
				   wqe->opcode,
				   lb_name(&lb_opcode_names, wqe->opcode), qp->dev->like);
	} else if (slot) {
		cause = lb_slot_read_rest(&qp->sq.rules, wqe, slot);
	}
	if (unlikely(cause))
		return lb_failed(IB_WC_LOC_QP_OP_ERR, cause);

	cause = lb_wqe_measure(qp, wqe);
	return cause ? lb_failed(IB_WC_LOC_LEN_ERR, cause) : lb_done();
}
