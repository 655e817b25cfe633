// SPDX-License-Identifier: GPL-2.0
/*
 * strlen() and similar functions read whole vectors, and so read past the end of a string
 * into whatever lies next to it. The CPU does not say how wide an access was. So we also
 * watch the byte just outside each end of the buffer, and call it a guard. A hit on an end
 * of the buffer is excused if the same instruction, or another one in the same unrolled
 * loop, has also hit a guard.
 *
 * A hit on the guard before the buffer excuses both ends. A hit on the guard behind it
 * excuses only the back end, because a program that reads a short buffer as a string also
 * hits both the front end and that guard.
 *
 * Near the end of a page, these functions also read the bytes before a string. QEMU reports
 * only the first watchpoint that an instruction hits, so the guard would not help, and we
 * watch no word there.
 */

#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>

#include "strict/watch.h"

/*
 * Setting a watch takes as long as many messages do. So only the first few are free. After
 * those, watches may take one part in LB_WATCH_SHARE of the time.
 */
#define LB_FREE_WATCHES	32
#define LB_WATCH_SHARE	32

/* The size of the code of an unrolled loop. */
#define LB_LOOP_BYTES	96
/* How much data such a loop reads at once. */
#define LB_VECTOR_BYTES	128

static bool lb_is_near(unsigned long ip, unsigned long other)
{
	return other && abs((long)(ip - other)) <= LB_LOOP_BYTES;
}

static void lb_end_hit(struct perf_event *point, struct perf_sample_data *data,
		       struct pt_regs *regs)
{
	struct lb_edge *end = point->overflow_handler_context;
	unsigned long ip = instruction_pointer(regs);

	if (lb_is_near(ip, end->guard_ip))
		return;
	if (end->suspect_ip && !lb_is_near(ip, end->suspect_ip))
		WRITE_ONCE(end->touched_ip, end->touched_ip ?: end->suspect_ip);
	WRITE_ONCE(end->suspect_ip, ip);
}

static void lb_excuse(struct lb_edge *end, unsigned long ip)
{
	end->guard_ip = ip;
	if (lb_is_near(ip, end->suspect_ip))
		WRITE_ONCE(end->suspect_ip, 0);
}

static void lb_guard_hit(struct perf_event *point, struct perf_sample_data *data,
			 struct pt_regs *regs)
{
	struct lb_watch *watch = point->overflow_handler_context;

	if (point == watch->ends[LB_FRONT].guard)
		lb_excuse(&watch->ends[LB_FRONT], instruction_pointer(regs));
	lb_excuse(&watch->ends[LB_BACK], instruction_pointer(regs));
}

static struct perf_event *lb_point_set(u64 addr, u32 size, perf_overflow_handler_t hit,
				       void *context)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_BREAKPOINT,
		.size = sizeof(attr),
		.sample_period = 1,
		.pinned = 1,
		.exclude_kernel = 1,
		.bp_type = HW_BREAKPOINT_RW,
		.bp_addr = addr,
		.bp_len = size,
	};
	struct perf_event *point = register_user_hw_breakpoint(&attr, hit, context, current);

	return IS_ERR(point) ? NULL : point;
}

/* Watch the widest word that is aligned at @edge and within @length bytes of it. */
static bool lb_end_set(struct lb_watch *watch, int which, u64 edge, u32 length)
{
	u32 size = 1U << __ffs64(edge | rounddown_pow_of_two(length) | HW_BREAKPOINT_LEN_8);
	struct lb_edge *end = &watch->ends[which];
	bool front = which == LB_FRONT;

	end->guard = lb_point_set(edge - front, 1, lb_guard_hit, watch);
	if (end->guard)
		end->word = lb_point_set(front ? edge : edge - size, size, lb_end_hit, end);
	return end->word;
}

static void lb_points_set(struct lb_watch *watch, u64 addr, u32 length)
{
	bool at_page_end = offset_in_page(addr + length) > PAGE_SIZE - LB_VECTOR_BYTES;

	if (at_page_end && length < LB_VECTOR_BYTES)
		return;
	if (lb_end_set(watch, LB_FRONT, addr, length) && !at_page_end)
		lb_end_set(watch, LB_BACK, addr + length, length);
}

static unsigned long lb_end_toucher(const struct lb_edge *end)
{
	return READ_ONCE(end->touched_ip) ?: READ_ONCE(end->suspect_ip);
}

static void lb_points_remove(struct lb_watch *watch)
{
	int i;

	for (i = 0; i < LB_NR_ENDS; i++) {
		unregister_hw_breakpoint(watch->ends[i].word);
		unregister_hw_breakpoint(watch->ends[i].guard);
	}
	memset(watch->ends, 0, sizeof(watch->ends));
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
		lb_points_set(watch, addr, length);
		/* Pairs with lb_watch_end(). */
		smp_store_release(&watch->set_for, turn);
	}
	if (turn / 2 >= LB_FREE_WATCHES)
		WRITE_ONCE(watch->next, start + LB_WATCH_SHARE * (ktime_get() - start));
	mutex_unlock(&watch->mutex);
}

/* Returns the address just past an instruction that has touched the buffer, or 0. */
unsigned long lb_watch_end(struct lb_watch *watch, u64 turn)
{
	unsigned long ip = 0;

	/* Pairs with lb_watch_start(). */
	if (smp_load_acquire(&watch->set_for) == turn)
		ip = lb_end_toucher(&watch->ends[LB_FRONT]) ?:
		     lb_end_toucher(&watch->ends[LB_BACK]);
	atomic64_inc_return(&watch->turn);
	queue_work(system_long_wq, &watch->work);
	return ip;
}
