/* SPDX-License-Identifier: GPL-2.0 */
/* Lets an idle CPU take a part of a long copy. */
#ifndef LB_SPLIT_HOOKS_H
#define LB_SPLIT_HOOKS_H

#include "memory/copy.h"

/* A shorter message is done before another CPU wakes up, or fits in this CPU's cache. */
#define LB_SPLIT_MESSAGE SZ_2M

#ifdef CONFIG_RDMA_LOOPBACK_SPLIT

static inline bool lb_is_worth_a_split(u32 message_length)
{
	/* An interrupt could come in the middle of its CPU's offer. */
	return unlikely(message_length >= LB_SPLIT_MESSAGE) && in_task();
}

int lb_split_init(void);
void lb_split_exit(void);

#else

static inline bool lb_is_worth_a_split(u32 message_length) { return false; }
static inline int lb_split_init(void) { return 0; }
static inline void lb_split_exit(void) {}

#endif

/* As lb_copy(), for a message that is worth it. */
u32 lb_copy_split(struct lb_cursor *to, struct lb_cursor *from, u32 length);

#endif /* LB_SPLIT_HOOKS_H */
