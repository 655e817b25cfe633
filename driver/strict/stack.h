/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The call stacks of a process's posts. A finding is made long after the post has returned,
 * and may be read after the process has exited. So the provider gives the driver each new
 * stack in advance, as text that the driver does not interpret. A report keeps the stacks
 * to which its entries refer.
 */
#ifndef LB_STRICT_STACK_H
#define LB_STRICT_STACK_H

#include <linux/kref.h>
#include <linux/xarray.h>

struct lb_stack {
	struct kref users;
	char text[];
};

int lb_stack_add(struct xarray *stacks, const char *text);
struct lb_stack *lb_stack_get(struct xarray *stacks, u32 number);
void lb_stack_put(struct lb_stack *stack);
void lb_stacks_destroy(struct xarray *stacks);

#endif /* LB_STRICT_STACK_H */
