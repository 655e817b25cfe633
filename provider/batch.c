// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The ibv_wr_*() interface. An error is kept for ibv_wr_complete(), which then posts nothing. */

#include "send.h"

#define LB_UD_OPS	(IBV_QP_EX_WITH_SEND | IBV_QP_EX_WITH_SEND_WITH_IMM)
#define LB_UC_OPS	(LB_UD_OPS | IBV_QP_EX_WITH_SEND_WITH_INV | IBV_QP_EX_WITH_RDMA_WRITE | \
			 IBV_QP_EX_WITH_RDMA_WRITE_WITH_IMM | IBV_QP_EX_WITH_BIND_MW | \
			 IBV_QP_EX_WITH_LOCAL_INV)
#define LB_RC_OPS	(LB_UC_OPS | IBV_QP_EX_WITH_RDMA_READ | \
			 IBV_QP_EX_WITH_ATOMIC_CMP_AND_SWP | IBV_QP_EX_WITH_ATOMIC_FETCH_AND_ADD | \
			 LB_ATOMIC_WRITE_OP | LB_FLUSH_OP)

#ifdef LB_LACKS_ATOMIC_WRITE
#define LB_ATOMIC_WRITE_OP	0
#else
#define LB_ATOMIC_WRITE_OP	IBV_QP_EX_WITH_ATOMIC_WRITE
#endif

#ifdef LB_LACKS_FLUSH
#define LB_FLUSH_OP	0
#else
#define LB_FLUSH_OP	IBV_QP_EX_WITH_FLUSH
#endif

int lb_batch_check_ops(enum ibv_qp_type type, uint64_t ops)
{
	uint64_t known = type == IBV_QPT_UD ? LB_UD_OPS :
			 type == IBV_QPT_UC ? LB_UC_OPS : LB_RC_OPS;

	return ops & ~known ? EOPNOTSUPP : 0;
}

static struct lb_qp *to_lb_qp_ex(struct ibv_qp_ex *qp)
{
	return to_lb_qp(&qp->qp_base);
}

static void lb_wr_start(struct ibv_qp_ex *ibv)
{
	struct lb_qp *qp = to_lb_qp_ex(ibv);
	uint32_t first;

	lb_ring_lock(&qp->sq);
	first = lb_ring_producer(&qp->sq);
	qp->batch = (struct lb_batch){ .first = first, .next = first };
}

static void lb_wr_abort(struct ibv_qp_ex *qp)
{
	lb_ring_unlock(&to_lb_qp_ex(qp)->sq);
}

static int lb_wr_complete(struct ibv_qp_ex *ibv)
{
	struct lb_qp *qp = to_lb_qp_ex(ibv);
	int err = qp->batch.error;

	if (!err && qp->batch.next != qp->batch.first)
		return lb_ring_sends(qp, qp->batch.next, LB_DOORBELL_SEND_ALL) ? errno : 0;
	lb_wr_abort(ibv);
	return err;
}

static void lb_note(struct lb_qp *qp, int err)
{
	if (!err)
		return;
	qp->batch.error = err;
	qp->batch.slot = NULL;
}

/* Returns the new request's slot, or NULL if the batch has failed. */
static inline struct lb_send_slot *lb_begin(struct ibv_qp_ex *ibv, uint32_t opcode, uint32_t rkey,
					    uint64_t remote_addr, __be32 imm_data)
{
	struct lb_qp *qp = to_lb_qp_ex(ibv);
	struct lb_send_slot *slot;

	if (qp->batch.error)
		return NULL;
	slot = lb_ring_claim(&qp->sq, qp->batch.next++);
	qp->batch.slot = slot;
	if (!slot) {
		lb_note(qp, ENOMEM);
		return NULL;
	}
	*slot = (struct lb_send_slot){
		.wr_id = ibv->wr_id,
		.opcode = opcode,
		/* In this interface, the call that sets the data decides whether it is inline. */
		.flags = ibv->wr_flags & ~IBV_SEND_INLINE,
		.imm_data = imm_data,
		.remote_addr = remote_addr,
		.rkey = rkey,
	};
	return slot;
}

static void lb_wr_send(struct ibv_qp_ex *qp)
{
	lb_begin(qp, IBV_WR_SEND, 0, 0, 0);
}

static void lb_wr_send_imm(struct ibv_qp_ex *qp, __be32 imm_data)
{
	lb_begin(qp, IBV_WR_SEND_WITH_IMM, 0, 0, imm_data);
}

static void lb_begin_invalidation(struct ibv_qp_ex *qp, uint32_t opcode, uint32_t rkey)
{
	struct lb_send_slot *slot = lb_begin(qp, opcode, 0, 0, 0);

	if (slot)
		slot->invalidate_rkey = rkey;
}

static void lb_wr_send_inv(struct ibv_qp_ex *qp, uint32_t rkey)
{
	lb_begin_invalidation(qp, IBV_WR_SEND_WITH_INV, rkey);
}

static void lb_wr_local_inv(struct ibv_qp_ex *qp, uint32_t rkey)
{
	lb_begin_invalidation(qp, IBV_WR_LOCAL_INV, rkey);
}

static void lb_wr_write(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t addr)
{
	lb_begin(qp, IBV_WR_RDMA_WRITE, rkey, addr, 0);
}

static void lb_wr_write_imm(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t addr, __be32 imm_data)
{
	lb_begin(qp, IBV_WR_RDMA_WRITE_WITH_IMM, rkey, addr, imm_data);
}

static void lb_wr_read(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t addr)
{
	lb_begin(qp, IBV_WR_RDMA_READ, rkey, addr, 0);
}

