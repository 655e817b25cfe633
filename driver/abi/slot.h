/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The requests that a process posts, in the layout of our provider or of rxe's. It can go on
 * writing to a slot while that is read, so each field is read once.
 */
#ifndef LB_ABI_SLOT_H
#define LB_ABI_SLOT_H

#include "abi/user.h"
#include "rxe/hooks.h"
#include "trace/names.h"

/* slot.c: our own layout, and the checks that both need */
enum lb_cause lb_own_read_rest(const struct lb_send_rules *rules, struct lb_wqe *wqe,
			       const struct lb_send_slot *slot);
void lb_own_read_recv(struct lb_recv *recv, const struct lb_recv_slot *slot, u32 max_sge);

enum lb_cause lb_wqe_take_any_data(const struct lb_send_rules *rules, struct lb_wqe *wqe,
				   const void *data, u32 count);
enum lb_cause lb_wqe_take_ah(const struct lb_send_rules *rules, struct lb_wqe *wqe, u32 ah_num);
enum lb_cause lb_wqe_take_flush(const struct lb_send_rules *rules, struct lb_wqe *wqe,
				u8 type, u8 level, u32 length);
void lb_recv_take_sges(struct lb_recv *recv, const void *sges, u32 num_sge, u32 max_sge);

/* Most requests have one SGE, which every QP has room for. */
static inline enum lb_cause lb_wqe_take_data(const struct lb_send_rules *rules, struct lb_wqe *wqe,
					     const void *data, u32 count)
{
	if (unlikely(count != 1 || wqe->flags & IB_SEND_INLINE ||
		     !(wqe->op->flags & (LB_OP_GATHERS | LB_OP_SCATTERS))))
		return lb_wqe_take_any_data(rules, wqe, data, count);
	wqe->num_sge = 1;
	memcpy(wqe->sge, data, sizeof(*wqe->sge));
	/* From here on, the compiler must read the copy and not the slot. */
	barrier();
	return LB_CAUSE_NONE;
}

static inline size_t lb_send_slot_size(const struct lb_send_rules *rules)
{
	return (lb_is_rxe(rules->abi) ? lb_rxe_send_size() : sizeof(struct lb_send_slot)) +
	       lb_wqe_room(rules);
}

static inline size_t lb_recv_slot_size(enum lb_abi abi, u32 max_sge)
{
	return (lb_is_rxe(abi) ? lb_rxe_recv_size() : sizeof(struct lb_recv_slot)) +
	       max_sge * sizeof(struct ib_sge);
}

/* Read just enough of a request to be able to flush it. */
static inline void lb_slot_read_header(const struct lb_send_rules *rules, struct lb_wqe *wqe,
				       const void *slot)
{
	const struct lb_send_slot *own = slot;

	if (lb_is_rxe(rules->abi))
		return lb_rxe_read_header(rules, wqe, slot);
	lb_wqe_start(rules, wqe, READ_ONCE(own->wr_id), READ_ONCE(own->opcode),
		     READ_ONCE(own->flags));
}

/* What follows the header of a request whose opcode is allowed. */
static inline enum lb_cause lb_slot_read_rest(const struct lb_send_rules *rules, struct lb_wqe *wqe,
					      const void *slot)
{
	return lb_is_rxe(rules->abi) ? lb_rxe_read_rest(rules, wqe, slot) :
				       lb_own_read_rest(rules, wqe, slot);
}

static inline void lb_slot_read_recv(enum lb_abi abi, struct lb_recv *recv, const void *slot,
				     u32 max_sge)
{
	if (lb_is_rxe(abi))
		lb_rxe_read_recv(recv, slot, max_sge);
	else
		lb_own_read_recv(recv, slot, max_sge);
}

#endif /* LB_ABI_SLOT_H */
