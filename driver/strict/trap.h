/* SPDX-License-Identifier: GPL-2.0 */
/* Tells when a process polls a CQ, which otherwise it does with no system call. */
#ifndef LB_STRICT_TRAP_H
#define LB_STRICT_TRAP_H

#include <linux/fs.h>
#include <rdma/rdma_user_loopback.h>

/* A QP that waits for what a CQ's owner does next. @node is in a list only while it does. */
struct lb_trap_waiter {
	struct list_head node;
	const struct mm_struct *mm;	/* the poster's; only for comparing */
	u32 id;
	bool remote;			/* it sends to that owner, and waits only for an arming */
};

struct file *lb_trap_create(void (*wake)(u32 id, enum lb_release why));
void lb_trap_add(struct file *trap, struct lb_trap_waiter *waiter, bool first);
void lb_trap_remove(struct file *trap, struct lb_trap_waiter *waiter);
void lb_trap_set(struct file *trap);
void lb_trap_note_poll(struct file *file);
void lb_trap_note_arming(struct file *trap);

#endif /* LB_STRICT_TRAP_H */
