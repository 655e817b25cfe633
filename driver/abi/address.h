/* SPDX-License-Identifier: GPL-2.0 */
/* Addresses, and address handles. */
#ifndef LB_ABI_ADDRESS_H
#define LB_ABI_ADDRESS_H

#include <rdma/ib_addr.h>

#include "loopback_helper.h"

/* Where a message comes from and goes to. */
struct lb_av {
	union ib_gid sgid;
	union ib_gid dgid;
	u32 flow_label;
	u16 vlan_id;
	u16 dlid;		/* 0 on RoCE */
	u8 hop_limit;
	u8 traffic_class;
	u8 sgid_index;
	u8 sl;
	u8 gid_type;		/* enum ib_gid_type */
	bool global;		/* else both GIDs are zero */
	bool loopback;		/* either GID is a loopback address */
};

struct lb_ah {
	struct ib_ah ibah;
	struct lb_entry *entry;		/* in lb_ahs, if a process owns the AH */
	struct lb_av av;
};

static inline struct lb_ah *to_lb_ah(struct ib_ah *ibah)
{
	return container_of(ibah, struct lb_ah, ibah);
}

static inline bool lb_av_is_group(const struct lb_av *av)
{
	return rdma_is_multicast_addr((struct in6_addr *)av->dgid.raw);
}

void lb_av_init(struct lb_av *av, const struct rdma_ah_attr *attr);
void lb_av_query(const struct lb_av *av, struct ib_device *ibdev,
		 struct rdma_ah_attr *attr);

#endif /* LB_ABI_ADDRESS_H */
