// SPDX-License-Identifier: GPL-2.0

#include "debug/cause.h"
#include "loopback_helper.h"
#include "queue/rq.h"

static_assert(sizeof(struct rxe_sge) == sizeof(struct ib_sge));

int lb_rq_ring_init(const struct lb_rq *rq, struct lb_ring *ring, u32 entries,
		    struct ib_udata *udata)
{
	size_t size = sizeof(struct rxe_recv_wqe) +
		      rq->max_sge * sizeof(struct rxe_sge);

	return lb_ring_init(ring, entries, size, LB_OWNER_PRODUCES, udata);
}

int lb_rq_init(struct lb_rq *rq, const struct ib_pd *pd, u32 entries,
	       u32 max_sge, struct ib_udata *udata)
{
	spin_lock_init(&rq->lock);
	rq->pd = pd;
	rq->max_sge = max(max_sge, 1U);
	return lb_rq_ring_init(rq, &rq->ring, entries, udata);
}

static int lb_rq_post_one(struct lb_rq *rq, const struct ib_recv_wr *wr)
{
	struct rxe_recv_wqe *slot = lb_ring_claim(&rq->ring, 0);

	if (!slot)
		return lb_refuse(rq->pd->device, -ENOMEM,
				 "the receive queue is full");
	if ((u32)wr->num_sge > rq->max_sge)
		return lb_refuse(rq->pd->device, -EINVAL,
				 "a receive has %d SGEs, and its queue takes %u",
				 wr->num_sge, rq->max_sge);

	slot->wr_id = wr->wr_id;
	slot->dma.num_sge = wr->num_sge;
	memcpy(slot->dma.sge, wr->sg_list, wr->num_sge * sizeof(*wr->sg_list));
	lb_ring_push(&rq->ring, 1);
	return 0;
}

/*
 * Only the kernel calls this. The lock keeps each request from completing, and
 * so from being freed, while the list is being read.
 */
int lb_rq_post(struct lb_rq *rq, const struct ib_recv_wr *wr,
	       const struct ib_recv_wr **bad_wr)
{
	unsigned long flags;
	int err = 0;

	spin_lock_irqsave(&rq->lock, flags);
	for (; wr; wr = wr->next) {
		err = lb_rq_post_one(rq, wr);
		if (err) {
			*bad_wr = wr;
			break;
		}
	}
	spin_unlock_irqrestore(&rq->lock, flags);
	return err;
}

static void lb_recv_read(struct lb_recv *recv, const struct rxe_recv_wqe *slot,
			 u32 max_sge)
{
	u32 num_sge = READ_ONCE(slot->dma.num_sge);

	recv->wr_id = READ_ONCE(slot->wr_id);
	recv->malformed = num_sge > max_sge;
	if (recv->malformed)
		num_sge = 0;
	memcpy(recv->sge, slot->dma.sge, num_sge * sizeof(*recv->sge));
	/* From here on, the compiler must read the copy and not the slot. */
	barrier();
	recv->length = lb_sge_total(recv->sge, num_sge);
}

/* Interrupts are off. */
u32 lb_rq_count(struct lb_rq *rq)
{
	u32 count;

	spin_lock(&rq->lock);
	count = lb_ring_peek_count(&rq->ring);
	spin_unlock(&rq->lock);
	return count;
}

/* Take the oldest receive, if there is one. Interrupts are off. */
bool lb_rq_take(struct lb_rq *rq, struct lb_recv *recv)
{
	const struct rxe_recv_wqe *slot;

	spin_lock(&rq->lock);
	slot = lb_ring_peek(&rq->ring);
	if (slot) {
		lb_recv_read(recv, slot, rq->max_sge);
		lb_ring_pop(&rq->ring, 1);
		if (rq->limit && lb_ring_count(&rq->ring) < rq->limit) {
			struct lb_srq *srq = container_of(rq, struct lb_srq, rq);

			rq->limit = 0;
			queue_work(lb_wq, &srq->limit_work);
		}
	}
	spin_unlock(&rq->lock);
	return slot;
}
