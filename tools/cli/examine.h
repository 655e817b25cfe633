/* SPDX-License-Identifier: GPL-2.0 */
/* The work of "rdma-loopback doctor". */
#ifndef CLI_EXAMINE_H
#define CLI_EXAMINE_H

/* Prints a line for each thing that RDMA needs, and a fix for each fault. Returns a status. */
int examine_machine(void);

#endif
