/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A node is a set of namespaces, which init holds open. node0 has the initial network
 * namespace, the only one that NVMe-oF, iSER and SRP work in.
 */
#ifndef GUEST_NODES_H
#define GUEST_NODES_H

#include "channel.h"

/* Calls @within in the namespaces of each new node. A failure ends the guest. */
void nodes_start(const struct job *job, void (*within)(void));
/* Returns once the node has no process that runs. */
void nodes_kill(int node);

#endif
