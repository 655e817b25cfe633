// SPDX-License-Identifier: GPL-2.0
/*
 * Left to their timers, the senders that have waited longest would try least often,
 * and starve. So a responder that finds no receive gets a claim in the SRQ's line.
 * Whoever next sees receives there promises them to the oldest claims, wakes their
 * senders, and can take only what is left over.
 *
 * A promise never makes a request fail: one that could not be tried again is urgent,
 * and takes any receive. Nor does a sender that has gone keep one from the others, as a
 * promise runs out.
 */

#include "engine/line.h"

#define LB_PROMISE_JIFFIES	(HZ / 10)
/* For one call, which holds a spinlock. The next goes on. */
#define LB_MOST_CLAIMS		64

/*
 * Get the QP that sends to @qp, if it is waiting. This takes no lock. A wrong answer costs
 * a sender one try or its place in a line, or the others one promise's time.
 */
struct lb_qp *lb_get_waiting_sender(const struct lb_qp *qp)
{
	/* A stranger fails the test below. */
	struct lb_qp *sender = lb_qp_get(data_race(qp->attr.dest_qp_num));

	if (!sender)
		return NULL;
	/* The sender may be starting or ending its wait. */
	if (data_race(sender->sq.wait.cause && sender->attr.dest_qp_num == qp->ibqp.qp_num))
		return sender;
	lb_qp_put(sender);
	return NULL;
}

/* Have the QP that sends to @qp try again. Returns false if it is not waiting to. */
bool lb_wake_sender(const struct lb_qp *qp)
{
	struct lb_qp *sender = lb_get_waiting_sender(qp);

	if (!sender)
		return false;
	lb_qp_schedule(sender);
	lb_qp_put(sender);
	return true;
}

static void lb_claim_drop(struct lb_rq *rq, struct lb_claim *claim)
{
	rq->promised -= claim->promised;
	claim->promised = false;
	list_del_init(&claim->node);
}

static void lb_claim_promise(struct lb_rq *rq, struct lb_claim *claim)
{
	rq->promised += !claim->promised;
	claim->promised = true;
	claim->until = jiffies + LB_PROMISE_JIFFIES;
	list_move_tail(&claim->node, &rq->promises);
}

/* Returns the number of receives. @present's sender needs no waking. */
static u32 lb_line_advance(struct lb_rq *rq, const struct lb_qp *present)
{
	u32 receives = lb_ring_count(&rq->ring);
	int steps = LB_MOST_CLAIMS;
	struct lb_qp *qp, *next;

	lockdep_assert_held(&rq->lock);

	list_for_each_entry_safe(qp, next, &rq->promises, claim.node) {
		if (time_before_eq(jiffies, qp->claim.until) || --steps < 0)
			break;
		lb_claim_drop(rq, &qp->claim);
	}
	list_for_each_entry_safe(qp, next, &rq->line, claim.node) {
		if (rq->promised >= receives || --steps < 0)
			break;
		if (qp == present || lb_wake_sender(qp))
			lb_claim_promise(rq, &qp->claim);
		else
			lb_claim_drop(rq, &qp->claim);
	}
	return receives;
}

/* Take a receive of the SRQ into @qp->recv, or else get in line for one. */
bool lb_line_take(struct lb_qp *qp, bool urgent)
{
	struct lb_claim *claim = &qp->claim;
	struct lb_rq *rq = qp->rq;
	bool taken = true;

	lockdep_assert_held(&qp->lock);

	spin_lock(&rq->lock);
	if (unlikely(rq->promised || !list_empty(&rq->line))) {
		u32 receives = lb_line_advance(rq, qp);

		taken = urgent || claim->promised || receives > rq->promised;
	}
	taken = taken && lb_rq_take_locked(rq, qp->recv);

	if (taken)
		lb_claim_drop(rq, claim);
	else if (claim->promised)
		lb_claim_promise(rq, claim);
	else if (lb_qp_is_reliable(qp) && list_empty(&claim->node))
		list_add_tail(&claim->node, &rq->line);
	spin_unlock(&rq->lock);
	return taken;
}

/* The SRQ may have new receives. */
void lb_line_serve(struct lb_rq *rq)
{
	unsigned long flags;

	/* A sender that is just getting in line has its timer. */
	if (list_empty(&rq->line))
		return;
	spin_lock_irqsave(&rq->lock, flags);
	lb_line_advance(rq, NULL);
	spin_unlock_irqrestore(&rq->lock, flags);
}

/* The same after a doorbell. Our provider goes on ringing for as long as there is a line. */
void lb_line_answer(struct lb_rq *rq)
{
	spin_lock_irq(&rq->lock);
	lb_line_advance(rq, NULL);
	WRITE_ONCE(*rq->ring.parts.wanted, !list_empty(&rq->line));
	spin_unlock_irq(&rq->lock);
}

void lb_line_leave(struct lb_qp *qp)
{
	lockdep_assert_held(&qp->lock);

	spin_lock(&qp->rq->lock);
	lb_claim_drop(qp->rq, &qp->claim);
	spin_unlock(&qp->rq->lock);
}
