// SPDX-License-Identifier: GPL-2.0
/* A process can go on writing to a slot while it is read, so each field is read once. */

#include <rdma/ib_cache.h>
#include <rdma/rdma_user_rxe.h>

#include "abi/rxe.h"
#include "debug/names.h"

#define LB_FLUSH_TYPES (IB_FLUSH_GLOBAL | IB_FLUSH_PERSISTENT)

size_t lb_rxe_send_size(const struct lb_send_rules *rules)
{
	return sizeof(struct rxe_send_wqe) + lb_wqe_room(rules);
}

u64 lb_rxe_read_wr_id(const struct rxe_send_wqe *slot)
{
	return READ_ONCE(slot->wr.wr_id);
}

void lb_rxe_read_header(const struct lb_send_rules *rules, struct lb_wqe *wqe,
			const struct rxe_send_wqe *slot)
{
	lb_wqe_start(rules, wqe, READ_ONCE(slot->wr.wr_id), READ_ONCE(slot->wr.opcode),
		     READ_ONCE(slot->wr.send_flags));
}

static enum lb_cause lb_slot_read_data(const struct lb_send_rules *rules, struct lb_wqe *wqe,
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
		if (length > rules->max_inline || wqe->op->flags & LB_OP_SCATTERS)
			return lb_explain(rules->qp, LB_CAUSE_MALFORMED,
					  "%s cannot have %u bytes inline",
					  lb_name(&lb_opcode_names, wqe->opcode),
					  length);
		wqe->length = length;
	} else {
		if (num_sge > rules->max_sge)
			return lb_explain(rules->qp, LB_CAUSE_MALFORMED,
					  "a request has %u SGEs, and the QP takes %u",
					  num_sge, rules->max_sge);
		wqe->num_sge = num_sge;
		length = num_sge * sizeof(*wqe->sge);
	}
	memcpy(wqe->sge, dma->inline_data, length);
	/* From here on, the compiler must read the copy and not the slot. */
	barrier();
	return LB_CAUSE_NONE;
}

static enum lb_cause lb_av_of_ah(struct lb_av *av, const struct ib_qp *qp, u32 ah_num)
{
	struct lb_ah *ah = lb_table_get(&lb_ahs, ah_num);
	bool ours = ah && ah->ibah.pd == qp->pd;

	if (ours)
		*av = ah->av;
	if (ah)
		lb_entry_put(ah->entry);
	if (!ours)
		return lb_explain(qp, LB_CAUSE_BAD_AH,
				  "AH %u does not exist in the QP's PD", ah_num);
	return LB_CAUSE_NONE;
}

/*
 * Before release 39, rxe's provider puts the address itself into each request.
 * It gets the checks that the core gives an AH, but for the route's, which sleeps
 * and guards nothing here: lb_route_check() decides who is reached. @from is a
 * private copy, and names the source only by its index.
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
	wqe->ud.ah_num = ah_num;
	if (ah_num)
		return lb_av_of_ah(&wqe->ud.av, rules->qp, ah_num);

	av = wr->wr.ud.av;
	/* From here on, the compiler must read the copy and not the slot. */
	barrier();
	return lb_av_import(&wqe->ud.av, rules->qp, &av);
}

static enum lb_cause lb_slot_read_flush(const struct lb_send_rules *rules, struct lb_wqe *wqe,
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
	return lb_explain(rules->qp, LB_CAUSE_MALFORMED,
			  "a flush has an unknown type or level");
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

/* What follows the header of a request whose opcode is allowed. */
enum lb_cause lb_rxe_read_rest(const struct lb_send_rules *rules, struct lb_wqe *wqe,
			       const struct rxe_send_wqe *slot)
{
	return lb_slot_read_data(rules, wqe, &slot->dma) ?:
	       lb_slot_read_operands(rules, wqe, slot);
}
