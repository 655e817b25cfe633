/* SPDX-License-Identifier: GPL-2.0 */
/* Who runs a QP, and for how long: the caller, the timer or the worker. */
#ifndef LB_ENGINE_SCHEDULE_H
#define LB_ENGINE_SCHEDULE_H

#include "engine/qp.h"

enum lb_caller {
	LB_BY_DOORBELL,		/* the QP's process, at its own expense */
	LB_BY_POLL,		/* a process, in a fault on a CQ's ring or as it arms one */
	LB_BY_VERB,		/* a task that may hold a mutex which other users need */
	LB_BY_KERNEL_TASK,	/* one that may hold a spinlock, with interrupts on */
	LB_BY_ANYONE,		/* any context */
	LB_BY_SHARE,		/* the worker */
};

int lb_qp_schedule_init(struct lb_qp *qp);
void lb_qp_schedule_stop(struct lb_qp *qp);

void lb_qp_run(struct lb_qp *qp, enum lb_caller caller);
void lb_qp_wake_peer(struct lb_qp *qp);

/* The QP's owner may have posted receives. */
static inline void lb_qp_feed_peer(struct lb_qp *qp)
{
	if (unlikely(READ_ONCE(qp->peer_starved)))
		lb_qp_wake_peer(qp);
}

#endif /* LB_ENGINE_SCHEDULE_H */
