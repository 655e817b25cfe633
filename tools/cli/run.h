/* SPDX-License-Identifier: GPL-2.0 */
/* What the command line of "rdma-loopback run" asks for. */
#ifndef CLI_RUN_H
#define CLI_RUN_H

#include <sys/resource.h>

#include "qemu.h"

struct run {
	struct guest guest;
	char **command;
	bool check;
	struct words check_options;
	/* Paths, or NULL. */
	const char *bundle, *capture, *console, *json;
	long timeout;
	rlim_t memlock;
};

/* Returns the exit status, unless it dies of the command's signal. */
int run_in_guest(struct run *run);

#endif
