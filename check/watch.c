// SPDX-License-Identifier: GPL-2.0

#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>

#include "check/watch.h"

/* A watch costs many messages' time. After these, watches get a share of the time. */
#define LB_FREE_WATCHES	32
#define LB_WATCH_SHARE	32

static void lb_watch_hit(struct perf_event *point, struct perf_sample_data *data,
			 struct pt_regs *regs)
{
	WRITE_ONCE(*(bool *)point->overflow_handler_context, true);
}

/* Watch the widest word that is aligned at @edge and within @length bytes of it. */
static struct perf_event *lb_point_set(struct lb_watch *watch, u64 edge, u32 length, bool end)
{
	u32 size = 1U << __ffs64(edge | rounddown_pow_of_two(length) | HW_BREAKPOINT_LEN_8);
	struct perf_event_attr attr = {
		.type = PERF_TYPE_BREAKPOINT,
		.size = sizeof(attr),
		.sample_period = 1,
		.pinned = 1,
		.exclude_kernel = 1,
		.bp_type = HW_BREAKPOINT_RW,
		.bp_addr = end ? edge - size : edge,
		.bp_len = size,
	};
	struct perf_event *point;

	point = register_user_hw_breakpoint(&attr, lb_watch_hit, &watch->touched, current);
	return IS_ERR(point) ? NULL : point;
}

static void lb_points_remove(struct lb_watch *watch)
{
	int i;

	for (i = 0; i < ARRAY_SIZE(watch->points); i++) {
		unregister_hw_breakpoint(watch->points[i]);
		watch->points[i] = NULL;
	}
}

static void lb_watch_work(struct work_struct *work)
{
	struct lb_watch *watch = container_of(work, struct lb_watch, work);

	mutex_lock(&watch->mutex);
	if (watch->set_for != atomic64_read(&watch->turn))
		lb_points_remove(watch);
	mutex_unlock(&watch->mutex);
}

void lb_watch_init(struct lb_watch *watch)
{
	mutex_init(&watch->mutex);
	INIT_WORK(&watch->work, lb_watch_work);
}

void lb_watch_destroy(struct lb_watch *watch)
{
	cancel_work_sync(&watch->work);
	lb_points_remove(watch);
}

/* Returns the caller's turn, or 0. */
u64 lb_watch_claim(struct lb_watch *watch)
{
	s64 turn = atomic64_read(&watch->turn);

	if (turn & 1 || ktime_before(ktime_get(), READ_ONCE(watch->next)))
		return 0;
	return atomic64_try_cmpxchg(&watch->turn, &turn, turn + 1) ? turn + 1 : 0;
}

/* Watch the calling thread, unless the turn has ended already. */
void lb_watch_start(struct lb_watch *watch, u64 turn, u64 addr, u32 length)
{
	ktime_t start = ktime_get();

	mutex_lock(&watch->mutex);
	if (turn == atomic64_read(&watch->turn)) {
		lb_points_remove(watch);
		WRITE_ONCE(watch->touched, false);
		watch->points[0] = lb_point_set(watch, addr, length, false);
		watch->points[1] = lb_point_set(watch, addr + length, length, true);
		/* Pairs with lb_watch_end(). */
		smp_store_release(&watch->set_for, turn);
	}
	if (turn / 2 >= LB_FREE_WATCHES)
		WRITE_ONCE(watch->next, start + LB_WATCH_SHARE * (ktime_get() - start));
	mutex_unlock(&watch->mutex);
}

/* Returns whether the buffer has been touched. */
bool lb_watch_end(struct lb_watch *watch, u64 turn)
{
	/* Pairs with lb_watch_start(). */
	bool touched = smp_load_acquire(&watch->set_for) == turn && READ_ONCE(watch->touched);

	atomic64_inc_return(&watch->turn);
	queue_work(system_long_wq, &watch->work);
	return touched;
}
