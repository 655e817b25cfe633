/* SPDX-License-Identifier: GPL-2.0 */
/* What the driver shares with either provider: rings, completions and replies to commands. */
#ifndef LB_ABI_USER_H
#define LB_ABI_USER_H

#include "abi/wqe.h"

#include <rdma/loopback-abi.h>

/* libibverbs picks its provider by these two. */
#ifdef CONFIG_RDMA_LOOPBACK_RXE_ABI
#define LB_DRIVER_ID		RDMA_DRIVER_RXE
#define LB_UVERBS_ABI_VERSION	2
#else
#define LB_DRIVER_ID		RDMA_DRIVER_LOOPBACK
#define LB_UVERBS_ABI_VERSION	1
#endif

/* Where the parts of a ring are. */
struct lb_ring_parts {
	u32 *producer;
	u32 *consumer;
	u32 *wanted;
	u32 *arming;
	void *slots;
};

struct lb_ring_parts lb_ring_format(struct lb_ring_header *header, u32 mask, u8 shift);
void lb_write_completion(struct lb_completion_slot *slot, const struct ib_wc *wc, bool stamped);

int lb_tell_ah(struct ib_udata *udata, u32 ah_num);
int lb_tell_cq(struct ib_udata *udata, struct lb_ring_location ring);
int lb_tell_qp(struct ib_udata *udata, struct lb_ring_location sq, struct lb_ring_location rq);
int lb_tell_srq(struct ib_udata *udata, struct lb_ring_location ring, u32 srq_num);
int lb_tell_resized_srq(struct ib_udata *udata, struct lb_ring_location ring);

/* This clock is not shifted by time namespaces, or adjusted by NTP. */
static inline u64 lb_completion_clock(void)
{
	return ktime_get_raw_ns();
}

#endif /* LB_ABI_USER_H */
