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

#endif
