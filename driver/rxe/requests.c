// SPDX-License-Identifier: GPL-2.0
/* The requests of rxe's provider. Its rings and commands are laid out as ours are. */

#include <rdma/ib_cache.h>
#include <rdma/rdma_user_rxe.h>

#include "abi/slot.h"
#include "queue/ring.h"

#define LB_SAME_PLACE(theirs, their_field, ours, our_field) \
	static_assert(offsetof(struct theirs, their_field) == offsetof(struct ours, our_field))

LB_SAME_PLACE(rxe_queue_buf, log2_elem_size, lb_ring_header, slot_shift);
LB_SAME_PLACE(rxe_queue_buf, index_mask, lb_ring_header, mask);
LB_SAME_PLACE(rxe_queue_buf, producer_index, lb_ring_header, producer);
LB_SAME_PLACE(rxe_queue_buf, consumer_index, lb_ring_header, consumer);
LB_SAME_PLACE(rxe_queue_buf, data, lb_ring_header, slots);
LB_SAME_PLACE(rxe_create_qp_resp, sq_mi.size, lb_create_qp_resp, send_ring.size);
LB_SAME_PLACE(rxe_create_srq_resp, srq_num, lb_create_srq_resp, srq_num);
static_assert(sizeof(struct rxe_sge) == sizeof(struct ib_sge));

size_t lb_rxe_send_size(void)
{
	return sizeof(struct rxe_send_wqe);
}

size_t lb_rxe_recv_size(void)
{
	return sizeof(struct rxe_recv_wqe);
}

void lb_rxe_read_recv(struct lb_recv *recv, const void *slot, u32 max_sge)
{
	const struct rxe_recv_wqe *from = slot;

	recv->label.wr_id = READ_ONCE(from->wr_id);
	recv->label.place = 0;
	lb_recv_take_sges(recv, from->dma.sge, READ_ONCE(from->dma.num_sge), max_sge);
}

void lb_rxe_read_header(const struct lb_send_rules *rules, struct lb_wqe *wqe, const void *slot)
{
	const struct rxe_send_wr *wr = &((const struct rxe_send_wqe *)slot)->wr;

	lb_wqe_start(rules, wqe, READ_ONCE(wr->wr_id), READ_ONCE(wr->opcode),
		     READ_ONCE(wr->send_flags));
}

/*
 * Up to release 63, ibv_wr_set_inline_data_list() copies its bytes into the slot, but
 * records a length of 0. To tell that from an empty request, we write a mark over the first
 * data bytes of each free slot. A list overwrites the mark, and an empty request does not.
 *
 * ibv_post_send() can overwrite the mark too, because it writes to a free slot even when it
 * then finds the queue full. So there is a second mark, in a field that only the ibv_wr_*()
 * calls clear.
 */
#define LB_MARK 0xd1f3b5e79a8cc6feULL

void lb_rxe_mark_slots(struct lb_ring *ring, u32 count)
{
	while (count--) {
		struct rxe_send_wqe *slot = lb_ring_slot(ring, ring->head + count);

		WRITE_ONCE(slot->first_psn, lower_32_bits(LB_MARK));
		WRITE_ONCE(slot->dma.sge[0].addr, LB_MARK);
	}
}

static bool lb_slot_has_lost_list(const struct lb_wqe *wqe, const struct rxe_send_wqe *slot)
{
	return wqe->op->flags & LB_OP_GATHERS && !READ_ONCE(slot->first_psn) &&
	       READ_ONCE(slot->dma.sge[0].addr) != LB_MARK;
}

static enum lb_cause lb_slot_read_data(const struct lb_send_rules *rules, struct lb_wqe *wqe,
				       const struct rxe_send_wqe *slot)
{
	const struct rxe_dma_info *dma = &slot->dma;
	u32 num_sge = READ_ONCE(dma->num_sge), length = READ_ONCE(dma->length);

	if (!num_sge && !length && lb_slot_has_lost_list(wqe, slot))
		return lb_explain(rules->qp, LB_CAUSE_INLINE_LIST,
				  "rxe's provider has lost the length of ibv_wr_set_inline_data_list()");
	/* ibv_wr_set_inline_data() sets no flag, only a length with no SGE. */
	if (!num_sge && length)
		wqe->flags |= IB_SEND_INLINE;
	return lb_wqe_take_data(rules, wqe, dma->inline_data,
				wqe->flags & IB_SEND_INLINE ? length : num_sge);
}

