// SPDX-License-Identifier: GPL-2.0
#include <endian.h>
#include <err.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <linux/magic.h>

#include "commands.h"
#include "files.h"

#define EXT4_MAGIC_AT 0x438

char *full_path(const char *path)
{
	char *full = realpath(path, NULL);

	if (!full)
		err(EXIT_NO_GUEST, "%s", path);
	return full;
}

static bool is_folder(const char *path)
{
	struct stat file;

	return !stat(path, &file) && S_ISDIR(file.st_mode);
}

void files_add_writable(struct files *files, const char *path)
{
	char *full = full_path(path);

	if (!is_folder(full))
		errx(EXIT_USAGE, "%s is not a folder", path);
	if (files->writable.count == MAX_WRITABLE)
		errx(EXIT_USAGE, "at most %d folders can be writable", MAX_WRITABLE);
	words_add(&files->writable, "%s", full);
	free(full);
}

/* The same for a folder that nobody has named, and that need not be there. */
static void add_if_present(struct files *files, const char *path, int rights)
{
	char *full = path ? realpath(path, NULL) : NULL;

	if (full && is_folder(full) && strcmp(full, "/") && !eaccess(full, rights))
		words_add(&files->writable, "%s", full);
	free(full);
}

static size_t add_export(struct files *files, const char *path, enum export_kind kind)
{
	files->exports[files->export_count] = (struct export){ path, kind, files->as_root };
	return files->export_count++;
}

static void add_mount(struct files *files, const char *path, size_t export)
{
	files->mounts[files->mount_count++] = (struct file_mount){ path, export };
}

static bool is_within(const char *path, const char *folder)
{
	size_t length = strlen(folder);

	return !strncmp(path, folder, length) && (!path[length] || path[length] == '/');
}

/* A second mount would make a rename to the folder above fail. */
static bool is_live(const struct files *files, const char *path)
{
	for (size_t i = files->mount_count; i--;)
		if (is_within(path, files->mounts[i].path))
			return files->exports[files->mounts[i].export].kind == EXPORT_LIVE;
	return files->root_kind == ROOT_SHARED && !is_within(path, "/dev");
}

static int by_length(const void *a, const void *b)
{
	return (int)strlen(*(char * const *)a) - (int)strlen(*(char * const *)b);
}

static void mount_writable(struct files *files)
{
	size_t count = files->writable.count;
	char *paths[count];

	memcpy(paths, files->writable.items, sizeof(paths));
	qsort(paths, count, sizeof(*paths), by_length);
	for (size_t i = 0; i < count; i++) {
		if (is_live(files, paths[i]))
			continue;
		if (!strcmp(paths[i], "/"))
			errx(EXIT_USAGE,
			     "/ cannot be the current or a --writable folder with --root, --throwaway or --files: choose another folder");
		/* A server of its own cannot reach beyond the folder. */
		add_mount(files, paths[i], files->root_kind == ROOT_SHARED ? ROOT_EXPORT :
					   add_export(files, paths[i], EXPORT_LIVE));
	}
}

/*
 * A live file's pages are dropped whenever it is mapped. For the system's libraries that
 * would slow every program's start, so /usr is cached, but for where people work in it.
 */
static void share_everything(struct files *files)
{
	struct stat usr;

	files->root_kind = ROOT_SHARED;
	add_export(files, "/", EXPORT_LIVE);
	if (lstat("/usr", &usr) || !S_ISDIR(usr.st_mode))
		return;
	add_mount(files, "/usr", add_export(files, "/usr", EXPORT_CACHED));
	add_if_present(files, "/usr/local", X_OK);
	add_if_present(files, "/usr/src", X_OK);
}

static void check_image(const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	uint16_t magic;

	if (fd < 0)
		err(EXIT_NO_GUEST, "%s", path);
	if (pread(fd, &magic, sizeof(magic), EXT4_MAGIC_AT) != sizeof(magic) ||
	    le16toh(magic) != EXT4_SUPER_MAGIC)
		errx(EXIT_USAGE,
		     "%s is neither a folder nor a raw ext4 image without a partition table", path);
	close(fd);
}

void files_plan(struct files *files, const char *bundle)
{
	add_export(files, bundle, EXPORT_READ_ONLY);
	if (files->root && !is_folder(files->root)) {
		check_image(files->root);
		files->root_kind = ROOT_IMAGE;
	} else if (files->root || files->as_root || files->throwaway) {
		files->root_kind = ROOT_OVERLAY;
		add_export(files, files->root ?: "/", EXPORT_READ_ONLY);
	} else {
		share_everything(files);
	}

	if (files_keep_homes(files)) {
		add_if_present(files, getenv("HOME"), W_OK);
		add_if_present(files, "/home", W_OK);
		add_if_present(files, "/root", W_OK);
	}
	mount_writable(files);
}
