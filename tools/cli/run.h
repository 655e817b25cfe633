/* SPDX-License-Identifier: GPL-2.0 */
/* What the command line of "rdma-loopback run" asks for. */
#ifndef CLI_RUN_H
#define CLI_RUN_H

#include "../guest/tunnel.h"
#include "describe.h"
#include "qemu.h"

struct run {
	struct guest guest;
	char **command;
	struct surroundings surroundings;
	bool check, each;
	struct words check_options, faults, device_settings;
	__u16 forwards[MAX_FORWARDS];
	size_t forward_count;
	/* Paths, or NULL. */
	const char *bundle, *capture, *console, *json, *sarif;
	long timeout;
};

bool run_forwards(const struct run *run, __u32 port);

/* Returns the exit status, unless it dies of the command's signal. */
int run_in_guest(struct run *run);

#endif
