// SPDX-License-Identifier: GPL-2.0

#include <linux/cred.h>

#include "abi/kernel.h"
#include "abi/slot.h"
#include "queue/rq.h"

int lb_rq_ring_init(const struct lb_rq *rq, struct lb_ring *ring, u32 entries,
		    struct ib_udata *udata)
{
	size_t size = udata ? lb_recv_slot_size(rq->abi, rq->max_sge) : lb_recv_size(rq->max_sge);

	return lb_ring_init(ring, entries, size, LB_OWNER_PRODUCES, udata);
}

int lb_rq_init(struct lb_rq *rq, const struct ib_pd *pd, u32 entries,
	       u32 max_sge, struct ib_udata *udata)
{
	spin_lock_init(&rq->lock);
	INIT_LIST_HEAD(&rq->promises);
	INIT_LIST_HEAD(&rq->line);
	rq->pd = pd;
	rq->abi = lb_abi_of(udata);
	rq->uid = current_euid();
	rq->max_sge = max(max_sge, 1U);
	return lb_rq_ring_init(rq, &rq->ring, entries, udata);
}

static int lb_rq_post_one(struct lb_rq *rq, const struct ib_recv_wr *wr)
{
	struct lb_recv *slot = lb_ring_claim(&rq->ring, 0);

	if (!slot)
		return lb_refuse(rq->pd->device, -ENOMEM,
				 "the receive queue is full");
	if ((u32)wr->num_sge > rq->max_sge)
		return lb_refuse(rq->pd->device, -EINVAL,
				 "a receive has %d SGEs, and its queue takes %u",
				 wr->num_sge, rq->max_sge);

	lb_kernel_read_recv(slot, wr);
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

static void lb_recv_read(const struct lb_rq *rq, struct lb_recv *recv, const void *slot)
{
	const struct lb_recv *converted = slot;

	if (rq->abi != LB_ABI_KERNEL)
		lb_slot_read_recv(rq->abi, recv, slot, rq->max_sge);
	else
		memcpy((void *)recv, slot, lb_recv_size(converted->num_sge));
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

/*
 * Set the flag that makes our provider ring the doorbell when it next posts a receive.
 * Returns true if a receive is already there, as the provider may have missed the flag.
 * Interrupts are off.
 */
bool lb_rq_ask(struct lb_rq *rq)
{
	bool came;

	if (rq->abi != LB_ABI_OWN)
		return false;
	spin_lock(&rq->lock);
	/* Set the flag before reading the index. The provider does the reverse. */
	smp_store_mb(*rq->ring.parts.wanted, 1);
	came = lb_ring_count(&rq->ring) > rq->promised;
	spin_unlock(&rq->lock);
	return came;
}

/* For a QP's own queue, whose ring is never replaced. */
void lb_rq_stop_asking(struct lb_rq *rq)
{
	if (rq->abi == LB_ABI_OWN)
		/* Clear the flag before the wake-up, after which it may be set again. */
		smp_store_mb(*rq->ring.parts.wanted, 0);
}

/* Take the oldest receive, if there is one. */
bool lb_rq_take_locked(struct lb_rq *rq, struct lb_recv *recv)
{
	const void *slot = lb_ring_peek_posted(&rq->ring);

	lockdep_assert_held(&rq->lock);

	if (!slot)
		return false;
	lb_recv_read(rq, recv, slot);
	lb_ring_pop(&rq->ring, 1);
	if (rq->limit && lb_ring_count(&rq->ring) < rq->limit) {
		WRITE_ONCE(rq->limit, 0);
		queue_work(lb_wq, &container_of(rq, struct lb_srq, rq)->limit_work);
	}
	return true;
}

/* Interrupts are off. */
bool lb_rq_take(struct lb_rq *rq, struct lb_recv *recv)
{
	bool taken;

	spin_lock(&rq->lock);
	taken = lb_rq_take_locked(rq, recv);
	spin_unlock(&rq->lock);
	return taken;
}
