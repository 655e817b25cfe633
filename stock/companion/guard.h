/* SPDX-License-Identifier: GPL-2.0 */
/* Keeps a process's IDs out of the states in which it can crash the iWARP CM. */
#ifndef LB_COMPANION_GUARD_H
#define LB_COMPANION_GUARD_H

#include <rdma/iw_cm.h>

/* Takes a connect's events, from lb_guard_connect() until rdma_cm has its reply. */
struct lb_guard {
	struct lb_reply *reply;
	unsigned long connects;	/* counted under the caller's lock */
	unsigned long replies;	/* that rdma_cm has had */
	struct work_struct work;
	spinlock_t lock;	/* guards @reply */
};

int lb_guards_init(void);
void lb_guards_exit(void);

void lb_guard_init(struct lb_guard *guard);
int lb_guard_connect(struct lb_guard *guard, struct iw_cm_id *id);
bool lb_guard_take(struct lb_guard *guard, const struct iw_cm_event *event);
void lb_guard_wait(struct lb_guard *guard, unsigned long connects);

void lb_guard_watch(struct iw_cm_id *id);
void lb_guard_settle(struct iw_cm_id *id);

#endif /* LB_COMPANION_GUARD_H */
