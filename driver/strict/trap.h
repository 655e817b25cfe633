/* SPDX-License-Identifier: GPL-2.0 */
/* Tells when a process polls a CQ, which otherwise it does with no system call. */
#ifndef LB_STRICT_TRAP_H
#define LB_STRICT_TRAP_H

#include <linux/fs.h>

/* A QP that waits for the next poll. @node is in a list only while it does. */
struct lb_trap_waiter {
	struct list_head node;
	const struct mm_struct *mm;	/* the poster's; only for comparing */
	u32 id;
};

struct file *lb_trap_create(void (*wake)(u32 id));
void lb_trap_add(struct file *trap, struct lb_trap_waiter *waiter);
void lb_trap_remove(struct file *trap, struct lb_trap_waiter *waiter);
void lb_trap_set(struct file *trap);

#endif /* LB_STRICT_TRAP_H */
