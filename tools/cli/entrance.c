// SPDX-License-Identifier: GPL-2.0
/* The socket has an abstract name, so nothing is left behind, but anybody can connect. */
#include <err.h>
#include <fcntl.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "../guest/channel.h"
#include "../guest/words.h"
#include "entrance.h"

/* With BUNDLE_FORMAT. A random number follows, so that nobody can take the name first. */
#define PREFIX		"rdma-loopback/%d/"
/* In the flags of /proc/net/unix. */
#define LISTENS		0x10000
#define CHOICE		"  --guest "

struct guests {
	struct words tools;	/* a line for each */
	int socket;		/* to the last */
};

static socklen_t set_name(struct sockaddr_un *address, const char *name)
{
	*address = (struct sockaddr_un){ .sun_family = AF_UNIX };
	memcpy(address->sun_path + 1, name, strlen(name));
	return offsetof(struct sockaddr_un, sun_path) + 1 + strlen(name);
}

/*
 * Returns the process at the other end if it is to be trusted, or 0. A container that shares
 * our network can have our user's number, but it has other mounts.
 */
static pid_t trusted_peer(int socket)
{
	socklen_t size = sizeof(struct ucred);
	struct stat ours, theirs;
	struct ucred peer;
	char path[32];

	if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) || peer.uid != geteuid())
		return 0;
	snprintf(path, sizeof(path), "/proc/%d/ns/mnt", peer.pid);
	if (stat(path, &theirs) || stat("/proc/self/ns/mnt", &ours) || theirs.st_ino != ours.st_ino)
		return 0;
	return peer.pid;
}

int entrance_open(void)
{
	int listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	struct sockaddr_un address;
	unsigned long long number;
	char name[64];

	if (getrandom(&number, sizeof(number), 0) == sizeof(number)) {
		snprintf(name, sizeof(name), PREFIX "%llx", BUNDLE_FORMAT, number);
		if (!bind(listener, (struct sockaddr *)&address, set_name(&address, name)) &&
		    !listen(listener, SOMAXCONN))
			return listener;
	}
	close(listener);
	return -1;
}

int entrance_accept(int listener)
{
	for (;;) {
		int visitor = accept4(listener, NULL, NULL, SOCK_CLOEXEC);

		if (trusted_peer(visitor))
			return visitor;
		if (visitor < 0)
			sleep(1);	/* until a descriptor is free */
		else
			close(visitor);
	}
}

static void add_guest(struct guests *guests, pid_t tool)
{
	char path[32], words[60] = "";
	ssize_t size;
	int fd;

	snprintf(path, sizeof(path), "/proc/%d/cmdline", tool);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	for (size = read(fd, words, sizeof(words) - 1); size-- > 0;)
		if (words[size] < ' ')
			words[size] = ' ';
	close(fd);
	words_add(&guests->tools, CHOICE "%d: %s", tool, words);
}

/* Another user can make a guest's name appear twice, by a longer one of their own. */
static bool is_listed(const struct guests *guests, pid_t tool)
{
	for (size_t i = 0; i < guests->tools.count; i++)
		if (atoi(guests->tools.items[i] + strlen(CHOICE)) == tool)
			return true;
	return false;
}

/* It does not wait, as the name may be another user's, who never accepts. */
static void try_guest(struct guests *guests, const char *name, pid_t wanted)
{
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	struct sockaddr_un address;
	pid_t tool = 0;

	if (!connect(fd, (struct sockaddr *)&address, set_name(&address, name)))
		tool = trusted_peer(fd);
	if (!tool || (wanted && tool != wanted) || is_listed(guests, tool)) {
		close(fd);
		return;
	}
	fcntl(fd, F_SETFL, 0);
	if (guests->tools.count)
		close(guests->socket);
	guests->socket = fd;
	add_guest(guests, tool);
}

static void find_guests(struct guests *guests, pid_t wanted)
{
	FILE *sockets = fopen("/proc/net/unix", "re");
	char line[256], prefix[32], name[64];
	unsigned int flags;

	snprintf(prefix, sizeof(prefix), PREFIX, BUNDLE_FORMAT);
	while (sockets && fgets(line, sizeof(line), sockets))
		if (sscanf(line, "%*s %*s %*s %x %*s %*s %*s @%63s", &flags, name) == 2 &&
		    flags & LISTENS && !strncmp(name, prefix, strlen(prefix)))
			try_guest(guests, name, wanted);
	if (sockets)
		fclose(sockets);
}

int entrance_connect(pid_t tool)
{
	static struct guests guests = { .socket = -1 };

	find_guests(&guests, tool);
	if (guests.tools.count > 1)
		errx(EXIT_USAGE, "you have %zu guests running, so choose one:\n%s",
		     guests.tools.count, words_join(&guests.tools, '\n'));
	if (tool && guests.socket < 0)
		errx(EXIT_NO_GUEST, "process %d is not an 'rdma-loopback run' of yours", tool);
	return guests.socket;
}
