// SPDX-License-Identifier: GPL-2.0
/* A strict QP's doorbell. */

#include "strict/stale.h"
#include "strict/strict.h"

/*
 * A trap waits for each CPU on which the process runs to flush its TLB. That takes milliseconds
 * if the CPU is virtual, and its host is busy. A fork's child has no part in the observer.
 */
static void lb_await_poll(struct lb_qp *qp)
{
	struct lb_checker *checker = qp->strict->checker;

	if (READ_ONCE(qp->strict->delay.observed) && checker->mm == current->mm)
		lb_observer_count_hold(checker->observer);
	else
		lb_trap_set(qp->send_cq->trap);
}

/* Keep the requests delayed, and arrange to notice when the caller polls or touches a buffer. */
int lb_strict_ring(struct lb_qp *qp, bool partly)
{
	struct lb_strict *strict = qp->strict;
	struct lb_delay *delay = &strict->delay;
	bool set_trap;
	u64 turn, addr;
	int refused;
	u32 length;

	lb_stale_settle(strict->checker);
	spin_lock_irq(&qp->sq.lock);
	refused = lb_strict_announce(qp, partly);
	WRITE_ONCE(delay->waiter.mm, current->mm);
	delay->doorbells++;
	spin_unlock_irq(&qp->sq.lock);

	lb_qp_run(qp, LB_BY_DOORBELL);

	spin_lock_irq(&qp->sq.lock);
	if (delay->began) {
		turn = lb_buffers_claim_watch(qp, &addr, &length);
		set_trap = !delay->trapped;
		delay->trapped = true;
		spin_unlock_irq(&qp->sq.lock);
		if (turn)
			lb_watch_start(&strict->checker->watch, turn, addr, length);
		if (set_trap)
			lb_await_poll(qp);
		spin_lock_irq(&qp->sq.lock);
	}
	delay->doorbells--;
	lb_delay_rewind(qp);
	spin_unlock_irq(&qp->sq.lock);
	lb_qp_feed_peer(qp);
	return refused;
}
