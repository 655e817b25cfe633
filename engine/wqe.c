// SPDX-License-Identifier: GPL-2.0
/*
 * Turns what is posted into a struct lb_wqe, and checks it.
 *
 * The kernel's requests die when the call returns, so they are converted then,
 * into the ring. A process writes the ring itself, and can go on writing to a
 * slot while it is read. Its requests are copied out as they reach the head,
 * or in strict mode at the doorbell.
 */

#include <linux/slab.h>

#include "debug/names.h"
#include "engine/route.h"
#include "engine/wqe.h"

#define LB_FLUSH_TYPES (IB_FLUSH_GLOBAL | IB_FLUSH_PERSISTENT)

/* Inline data takes the place of the SGEs. */
static size_t lb_sq_room(const struct lb_sq *sq)
{
	return max_t(size_t, sq->max_sge * sizeof(struct ib_sge), sq->max_inline);
}

/* With @udata the ring is for the calling process to post to, and else private. */
int lb_sq_ring_init(const struct lb_sq *sq, struct lb_ring *ring, u32 entries,
		    struct ib_udata *udata)
{
	size_t header = udata ? sizeof(struct rxe_send_wqe) : sizeof(struct lb_wqe);

	return lb_ring_init(ring, entries, header + lb_sq_room(sq), LB_OWNER_PRODUCES, udata);
}

int lb_sq_init(struct lb_qp *qp, const struct ib_qp_init_attr *init,
	       struct ib_udata *udata)
{
	struct lb_sq *sq = &qp->sq;

	spin_lock_init(&sq->lock);
	sq->signal_all = init->sq_sig_type == IB_SIGNAL_ALL_WR;
	sq->op_flags = (qp->user ? LB_OP_USER : LB_OP_KERNEL) |
		       (lb_qp_is_datagram(qp) ? LB_OP_UD :
			lb_qp_is_reliable(qp) ? LB_OP_RC : LB_OP_UC);

	/* As much inline data as there is room for SGEs is free. */
	sq->max_sge = max(init->cap.max_send_sge, 1U);
	sq->max_inline = init->cap.max_inline_data;
	sq->max_inline = min_t(size_t, lb_sq_room(sq), qp->dev->limits[LB_LIMIT_INLINE]);

	if (udata) {
		sq->copy = kzalloc(sizeof(*sq->copy) + lb_sq_room(sq), GFP_KERNEL_ACCOUNT);
		if (!sq->copy)
			return -ENOMEM;
	}
	return lb_sq_ring_init(sq, &sq->ring, init->cap.max_send_wr, udata);
}

/* This also undoes a failed lb_sq_init(). */
void lb_sq_destroy(struct lb_sq *sq)
{
	lb_ring_destroy(&sq->ring);
	kfree(sq->copy);
}

static void lb_wqe_start(const struct lb_sq *sq, struct lb_wqe *wqe, u64 wr_id,
			 u32 opcode, u32 flags)
{
	wqe->wr_id = wr_id;
	wqe->opcode = opcode;
	wqe->op = lb_opcode(opcode);
	wqe->flags = flags | (sq->signal_all ? IB_SEND_SIGNALED : 0);
	wqe->length = 0;
	wqe->num_sge = 0;
	wqe->remote_rights = wqe->op->remote_rights;
	wqe->remote = (struct ib_sge) {};
}

static bool lb_wqe_is_allowed(const struct lb_sq *sq, const struct lb_wqe *wqe)
{
	return (wqe->op->flags & sq->op_flags) == sq->op_flags;
}

