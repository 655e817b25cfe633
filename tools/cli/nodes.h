/* SPDX-License-Identifier: GPL-2.0 */
/* The tool's view of the nodes of "run --nodes", from within the guest. */
#ifndef CLI_NODES_H
#define CLI_NODES_H

#include "../guest/cluster.h"

bool is_in_guest(void);
/* Exits unless @text is the name, address or number of one of @count nodes. */
int node_from(const char *text, int count);
/* The name of the node that has @device, or NULL. The next call overwrites it. */
const char *node_of_device(const char *device);
/* Runs @command in this process's place. */
noreturn void node_exec(int node, char * const *command);

#endif
