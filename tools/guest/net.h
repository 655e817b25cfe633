/* SPDX-License-Identifier: GPL-2.0 */
/* The faults between the nodes. init sets them for "rdma-loopback net", which has no privilege. */
#ifndef GUEST_NET_H
#define GUEST_NET_H

/* Serves NET_SOCKET from now on. */
void net_start(int nodes);

#endif
