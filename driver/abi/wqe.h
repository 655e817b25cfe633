/* SPDX-License-Identifier: GPL-2.0 */
/* The one form in which the engine sees a request, whoever posted it. */
#ifndef LB_ABI_WQE_H
#define LB_ABI_WQE_H

#include "abi/address.h"
#include "abi/opcode.h"
#include "device/context.h"
#include "memory/rebind.h"

/* No process can see or change this. */
struct lb_wqe {
	struct lb_label label;
	const struct lb_opcode *op;
	u32 opcode;
	u32 flags;		/* IB_SEND_* */
	u32 length;		/* the bytes to move */
	u32 num_sge;
	union {
		__be32 imm_data;
		u32 invalidate_rkey;
	};
	u32 remote_rights;
	u32 srq_num;		/* on XRC */
	struct ib_sge remote;	/* its lkey is the rkey */
	union {
		struct {
			u64 compare_add;
			u64 swap;
			u64 compare_add_mask;
			u64 swap_mask;
		} atomic;
		struct {
			struct lb_av av;
			u32 qp_num;
			u32 qkey;
			u32 ah_num;	/* 0 if a process gave none */
		} ud;
		struct lb_binding binding;
	};
	struct ib_sge sge[];	/* or the data, with IB_SEND_INLINE */
};

/* The driver's private copy of a receive. */
struct lb_recv {
	struct lb_label label;
	u64 length;
	u32 num_sge;
	bool malformed;
	struct ib_sge sge[];
};

static inline size_t lb_recv_size(u32 num_sge)
{
	return sizeof(struct lb_recv) + num_sge * sizeof(struct ib_sge);
}

/**
 * struct lb_send_rules - what a QP's send queue takes
 * @qp: the QP
 * @abi: of its owner
 * @op_flags: what an opcode must be valid for
 * @op_mask: those, and the flags that it must not have
 * @forced_flags: what every request has, whether it asks or not
 * @max_sge: per request
 * @max_read_sge: per READ
 * @max_inline: bytes per request
 * @max_message: the same for any data, on a connected QP
 */
struct lb_send_rules {
	const struct ib_qp *qp;
	enum lb_abi abi;
	u32 op_flags;
	u32 op_mask;
	u32 forced_flags;
	u32 max_sge;
	u32 max_read_sge;
	u32 max_inline;
	u32 max_message;
};

/* What follows a request's header. Inline data takes the place of the SGEs. */
static inline size_t lb_wqe_room(const struct lb_send_rules *rules)
{
	return max_t(size_t, rules->max_sge * sizeof(struct ib_sge), rules->max_inline);
}

/* This much is enough to flush a request. */
static inline void lb_wqe_start(const struct lb_send_rules *rules, struct lb_wqe *wqe,
				u64 wr_id, u32 opcode, u32 flags)
{
	wqe->label.wr_id = wr_id;
	wqe->label.place = 0;
	wqe->opcode = opcode;
	wqe->op = lb_opcode(opcode);
	wqe->flags = flags | rules->forced_flags;
	wqe->length = 0;
	wqe->num_sge = 0;
	wqe->remote_rights = wqe->op->remote_rights;
	wqe->remote = (struct ib_sge) {};
}

static inline bool lb_wqe_is_allowed(const struct lb_send_rules *rules,
				     const struct lb_wqe *wqe)
{
	return (wqe->op->flags & rules->op_mask) == rules->op_flags;
}

static inline u32 lb_wqe_max_sge(const struct lb_send_rules *rules, const struct lb_wqe *wqe)
{
	return wqe->op->kind == LB_OP_READ ? rules->max_read_sge : rules->max_sge;
}

/* The sum that rxe's provider gives is wrong in some releases, and is not to be trusted. */
static inline u64 lb_sge_total(const struct ib_sge *sge, u32 count)
{
	u64 total = 0;

	if (likely(count == 1))
		return sge->length;
	while (count--)
		total += sge++->length;
	return total;
}

#endif /* LB_ABI_WQE_H */
