/* SPDX-License-Identifier: GPL-2.0 */
/* No region here is on demand. */
#ifndef SHIM_MEMORY_MIRROR_H
#define SHIM_MEMORY_MIRROR_H

struct lb_miss {
	const struct ib_pd *pd;
	u32 region;
	bool write;
	unsigned long addr;
	unsigned long length;
};

struct lb_reader {
	void *count;
};

#define lb_mirror_span(...)		NULL
#define lb_mirror_leave(...)		((void)0)
#define lb_mirror_region(mirror)	((void)(mirror), 0)

#endif
