/* SPDX-License-Identifier: GPL-2.0 */
/* Fetches the pages that a copy has missed: at once if that is quick, else by a thread. */
#ifndef LB_PAGING_PAGER_H
#define LB_PAGING_PAGER_H

#include "paging/mirror.h"

static inline bool lb_is_same_miss(const struct lb_miss *a, const struct lb_miss *b)
{
	return a->region == b->region && a->write == b->write &&
	       PFN_DOWN(a->addr) == PFN_DOWN(b->addr);
}

static inline void lb_miss_advance(struct lb_miss *miss, unsigned long bytes)
{
	miss->addr += bytes;
	miss->length -= bytes;
}

long lb_fetch(const struct lb_miss *miss);

struct lb_pager *lb_pager_start(const struct lb_miss *miss, void (*wake)(u32 id), u32 id);
int lb_pager_answer(struct lb_pager *pager, const struct lb_miss *miss);
int lb_pager_wait(struct lb_pager *pager, unsigned long timeout);
void lb_pager_put(struct lb_pager *pager);

#endif /* LB_PAGING_PAGER_H */
