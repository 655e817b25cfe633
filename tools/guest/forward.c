// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/socket.h>

#include "forward.h"
#include "notes.h"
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

/* Gives each connection that waits a tunnel. The lock keeps one from being between the two. */
static void accept_waiting(void)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	struct epoll_event event;
	int socket;

	pthread_mutex_lock(&lock);
	while (epoll_wait(listeners, &event, 1, 0) > 0 &&
	       (socket = accept4(event.data.u64 >> 16, NULL, NULL, SOCK_CLOEXEC)) >= 0)
		tunnel_open(socket, (uint16_t)event.data.u64);
	pthread_mutex_unlock(&lock);
}

static void *accept_all(void *unused)
{
	struct epoll_event event;

	for (;;)
		if (epoll_wait(listeners, &event, 1, -1) > 0)
			accept_waiting();
	return unused;
}

void forward_start(void)
{
	if (port_count)
		start_thread(accept_all, NULL);
}

void forward_finish(int patience_ms)
{
	if (!port_count)
		return;
	accept_waiting();
	if (!tunnels_finish(patience_ms))
		say("--forward: the last data of a connection is lost, as nothing reads it");
}
