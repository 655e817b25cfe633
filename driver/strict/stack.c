// SPDX-License-Identifier: GPL-2.0

#include <linux/slab.h>
#include <linux/string.h>

#include "strict/stack.h"

#define LB_MAX_STACKS 4096

/* Returns the stack's number. */
int lb_stack_add(struct xarray *stacks, const char *text)
{
	size_t size = strlen(text) + 1;
	struct lb_stack *stack;
	u32 number;
	int err;

	stack = kmalloc(struct_size(stack, text, size), GFP_KERNEL_ACCOUNT);
	if (!stack)
		return -ENOMEM;
	kref_init(&stack->users);
	memcpy(stack->text, text, size);

	err = xa_alloc(stacks, &number, stack, XA_LIMIT(1, LB_MAX_STACKS), GFP_KERNEL);
	if (err)
		kfree(stack);
	return err ?: number;
}

/* Returns NULL for an unknown number. No lock is needed, as stacks are only ever added. */
struct lb_stack *lb_stack_get(struct xarray *stacks, u32 number)
{
	struct lb_stack *stack = xa_load(stacks, number);

	if (stack)
		kref_get(&stack->users);
	return stack;
}

static void lb_stack_free(struct kref *users)
{
	kfree(container_of(users, struct lb_stack, users));
}

void lb_stack_put(struct lb_stack *stack)
{
	if (stack)
		kref_put(&stack->users, lb_stack_free);
}

void lb_stacks_destroy(struct xarray *stacks)
{
	struct lb_stack *stack;
	unsigned long number;

	xa_for_each(stacks, number, stack)
		lb_stack_put(stack);
	xa_destroy(stacks);
}
