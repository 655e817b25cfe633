/* SPDX-License-Identifier: GPL-2.0 */
/* Multicast groups. */
#ifndef LB_ENGINE_MCAST_H
#define LB_ENGINE_MCAST_H

#include "device/limits.h"
#include "engine/qp.h"

/* One device's part of a group. Senders read it under RCU. */
struct lb_group {
	struct hlist_node node;
	u64 serial;			/* falls along the list, so a sender can resume */
	union ib_gid gid;
	struct lb_device *dev;
	unsigned int attaches;
	struct lb_member {
		u32 qp_num;		/* 0 in a free place */
		unsigned int attaches;	/* the core counts one for each LID */
	} members[LB_MAX_GROUP_QPS];
	struct rcu_head rcu;
};

struct lb_group *lb_group_next(const union ib_gid *gid,
			       const struct lb_group *last);

int lb_attach_mcast(struct ib_qp *ibqp, union ib_gid *gid, u16 lid);
int lb_detach_mcast(struct ib_qp *ibqp, union ib_gid *gid, u16 lid);

#endif /* LB_ENGINE_MCAST_H */
