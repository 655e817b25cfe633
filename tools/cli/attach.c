// SPDX-License-Identifier: GPL-2.0
/* rdma-loopback attach: gives a network namespace devices on its lo and its interfaces. */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <ifaddrs.h>
#include <linux/nsfs.h>
#include <net/if.h>
#include <net/if_arp.h>
#include <netpacket/packet.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "commands.h"
#include "iproute.h"
#include "localhost.h"

/* A container can make any number of interfaces, and each device takes memory of the host's. */
#define MAX_INTERFACES 16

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

/* The kernel names only the netdevs of the caller's namespace. */
static bool find_device(const char *netdev, char name[NAME_SIZE])
{
	FILE *links = popen("rdma link show", "re");
	char line[256], word[IFNAMSIZ], *field;
	bool found = false;

	if (!links)
		err(EXIT_FAILURE, "cannot run rdma, of the package iproute2");
	while (fgets(line, sizeof(line), links)) {
		field = strstr(line, " netdev ");
		if (!found && field && sscanf(field, " netdev %15s", word) == 1 &&
		    !strcmp(word, netdev))
			found = sscanf(line, "link %63[^/]", name) == 1;
	}
	pclose(links);
	return found;
}

static bool is_ethernet(const struct ifaddrs *entry)
{
	const struct sockaddr_ll *link = (const struct sockaddr_ll *)entry->ifa_addr;

	return link && link->sll_family == AF_PACKET && link->sll_hatype == ARPHRD_ETHER &&
	       entry->ifa_flags & IFF_UP;
}

static bool serve_interface(char *netdev, char name[NAME_SIZE])
{
	size_t length;

	if (find_device(netdev, name))
		return true;
	netns_device_name(name);
	length = strlen(name);
	snprintf(name + length, NAME_SIZE - length, "_%s", netdev);
	/* If this fails because another was quicker, all is well. */
	return iproute("rdma", "link", "add", name, "type", "loopback", "netdev", netdev) ||
	       find_device(netdev, name);
}

/* Returns false if one has been left without a device. Sets @first if one has a device. */
static bool serve_interfaces(char first[NAME_SIZE])
{
	struct ifaddrs *list, *entry;
	char name[NAME_SIZE];
	bool all = true;
	int count = 0;

	if (getifaddrs(&list))
		err(EXIT_FAILURE, "cannot list the namespace's interfaces");
	for (entry = list; entry; entry = entry->ifa_next) {
		if (!is_ethernet(entry))
			continue;
		if (++count > MAX_INTERFACES) {
			warnx("only the first %d interfaces get a device", MAX_INTERFACES);
			break;
		}
		/* The container chooses it, and it goes into root's command line and terminal. */
		if (!name_is_plain(entry->ifa_name)) {
			warnx("interface %u gets no device, as its name has odd characters",
			      if_nametoindex(entry->ifa_name));
		} else if (serve_interface(entry->ifa_name, name)) {
			warnx("%s has the device %s", entry->ifa_name, name);
			if (!*first)
				strcpy(first, name);
		} else {
			warnx("cannot give %s a device", entry->ifa_name);
			all = false;
		}
	}
	freeifaddrs(list);
	return all;
}

/* Sets @device on success. */
static bool serve_localhost(char *type, char device[NAME_SIZE])
{
	struct localhost inside;
	char name[NAME_SIZE];
	bool added = false;

	if (!netns_lo_is_up() && !iproute("ip", "link", "set", "lo", "up"))
		return false;
	netns_device_name(name);
	inside = localhost_try();
	if (!inside.works) {
		/* If this fails because another was quicker, all is well. */
		added = iproute("rdma", "link", "add", name, "type", type, "netdev", "lo");
		inside = localhost_try();
	}
	if (inside.works) {
		strcpy(device, inside.device);
		return true;
	}

	warnx("rdma_cm does not work on that namespace's 127.0.0.1 (%s)", inside.failure);
	if (added)
		iproute("rdma", "link", "del", name);
	return false;
}

static int attach_main(int argc, char **argv)
{
	char device[NAME_SIZE] = "", *type;
	int namespace;
	bool good;

	if (next_option(&attach_command, argc, argv) != -1 || argc - optind != 1)
		usage_error(&attach_command);
	if (geteuid() || !netns_is_initial())
		errx(EXIT_FAILURE, "attach must be run on the host, as root");
	namespace = open_namespace(argv[optind]);
	type = link_type();
	if (setns(namespace, CLONE_NEWNET))
		err(EXIT_FAILURE, "cannot enter the namespace of %s", argv[optind]);

	/* Programs take the oldest device, which should be one that leads to the others. */
	good = netns_is_initial() || serve_interfaces(device);
	if (!serve_localhost(type, device)) {
		if (!strcmp(first_line("/sys/module/ib_core/parameters/netns_mode"), "N"))
			warnx("for that address, exclusive mode needs the patched core");
		else
			good = false;
	}
	if (*device)
		puts(device);
	return good && *device ? EXIT_SUCCESS : EXIT_FAILURE;
}

const struct command attach_command = {
	.name = "attach",
	.synopsis = "attach PID|NETNS-PATH",
	.summary = "Give a network namespace RDMA on its 127.0.0.1 and its interfaces.",
	.main = attach_main,
};
