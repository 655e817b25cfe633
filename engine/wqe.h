/* SPDX-License-Identifier: GPL-2.0 */
/* The one form in which the engine sees a send request, whoever posted it. */
#ifndef LB_ENGINE_WQE_H
#define LB_ENGINE_WQE_H

#include "engine/opcode.h"
#include "engine/qp.h"
#include "memory/rebind.h"

/* No process can see or change this. */
struct lb_wqe {
	u64 wr_id;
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

struct lb_ah {
	struct ib_ah ibah;
	struct lb_entry *entry;		/* in lb_ahs, if a process owns the AH */
	struct lb_av av;
};

static inline struct lb_ah *to_lb_ah(struct ib_ah *ibah)
{
	return container_of(ibah, struct lb_ah, ibah);
}

int lb_sq_init(struct lb_qp *qp, const struct ib_qp_init_attr *init,
	       struct ib_udata *udata);
int lb_sq_ring_init(const struct lb_sq *sq, struct lb_ring *ring, u32 entries,
		    struct ib_udata *udata);
void lb_sq_destroy(struct lb_sq *sq);

int lb_sq_post(struct lb_qp *qp, const struct ib_send_wr *wr);
struct lb_wqe *lb_sq_take(struct lb_qp *qp);
void lb_slot_read_header(struct lb_qp *qp, struct lb_wqe *wqe, const struct rxe_send_wqe *slot);
struct lb_result lb_wqe_prepare(struct lb_qp *qp, struct lb_wqe *wqe,
				const struct rxe_send_wqe *slot);

/* A datagram's Q_Key with the top bit set stands for its QP's own. */
static inline u32 lb_qkey(const struct lb_qp *qp, const struct lb_wqe *wqe)
{
	return wqe->ud.qkey & BIT(31) ? qp->attr.qkey : wqe->ud.qkey;
}

static inline bool lb_sq_has_work(struct lb_sq *sq)
{
	return sq->wqe || lb_ring_peek(&sq->ring);
}

/* Forget the oldest request's progress, but not its slot. */
static inline void lb_sq_rewind(struct lb_sq *sq)
{
	sq->wqe = NULL;
	sq->offset = 0;
	sq->not_before = 0;
	sq->wait.cause = LB_CAUSE_NONE;
	sq->injected_status = IB_WC_SUCCESS;
	sq->injected_loss = false;
}

#endif /* LB_ENGINE_WQE_H */
