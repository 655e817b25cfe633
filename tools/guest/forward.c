// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/socket.h>

#include "forward.h"
#include "tunnel.h"

static uint16_t ports[MAX_FORWARDS];
static size_t port_count;
static int listeners;

void forward_add(uint16_t port)
{
	if (!port_count)
		listeners = epoll_create1(EPOLL_CLOEXEC);
	ports[port_count++] = port;
}

void forward_listen(void)
{
	for (size_t i = 0; i < port_count; i++) {
		int listener = tunnel_socket(ports[i], TUNNEL_GUEST);
		struct epoll_event event = { EPOLLIN, { .u64 = (__u64)listener << 16 | ports[i] } };

		if (listener < 0 || listen(listener, SOMAXCONN) ||
		    epoll_ctl(listeners, EPOLL_CTL_ADD, listener, &event))
			err(EXIT_FAILURE, "cannot listen on port %u", ports[i]);
	}
}

static void *accept_all(void *unused)
{
	struct epoll_event event;
	int socket;

	for (;;) {
		if (epoll_wait(listeners, &event, 1, -1) < 1)
			continue;
		socket = accept4(event.data.u64 >> 16, NULL, NULL, SOCK_CLOEXEC);
		if (socket >= 0)
			tunnel_open(socket, (uint16_t)event.data.u64);
	}
	return unused;
}

void forward_start(void)
{
	if (port_count)
		start_thread(accept_all, NULL);
}
