/* SPDX-License-Identifier: GPL-2.0 */
/* The nodes' RDMA devices. A failure ends the guest. */
#ifndef GUEST_DEVICES_H
#define GUEST_DEVICES_H

#define DEVICE_NAME_SIZE 64

/* While the initial network namespace is the only one. */
void devices_prepare(int nodes);
/* In the network namespace of @node, once its netdevs have their addresses. */
void devices_add(int node);
/* The name of the device by which @node reaches the others. */
void device_name(int node, char name[DEVICE_NAME_SIZE]);

#endif
