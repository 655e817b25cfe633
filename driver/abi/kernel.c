// SPDX-License-Identifier: GPL-2.0
/* A kernel user may free its work request when the post returns, so it is converted at once. */

#include "abi/kernel.h"

static int lb_wr_convert_data(const struct lb_send_rules *rules, struct lb_wqe *wqe,
			      const struct ib_send_wr *wr)
{
	int i;

	if (!(wqe->op->flags & LB_OP_GATHERS))
		wqe->flags &= ~IB_SEND_INLINE;
	if (!(wqe->op->flags & (LB_OP_GATHERS | LB_OP_SCATTERS)))
		return 0;

	if ((u32)wr->num_sge > lb_wqe_max_sge(rules, wqe))
		return lb_refuse(rules->qp->device, -EINVAL,
				 "a request has %d SGEs, and QP %u takes %u",
				 wr->num_sge, rules->qp->qp_num, lb_wqe_max_sge(rules, wqe));
	if (!(wqe->flags & IB_SEND_INLINE)) {
		wqe->num_sge = wr->num_sge;
		memcpy(wqe->sge, wr->sg_list, wr->num_sge * sizeof(*wqe->sge));
		return 0;
	}

	if (lb_sge_total(wr->sg_list, wr->num_sge) > rules->max_inline)
		return lb_refuse(rules->qp->device, -EINVAL,
				 "QP %u takes only %u bytes inline",
				 rules->qp->qp_num, rules->max_inline);
	for (i = 0; i < wr->num_sge; i++) {
		memcpy((void *)wqe->sge + wqe->length,
		       ib_virt_dma_to_ptr(wr->sg_list[i].addr),
		       wr->sg_list[i].length);
		wqe->length += wr->sg_list[i].length;
	}
	return 0;
}

static void lb_wr_convert_operands(const struct lb_send_rules *rules, struct lb_wqe *wqe,
				   const struct ib_send_wr *wr)
{
	wqe->invalidate_rkey = wr->ex.invalidate_rkey;

	if (rules->op_flags & LB_OP_UD) {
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
		/* Callers may change these fields of the MR right up to the post. */
		wqe->binding = (struct lb_binding) {
			.addr = reg_wr(wr)->mr->iova,
			.length = reg_wr(wr)->mr->length,
			.key = reg_wr(wr)->mr->lkey,
			.new_key = reg_wr(wr)->key,
			.rights = reg_wr(wr)->access,
		};
	}
}

int lb_kernel_read_send(const struct lb_send_rules *rules, struct lb_wqe *wqe,
			const struct ib_send_wr *wr)
{
	int err;

	lb_wqe_start(rules, wqe, wr->wr_id, wr->opcode, wr->send_flags);
	/* Queue it anyway, to fail or be flushed in its turn. Draining a UD QP posts a WRITE. */
	if (!lb_wqe_is_allowed(rules, wqe))
		return 0;
	err = lb_wr_convert_data(rules, wqe, wr);
	if (!err)
		lb_wr_convert_operands(rules, wqe, wr);
	return err;
}

/* @recv has room for the SGEs. */
void lb_kernel_read_recv(struct lb_recv *recv, const struct ib_recv_wr *wr)
{
	recv->label.wr_id = wr->wr_id;
	recv->length = lb_sge_total(wr->sg_list, wr->num_sge);
	recv->num_sge = wr->num_sge;
	recv->label.place = 0;
	recv->malformed = false;
	memcpy(recv->sge, wr->sg_list, wr->num_sge * sizeof(*wr->sg_list));
}
