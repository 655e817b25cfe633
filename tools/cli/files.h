/* SPDX-License-Identifier: GPL-2.0 */
/* Decides which of this machine's folders the guest gets, and how. */
#ifndef CLI_FILES_H
#define CLI_FILES_H

#include <stdbool.h>

#include "../guest/channel.h"
#include "../guest/words.h"

/* With the current one. Each can be a PCI device, and the bus has 32 slots. */
#define MAX_WRITABLE	16
/* Beside those, the bundle, the root, and up to three that files_plan() adds. */
#define MAX_MOUNTS	(MAX_WRITABLE + 5)

enum export_kind {
	/* The guest caches nothing, so each side sees the other's changes at once. */
	EXPORT_LIVE,
	/* The guest caches what it reads, but its writes go straight through. */
	EXPORT_CACHED,
	/* It is cached, and the server refuses writes. */
	EXPORT_READ_ONLY,
};

/* A folder that has a server, and a device in the guest. */
struct export {
	const char *path;
	enum export_kind kind;
	bool for_any_user;	/* the guest has other users than the caller */
};

struct files {
	/* What the user has asked for. All paths are absolute, and free of links. */
	const char *root;		/* in place of this machine's files */
	struct words writable;		/* the first is the current folder */
	bool as_root, throwaway;

	/* What files_plan() makes of that. The first export is the bundle. */
	enum root_kind root_kind;
	struct export exports[MAX_MOUNTS];
	size_t export_count;
	/* Each shows a folder of an export at the same path. Outer ones come first. */
	struct file_mount {
		const char *path;
		size_t export;
	} mounts[MAX_MOUNTS];
	size_t mount_count;
};

/* Exit if there is no such file. */
char *full_path(const char *path);
void files_add_writable(struct files *files, const char *path);

/* Whether only the system's folders are throwaway. */
static inline bool files_keep_homes(const struct files *files)
{
	return files->as_root && !files->throwaway && !files->root;
}

void files_plan(struct files *files, const char *bundle);

#endif
