// SPDX-License-Identifier: GPL-2.0

#include "profile/hooks.h"
#include "queue/cq.h"
#include "strict/hooks.h"
#include "trace/trace.h"

int lb_cq_ring_init(struct lb_ring *ring, u32 entries, struct ib_udata *udata)
{
	size_t size = udata ? sizeof(struct lb_completion_slot) : sizeof(struct ib_wc);

	return lb_ring_init(ring, entries, size, LB_DRIVER_PRODUCES, udata);
}

void lb_cq_init(struct lb_cq *cq, u32 vector, work_func_t on_overrun)
{
	spin_lock_init(&cq->lock);
	spin_lock_init(&cq->qps_lock);
	INIT_LIST_HEAD(&cq->senders);
	INIT_LIST_HEAD(&cq->receivers);
	mutex_init(&cq->resize_mutex);
	lb_interrupt_init(&cq->interrupt, &cq->ibcq, vector);
	INIT_WORK(&cq->overrun_work, on_overrun);
}

static_assert((int)LB_ARM_SOLICITED == IB_CQ_SOLICITED && (int)LB_ARM_NEXT == IB_CQ_NEXT_COMP);

/*
 * The word is closed while an entry is added, which sends an arming to the system call and
 * so to the lock. Each arming then comes wholly before an entry or wholly after it, and no
 * event is lost or sent for an entry that the process could poll before.
 */
static void lb_cq_close_arming(struct lb_cq *cq)
{
	lockdep_assert_held(&cq->lock);

	if (cq->arms_by_word)
		WRITE_ONCE(cq->armed,
			   cq->armed | (xchg(cq->ring.parts.arming, 0) & IB_CQ_SOLICITED_MASK));
}

void lb_cq_open_arming(const struct lb_cq *cq, struct lb_ring *ring)
{
	if (cq->arms_by_word)
		/* Whoever arms from now on sees the entries so far. */
		smp_store_release(ring->parts.arming, LB_ARM_OPEN);
}

/* Bring @cq->armed up to date. The caller holds the lock. */
void lb_cq_collect_arming(struct lb_cq *cq)
{
	lb_cq_close_arming(cq);
	lb_cq_open_arming(cq, &cq->ring);
}

/*
 * A kernel user's handler may post requests, so it must not run inside a verb, and is
 * called from an interrupt. The handler for a process only queues an event, and is called
 * directly.
 */
void lb_cq_notify(struct lb_cq *cq)
{
	if (!cq->ibcq.comp_handler)
		return;
	if (cq->user)
		cq->ibcq.comp_handler(&cq->ibcq, cq->ibcq.cq_context);
	else
		lb_interrupt_raise(&cq->interrupt);
}

/*
 * Returns false if an overrun has failed the CQ. The caller holds a lock of the
 * entry's QP, with interrupts off.
 */
bool lb_cq_push(struct lb_cq *cq, const struct ib_wc *wc, bool solicited)
{
	bool notify;
	void *slot;

	trace_lb_complete(wc->qp, wc, cq->entry->id);

	spin_lock(&cq->lock);
	lb_cq_close_arming(cq);
	slot = cq->overrun ? NULL : lb_ring_claim(&cq->ring, 0);
	if (likely(slot)) {
		if (cq->user)
			lb_write_completion(slot, wc, cq->stamped);
		else
			*(struct ib_wc *)slot = *wc;
		lb_ring_push(&cq->ring, 1);
		WRITE_ONCE(cq->pushed, cq->pushed + 1);
	} else if (!cq->ignore_overrun) {
		/* A QP that has been reset since the overrun must fail anew. */
		if (!cq->overrun || wc->status != IB_WC_WR_FLUSH_ERR)
			queue_work(lb_wq, &cq->overrun_work);
		WRITE_ONCE(cq->overrun, true);
		spin_unlock(&cq->lock);
		return false;
	}
	lb_cq_open_arming(cq, &cq->ring);

	notify = cq->armed & IB_CQ_NEXT_COMP ||
		 (cq->armed && (solicited || wc->status != IB_WC_SUCCESS));
	if (notify && lb_cq_is_moderated(cq) && lb_moderation_holds(cq))
		notify = false;
	if (notify) {
		WRITE_ONCE(cq->armed, 0);
		cq->notified++;
	}
	spin_unlock(&cq->lock);

	if (notify)
		lb_cq_notify(cq);
	return true;
}

/*
 * Call this when a kernel QP will add no more completions. It removes the QP's entries,
 * because the CQ's user would follow their pointers to the QP. It also waits for the QP's
 * last notification, because the core stops polling before it destroys a CQ.
 */
void lb_cq_forget(struct lb_cq *cq, const struct ib_qp *qp)
{
	struct lb_ring *ring = &cq->ring;
	u32 i, removed = 0;

	spin_lock_irq(&cq->lock);
	for (i = lb_ring_count(ring); i--;) {
		struct ib_wc *wc = lb_ring_slot(ring, ring->head + i);
		struct ib_wc *to = lb_ring_slot(ring, ring->head + i + removed);

		if (wc->qp == qp)
			removed++;
		else if (removed)
			*to = *wc;
	}
	lb_ring_pop(ring, removed);
	spin_unlock_irq(&cq->lock);

	lb_moderation_flush(cq);
	lb_interrupt_sync(&cq->interrupt);
}

/* Only the kernel calls this: a process polls its ring by itself. */
int lb_poll_cq(struct ib_cq *ibcq, int max, struct ib_wc *wc)
{
	struct lb_cq *cq = to_lb_cq(ibcq);
	const struct ib_wc *entry;
	unsigned long flags;
	int count;

	spin_lock_irqsave(&cq->lock, flags);
	for (count = 0; count < max; count++) {
		entry = lb_ring_peek(&cq->ring);
		if (!entry)
			break;
		wc[count] = *entry;
		lb_ring_pop(&cq->ring, 1);
	}
	spin_unlock_irqrestore(&cq->lock, flags);
	return count;
}

int lb_req_notify_cq(struct ib_cq *ibcq, enum ib_cq_notify_flags notify_flags)
{
	struct lb_cq *cq = to_lb_cq(ibcq);
	unsigned long flags;
	bool missed;

	lb_strict_arm(cq);
	spin_lock_irqsave(&cq->lock, flags);
	WRITE_ONCE(cq->armed, cq->armed | (notify_flags & IB_CQ_SOLICITED_MASK));
	missed = notify_flags & IB_CQ_REPORT_MISSED_EVENTS &&
		 lb_ring_count(&cq->ring);
	spin_unlock_irqrestore(&cq->lock, flags);
	return missed;
}
