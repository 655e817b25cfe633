/* SPDX-License-Identifier: GPL-2.0 */
/* The requests that were delayed last, which may explain a failure that has no finding. */
#ifndef LB_STRICT_HELD_H
#define LB_STRICT_HELD_H

#include <linux/spinlock.h>
#include <rdma/rdma_user_loopback.h>

/* Powers of two, which need no 64-bit division. */
#define LB_HELD_BY_CHECKER	4
#define LB_HELD_BY_RUN		16

struct lb_checker;
struct lb_report;

/* A delay that has ended. The fields are those of struct lb_held_request. */
struct lb_hold {
	u64 wr_id;
	u64 ns;
	u32 followers;
	u32 length;
	u32 qp_num;
	u32 opcode;
	enum lb_release release;
};

/* A checker's last delays, in a ring. No lock is taken under @lock. */
struct lb_held {
	spinlock_t lock;	/* guards the rest */
	u64 count;
	struct lb_hold holds[LB_HELD_BY_CHECKER];
};

/**
 * struct lb_run - what a report keeps for one run of its command
 * @seed: for the checkers that join it
 * @count: how many requests the ring @held has had
 * @failed: those are of processes that have failed, and others are not taken
 * @held: the last delays of the checkers that have gone
 */
struct lb_run {
	u64 seed;
	u64 count;
	bool failed;
	struct lb_held_request held[LB_HELD_BY_RUN];
};

void lb_held_add(struct lb_held *held, const struct lb_hold *hold);
void lb_held_hand_over(struct lb_checker *checker);

u64 lb_held_seed(struct lb_report *report);
int lb_held_begin_run(struct lb_report *report, const u64 __user *seed);
int lb_held_tell(struct lb_report *report, struct lb_held_request __user *user);

#endif /* LB_STRICT_HELD_H */
