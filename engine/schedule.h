/* SPDX-License-Identifier: GPL-2.0 */
/* Who runs a QP, and for how long: the caller, the timer or the worker. */
#ifndef LB_ENGINE_SCHEDULE_H
#define LB_ENGINE_SCHEDULE_H

#include "engine/qp.h"

int lb_qp_schedule_init(struct lb_qp *qp);
void lb_qp_schedule_stop(struct lb_qp *qp);

void lb_qp_run_atomic(struct lb_qp *qp);
void lb_qp_run_sleepable(struct lb_qp *qp);
void lb_qp_run_briefly(struct lb_qp *qp);
void lb_qp_wake_peer(struct lb_qp *qp);
void lb_qp_release(struct lb_qp *qp);
void lb_qp_polled(u32 qp_num);

/* The QP's owner may have posted receives. */
static inline void lb_qp_feed_peer(struct lb_qp *qp)
{
	if (unlikely(READ_ONCE(qp->peer_starved)))
		lb_qp_wake_peer(qp);
}

#endif /* LB_ENGINE_SCHEDULE_H */
