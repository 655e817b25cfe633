// SPDX-License-Identifier: GPL-2.0

#include <net/ipv6.h>
#include <rdma/ib_cache.h>

#include "abi/address.h"

static bool lb_gid_is_loopback(const union ib_gid *gid)
{
	const struct in6_addr *addr = (const struct in6_addr *)gid->raw;

	return ipv6_addr_loopback(addr) || ipv6_addr_v4mapped_loopback(addr);
}

/* The core has checked @attr, and looked up its source GID. */
void lb_av_init(struct lb_av *av, const struct rdma_ah_attr *attr)
{
	const struct ib_global_route *grh = rdma_ah_read_grh(attr);

	*av = (struct lb_av) {
		.dlid = rdma_ah_get_dlid(attr),
		.sl = rdma_ah_get_sl(attr),
		.vlan_id = U16_MAX,
	};
	if (!(rdma_ah_get_ah_flags(attr) & IB_AH_GRH))
		return;

	av->global = true;
	av->sgid = grh->sgid_attr->gid;
	av->dgid = grh->dgid;
	av->gid_type = grh->sgid_attr->gid_type;
	av->sgid_index = grh->sgid_index;
	av->flow_label = grh->flow_label & IB_GRH_FLOWLABEL_MASK;
	av->hop_limit = grh->hop_limit;
	av->traffic_class = grh->traffic_class;
	av->loopback = lb_gid_is_loopback(&av->sgid) ||
		       lb_gid_is_loopback(&av->dgid);
	/* This fails if the netdev is going, and then the tag does not matter. */
	rdma_read_gid_l2_fields(grh->sgid_attr, &av->vlan_id, NULL);
}

void lb_av_query(const struct lb_av *av, struct ib_device *ibdev,
		 struct rdma_ah_attr *attr)
{
	union ib_gid dgid = av->dgid;

	memset(attr, 0, sizeof(*attr));
	attr->type = rdma_ah_find_type(ibdev, LB_PORT);
	rdma_ah_set_port_num(attr, LB_PORT);
	rdma_ah_set_dlid(attr, av->dlid);
	rdma_ah_set_sl(attr, av->sl);
	if (av->global)
		rdma_ah_set_grh(attr, &dgid, av->flow_label, av->sgid_index,
				av->hop_limit, av->traffic_class);
}
