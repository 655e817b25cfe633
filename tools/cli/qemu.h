/* SPDX-License-Identifier: GPL-2.0 */
/* QEMU's command line for the guest of "rdma-loopback run". */
#ifndef CLI_QEMU_H
#define CLI_QEMU_H

#include <stdnoreturn.h>

#include "bundle.h"
#include "files.h"

struct guest {
	struct bundle bundle;
	struct files files;
	bool emulate;
	long cpus;
	unsigned long long memory;
	struct words kernel_options;
	struct words qemu_options;

	/* Descriptors: the far ends of the guest's ports, and where its console is written. */
	int channel, tunnels, console;
};

/* In a new process. @servers has a socket for each of the guest's exports. */
noreturn void qemu_become(const struct guest *guest, const int *servers);

#endif
