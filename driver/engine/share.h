/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Work that outlasts its system call is shared out by process. A process has one
 * work item, however many QPs it has, and they take turns in that. Each of the
 * kernel's QPs has a share of its own.
 */
#ifndef LB_ENGINE_SHARE_H
#define LB_ENGINE_SHARE_H

#include <linux/pid.h>
#include <linux/workqueue.h>

/* A QP's place in its share, under the share's lock. */
struct lb_turn {
	struct lb_share *share;
	struct list_head node;
	void (*take)(struct lb_turn *turn);
};

int lb_share_join(struct lb_turn *turn, struct pid *owner, void (*take)(struct lb_turn *turn));
void lb_share_leave(struct lb_turn *turn);

void lb_share_ask(struct lb_turn *turn);
bool lb_share_has_backlog(const struct lb_turn *turn);
s64 lb_share_space_out(const struct lb_turn *turn, ktime_t now, s64 nap);

int lb_shares_init(void);
void lb_shares_exit(void);

#endif /* LB_ENGINE_SHARE_H */
