// SPDX-License-Identifier: GPL-2.0

#include "abi/slot.h"

#define LB_FLUSH_TYPES (IB_FLUSH_GLOBAL | IB_FLUSH_PERSISTENT)

static_assert(sizeof(struct ib_uverbs_sge) == sizeof(struct ib_sge));
static_assert(sizeof(struct lb_send_slot) == 64);

/* @count is of the SGEs at @data, or of the bytes if the request is inline. */
enum lb_cause lb_wqe_take_any_data(const struct lb_send_rules *rules, struct lb_wqe *wqe,
				   const void *data, u32 count)
{
	if (unlikely(!(wqe->op->flags & (LB_OP_GATHERS | LB_OP_SCATTERS)))) {
		wqe->flags &= ~IB_SEND_INLINE;
		return LB_CAUSE_NONE;
	}

	if (wqe->flags & IB_SEND_INLINE) {
		if (count > rules->max_inline || wqe->op->flags & LB_OP_SCATTERS)
			return lb_explain(rules->qp, LB_CAUSE_MALFORMED,
					  "%s cannot have %u bytes inline",
					  lb_name(&lb_opcode_names, wqe->opcode), count);
		wqe->length = count;
		memcpy(wqe->sge, data, count);
	} else {
		if (count > lb_wqe_max_sge(rules, wqe))
			return lb_explain(rules->qp, LB_CAUSE_MALFORMED,
					  "a request has %u SGEs, and the QP takes %u",
					  count, lb_wqe_max_sge(rules, wqe));
		wqe->num_sge = count;
		memcpy(wqe->sge, data, count * sizeof(*wqe->sge));
	}
	/* From here on, the compiler must read the copy and not the slot. */
	barrier();
	return LB_CAUSE_NONE;
}

enum lb_cause lb_wqe_take_ah(const struct lb_send_rules *rules, struct lb_wqe *wqe, u32 ah_num)
{
	struct lb_ah *ah = lb_table_get(&lb_ahs, ah_num);
	bool ours = ah && ah->ibah.pd == rules->qp->pd;

	wqe->ud.ah_num = ah_num;
	if (ours)
		wqe->ud.av = ah->av;
	if (ah)
		lb_entry_put(ah->entry);
	if (!ours)
		return lb_explain(rules->qp, LB_CAUSE_BAD_AH,
				  "AH %u does not exist in the QP's PD", ah_num);
	return LB_CAUSE_NONE;
}

enum lb_cause lb_wqe_take_flush(const struct lb_send_rules *rules, struct lb_wqe *wqe,
				u8 type, u8 level, u32 length)
{
#if !defined(LB_OUT_OF_TREE) || defined(LB_HAVE_FLUSH)
	if (level == IB_FLUSH_RANGE)
		wqe->remote.length = length;
	if (type & IB_FLUSH_GLOBAL)
		wqe->remote_rights |= IB_ACCESS_FLUSH_GLOBAL;
	if (type & IB_FLUSH_PERSISTENT)
		wqe->remote_rights |= IB_ACCESS_FLUSH_PERSISTENT;

	if (type && !(type & ~LB_FLUSH_TYPES) && level <= IB_FLUSH_MR)
		return LB_CAUSE_NONE;
#endif
	return lb_explain(rules->qp, LB_CAUSE_MALFORMED, "a flush has an unknown type or level");
}

void lb_recv_take_sges(struct lb_recv *recv, const void *sges, u32 num_sge, u32 max_sge)
{
	recv->malformed = num_sge > max_sge;
	recv->num_sge = recv->malformed ? 0 : num_sge;
	memcpy(recv->sge, sges, recv->num_sge * sizeof(*recv->sge));
	/* From here on, the compiler must read the copy and not the slot. */
	barrier();
	recv->length = lb_sge_total(recv->sge, recv->num_sge);
}

static enum lb_cause lb_own_read_operands(const struct lb_send_rules *rules, struct lb_wqe *wqe,
					  const struct lb_send_slot *slot)
{
	if (rules->op_flags & LB_OP_UD) {
		wqe->ud.qp_num = READ_ONCE(slot->ud.qp_num);
		wqe->ud.qkey = READ_ONCE(slot->ud.qkey);
		return lb_wqe_take_ah(rules, wqe, READ_ONCE(slot->ud.ah_num));
	}
	if (wqe->op->kind == LB_OP_FLUSH)
		return lb_wqe_take_flush(rules, wqe, READ_ONCE(slot->flush.type),
					 READ_ONCE(slot->flush.level),
					 READ_ONCE(slot->flush.length));

	if (wqe->opcode == IB_WR_BIND_MW) {
		wqe->binding = (struct lb_binding) {
			.addr = READ_ONCE(slot->remote_addr),
			.length = READ_ONCE(slot->bind.length),
			.key = READ_ONCE(slot->rkey),
			.new_key = READ_ONCE(slot->new_rkey),
			.mr_key = READ_ONCE(slot->bind.mr_lkey),
			.rights = READ_ONCE(slot->bind.access),
		};
	} else if (wqe->op->kind == LB_OP_ATOMIC) {
		wqe->atomic.compare_add = READ_ONCE(slot->atomic.compare_add);
		wqe->atomic.swap = READ_ONCE(slot->atomic.swap);
	}
	return LB_CAUSE_NONE;
}

enum lb_cause lb_own_read_rest(const struct lb_send_rules *rules, struct lb_wqe *wqe,
			       const struct lb_send_slot *slot)
{
	enum lb_cause cause = lb_wqe_take_data(rules, wqe, slot->data, READ_ONCE(slot->count));
	enum lb_op_kind kind = wqe->op->kind;

	wqe->invalidate_rkey = READ_ONCE(slot->invalidate_rkey);
	wqe->srq_num = READ_ONCE(slot->srq_num);
	if (kind != LB_OP_SEND && kind != LB_OP_LOCAL) {
		wqe->remote.addr = READ_ONCE(slot->remote_addr);
		wqe->remote.lkey = READ_ONCE(slot->rkey);
	}
	if (likely(kind <= LB_OP_READ && !(rules->op_flags & LB_OP_UD)))
		return cause;
	return cause ?: lb_own_read_operands(rules, wqe, slot);
}

void lb_own_read_recv(struct lb_recv *recv, const struct lb_recv_slot *slot, u32 max_sge)
{
	recv->label.wr_id = READ_ONCE(slot->wr_id);
	recv->label.place = 0;
	lb_recv_take_sges(recv, slot->sge, READ_ONCE(slot->num_sge), max_sge);
}
