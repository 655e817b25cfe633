/* SPDX-License-Identifier: GPL-2.0 */
/* Works out where a broadcast from a netdev would go. All of it runs under RTNL. */
#ifndef LB_DEVICE_FLOOD_H
#define LB_DEVICE_FLOOD_H

#include "device/segment.h"

/* Adds the devices on @ndev, at which a frame has arrived, to @segment. */
typedef void (*lb_arrival_t)(const struct net_device *ndev, struct lb_segment *segment);

struct lb_flood *lb_flood_create(struct list_head *segments, unsigned int size,
				 lb_arrival_t arrival);
struct lb_segment *lb_flood_from(struct lb_flood *flood, struct net_device *ndev);
void lb_flood_destroy(struct lb_flood *flood);

#endif /* LB_DEVICE_FLOOD_H */
