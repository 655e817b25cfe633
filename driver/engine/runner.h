/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A send queue has one runner at a time, for one slice. The runner keeps the books
 * under sq.lock, and drops that and the responder's lock while it copies all but
 * a short message. Meanwhile:
 *
 * - sq.running turns other runners away, and the responder's @visited other requesters.
 * - Requests can be added, and either QP can go to ERR. Nothing else changes, as
 *   lb_qp_lock_idle() waits for both marks to go.
 * - A QP in ERR tells its owner nothing while it is visited or its runner copies, because
 *   the owner may take a completion or an event to mean that its memory is left alone.
 *
 * Others wait for a runner, so it neither sleeps nor is preempted.
 */
#ifndef LB_ENGINE_RUNNER_H
#define LB_ENGINE_RUNNER_H

#include "engine/qp.h"
#include "paging/hooks.h"

/*
 * A slice ends once it has cost this much, and moves no more of one request.
 * A request costs its bytes, and a fixed amount.
 */
#define LB_SLICE		SZ_256K
#define LB_SLICE_IRQS_OFF	SZ_16K
#define LB_REQUEST_COST		SZ_4K

/**
 * struct lb_runner - who runs a slice
 * @irqs_off: the caller has interrupts off
 * @patient: the caller is a task that wants the results, and waits out other CPUs
 * @wants_page: the slice has ended because of @miss
 * @fetch_error: what has kept @miss from being fetched since the last slice, or 0
 * @miss: see above
 * @budget: what is left of the slice
 * @flags: the caller's interrupt flags
 */
struct lb_runner {
	bool irqs_off;
	bool patient;
	bool wants_page;
	int fetch_error;
	struct lb_miss miss;
	int budget;
	unsigned long flags;
};

static inline void lb_runner_lock(struct lb_qp *qp, struct lb_runner *runner)
	__acquires(&qp->sq.lock)
{
	spin_lock_irqsave(&qp->sq.lock, runner->flags);
}

static inline void lb_runner_unlock(struct lb_qp *qp, struct lb_runner *runner)
	__releases(&qp->sq.lock)
{
	spin_unlock_irqrestore(&qp->sq.lock, runner->flags);
}

/* How many of @wanted bytes to take on. It is all of them, or whole packets. */
static inline u32 lb_runner_spend(struct lb_runner *runner, u32 wanted)
{
	u32 most = runner->irqs_off ? round_up(max(runner->budget, 1), SZ_4K) : LB_SLICE;

	wanted = min(wanted, most);
	runner->budget -= wanted;
	return wanted;
}

/* Whether a requester has to wait a moment for @peer, which it has locked. */
static inline bool lb_qp_is_engaged(const struct lb_qp *peer)
{
	return peer->visited || peer->pauses;
}

void lb_qp_wake_waiters(struct lb_qp *qp);
void lb_qp_await_runner(struct lb_qp *qp);
void lb_qp_see_off(struct lb_qp *qp);
bool lb_qp_must_keep_quiet(struct lb_qp *qp);
void lb_qp_lock_idle(struct lb_qp *qp);
void lb_qp_unlock_idle(struct lb_qp *qp);

#endif /* LB_ENGINE_RUNNER_H */
