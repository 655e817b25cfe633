/* SPDX-License-Identifier: GPL-2.0 */
/* Which devices have a GID. */
#ifndef LB_DEVICE_GIDS_H
#define LB_DEVICE_GIDS_H

#include "device/device.h"

/* One entry of a device's GID table. Senders read it under RCU. */
struct lb_gid {
	struct hlist_node node;
	union ib_gid gid;
	enum ib_gid_type type;
	u16 vlan_id;		/* or U16_MAX */
	const struct lb_device *dev;
	struct rcu_head rcu;
};

static inline bool lb_gid_equal(const union ib_gid *a, const union ib_gid *b)
{
	return a->global.subnet_prefix == b->global.subnet_prefix &&
	       a->global.interface_id == b->global.interface_id;
}

const struct lb_gid *lb_gid_next(const union ib_gid *gid, enum ib_gid_type type,
				 const struct lb_gid *last);

int lb_add_gid(const struct ib_gid_attr *attr, void **context);
int lb_del_gid(const struct ib_gid_attr *attr, void **context);

#endif /* LB_DEVICE_GIDS_H */
