/* SPDX-License-Identifier: GPL-2.0 */
/* Starts the guest of "rdma-loopback run". */
#ifndef CLI_QEMU_H
#define CLI_QEMU_H

#include <stdbool.h>
#include <sys/types.h>

#include "../guest/words.h"

struct guest {
	const char *bundle;
	const char *root;
	bool root_is_image;
	bool emulate;
	long cpus;
	unsigned long long memory;
	struct words shares;
	struct words kernel_options;
	struct words qemu_options;
};

/* QEMU gets @channel as the guest's port, writes the console to @console, and dies with us. */
pid_t qemu_start(const struct guest *guest, int channel, int console);

#endif
