/* SPDX-License-Identifier: GPL-2.0 */
/* Lets an idle CPU take a part of a long copy. */
#ifndef LB_SPLIT_SPLIT_H
#define LB_SPLIT_SPLIT_H

#include "memory/copy.h"

/* A shorter message is over before another CPU has woken up, or fits this one's cache. */
#define LB_SPLIT_MESSAGE SZ_2M

u32 lb_copy_split(struct lb_cursor *to, struct lb_cursor *from, u32 length);

int lb_split_init(void);
void lb_split_exit(void);

#endif /* LB_SPLIT_SPLIT_H */
