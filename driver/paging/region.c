// SPDX-License-Identifier: GPL-2.0
/* On-demand regions, as a program and a copy see them. */

#include "memory/copy.h"
#include "paging/mirror.h"

#define LB_ODP_UD	(IB_ODP_SUPPORT_SEND | IB_ODP_SUPPORT_RECV | IB_ODP_SUPPORT_SRQ_RECV)
#define LB_ODP_UC	(LB_ODP_UD | IB_ODP_SUPPORT_WRITE)
#define LB_ODP_RC	(LB_ODP_UC | IB_ODP_SUPPORT_READ | IB_ODP_SUPPORT_ATOMIC | \
			 IB_ODP_SUPPORT_FLUSH | IB_ODP_SUPPORT_ATOMIC_WRITE)

void lb_paging_advertise(struct ib_device_attr *attr)
{
	attr->kernel_cap_flags |= IBK_ON_DEMAND_PAGING;
	attr->odp_caps = (struct ib_odp_caps) {
		.general_caps = IB_ODP_SUPPORT | IB_ODP_SUPPORT_IMPLICIT,
		.per_transport_caps = {
			.rc_odp_caps = LB_ODP_RC,
			.uc_odp_caps = LB_ODP_UC,
			.ud_odp_caps = LB_ODP_UD,
		},
	};
}

int lb_mr_mirror(struct lb_mr *mr, u64 start, u64 length)
{
	struct lb_mirror *mirror;

	mr->pages.base = untagged_addr(start);
	mirror = lb_mirror_create(mr->key.entry->id, mr->pages.base, length);
	if (IS_ERR(mirror))
		return PTR_ERR(mirror);
	mr->pages.mirror = mirror;
	return 0;
}

/* Give the cursor a span of up to @span bytes, or record in it which page is absent. */
bool lb_cursor_fill_on_demand(struct lb_cursor *cursor, u32 span)
{
	bool write = cursor->access.rights & LB_WRITING_RIGHTS;
	struct lb_mirror *mirror = cursor->key->pages->mirror;
	unsigned long addr = cursor->key->pages->base + cursor->offset;

	cursor->addr = lb_mirror_span(mirror, &cursor->reader, addr, write, &span);
	if (!cursor->addr) {
		cursor->cause = LB_CAUSE_PAGE_ABSENT;
		cursor->miss = (struct lb_miss) {
			.pd = cursor->access.pd,
			.region = lb_mirror_region(mirror),
			.write = write,
			.addr = addr,
			.length = cursor->in_sge,
		};
		return false;
	}
	lb_cursor_set_span(cursor, span);
	return true;
}
