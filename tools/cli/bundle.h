/* SPDX-License-Identifier: GPL-2.0 */
/* The folder that holds a guest's kernel and modules, and the server of its files. */
#ifndef CLI_BUNDLE_H
#define CLI_BUNDLE_H

#include <stdbool.h>

struct bundle {
	const char *path;
	char machine[16];	/* as uname(2) has it */
	bool is_native;
};

/* The folder of the bundle that came with this program. */
const char *bundle_own_path(void);
/* Exits unless this program can boot the bundle in @path. */
struct bundle bundle_read(const char *path);
/* Further words for the command line of its kernel, without KVM. It may have none. */
const char *bundle_emulated_options(const struct bundle *bundle);
/* Returns a descriptor of its kernel as an ELF file, or -1 if it has no program for that. */
int bundle_unpack_kernel(const struct bundle *bundle);

#endif
