/* SPDX-License-Identifier: GPL-2.0 */
/* The pages of an on-demand region, as far as requests have needed them. */
#ifndef LB_PAGING_MIRROR_H
#define LB_PAGING_MIRROR_H

#include "paging/hooks.h"

#define LB_LEAF_PAGES	64
#define LB_LEAF_SHIFT	(PAGE_SHIFT + ilog2(LB_LEAF_PAGES))
#define LB_WRITABLE	BIT(0)

struct lb_mirror *lb_mirror_create(u32 region, unsigned long start, unsigned long length);

void lb_mirror_seek(struct lb_mirror *mirror, struct lb_reader *reader, unsigned long addr);

bool lb_mirror_covers(const struct lb_mirror *mirror, const struct lb_miss *miss);
u32 lb_mirror_region(const struct lb_mirror *mirror);
const struct cred *lb_mirror_get_cred(const struct lb_mirror *mirror);
struct mm_struct *lb_mirror_get_mm(struct lb_mirror *mirror);
long lb_mirror_fill(struct lb_mirror *mirror, const struct lb_miss *miss);
long lb_fault_in(struct mm_struct *mm, const struct lb_miss *miss);

int lb_mirrors_init(void);
void lb_mirrors_exit(void);

static inline unsigned int lb_leaf_slot(unsigned long addr)
{
	return PFN_DOWN(addr) % LB_LEAF_PAGES;
}

/*
 * Return the kernel's address for @addr, or NULL if the page is absent, and cut *@length
 * down to the bytes that follow it in one piece. They can be used until @reader leaves.
 */
static inline void *lb_mirror_span(struct lb_mirror *mirror, struct lb_reader *reader,
				   unsigned long addr, bool write, u32 *length)
{
	unsigned long entry, span = PAGE_SIZE - offset_in_page(addr);
	unsigned int slot = lb_leaf_slot(addr), i;

	if (unlikely(!reader->count || reader->index != addr >> LB_LEAF_SHIFT))
		lb_mirror_seek(mirror, reader, addr);
	entry = READ_ONCE(reader->entries[slot]);
	if (unlikely(write ? !(entry & LB_WRITABLE) : !entry))
		return NULL;

	for (i = 1; span < *length && slot + i < LB_LEAF_PAGES; i++, span += PAGE_SIZE)
		if (READ_ONCE(reader->entries[slot + i]) != entry + i * PAGE_SIZE)
			break;
	*length = min_t(unsigned long, *length, span);
	return (void *)(entry & PAGE_MASK) + offset_in_page(addr);
}

#endif /* LB_PAGING_MIRROR_H */
