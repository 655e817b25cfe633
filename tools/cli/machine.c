// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <err.h>
#include <limits.h>
#include <net/if.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

#include "machine.h"

const char *first_line(const char *path_format, ...)
{
	static char line[LINE_MAX];
	char path[PATH_MAX];
	va_list args;
	FILE *file;

	va_start(args, path_format);
	vsnprintf(path, sizeof(path), path_format, args);
	va_end(args);

	file = fopen(path, "re");
	if (!file || !fgets(line, sizeof(line), file))
		line[0] = '\0';
	if (file)
		fclose(file);
	line[strcspn(line, "\n")] = '\0';
	return line;
}

bool name_is_plain(const char *name)
{
	if (!isalnum((unsigned char)*name))
		return false;
	while (isalnum((unsigned char)*name) || (*name && strchr("_.-", *name)))
		name++;
	return !*name;
}

long long now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000LL + now.tv_nsec / 1000000;
}

bool module_is_loaded(void)
{
	return !access("/sys/module/rdma_loopback", F_OK);
}

bool device_is_ours(const char *name)
{
	return !strcmp(first_line("/sys/class/infiniband/%s/hca_type", name), "rdma_loopback");
}

/* No other namespace has this setting, and a container cannot see process 1 to compare. */
bool device_is_infiniband(const char *name)
{
	return !strcmp(first_line("/sys/class/infiniband/%s/ports/1/link_layer", name),
		       "InfiniBand");
}

bool netns_is_initial(void)
{
	return !access("/proc/sys/net/core/netdev_max_backlog", F_OK);
}

/* Unlike sysfs, a new socket follows setns(). */
static int netns_socket(void)
{
	int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);

	if (fd < 0)
		err(EXIT_FAILURE, "socket");
	return fd;
}

bool netns_lo_is_up(void)
{
	struct ifreq request = { .ifr_name = "lo" };
	int fd = netns_socket();
	bool up = !ioctl(fd, SIOCGIFFLAGS, &request) && request.ifr_flags & IFF_UP;

	close(fd);
	return up;
}

/* The driver's parameter "namespaces" picks the same name. */
void netns_device_name(char name[NAME_SIZE])
{
	unsigned long long cookie;
	socklen_t size = sizeof(cookie);
	int fd = netns_socket();

	if (getsockopt(fd, SOL_SOCKET, SO_NETNS_COOKIE, &cookie, &size))
		err(EXIT_FAILURE, "cannot identify the network namespace");
	close(fd);
	snprintf(name, NAME_SIZE, "ns%08llx", cookie);
}