static int lb_wr_convert_data(struct lb_qp *qp, struct lb_wqe *wqe,
			      const struct ib_send_wr *wr)
{
	int i;

	if (!(wqe->op->flags & LB_OP_GATHERS))
		wqe->flags &= ~IB_SEND_INLINE;
	if (!(wqe->op->flags & (LB_OP_GATHERS | LB_OP_SCATTERS)))
		return 0;

	if ((u32)wr->num_sge > qp->sq.max_sge)
		return lb_refuse(qp->ibqp.device, -EINVAL,
				 "a request has %d SGEs, and QP %u takes %u",
				 wr->num_sge, qp->ibqp.qp_num, qp->sq.max_sge);
	if (!(wqe->flags & IB_SEND_INLINE)) {
		wqe->num_sge = wr->num_sge;
		memcpy(wqe->sge, wr->sg_list, wr->num_sge * sizeof(*wqe->sge));
		return 0;
	}

	if (lb_sge_total(wr->sg_list, wr->num_sge) > qp->sq.max_inline)
		return lb_refuse(qp->ibqp.device, -EINVAL,
				 "QP %u takes only %u bytes inline",
				 qp->ibqp.qp_num, qp->sq.max_inline);
	for (i = 0; i < wr->num_sge; i++) {
		memcpy((void *)wqe->sge + wqe->length,
		       ib_virt_dma_to_ptr(wr->sg_list[i].addr),
		       wr->sg_list[i].length);
		wqe->length += wr->sg_list[i].length;
	}
	return 0;
}

static void lb_wr_convert_operands(struct lb_qp *qp, struct lb_wqe *wqe,
				   const struct ib_send_wr *wr)
{
	wqe->invalidate_rkey = wr->ex.invalidate_rkey;

	if (lb_qp_is_datagram(qp)) {
		wqe->ud.av = to_lb_ah(ud_wr(wr)->ah)->av;
		wqe->ud.qp_num = ud_wr(wr)->remote_qpn;
		wqe->ud.qkey = ud_wr(wr)->remote_qkey;
	} else if (wqe->op->kind == LB_OP_WRITE || wqe->op->kind == LB_OP_READ) {
		wqe->remote.addr = rdma_wr(wr)->remote_addr;
		wqe->remote.lkey = rdma_wr(wr)->rkey;
		if (wqe->op->flags & LB_OP_INV)
			wqe->invalidate_rkey = wr->num_sge ? wr->sg_list->lkey : 0;
	} else if (wqe->op->kind == LB_OP_ATOMIC) {
		wqe->remote.addr = atomic_wr(wr)->remote_addr;
		wqe->remote.lkey = atomic_wr(wr)->rkey;
		wqe->atomic.compare_add = atomic_wr(wr)->compare_add;
		wqe->atomic.swap = atomic_wr(wr)->swap;
		wqe->atomic.compare_add_mask = atomic_wr(wr)->compare_add_mask;
		wqe->atomic.swap_mask = atomic_wr(wr)->swap_mask;
	} else if (wr->opcode == IB_WR_REG_MR) {
		/* Callers change these fields of the MR up to this moment. */
		wqe->binding = (struct lb_binding) {
			.addr = reg_wr(wr)->mr->iova,
			.length = reg_wr(wr)->mr->length,
			.key = reg_wr(wr)->mr->lkey,
			.new_key = reg_wr(wr)->key,
			.rights = reg_wr(wr)->access,
		};
	}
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

		lb_wqe_start(sq, wqe, wr->wr_id, wr->opcode, wr->send_flags);
		/* It fails in its turn, or is flushed, as a drain's WRITE on UD is. */
		if (!lb_wqe_is_allowed(sq, wqe))
			continue;
		err = lb_wr_convert_data(qp, wqe, wr);
		if (err)
			return err;
		lb_wr_convert_operands(qp, wqe, wr);
	}
	lb_ring_push(&sq->ring, count);
	return 0;
}

/* This much is enough to flush a request. */
inline void lb_slot_read_header(struct lb_qp *qp, struct lb_wqe *wqe,
				const struct rxe_send_wqe *slot)
{
	lb_wqe_start(&qp->sq, wqe, READ_ONCE(slot->wr.wr_id), READ_ONCE(slot->wr.opcode),
		     READ_ONCE(slot->wr.send_flags));
}

/* Start on the oldest request, if any. */
struct lb_wqe *lb_sq_take(struct lb_qp *qp)
{
	struct lb_sq *sq = &qp->sq;
	void *slot = lb_ring_peek(&sq->ring);

