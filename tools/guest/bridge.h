/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The nodes' Ethernet: a bridge in a network namespace of its own, with a veth to each node.
 * A failure ends the guest.
 */
#ifndef GUEST_BRIDGE_H
#define GUEST_BRIDGE_H

#include <stdbool.h>

#define NODE_NETDEV "eth0"

/* Both are called in the initial namespace, and leave the thread in the bridge's. */
void bridge_make(int nodes);
void bridge_start(void);
/* Gives the caller's namespace, which is also @netns, the netdev and address of @node. */
void bridge_connect(int node, int netns, bool with_address);
/* Puts the address of @node on a netdev. @socket is for NETLINK_ROUTE. */
void give_address(int socket, int netdev, int node);

/* For netem.c: an rtnetlink socket in the bridge's namespace, and a port's index there. */
int bridge_socket(void);
int bridge_port(int node);

#endif
