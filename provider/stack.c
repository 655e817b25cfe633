// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Records where each request was posted, for a check. Each stack is sent to the driver once. */

#define _GNU_SOURCE
#include <dlfcn.h>
#include <execinfo.h>
#include <limits.h>
#include <link.h>
#include <search.h>
#include <stdio.h>

#include "loopback.h"

#define LB_FRAMES 20

struct lb_stack {
	void *frames[LB_FRAMES];
	uint32_t number;
};

static int lb_stack_compare(const void *a, const void *b)
{
	return memcmp(a, b, offsetof(struct lb_stack, number));
}

static const struct link_map *lb_file_of(const void *code)
{
	void *map = NULL;
	Dl_info info;

	dladdr1(code, &info, &map, RTLD_DL_LINKMAP);
	return map;
}

/* It starts at the provider's caller. Frames that do not fit are left out. */
static void lb_stack_print(const struct lb_stack *stack, char *text, size_t room)
{
	const struct link_map *self = lb_file_of(&lb_send_ops);
	char path[PATH_MAX];
	int i = LB_FRAMES;

	while (i && lb_file_of(stack->frames[i - 1]) != self)
		i--;
	for (; i < LB_FRAMES && stack->frames[i]; i++) {
		/* A frame has the return address, which is just past the call. */
		const char *call = (const char *)stack->frames[i] - 1;
		const struct link_map *file = lb_file_of(call);
		size_t length;

		if (!file || !realpath(*file->l_name ? file->l_name : "/proc/self/exe", path))
			continue;
		length = snprintf(text, room, "%s+%#lx\n", path,
				  (unsigned long)call - file->l_addr);
		if (length >= room) {
			*text = 0;
			return;
		}
		text += length;
		room -= length;
	}
}

/* If the driver has no room for a stack, remember it with the number 0, and do not retry. */
static uint32_t lb_stack_add(struct lb_qp *qp, const struct lb_stack *wanted)
{
	struct lb_call_stack call = { .qp_num = qp->verbs.qp.qp_num };
	struct lb_stack *stack = malloc(sizeof(*stack));
	int number;

	if (!stack)
		return 0;
	*stack = *wanted;
	if (!tsearch(stack, &qp->context->stacks, lb_stack_compare)) {
		free(stack);
		return 0;
	}
	lb_stack_print(stack, call.text, sizeof(call.text));
	number = ioctl(qp->context->doorbell, LB_DOORBELL_ADD_STACK, &call);
	stack->number = number < 0 ? 0 : number;
	return stack->number;
}

uint32_t lb_stack_find(struct lb_qp *qp)
{
	struct lb_context *context = qp->context;
	struct lb_stack wanted = {}, **known;
	uint32_t number;

	backtrace(wanted.frames, LB_FRAMES);
	pthread_mutex_lock(&context->stacks_mutex);
	known = tfind(&wanted, &context->stacks, lb_stack_compare);
	number = known ? (*known)->number : lb_stack_add(qp, &wanted);
	pthread_mutex_unlock(&context->stacks_mutex);
	return number;
}

void lb_stacks_free(struct lb_context *context)
{
	tdestroy(context->stacks, free);
	pthread_mutex_destroy(&context->stacks_mutex);
}
