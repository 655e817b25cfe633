// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* ibv_post_send(). */

#include "send.h"

static int lb_put_data(const struct lb_qp *qp, struct lb_send_slot *slot,
		       const struct ibv_send_wr *wr)
{
	int err = 0;

	if (!(wr->send_flags & IBV_SEND_INLINE))
		return lb_put_sges(qp, slot, wr->sg_list, wr->num_sge);
	if ((uint32_t)wr->num_sge > qp->max_sge)
		return EINVAL;
	slot->count = 0;
	for (int i = 0; i < wr->num_sge && !err; i++)
		err = lb_add_inline(qp, slot, (void *)(uintptr_t)wr->sg_list[i].addr,
				    wr->sg_list[i].length);
	return err;
}

static int lb_put_request(const struct lb_qp *qp, struct lb_send_slot *slot,
			  const struct ibv_send_wr *wr)
{
	slot->wr_id = wr->wr_id;
	slot->opcode = wr->opcode;
	slot->flags = wr->send_flags;
	slot->imm_data = wr->imm_data;
	slot->srq_num = wr->qp_type.xrc.remote_srqn;

	switch ((int)wr->opcode) {
	case IBV_WR_SEND:
	case IBV_WR_SEND_WITH_IMM:
		if (qp->verbs.qp.qp_type == IBV_QPT_UD &&
		    lb_put_address(slot, wr->wr.ud.ah, wr->wr.ud.remote_qpn, wr->wr.ud.remote_qkey))
			return EINVAL;
		break;
	case IBV_WR_ATOMIC_CMP_AND_SWP:
	case IBV_WR_ATOMIC_FETCH_AND_ADD:
		if (qp->context->flags & LB_CONTEXT_LACKS_ATOMICS)
			return lb_may(qp->verbs.qp.context, LB_ASK_POST_ATOMIC, 0);
		slot->remote_addr = wr->wr.atomic.remote_addr;
		slot->rkey = wr->wr.atomic.rkey;
		slot->atomic.compare_add = wr->wr.atomic.compare_add;
		slot->atomic.swap = wr->wr.atomic.swap;
		break;
	case IBV_WR_BIND_MW:
		lb_put_bind(slot, wr->bind_mw.mw, wr->bind_mw.rkey, &wr->bind_mw.bind_info);
		return 0;
	case IBV_WR_LOCAL_INV:
		return 0;
	case LB_WR_FLUSH:
	case LB_WR_ATOMIC_WRITE:
		/* struct ibv_send_wr has no fields for the operands of these. */
		return EINVAL;
	default:
		slot->remote_addr = wr->wr.rdma.remote_addr;
		slot->rkey = wr->wr.rdma.rkey;
	}
	return lb_put_data(qp, slot, wr);
}

static int lb_post_send(struct ibv_qp *ibv, struct ibv_send_wr *list, struct ibv_send_wr **bad_wr)
{
	struct lb_qp *qp = to_lb_qp(ibv);
	uint32_t first, count = 0;
	struct ibv_send_wr *wr;
	int err = 0, refused;

	if (!qp->sq.header) {
		*bad_wr = list;
		return EINVAL;
	}

	lb_ring_lock(&qp->sq);
	first = lb_ring_producer(&qp->sq);
	for (wr = list; wr; wr = wr->next, count++) {
		struct lb_send_slot *slot = lb_ring_claim(&qp->sq, first + count);

		err = slot ? lb_put_request(qp, slot, wr) : ENOMEM;
		if (err)
			break;
	}
	refused = lb_ring_sends(qp, first + count, LB_DOORBELL_SEND);

	if (refused) {
		err = refused < 0 ? errno : ENOMEM;
		for (wr = list; refused > 0 && count > (uint32_t)refused; count--)
			wr = wr->next;
	}
	if (err)
		*bad_wr = wr;
	return err;
}

const struct verbs_context_ops lb_send_ops = {
	.post_send = lb_post_send,
};
