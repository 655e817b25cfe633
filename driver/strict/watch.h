/* SPDX-License-Identifier: GPL-2.0 */
/* Sees a thread touch the buffer of a READ, by the CPU's debug registers. */
#ifndef LB_STRICT_WATCH_H
#define LB_STRICT_WATCH_H

#include <linux/ktime.h>
#include <linux/mutex.h>
#include <linux/workqueue.h>

enum { LB_FRONT, LB_BACK, LB_NR_ENDS };

/**
 * struct lb_edge - one end of a watched buffer
 * @word: on its outermost word, or NULL if a debugger has the CPU's registers
 * @guard: on the byte outside that
 * @guard_ip: after the last instruction that has hit a guard, or 0
 * @suspect_ip: after the last that has hit @word and can yet be excused, or 0
 * @touched: an earlier one was not excused
 */
struct lb_edge {
	struct perf_event *word;
	struct perf_event *guard;
	unsigned long guard_ip;
	unsigned long suspect_ip;
	bool touched;
};

/**
 * struct lb_watch - watchpoints on the two ends of one buffer
 * @turn: counts claims and ends, and so is odd while a request has the watch
 * @next: no request gets it before then
 * @mutex: guards the setting of @ends, and the writing of @next and @set_for
 * @ends: the thread's own traps write to them
 * @set_for: the turn that @ends belong to
 * @work: removes the points, which takes locks that a completion cannot
 */
struct lb_watch {
	atomic64_t turn;
	ktime_t next;
	struct mutex mutex;	/* see above */
	struct lb_edge ends[LB_NR_ENDS];
	u64 set_for;
	struct work_struct work;
};

/* Other processors trap before the access, and would have to be stepped over it. */
#ifdef CONFIG_X86
void lb_watch_init(struct lb_watch *watch);
void lb_watch_destroy(struct lb_watch *watch);
u64 lb_watch_claim(struct lb_watch *watch);
void lb_watch_start(struct lb_watch *watch, u64 turn, u64 addr, u32 length);
bool lb_watch_end(struct lb_watch *watch, u64 turn);
#else
static inline void lb_watch_init(struct lb_watch *watch) {}
static inline void lb_watch_destroy(struct lb_watch *watch) {}
static inline u64 lb_watch_claim(struct lb_watch *watch) { return 0; }
static inline void lb_watch_start(struct lb_watch *watch, u64 turn, u64 addr, u32 length) {}
static inline bool lb_watch_end(struct lb_watch *watch, u64 turn) { return false; }
#endif

#endif /* LB_STRICT_WATCH_H */
