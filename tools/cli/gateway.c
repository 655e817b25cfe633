// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "entrance.h"
#include "gateway.h"

static const struct run *run;
static int port, listener;

/* The guest's root can ask for any port. */
static int reach_service(__u32 tcp_port)
{
	static atomic_flag has_warned = ATOMIC_FLAG_INIT;
	int socket;

	if (!run_forwards(run, tcp_port))
		return -1;
	socket = tunnel_socket(tcp_port, TUNNEL_HOST);
	/* The guest's program has connected already, and only sees the connection end. */
	if (socket < 0 && !atomic_flag_test_and_set(&has_warned))
		warn("--forward cannot connect to port %u of this machine", tcp_port);
	return socket;
}

/* Each connection takes a descriptor. The command has been given the user's own limit by now. */
static void allow_all_descriptors(void)
{
	struct rlimit limit;

	getrlimit(RLIMIT_NOFILE, &limit);
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);
}

static void *admit_visitors(void *unused)
{
	struct message *ready = channel_receive(port);

	if (!ready)
		return unused;
	free(ready);
	allow_all_descriptors();
	tunnels_start(port, TUNNEL_HOST, reach_service);
	while (listener >= 0) {
		int visitor = entrance_accept(listener);

		channel_write(visitor, MSG_READY, 0, &run->surroundings, sizeof(run->surroundings));
		tunnel_open(visitor, TUNNEL_TO_VISIT);
	}
	return unused;
}

void gateway_start(int to_guest, const struct run *of_run)
{
	sigset_t all, original;

	port = to_guest;
	run = of_run;
	/* A visitor who comes while the guest boots waits for it. */
	listener = entrance_open();
	if (listener < 0)
		warnx("exec and status cannot enter this guest, as it has no socket for them");
	/* Signals are for the command's proxy. */
	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &original);
	pthread_detach(start_thread(admit_visitors, NULL));
	pthread_sigmask(SIG_SETMASK, &original, NULL);
}
