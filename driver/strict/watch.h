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
 * @word: the watchpoint on its outermost word, or NULL if a debugger has the registers
 * @guard: the watchpoint on the byte outside that word
 * @guard_ip: the instruction pointer at the last hit on a guard, or 0
 * @suspect_ip: the same for the last hit on @word, while it may still be excused
 * @touched_ip: the same for an earlier hit on @word that was not excused
 */
struct lb_edge {
	struct perf_event *word;
	struct perf_event *guard;
	unsigned long guard_ip;
	unsigned long suspect_ip;
	unsigned long touched_ip;
};

/**
 * struct lb_watch - watchpoints on the two ends of one buffer
 * @turn: counts claims and ends, and so is odd while a request has the watch
 * @next: no request gets it before then
 * @mutex: guards the setting of @ends, and the writing of @next and @set_for
 * @ends: written by the watched thread's debug traps
 * @set_for: the turn that @ends belong to
 * @work: removes the watchpoints, which needs locks that a completion cannot take
 */
struct lb_watch {
	atomic64_t turn;
	ktime_t next;
	struct mutex mutex;	/* see above */
	struct lb_edge ends[LB_NR_ENDS];
	u64 set_for;
	struct work_struct work;
};

/* Other architectures trap before the access, and would need single-stepping to get past it. */
#ifdef CONFIG_X86
void lb_watch_init(struct lb_watch *watch);
void lb_watch_destroy(struct lb_watch *watch);
u64 lb_watch_claim(struct lb_watch *watch);
void lb_watch_start(struct lb_watch *watch, u64 turn, u64 addr, u32 length);
unsigned long lb_watch_end(struct lb_watch *watch, u64 turn);
#else
static inline void lb_watch_init(struct lb_watch *watch) {}
static inline void lb_watch_destroy(struct lb_watch *watch) {}
static inline u64 lb_watch_claim(struct lb_watch *watch) { return 0; }
static inline void lb_watch_start(struct lb_watch *watch, u64 turn, u64 addr, u32 length) {}
static inline unsigned long lb_watch_end(struct lb_watch *watch, u64 turn) { return 0; }
#endif

#endif /* LB_STRICT_WATCH_H */