/*
 * Before release 39, rxe's provider puts the address itself into each request, in place of
 * an AH number. Check it as the core would check an AH, except for the route lookup. That
 * would sleep, and protects nothing here, because lb_route_check_datagram() decides whom a
 * datagram reaches. @from is a private copy, and the source is taken only from its GID
 * index.
 */
static enum lb_cause lb_av_import(struct lb_av *av, const struct ib_qp *qp,
				  const struct rxe_av *from)
{
	const struct rxe_global_route *grh = &from->grh;
	const struct ib_gid_attr *sgid;
	struct rdma_ah_attr attr = {};
	union ib_gid dgid;

	memcpy(&dgid, &grh->dgid, sizeof(dgid));
	if (from->port_num != LB_PORT || rdma_is_zero_gid(&dgid))
		return lb_explain(qp, LB_CAUSE_BAD_AH,
				  "a request has no AH, and no address on port %u",
				  LB_PORT);
	sgid = rdma_get_gid_attr(qp->device, LB_PORT, grh->sgid_index);
	if (IS_ERR(sgid))
		return lb_explain(qp, LB_CAUSE_BAD_AH,
				  "the port has no GID %u", grh->sgid_index);

	rdma_move_grh_sgid_attr(&attr, &dgid, grh->flow_label, grh->hop_limit,
				grh->traffic_class, sgid);
	lb_av_init(av, &attr);
	rdma_destroy_ah_attr(&attr);
	return LB_CAUSE_NONE;
}

static enum lb_cause lb_slot_read_address(const struct lb_send_rules *rules, struct lb_wqe *wqe,
					  const struct rxe_send_wr *wr)
{
	u32 ah_num = READ_ONCE(wr->wr.ud.ah_num);
	struct rxe_av av;

	wqe->ud.qp_num = READ_ONCE(wr->wr.ud.remote_qpn);
	wqe->ud.qkey = READ_ONCE(wr->wr.ud.remote_qkey);
	if (ah_num)
		return lb_wqe_take_ah(rules, wqe, ah_num);

	wqe->ud.ah_num = 0;
	av = wr->wr.ud.av;
	/* From here on, the compiler must read the copy and not the slot. */
	barrier();
	return lb_av_import(&wqe->ud.av, rules->qp, &av);
}

static enum lb_cause lb_slot_read_flush(const struct lb_send_rules *rules, struct lb_wqe *wqe,
					const struct rxe_send_wqe *slot)
{
#if !defined(LB_OUT_OF_TREE) || defined(LB_HAVE_FLUSH)
	wqe->remote.addr = READ_ONCE(slot->wr.wr.flush.remote_addr);
	wqe->remote.lkey = READ_ONCE(slot->wr.wr.flush.rkey);
	return lb_wqe_take_flush(rules, wqe, READ_ONCE(slot->wr.wr.flush.type),
				 READ_ONCE(slot->wr.wr.flush.level), READ_ONCE(slot->dma.length));
#else
	return lb_wqe_take_flush(rules, wqe, 0, 0, 0);
#endif
}

static enum lb_cause lb_slot_read_operands(const struct lb_send_rules *rules, struct lb_wqe *wqe,
					   const struct rxe_send_wqe *slot)
{
	const struct rxe_send_wr *wr = &slot->wr;

	wqe->invalidate_rkey = READ_ONCE(wr->ex.invalidate_rkey);

	if (rules->op_flags & LB_OP_UD)
		return lb_slot_read_address(rules, wqe, wr);
	if (wqe->op->kind == LB_OP_FLUSH)
		return lb_slot_read_flush(rules, wqe, slot);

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

enum lb_cause lb_rxe_read_rest(const struct lb_send_rules *rules, struct lb_wqe *wqe,
			       const void *slot)
{
	return lb_slot_read_data(rules, wqe, slot) ?: lb_slot_read_operands(rules, wqe, slot);
}
