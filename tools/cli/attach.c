// SPDX-License-Identifier: GPL-2.0
/* rdma-loopback attach: gives a network namespace a device on its own lo. */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/nsfs.h>
#include <sched.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "commands.h"
#include "localhost.h"

/* iproute2 speaks netlink for us, and gives its own reasons. */
#define run(...) run_words((char *[]){ __VA_ARGS__, NULL })

static bool run_words(char **words)
{
	int status;
	pid_t pid;

	errno = posix_spawnp(&pid, words[0], NULL, NULL, words, environ);
	if (errno)
		err(EXIT_FAILURE, "cannot run %s, of the package iproute2", words[0]);
	return waitpid(pid, &status, 0) == pid && !status;
}

static int open_namespace(const char *target)
{
	char path[64];
	int end = 0, fd;
	long pid;

	if (sscanf(target, " %10ld %n", &pid, &end) == 1 && !target[end]) {
		if (!pid)
			errx(EXIT_FAILURE, "PID 0 is what a container shows while it does not run");
		snprintf(path, sizeof(path), "/proc/%ld/ns/net", pid);
		fd = open(path, O_RDONLY | O_CLOEXEC);
		if (fd < 0 && errno == ENOENT)
			errx(EXIT_FAILURE, "there is no process %ld", pid);
	} else {
		fd = open(target, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
		if (fd < 0 && errno == ENOENT)
			errx(EXIT_FAILURE, "'%s' is no PID, and no file such as /run/netns/NAME",
			     target);
	}
	if (fd < 0)
		err(EXIT_FAILURE, "cannot open the namespace of %s", target);
	if (ioctl(fd, NS_GET_NSTYPE) != CLONE_NEWNET)
		errx(EXIT_FAILURE, "'%s' is not a network namespace", target);
	return fd;
}

/*
 * A namespace needs the same kind of device as serves the host. A child finds out,
 * because librdmacm keeps a device open, which the namespace might not be allowed to.
 */
static char *link_type(void)
{
	enum { ROCE = 100, IWARP };
	struct localhost host;
	pid_t pid = fork();
	int status;

	if (!pid) {
		host = localhost_try();
		_exit(!host.works || !device_is_ours(host.device) ? EXIT_FAILURE :
		      host.iwarp ? IWARP : ROCE);
	}
	if (pid < 0 || waitpid(pid, &status, 0) < 0)
		err(EXIT_FAILURE, "cannot try the host's 127.0.0.1");
	if (WEXITSTATUS(status) != ROCE && WEXITSTATUS(status) != IWARP)
		errx(EXIT_FAILURE,
		     "rdma_loopback does not serve the host's 127.0.0.1: see rdma-loopback doctor");
	return WEXITSTATUS(status) == IWARP ? "loopback_cm" : "loopback";
}

static int attach_main(int argc, char **argv)
{
	struct localhost inside;
	char name[NAME_SIZE], *type;
	bool added = false;
	int namespace;

	if (next_option(&attach_command, argc, argv) != -1 || argc - optind != 1)
		usage_error(&attach_command);
	if (geteuid() || !netns_is_initial())
		errx(EXIT_FAILURE, "attach must be run on the host, as root");
	namespace = open_namespace(argv[optind]);
	type = link_type();
	if (setns(namespace, CLONE_NEWNET))
		err(EXIT_FAILURE, "cannot enter the namespace of %s", argv[optind]);

	if (!netns_lo_is_up() && !run("ip", "link", "set", "lo", "up"))
		return EXIT_FAILURE;
	netns_device_name(name);
	inside = localhost_try();
	if (!inside.works) {
		/* If this fails because another was quicker, all is well. */
		added = run("rdma", "link", "add", name, "type", type, "netdev", "lo");
		inside = localhost_try();
	}
	if (inside.works) {
		puts(inside.device);
		return EXIT_SUCCESS;
	}

	warnx("rdma_cm does not work in that namespace (%s)", inside.failure);
	if (!strcmp(first_line("/sys/module/ib_core/parameters/netns_mode"), "N"))
		warnx("exclusive mode needs the patched core");
	if (added)
		run("rdma", "link", "del", name);
	return EXIT_FAILURE;
}

const struct command attach_command = {
	.name = "attach",
	.synopsis = "attach PID|NETNS-PATH",
	.summary = "Give a network namespace rdma_cm on its own 127.0.0.1.",
	.main = attach_main,
};
