/* SPDX-License-Identifier: GPL-2.0 */
/* Which devices of different namespaces reach each other. */
#ifndef LB_DEVICE_SEGMENT_H
#define LB_DEVICE_SEGMENT_H

#include "device/device.h"

/**
 * struct lb_segment - the devices that a broadcast from a netdev would come to
 * @node: among those of the last survey
 * @hub: the bridge, or the parent of macvlans, from which others can share it; or NULL.
 *	It is not held, and only compared during the survey.
 * @entrance: how their frames have to come into @hub for that
 * @rcu: frees it after the next survey
 * @end: where the path ends, in words
 * @size: of @members, in bits
 * @members: by each device's @station
 *
 * Nothing that a sender reads changes once a device points here.
 */
struct lb_segment {
	struct list_head node;
	const struct net_device *hub;
	u64 entrance;
	struct rcu_head rcu;
	char end[80];
	unsigned int size;
	unsigned long members[];
};

/* These two are for an RCU read-side section, such as a QP's runner is in. */
bool lb_devices_are_joined(const struct lb_device *a, const struct lb_device *b);
const char *lb_path_end(const struct lb_device *dev);

/* These are called under RTNL. */
int lb_station_add(struct lb_device *dev);
void lb_station_remove(struct lb_device *dev);
void lb_segments_changed(void);

int lb_segments_start(void);
void lb_segments_stop(void);

#endif /* LB_DEVICE_SEGMENT_H */
