// SPDX-License-Identifier: GPL-2.0
/*
 * Export N is mounted in the initramfs, at /exports/N followed by its path on the host.
 * The tree's folders are bound from there.
 */
#include <err.h>
#include <fcntl.h>
#include <mntent.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/wait.h>
#include <unistd.h>

#include "machine.h"
#include "mounts.h"
#include "trim.h"
#include "words.h"

#define MODPROBE BUNDLE "/bin/modprobe"

/* Paths in the initramfs, without their first slash. */
static struct words exports, sources;
static struct words targets;
static int initramfs;

void mounts_add_export(const char *path)
{
	words_add(&exports, "exports/%zu%s", exports.count, path);
}

void mounts_add(size_t export, const char *path)
{
	words_add(&sources, "exports/%zu%s", export, path);
	words_add(&targets, "%s", path);
}

static void go_to_initramfs(void)
{
	if (fchdir(initramfs))
		err(EXIT_FAILURE, "cannot return to the initramfs");
}

static void mount_exports(void)
{
	char tag[32];

	for (size_t i = 0; i < exports.count; i++) {
		snprintf(tag, sizeof(tag), EXPORT_TAG, i);
		mount_at(exports.items[i], tag, "virtiofs", 0, NULL);
	}
	mount_at(BUNDLE, exports.items[BUNDLE_EXPORT], NULL, MS_BIND, NULL);
}

/* A bundle without modules has loaded all that it needs, and its image has the rest. */
static bool bundle_has_modules(void)
{
	return !access(BUNDLE "/modules", F_OK);
}

static void offer_modules(void)
{
	if (!bundle_has_modules())
		return;
	mount_at("/lib/modules", BUNDLE "/modules", NULL, MS_BIND, NULL);
	write_file("/proc/sys/kernel/modprobe", MODPROBE);
}

/* The kernel asks for a file system's module by itself, but not for a device's. */
static void load_disk_driver(void)
{
	pid_t pid = fork();

	if (!pid) {
		execl(MODPROBE, "modprobe", "virtio_blk", NULL);
		err(EXIT_FAILURE, MODPROBE);
	}
	waitpid(pid, NULL, 0);
}

static void mount_overlay(void)
{
	/* The overlay's options would misread a path that has a comma or a colon. */
	mount_at("/lower", exports.items[ROOT_EXPORT], NULL, MS_BIND, NULL);
	mount_at("/changes", "changes", "tmpfs", 0, NULL);
	make_folders("/changes/upper");
	make_folders("/changes/work");
	mount_at("/new", "root", "overlay", 0,
		 "lowerdir=/lower,upperdir=/changes/upper,workdir=/changes/work,redirect_dir=on");
}

static void mount_root(enum root_kind kind)
{
	switch (kind) {
	case ROOT_SHARED:
		mount_at("/new", exports.items[ROOT_EXPORT], NULL, MS_BIND, NULL);
		/*
		 * The kernel's threads share our root until now. They stay in the initramfs,
		 * as modprobe needs a /lib/modules, and we may not make one on the host.
		 */
		if (unshare(CLONE_FS))
			err(EXIT_FAILURE, "unshare");
		break;
	case ROOT_OVERLAY:
		mount_overlay();
		break;
	case ROOT_IMAGE:
		if (bundle_has_modules())
			load_disk_driver();
		mount_at("/new", "/dev/vda", "ext4", MS_NOATIME, "noinit_itable");
		break;
	}
}

void mounts_enter(const struct job *job)
{
	initramfs = open("/", O_PATH | O_CLOEXEC);
	go_to_initramfs();
	mount_exports();
	offer_modules();
	if (job->root_kind != ROOT_IMAGE)
		trim_start(job->file_limit);

	mount_root(job->root_kind);
	mount_at("/new/dev", "/dev", NULL, MS_BIND | MS_REC, NULL);
	mount_at("/new/proc", "/proc", NULL, MS_BIND | MS_REC, NULL);
	mount_at("/new/sys", "/sys", NULL, MS_BIND | MS_REC, NULL);
	if (chdir("/new") || mount(".", "/", NULL, MS_MOVE, NULL) || chroot("."))
		err(EXIT_FAILURE, "cannot change the root");

	/* Only now does a link on the way to a target lead to the right place. */
	go_to_initramfs();
	for (size_t i = 0; i < targets.count; i++)
		mount_at(targets.items[i], sources.items[i], NULL, MS_BIND, NULL);
	if (job->root_kind != ROOT_SHARED || !access("/lib/modules", F_OK))
		offer_modules();
}

/* The current folder keeps the old /dev/shm within reach once it is covered. */
void mounts_renew_shm(void)
{
	static const char shm[] = "/dev/shm/";

	for (size_t i = 0; i < targets.count; i++)
		if (!strcmp(targets.items[i], "/dev/shm"))
			return;
	if (chdir(shm))
		err(EXIT_FAILURE, "%s", shm);
	mount_at(shm, "none", "tmpfs", 0, NULL);
	for (size_t i = 0; i < targets.count; i++)
		if (!strncmp(targets.items[i], shm, strlen(shm)))
			mount_at(targets.items[i], targets.items[i] + strlen(shm), NULL, MS_BIND,
				 NULL);
}

void mounts_go_to_changes(void)
{
	go_to_initramfs();
	if (chdir("changes/upper"))
		err(EXIT_FAILURE, "cannot find the overlay's changes");
}

/* Each of the host's mounts is a file system of its own here. Not sync(), as NFS may be dead. */
void mounts_save(void)
{
	FILE *table = setmntent("/proc/mounts", "r");
	struct mntent *entry;

	while (table && (entry = getmntent(table))) {
		int fd = strcmp(entry->mnt_type, "virtiofs") ? -1 : open(entry->mnt_dir, O_RDONLY);

		if (fd >= 0 && syncfs(fd))
			warn("cannot write to %s", entry->mnt_dir);
		close(fd);
	}
}
