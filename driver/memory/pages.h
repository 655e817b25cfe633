/* SPDX-License-Identifier: GPL-2.0 */
/* The memory behind a region, as a table of equal blocks. */
#ifndef LB_MEMORY_PAGES_H
#define LB_MEMORY_PAGES_H

#include "device/device.h"

/*
 * Byte N is in block N >> @shift. Each entry is the kernel address that its
 * block starts at, or would start at: a region may use only the end of its
 * first block and the start of its last.
 *
 * An on-demand region has a @mirror instead, which goes by the process's addresses.
 *
 * In a process's region, byte N was at @base + N of @mm, which is only for comparing.
 * A region of a @dmabuf has no @mm.
 */
struct lb_pages {
	unsigned long *blocks;
	unsigned int shift;
	struct lb_mirror *mirror;
	struct lb_dmabuf *dmabuf;
	const struct mm_struct *mm;
	unsigned long base;
};

static inline bool lb_is_on_demand(const struct lb_pages *pages)
{
	return IS_ENABLED(CONFIG_RDMA_LOOPBACK_PAGING) && unlikely(pages->mirror);
}

struct ib_umem;

long lb_pages_index(struct lb_pages *pages, struct ib_umem *umem);

/*
 * Return the address of the byte at @offset, and cut *@len down to the number
 * of bytes that follow it in one piece. The caller has checked the range.
 */
static inline void *lb_pages_span(const struct lb_pages *pages, u64 offset,
				  u32 *len)
{
	const unsigned long *block = &pages->blocks[offset >> pages->shift];
	u64 size = BIT_ULL(pages->shift), skip = offset & (size - 1);
	unsigned long addr = *block + skip;
	u64 span = size - skip;

	while (span < *len && *++block == addr + span)
		span += size;
	*len = min_t(u64, *len, span);
	return (void *)addr;
}

#endif /* LB_MEMORY_PAGES_H */
