// SPDX-License-Identifier: GPL-2.0
/*
 * rxe's provider posts receives without telling the driver. A try by timer costs thousands
 * of instructions, and a look at a ring's index a dozen. So once a wait is old, the QP
 * that lacks the receive is put on one list, which one work item goes through.
 */

#include "engine/line.h"
#include "engine/sweep.h"

/* The QPs that are looked at with interrupts off. */
#define LB_SWEEP_BATCH 64

static void lb_sweep(struct work_struct *work);

static LIST_HEAD(lb_swept);
static DEFINE_SPINLOCK(lb_sweep_lock);
static DECLARE_DELAYED_WORK(lb_sweep_work, lb_sweep);

static void lb_sweep_later(void)
{
	queue_delayed_work(lb_wq, &lb_sweep_work, nsecs_to_jiffies(LB_LONGEST_NAP_NS));
}

/* Returns true if the QP needs no more looks. */
static bool lb_sweep_one(struct lb_qp *qp, const struct lb_rq **served)
{
	if (lb_qp_shares_receives(qp)) {
		if (*served != qp->rq)
			lb_line_serve(qp->rq);
		*served = qp->rq;
		return list_empty(&qp->claim.node);
	}

	/* Only an SRQ's ring is ever replaced. */
	if (!lb_ring_seems_filled(&qp->own_rq.ring))
		return false;
	if (READ_ONCE(qp->state) == IB_QPS_ERR)
		lb_qp_schedule(qp);
	else
		lb_wake_sender(qp);
	return true;
}

static void lb_sweep(struct work_struct *work)
{
	const struct lb_rq *served = NULL;
	struct list_head *node, *next;
	unsigned int count = 0;
	LIST_HEAD(bookmark);

	spin_lock_irq(&lb_sweep_lock);
	for (node = lb_swept.next; node != &lb_swept; node = next) {
		next = node->next;
		if (lb_sweep_one(list_entry(node, struct lb_qp, sweep_node), &served))
			list_del_init(node);
		if (++count % LB_SWEEP_BATCH)
			continue;

		list_add_tail(&bookmark, next);
		spin_unlock_irq(&lb_sweep_lock);
		cond_resched();
		spin_lock_irq(&lb_sweep_lock);
		next = bookmark.next;
		list_del(&bookmark);
	}
	if (!list_empty(&lb_swept))
		lb_sweep_later();
	spin_unlock_irq(&lb_sweep_lock);
}

/*
 * When @qp has a receive, wake its sender, or in ERR itself. The caller holds one of
 * its locks, here and in lb_sweep_remove().
 */
void lb_sweep_add(struct lb_qp *qp)
{
	spin_lock(&lb_sweep_lock);
	if (list_empty(&lb_swept))
		lb_sweep_later();
	/* At the front, where a sweep that is under way has been. */
	if (list_empty(&qp->sweep_node))
		list_add(&qp->sweep_node, &lb_swept);
	spin_unlock(&lb_sweep_lock);
}

/* Returns whether the QP was on the list. */
bool lb_sweep_remove(struct lb_qp *qp)
{
	bool was_on;

	spin_lock(&lb_sweep_lock);
	was_on = !list_empty(&qp->sweep_node);
	list_del_init(&qp->sweep_node);
	spin_unlock(&lb_sweep_lock);
	return was_on;
}

void lb_sweep_exit(void)
{
	cancel_delayed_work_sync(&lb_sweep_work);
}
