/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LB_DEVICE_NETNS_H
#define LB_DEVICE_NETNS_H

#include <linux/netdevice.h>

int lb_netns_init(int (*add)(const char *name, struct net_device *lo));
void lb_netns_exit(void);

#endif /* LB_DEVICE_NETNS_H */
