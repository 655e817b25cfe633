/* SPDX-License-Identifier: GPL-2.0 */
/* All InfiniBand ports are in one subnet, which is set up without a manager. */
#ifndef LB_INFINIBAND_SUBNET_H
#define LB_INFINIBAND_SUBNET_H

#include <rdma/ib_mad.h>

#include "infiniband/hooks.h"

#define LB_SUBNET_PREFIX	0xfe80000000000000ULL
#define LB_FIRST_MULTICAST_LID	0xc000
#define LB_MULTICAST_LIDS	0x3fff
/* 4.096 us times two to this power. rdma_cm gives a RoCE path the same. */
#define LB_PACKET_LIFETIME	16

static inline bool lb_lid_is_multicast(u16 lid)
{
	return (u16)(lid - LB_FIRST_MULTICAST_LID) < LB_MULTICAST_LIDS;
}

static inline union ib_gid lb_ib_port_gid(const struct lb_device *dev)
{
	return (union ib_gid) { .global = { cpu_to_be64(LB_SUBNET_PREFIX), dev->ibdev.node_guid } };
}

u16 lb_lid_of(const union ib_gid *gid);
int lb_sa_answer(const struct ib_qp *gsi, const struct ib_sa_mad *query, struct ib_sa_mad *reply);

#endif /* LB_INFINIBAND_SUBNET_H */
