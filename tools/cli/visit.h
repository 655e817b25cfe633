/* SPDX-License-Identifier: GPL-2.0 */
/* From the host, runs a further command in a guest that "rdma-loopback run" has booted. */
#ifndef CLI_VISIT_H
#define CLI_VISIT_H

#include <sys/types.h>

#define GUEST_OPTION { 'g', "guest", "PID", "enter the guest of this 'rdma-loopback run'", false }

/* As entrance_connect(). */
int visit_connect(pid_t tool);
/* Returns the exit status, unless it dies of the command's signal. */
int visit_run(int guest, char * const *command);

#endif
