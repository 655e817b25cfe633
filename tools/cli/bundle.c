// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../guest/channel.h"
#include "bundle.h"
#include "machine.h"

#ifdef IN_BUNDLE
#define FROM_PROGRAM ""
#else
#define FROM_PROGRAM "/../lib/rdma-loopback/bundle"
#endif

const char *bundle_own_path(void)
{
	static char path[PATH_MAX + sizeof(FROM_PROGRAM)];
	char program[PATH_MAX];

	if (!realpath("/proc/self/exe", program))
		err(EXIT_NO_GUEST, "/proc/self/exe");
	snprintf(path, sizeof(path), "%s" FROM_PROGRAM, dirname(program));
	return path;
}

struct bundle bundle_read(const char *path)
{
	struct bundle bundle = { .path = path };
	struct utsname host;
	int format;

	if (sscanf(first_line("%s/format", path), "%d %15s", &format, bundle.machine) != 2)
		errx(EXIT_NO_GUEST,
		     "there is no bundle in %s: install rdma-loopback-bundle, or give --bundle the folder that 'make bundle' writes",
		     path);
	if (format < BUNDLE_FORMAT)
		errx(EXIT_NO_GUEST,
		     "the bundle in %s has format %d, which is too old for this tool: build a new one with 'make bundle', or with 'podman build -f Containerfile --output build/bundle .'",
		     path, format);
	if (format > BUNDLE_FORMAT)
		errx(EXIT_NO_GUEST,
		     "the bundle in %s is newer than this tool: run the rdma-loopback in that folder instead",
		     path);
	bundle.is_native = !uname(&host) && !strcmp(host.machine, bundle.machine);
	return bundle;
}

const char *bundle_emulated_options(const struct bundle *bundle)
{
	return first_line("%s/emulated-options", bundle->path);
}

int bundle_unpack_kernel(const struct bundle *bundle)
{
	char program[PATH_MAX], kernel[PATH_MAX];
	int unpacked, status;
	pid_t pid;

	snprintf(program, sizeof(program), "%s/bin/unpack", bundle->path);
	snprintf(kernel, sizeof(kernel), "%s/kernel", bundle->path);
	if (!bundle->is_native || access(program, F_OK))
		return -1;

	unpacked = memfd_create("kernel", 0);
	pid = unpacked < 0 ? -1 : fork();
	if (pid < 0)
		err(EXIT_NO_GUEST, "cannot unpack %s", kernel);
	if (!pid) {
		dup2(unpacked, STDOUT_FILENO);
		execl(program, program, kernel, NULL);
		err(EXIT_NO_GUEST, "cannot run %s", program);
	}
	if (waitpid(pid, &status, 0) < 0 || WIFSIGNALED(status))
		errx(EXIT_NO_GUEST, "%s has died", program);
	/* It has said why. */
	if (status)
		exit(EXIT_NO_GUEST);
	return unpacked;
}