	if (slot && sq->copy) {
		lb_slot_read_header(qp, sq->copy, slot);
		slot = sq->copy;
	}
	sq->wqe = slot;
	return slot;
}

static enum lb_cause lb_slot_read_data(struct lb_qp *qp, struct lb_wqe *wqe,
				       const struct rxe_dma_info *dma)
{
	u32 num_sge = READ_ONCE(dma->num_sge), length = READ_ONCE(dma->length);

	if (!(wqe->op->flags & (LB_OP_GATHERS | LB_OP_SCATTERS))) {
		wqe->flags &= ~IB_SEND_INLINE;
		return LB_CAUSE_NONE;
	}

	/* ibv_wr_set_inline_data() sets no flag, only a length with no SGE. */
	if (!num_sge && length)
		wqe->flags |= IB_SEND_INLINE;

	if (wqe->flags & IB_SEND_INLINE) {
		if (length > qp->sq.max_inline || wqe->op->flags & LB_OP_SCATTERS)
			return lb_explain(&qp->ibqp, LB_CAUSE_MALFORMED,
					  "%s cannot have %u bytes inline",
					  lb_name(&lb_opcode_names, wqe->opcode),
					  length);
		wqe->length = length;
	} else {
		if (num_sge > qp->sq.max_sge)
			return lb_explain(&qp->ibqp, LB_CAUSE_MALFORMED,
					  "a request has %u SGEs, and the QP takes %u",
					  num_sge, qp->sq.max_sge);
		wqe->num_sge = num_sge;
		length = num_sge * sizeof(*wqe->sge);
	}
	memcpy(wqe->sge, dma->inline_data, length);
	/* From here on, the compiler must read the copy and not the slot. */
	barrier();
	return LB_CAUSE_NONE;
}

static enum lb_cause lb_av_of_ah(struct lb_av *av, struct lb_qp *qp, u32 ah_num)
{
	struct lb_ah *ah = lb_table_get(&lb_ahs, ah_num);
	bool ours = ah && ah->ibah.pd == qp->ibqp.pd;

	if (ours)
		*av = ah->av;
	if (ah)
		lb_entry_put(ah->entry);
	if (!ours)
		return lb_explain(&qp->ibqp, LB_CAUSE_BAD_AH,
				  "AH %u does not exist in the QP's PD", ah_num);
	return LB_CAUSE_NONE;
}

static enum lb_cause lb_slot_read_address(struct lb_qp *qp, struct lb_wqe *wqe,
					  const struct rxe_send_wr *wr)
{
	u32 ah_num = READ_ONCE(wr->wr.ud.ah_num);
	struct rxe_av av;

	wqe->ud.qp_num = READ_ONCE(wr->wr.ud.remote_qpn);
	wqe->ud.qkey = READ_ONCE(wr->wr.ud.remote_qkey);
	wqe->ud.ah_num = ah_num;
	if (ah_num)
		return lb_av_of_ah(&wqe->ud.av, qp, ah_num);

	av = wr->wr.ud.av;
	/* From here on, the compiler must read the copy and not the slot. */
	barrier();
	return lb_av_import(&wqe->ud.av, qp, &av);
}

static enum lb_cause lb_slot_read_flush(struct lb_qp *qp, struct lb_wqe *wqe,
					const struct rxe_send_wqe *slot)
{
#if !defined(LB_OUT_OF_TREE) || defined(LB_HAVE_FLUSH)
	u8 level = READ_ONCE(slot->wr.wr.flush.level);
	u8 type = READ_ONCE(slot->wr.wr.flush.type);

	wqe->remote.addr = READ_ONCE(slot->wr.wr.flush.remote_addr);
	wqe->remote.lkey = READ_ONCE(slot->wr.wr.flush.rkey);
	if (level == IB_FLUSH_RANGE)
		wqe->remote.length = READ_ONCE(slot->dma.length);
	if (type & IB_FLUSH_GLOBAL)
		wqe->remote_rights |= IB_ACCESS_FLUSH_GLOBAL;
	if (type & IB_FLUSH_PERSISTENT)
		wqe->remote_rights |= IB_ACCESS_FLUSH_PERSISTENT;

	if (type && !(type & ~LB_FLUSH_TYPES) && level <= IB_FLUSH_MR)
		return LB_CAUSE_NONE;
#endif
	return lb_explain(&qp->ibqp, LB_CAUSE_MALFORMED,
			  "a flush has an unknown type or level");
}

