// SPDX-License-Identifier: GPL-2.0
/* Waiting for a QP's runner and its visitor. */

#include <linux/wait_bit.h>

#include "engine/runner.h"

/* About as long as the copy of a small message, which is not worth a sleep. */
#define LB_SPINS 100

void lb_qp_wake_waiters(struct lb_qp *qp)
{
	/* The marks before the wait queue; pairs with wait_var_event(). */
	smp_mb();
	wake_up_var(&qp->sq);
}

/* For one who has been turned away. Whoever clears the mark is done. */
void lb_qp_await_runner(struct lb_qp *qp)
{
	int spins = LB_SPINS;

	while (spins-- && READ_ONCE(qp->sq.missed))
		cpu_relax();
	wait_var_event(&qp->sq, !READ_ONCE(qp->sq.missed));
}

/* The visitor that was awaited has left. */
void lb_qp_see_off(struct lb_qp *qp)
{
	lockdep_assert_held(&qp->lock);

	qp->awaited = false;
	lb_qp_wake_waiters(qp);
	if (qp->state == IB_QPS_ERR)
		lb_qp_schedule(qp);
}

/* If this returns true, the QP is run again once its visitor has left. */
bool lb_qp_must_keep_quiet(struct lb_qp *qp)
{
	lockdep_assert_held(&qp->lock);

	if (qp->state != IB_QPS_ERR || !qp->visited)
		return false;
	qp->awaited = true;
	return true;
}

/* Take both locks, at a moment when the QP has no runner and no visitor. */
void lb_qp_lock_idle(struct lb_qp *qp)
	__acquires(&qp->sq.lock) __acquires(&qp->lock)
{
	might_sleep();

	spin_lock_irq(&qp->sq.lock);
	spin_lock(&qp->lock);
	qp->pauses++;
	if (qp->sq.running || qp->visited) {
		qp->awaited = qp->visited;
		spin_unlock(&qp->lock);
		spin_unlock_irq(&qp->sq.lock);
		/* The pause keeps new ones away. */
		wait_var_event(&qp->sq, !READ_ONCE(qp->sq.running) && !READ_ONCE(qp->visited));
		spin_lock_irq(&qp->sq.lock);
		spin_lock(&qp->lock);
	}
}

void lb_qp_unlock_idle(struct lb_qp *qp)
	__releases(&qp->sq.lock) __releases(&qp->lock)
{
	qp->pauses--;
	if (qp->sq.missed) {
		WRITE_ONCE(qp->sq.missed, false);
		lb_qp_wake_waiters(qp);
		if (qp->state != IB_QPS_RESET)
			lb_qp_schedule(qp);
	}
	spin_unlock(&qp->lock);
	spin_unlock_irq(&qp->sq.lock);
}
