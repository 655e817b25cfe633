/* SPDX-License-Identifier: GPL-2.0 */
/* The pages of an on-demand region, as far as requests have needed them. */
#ifndef LB_MEMORY_MIRROR_H
#define LB_MEMORY_MIRROR_H

#include "device/device.h"

struct lb_mirror;

/* Pages that a copy has found absent. This holds nothing, so it can outlive the region. */
struct lb_miss {
	const struct ib_pd *pd;
	u32 region;		/* in lb_keys */
	bool write;
	unsigned long addr;	/* in the region's process */
	unsigned long length;
};

/* One who uses the pages. Until it leaves, it neither sleeps nor is preempted. */
struct lb_reader {
	atomic_t *count;	/* NULL while it has not entered */
	const struct lb_leaf *leaf;
	unsigned long index;
};

struct lb_mirror *lb_mirror_create(u32 region, unsigned long start, unsigned long length);
void lb_mirror_destroy(struct lb_mirror *mirror);

void *lb_mirror_span(struct lb_mirror *mirror, struct lb_reader *reader, unsigned long addr,
		     bool write, u32 *length);
void lb_mirror_leave(struct lb_mirror *mirror, struct lb_reader *reader);

u32 lb_mirror_region(const struct lb_mirror *mirror);
struct mm_struct *lb_mirror_get_mm(struct lb_mirror *mirror, kuid_t *uid);
long lb_mirror_fill(struct lb_mirror *mirror, const struct lb_miss *miss);
long lb_fault_in(struct mm_struct *mm, const struct lb_miss *miss);

int lb_mirrors_init(void);
void lb_mirrors_exit(void);

#endif /* LB_MEMORY_MIRROR_H */
