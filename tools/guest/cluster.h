/* SPDX-License-Identifier: GPL-2.0 */
/* What init and the tool must agree on about the nodes. It is part of BUNDLE_FORMAT. */
#ifndef GUEST_CLUSTER_H
#define GUEST_CLUSTER_H

#include <netinet/in.h>

#include "channel.h"

#define MAX_NODES	256
#define NODE_NAME	"node%d"
/*
 * The device that reaches the other nodes, and the one on lo. That one must sort later, and
 * must not begin with the other's name, as libfabric compares only the start.
 */
#define NODE_DEVICE	NODE_NAME
#define NODE_LO_DEVICE	"self%d"
/* The variable with a name by which programs see the first of them, on every node. */
#define NODE_DEVICE_ALIAS "RDMA_LOOPBACK_DEVICE_NAME"
#define NODE_PREFIX	16	/* bits of an address that name the network */

/* A node's folder has a link to each of its namespaces, named as in /proc/PID/ns. */
#define NODES_FOLDER	OUR_FOLDER "/nodes"
#define NODE_FOLDER	NODES_FOLDER "/" NODE_NAME
#define NODE_NAMESPACES	"ipc", "net", "uts", "mnt"
/* See bundled/enter.c. */
#define ENTER_PROGRAM	OUR_FOLDER "/enter"

/*
 * A client sends one struct net_fault to this socket. It gets an int, which is 0 or an errno,
 * and then a packet for each fault that is in force.
 */
#define NET_SOCKET	OUR_FOLDER "/net"
#define ALL_NODES	(-1)
#define MAX_DELAY_US	60000000
#define ALL_LOST	1000000

enum net_action { NET_CUT, NET_DELAY, NET_LOSS, NET_CRASH, NET_HEAL, NET_LIST };

struct net_fault {
	__u32 action;
	__s32 node;
	__s32 other;	/* or ALL_NODES */
	__u32 amount;	/* microseconds, or parts in ALL_LOST */
	__u32 seed;
};

struct in_addr node_address(int node);
/* The number of this machine's nodes: 0 unless it is a guest of "run --nodes". */
int count_nodes(void);

#endif