static void lb_wr_cmp_swp(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t addr, uint64_t compare,
			  uint64_t swap)
{
	struct lb_send_slot *slot = lb_begin(qp, IBV_WR_ATOMIC_CMP_AND_SWP, rkey, addr, 0);

	if (slot) {
		slot->atomic.compare_add = compare;
		slot->atomic.swap = swap;
	}
}

static void lb_wr_fetch_add(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t addr, uint64_t add)
{
	struct lb_send_slot *slot = lb_begin(qp, IBV_WR_ATOMIC_FETCH_AND_ADD, rkey, addr, 0);

	if (slot)
		slot->atomic.compare_add = add;
}

#ifndef LB_LACKS_ATOMIC_WRITE
static void lb_wr_atomic_write(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t addr,
			       const void *value)
{
	struct lb_send_slot *slot = lb_begin(qp, IBV_WR_ATOMIC_WRITE, rkey, addr, 0);

	if (slot)
		memcpy(&slot->atomic.swap, value, sizeof(slot->atomic.swap));
}
#endif

#ifndef LB_LACKS_FLUSH
static void lb_wr_flush(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t addr, size_t length,
			uint8_t type, uint8_t level)
{
	struct lb_send_slot *slot = lb_begin(qp, IBV_WR_FLUSH, rkey, addr, 0);

	if (!slot)
		return;
	slot->flush.length = length;
	slot->flush.type = type;
	slot->flush.level = level;
	if (level == IBV_FLUSH_RANGE && slot->flush.length != length)
		lb_note(to_lb_qp_ex(qp), EINVAL);
}
#endif

static void lb_wr_bind_mw(struct ibv_qp_ex *qp, struct ibv_mw *mw, uint32_t rkey,
			  const struct ibv_mw_bind_info *info)
{
	struct lb_send_slot *slot = lb_begin(qp, IBV_WR_BIND_MW, 0, 0, 0);

	if (slot)
		lb_put_bind(slot, mw, rkey, info);
}

static void lb_wr_set_ud_addr(struct ibv_qp_ex *ibv, struct ibv_ah *ah, uint32_t qp_num,
			      uint32_t qkey)
{
	struct lb_qp *qp = to_lb_qp_ex(ibv);

	if (qp->batch.slot)
		lb_note(qp, lb_put_address(qp->batch.slot, ah, qp_num, qkey));
}

static void lb_wr_set_xrc_srqn(struct ibv_qp_ex *ibv, uint32_t srq_num)
{
	struct lb_qp *qp = to_lb_qp_ex(ibv);

	if (qp->batch.slot)
		qp->batch.slot->srq_num = srq_num;
}

static void lb_wr_set_sge_list(struct ibv_qp_ex *ibv, size_t count, const struct ibv_sge *sge)
{
	struct lb_qp *qp = to_lb_qp_ex(ibv);

	if (!qp->batch.slot)
		return;
	qp->batch.slot->flags &= ~IBV_SEND_INLINE;
	lb_note(qp, lb_put_sges(qp, qp->batch.slot, sge, count));
}

static void lb_wr_set_sge(struct ibv_qp_ex *qp, uint32_t lkey, uint64_t addr, uint32_t length)
{
	lb_wr_set_sge_list(qp, 1, &(struct ibv_sge){ addr, length, lkey });
}

static void lb_wr_set_inline_list(struct ibv_qp_ex *ibv, size_t count,
				  const struct ibv_data_buf *list)
{
	struct lb_qp *qp = to_lb_qp_ex(ibv);

	if (!qp->batch.slot)
		return;
	qp->batch.slot->flags |= IBV_SEND_INLINE;
	qp->batch.slot->count = 0;
	for (size_t i = 0; i < count && qp->batch.slot; i++)
		lb_note(qp, lb_add_inline(qp, qp->batch.slot, list[i].addr, list[i].length));
}

static void lb_wr_set_inline(struct ibv_qp_ex *qp, void *addr, size_t length)
{
	lb_wr_set_inline_list(qp, 1, &(struct ibv_data_buf){ addr, length });
}

void lb_batch_offer(struct lb_qp *qp)
{
	struct ibv_qp_ex *ibv = &qp->verbs.qp_ex;

	qp->verbs.comp_mask |= VERBS_QP_EX;
	ibv->wr_start = lb_wr_start;
	ibv->wr_complete = lb_wr_complete;
	ibv->wr_abort = lb_wr_abort;

	ibv->wr_send = lb_wr_send;
	ibv->wr_send_imm = lb_wr_send_imm;
	ibv->wr_send_inv = lb_wr_send_inv;
	ibv->wr_local_inv = lb_wr_local_inv;
	ibv->wr_rdma_write = lb_wr_write;
	ibv->wr_rdma_write_imm = lb_wr_write_imm;
	ibv->wr_rdma_read = lb_wr_read;
	ibv->wr_atomic_cmp_swp = lb_wr_cmp_swp;
	ibv->wr_atomic_fetch_add = lb_wr_fetch_add;
#ifndef LB_LACKS_ATOMIC_WRITE
	ibv->wr_atomic_write = lb_wr_atomic_write;
#endif
#ifndef LB_LACKS_FLUSH
	ibv->wr_flush = lb_wr_flush;
#endif
	ibv->wr_bind_mw = lb_wr_bind_mw;

	ibv->wr_set_ud_addr = lb_wr_set_ud_addr;
	ibv->wr_set_xrc_srqn = lb_wr_set_xrc_srqn;
	ibv->wr_set_sge = lb_wr_set_sge;
	ibv->wr_set_sge_list = lb_wr_set_sge_list;
	ibv->wr_set_inline_data = lb_wr_set_inline;
	ibv->wr_set_inline_data_list = lb_wr_set_inline_list;
}
