/* SPDX-License-Identifier: GPL-2.0 */
/* Carries any number of connections between the host and the guest, over one virtio port. */
#ifndef GUEST_TUNNEL_H
#define GUEST_TUNNEL_H

#include "channel.h"

/* Where the host's tunnels lead. The guest's lead to a TCP port. */
#define TUNNEL_TO_VISIT	0
#define MAX_FORWARDS	64
#define MAX_TUNNELS	4096

/* Each end numbers the tunnels that it opens: the host with even numbers. */
enum tunnel_end { TUNNEL_HOST, TUNNEL_GUEST };

/*
 * For each tunnel that the other end opens, a new thread calls @reach. That returns the socket
 * to join the tunnel to, or -1.
 */
void tunnels_start(int port, enum tunnel_end end, int (*reach)(__u32 target));
/* Takes over @socket. */
void tunnel_open(int socket, __u32 target);
/* Waits until our tunnels have sent all. Returns false if none moves for @patience_ms. */
bool tunnels_finish(int patience_ms);
/* A TCP socket for a forwarded port of 127.0.0.1, or -1. The guest binds; the host connects. */
int tunnel_socket(__u16 port, enum tunnel_end end);

#endif