static enum lb_cause lb_slot_read_operands(struct lb_qp *qp, struct lb_wqe *wqe,
					   const struct rxe_send_wqe *slot)
{
	const struct rxe_send_wr *wr = &slot->wr;

	wqe->invalidate_rkey = READ_ONCE(wr->ex.invalidate_rkey);

	if (lb_qp_is_datagram(qp))
		return lb_slot_read_address(qp, wqe, wr);
	if (wqe->op->kind == LB_OP_FLUSH)
		return lb_slot_read_flush(qp, wqe, slot);

	if (wqe->opcode == IB_WR_BIND_MW) {
		wqe->binding = (struct lb_binding) {
			.addr = READ_ONCE(wr->wr.mw.addr),
			.length = READ_ONCE(wr->wr.mw.length),
			.key = READ_ONCE(wr->wr.mw.mw_rkey),
			.new_key = READ_ONCE(wr->wr.mw.rkey),
			.mr_key = READ_ONCE(wr->wr.mw.mr_lkey),
			.rights = READ_ONCE(wr->wr.mw.access),
		};
	} else if (wqe->remote_rights & IB_ACCESS_REMOTE_ATOMIC) {
		wqe->remote.addr = READ_ONCE(wr->wr.atomic.remote_addr);
		wqe->remote.lkey = READ_ONCE(wr->wr.atomic.rkey);
		wqe->atomic.compare_add = READ_ONCE(wr->wr.atomic.compare_add);
		wqe->atomic.swap = READ_ONCE(wr->wr.atomic.swap);
	} else if (wqe->remote_rights) {
		wqe->remote.addr = READ_ONCE(wr->wr.rdma.remote_addr);
		wqe->remote.lkey = READ_ONCE(wr->wr.rdma.rkey);
		if (wqe->opcode == IB_WR_ATOMIC_WRITE)
			memcpy(&wqe->atomic.swap, slot->dma.inline_data, sizeof(u64));
	}
	return LB_CAUSE_NONE;
}

static enum lb_cause lb_wqe_measure(struct lb_qp *qp, struct lb_wqe *wqe)
{
	u64 length = wqe->length + lb_sge_total(wqe->sge, wqe->num_sge);
	u32 max = LB_MAX_MESSAGE;

	if (wqe->op->kind == LB_OP_ATOMIC) {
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
				  "a message of %llu bytes is over the limit of %u",
				  length, max);

	wqe->length = length;
	if (wqe->op->kind != LB_OP_FLUSH)
		wqe->remote.length = length;
	return LB_CAUSE_NONE;
}

/* Read the rest of a process's request from @slot, and check all that needs no key or peer. */
struct lb_result lb_wqe_prepare(struct lb_qp *qp, struct lb_wqe *wqe,
				const struct rxe_send_wqe *slot)
{
	enum lb_cause cause = LB_CAUSE_NONE;

	if (unlikely(!lb_wqe_is_allowed(&qp->sq, wqe))) {
		cause = lb_explain(&qp->ibqp, LB_CAUSE_BAD_OPCODE,
				   "opcode %u (%s) is not valid on this QP",
				   wqe->opcode,
				   lb_name(&lb_opcode_names, wqe->opcode));
	} else if (qp->user) {
		cause = lb_slot_read_data(qp, wqe, &slot->dma) ?:
			lb_slot_read_operands(qp, wqe, slot);
	}
	if (unlikely(cause))
		return lb_failed(IB_WC_LOC_QP_OP_ERR, cause);

	cause = lb_wqe_measure(qp, wqe);
	return cause ? lb_failed(IB_WC_LOC_LEN_ERR, cause) : lb_done();
}
