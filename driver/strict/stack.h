/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The call stacks of a process's posts. A finding comes when the post has long returned,
 * and is read when the process may have gone. So the provider hands in each new stack as
 * text, which means nothing to the driver, and a report keeps those that its entries name.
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
