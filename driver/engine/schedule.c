// SPDX-License-Identifier: GPL-2.0

#include <linux/sched/clock.h>
#include <linux/sched/signal.h>

#include "engine/line.h"
#include "engine/requester.h"
#include "engine/schedule.h"
#include "engine/state.h"
#include "paging/hooks.h"

/* For a task that may hold a spinlock. It is enough for the largest usual I/O. */
#define LB_TASK_SLICES		8
/* Another thread can keep the ring full, and a device's removal waits for us. */
#define LB_SLEEPABLE_JIFFIES	HZ

/* How much of the current tick a CPU has spent in the QPs' timers. */
struct lb_timer_use {
	u64 since;
	u64 ns;
};

static DEFINE_PER_CPU(struct lb_timer_use, lb_timer_use);

/**
 * struct lb_allowance - what a caller may spend on a QP, before it leaves the rest to the share
 * @slices: how many
 * @sleeps: it waits for another runner, for LB_SLEEPABLE_JIFFIES at most, or until a signal
 * @fetches: it fetches a page between two slices, if that is quick
 */
struct lb_allowance {
	int slices;
	bool sleeps;
	bool fetches;
};

static const struct lb_allowance lb_allowances[] = {
	[LB_BY_DOORBELL]	= { INT_MAX, .sleeps = true, .fetches = true },
	/* The poll's fault holds the mmap_lock, which a fetch would take again. */
	[LB_BY_POLL]		= { INT_MAX, .sleeps = true },
	[LB_BY_VERB]		= { LB_TASK_SLICES, .sleeps = true },
	[LB_BY_KERNEL_TASK]	= { LB_TASK_SLICES },
	[LB_BY_ANYONE]		= { 1 },
	[LB_BY_SHARE]		= { 1, .fetches = true },
};

/* A first slice has not been enough. Inlined, this would slow every small message. */
static noinline void lb_qp_run_on(struct lb_qp *qp, const struct lb_allowance *may,
				  struct lb_runner *runner, enum lb_slice_end end)
{
	unsigned long deadline = jiffies + LB_SLEEPABLE_JIFFIES;
	int slices = may->slices;

	do {
		if (end == LB_SLICE_REFUSED && !may->sleeps)
			return;
		if (end == LB_SLICE_REFUSED)
			lb_qp_await_runner(qp);
		if (may->sleeps && (signal_pending(current) || time_after(jiffies, deadline)))
			return lb_qp_schedule(qp);

		if (may->fetches)
			lb_runner_fetch(runner);
		else if (runner->wants_page)
			return lb_qp_schedule(qp);
		/* Only this runner knows of a fetch's error, so it gets one more slice to tell. */
		if (--slices < (runner->fetch_error ? 0 : 1))
			return lb_qp_schedule(qp);
		if (may->sleeps)
			cond_resched();
		end = lb_sq_run(qp, runner);
	} while (end != LB_SLICE_IDLE);
}

/* The one way to run a QP. The caller keeps it from being destroyed. */
void lb_qp_run(struct lb_qp *qp, enum lb_caller caller)
{
	const struct lb_allowance *may = &lb_allowances[caller];
	struct lb_runner runner __uninitialized;
	enum lb_slice_end end;

	/* A slice sets the rest before it is read. */
	runner.irqs_off = !may->sleeps && irqs_disabled();
	runner.patient = may->sleeps;
	runner.fetch_error = 0;

	end = lb_sq_run(qp, &runner);
	if (unlikely(end != LB_SLICE_IDLE))
		lb_qp_run_on(qp, may, &runner, end);
}

/* Spare the peer the rest of its nap. */
void lb_qp_wake_peer(struct lb_qp *qp)
{
	struct lb_qp *peer;

	WRITE_ONCE(qp->peer_starved, false);

	lb_keep_cpu();
	/* A wake-up that is lost does no harm, as the peer has its timer. */
	peer = lb_get_waiting_sender(qp);
	if (peer) {
		lb_qp_run(peer, LB_BY_ANYONE);
		lb_qp_put(peer);
	}
	lb_release_cpu();
}

/*
 * This runs the QP itself, as every CPU may be busy polling for its result. But
 * thousands of timers can expire together, and they get only half of each tick. Nor
 * does a process that has work waiting get more done through its timers.
 */
static enum hrtimer_restart lb_qp_timer(struct hrtimer *timer)
{
	struct lb_qp *qp = container_of(timer, struct lb_qp, timer);
	struct lb_timer_use *use = this_cpu_ptr(&lb_timer_use);
	u64 start = local_clock();

	if (start - use->since > TICK_NSEC)
		*use = (struct lb_timer_use) { .since = start };

	if (use->ns > TICK_NSEC / 2 || lb_share_has_backlog(&qp->turn))
		lb_qp_schedule(qp);
	else
		lb_qp_run(qp, LB_BY_ANYONE);
	use->ns += local_clock() - start;
	return HRTIMER_NORESTART;
}

/* One slice at a time, so that QPs take turns. */
static void lb_qp_take_turn(struct lb_turn *turn)
{
	struct lb_qp *qp = container_of(turn, struct lb_qp, turn);

	lb_qp_send_events(qp);
	lb_qp_run(qp, LB_BY_SHARE);
}

int lb_qp_schedule_init(struct lb_qp *qp)
{
	hrtimer_setup(&qp->timer, lb_qp_timer, CLOCK_MONOTONIC, HRTIMER_MODE_ABS_SOFT);
	INIT_LIST_HEAD(&qp->claim.node);
	INIT_LIST_HEAD(&qp->sweep_node);
	return lb_share_join(&qp->turn, qp->owner, lb_qp_take_turn);
}

/* The QP is in RESET and out of the table, so nothing starts these again. */
void lb_qp_schedule_stop(struct lb_qp *qp)
{
	hrtimer_cancel(&qp->timer);
	lb_share_leave(&qp->turn);
}
