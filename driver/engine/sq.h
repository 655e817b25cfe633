/* SPDX-License-Identifier: GPL-2.0 */
/* A send queue's ring, and the way of a request from there to the head. */
#ifndef LB_ENGINE_SQ_H
#define LB_ENGINE_SQ_H

#include "abi/slot.h"
#include "engine/qp.h"
#include "paging/hooks.h"

int lb_sq_init(struct lb_qp *qp, const struct ib_qp_init_attr *init, bool strict,
	       struct ib_udata *udata);
int lb_sq_ring_init(const struct lb_sq *sq, struct lb_ring *ring, u32 entries,
		    struct ib_udata *udata);
void lb_sq_destroy(struct lb_sq *sq);

int lb_sq_post(struct lb_qp *qp, const struct ib_send_wr *wr);

struct lb_result lb_wqe_prepare(struct lb_qp *qp, struct lb_wqe *wqe, const void *slot);

/* The ring that the QP's process posts to. */
static inline struct lb_ring *lb_qp_user_ring(struct lb_qp *qp)
{
	return lb_qp_is_strict(qp) ? lb_strict_user_ring(qp) : &qp->sq.ring;
}

/* Start on the oldest request, which is in @slot. Of a process's, this reads only the header. */
static inline struct lb_wqe *lb_sq_take_slot(struct lb_sq *sq, void *slot)
{
	struct lb_wqe *copy = sq->copy;

	if (copy)
		lb_slot_read_header(&sq->rules, copy, slot);
	sq->wqe = copy ?: slot;
	return sq->wqe;
}

/* The same if there is one. The queue has started none. */
static inline struct lb_wqe *lb_sq_take(struct lb_sq *sq)
{
	void *slot = lb_ring_peek_posted(&sq->ring);

	return slot ? lb_sq_take_slot(sq, slot) : NULL;
}

/* Give the oldest @count slots of one of the queue's rings back to their producer. */
static inline void lb_sq_pop(const struct lb_sq *sq, struct lb_ring *ring, u32 count)
{
	if (lb_is_rxe(sq->rules.abi) && ring->offered)
		lb_rxe_mark_slots(ring, count);
	lb_ring_pop(ring, count);
}

static inline void lb_sq_discard(const struct lb_sq *sq, struct lb_ring *ring)
{
	lb_sq_pop(sq, ring, lb_ring_count(ring));
}

/* A datagram's Q_Key with the top bit set stands for its QP's own. */
static inline u32 lb_qkey(const struct lb_qp *qp, const struct lb_wqe *wqe)
{
	return wqe->ud.qkey & BIT(31) ? qp->attr.qkey : wqe->ud.qkey;
}

static inline u32 lb_destination(const struct lb_qp *qp, const struct lb_wqe *wqe)
{
	return lb_qp_is_datagram(qp) ? wqe->ud.qp_num : qp->attr.dest_qp_num;
}

static inline bool lb_sq_has_work(struct lb_sq *sq)
{
	return sq->wqe || lb_ring_peek_posted(&sq->ring);
}

/* Forget the oldest request's progress, but not its slot. */
static inline void lb_sq_rewind(struct lb_sq *sq)
{
	sq->wqe = NULL;
	sq->progress = (struct lb_progress) {};
	if (unlikely(sq->pager))
		lb_pager_abandon(&sq->pager);
	sq->wait.cause = LB_CAUSE_NONE;
	lb_fault_end_request(&sq->fault);
}

#endif /* LB_ENGINE_SQ_H */
