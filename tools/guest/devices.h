/* SPDX-License-Identifier: GPL-2.0 */
/* The guest's RDMA devices. A failure ends the guest. */
#ifndef GUEST_DEVICES_H
#define GUEST_DEVICES_H

#include <stdbool.h>

#define DEVICE_NAME_SIZE 64

/* As in MSG_DEVICE_SETTING and MSG_DEVICE_NAME. */
void devices_add_setting(const char *setting);
void devices_set_name(const char *name);
bool devices_are_infiniband(void);
/* In a guest without nodes: gives those to its device. */
void devices_remake_lo(void);

/* While the initial network namespace is the only one. */
void devices_prepare(int nodes);
/* In the network namespace of @node, once its netdevs have their addresses. */
void devices_add(int node);
/* The name of the device by which @node reaches the others. */
void device_name(int node, char name[DEVICE_NAME_SIZE]);

#endif
