// SPDX-License-Identifier: GPL-2.0
/*
 * Lets RDMA clients reach a 9P server that listens on a Unix socket.  This file
 * has the command line and the listener.
 */
#include <err.h>
#include <errno.h>
#include <getopt.h>
#include <netdb.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "session.h"

#define EXIT_USAGE	2
#define BACKLOG		128

/* What Linux's client uses by default, and the range of msize that it allows. */
#define DEFAULT_PORT	5640
#define DEFAULT_DEPTH	32
#define DEFAULT_MSIZE	131096
#define MIN_MSIZE	4096
#define MAX_MSIZE	1048576

#define MAX_DEPTH	1024

struct options {
	const char *address;
	__u16 port;
	struct session_config session;
};

static void usage(FILE *stream, int status)
{
	fprintf(stream,
		"Usage: rdma-9p-relay [OPTION]... SOCKET\n"
		"Relay 9P from RDMA clients to the server on the Unix socket SOCKET.\n\n"
		"  -a, --address=ADDRESS  listen on this address (default 127.0.0.1)\n"
		"  -p, --port=PORT        listen on this port (default %d)\n"
		"  -m, --msize=BYTES      largest message (default %d)\n"
		"  -d, --depth=COUNT      request buffers for each client (default %d)\n"
		"  -h, --help             show this text\n",
		DEFAULT_PORT, DEFAULT_MSIZE, DEFAULT_DEPTH);
	exit(status);
}

static __u32 parse_number(const char *name, const char *text, long min, long max)
{
	char *end;
	long value = strtol(text, &end, 10);

	if (end[strspn(end, " \t\n")] || value < min || value > max)
		errx(EXIT_USAGE, "%s must be a number from %ld to %ld, not '%s'", name, min, max,
		     text);
	return value;
}

static void parse_options(int argc, char **argv, struct options *options)
{
	static const struct option names[] = {
		{ "address", required_argument, NULL, 'a' },
		{ "port", required_argument, NULL, 'p' },
		{ "msize", required_argument, NULL, 'm' },
		{ "depth", required_argument, NULL, 'd' },
		{ "help", no_argument, NULL, 'h' },
		{}
	};
	struct session_config *session = &options->session;
	int option;

	while ((option = getopt_long(argc, argv, "a:p:m:d:h", names, NULL)) != -1) {
		switch (option) {
		case 'a':
			options->address = optarg;
			break;
		case 'p':
			options->port = parse_number("port", optarg, 1, UINT16_MAX);
			break;
		case 'm':
			session->msize = parse_number("msize", optarg, MIN_MSIZE, MAX_MSIZE);
			break;
		case 'd':
			session->depth = parse_number("depth", optarg, 1, MAX_DEPTH);
			break;
		case 'h':
			usage(stdout, EXIT_SUCCESS);
			break;
		default:
			usage(stderr, EXIT_USAGE);
		}
	}
	if (optind != argc - 1)
		usage(stderr, EXIT_USAGE);
	if (!*argv[optind] ||
	    !memccpy(session->server.sun_path, argv[optind], 0, sizeof(session->server.sun_path)))
		errx(EXIT_USAGE, "the socket's path must have 1 to %zu bytes",
		     sizeof(session->server.sun_path) - 1);
}

static struct rdma_cm_id *start_listening(const struct options *options)
{
	const struct addrinfo hints = { .ai_flags = AI_NUMERICHOST, .ai_socktype = SOCK_STREAM };
	struct rdma_event_channel *channel;
	struct rdma_cm_id *listener;
	struct addrinfo *address;
	char port[NI_MAXSERV];

	snprintf(port, sizeof(port), "%u", options->port);
	if (getaddrinfo(options->address, port, &hints, &address))
		errx(EXIT_USAGE, "address must be an IPv4 or IPv6 address, not '%s'",
		     options->address);

	channel = rdma_create_event_channel();
	if (!channel || rdma_create_id(channel, &listener, NULL, RDMA_PS_TCP))
		err(EXIT_FAILURE, "cannot use RDMA (is a driver loaded?)");
	/* EADDRNOTAVAIL is also what rdma_cm says of a taken port on a loopback address. */
	if (rdma_bind_addr(listener, address->ai_addr) || rdma_listen(listener, BACKLOG))
		errx(EXIT_FAILURE, "cannot listen on %s port %s: %s", options->address, port,
		     errno == EADDRNOTAVAIL ? "the port is in use, or the address is not local" :
					      strerror(errno));
	freeaddrinfo(address);

	warnx("listening on %s port %s", options->address, port);
	return listener;
}

static bool is_loopback(const struct sockaddr *address)
{
	const struct sockaddr_in6 *ipv6 = (const struct sockaddr_in6 *)address;
	const struct sockaddr_in *ipv4 = (const struct sockaddr_in *)address;

	if (address->sa_family == AF_INET)
		return ntohl(ipv4->sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
	return address->sa_family == AF_INET6 && IN6_IS_ADDR_LOOPBACK(&ipv6->sin6_addr);
}

/*
 * To a stock rdma_cm a loopback address is a wildcard: such a listener gets
 * requests from every adapter's network too.
 */
static bool may_connect(struct rdma_cm_id *listener, struct rdma_cm_id *client)
{
	return !is_loopback(rdma_get_local_addr(listener)) ||
	       is_loopback(rdma_get_peer_addr(client));
}

static void admit(struct rdma_cm_id *listener, struct rdma_cm_id *client,
		  const struct session_config *config)
{
	if (may_connect(listener, client))
		client->context = session_start(client, config);
	else
		client_log(client, "refused: not a loopback address");

	if (!client->context) {
		rdma_reject(client, NULL, 0);
		rdma_destroy_id(client);
	}
}

static void handle_event(struct rdma_cm_id *listener, const struct session_config *config)
{
	enum rdma_cm_event_type type;
	struct rdma_cm_event *event;
	struct rdma_cm_id *id;

	if (rdma_get_cm_event(listener->channel, &event))
		err(EXIT_FAILURE, "cannot wait for clients");
	type = event->event;
	id = event->id;
	/* Destroying an id waits until its events are acknowledged. */
	rdma_ack_cm_event(event);

	switch (type) {
	case RDMA_CM_EVENT_CONNECT_REQUEST:
		admit(listener, id, config);
		break;
	case RDMA_CM_EVENT_ESTABLISHED:
	case RDMA_CM_EVENT_ADDR_CHANGE:
		break;
	default:
		if (id == listener)
			errx(EXIT_FAILURE, "cannot listen any longer: %s", rdma_event_str(type));
		session_end(id->context);
		rdma_destroy_id(id);
	}
}

int main(int argc, char **argv)
{
	struct options options = {
		.address = "127.0.0.1",
		.port = DEFAULT_PORT,
		.session = {
			.server.sun_family = AF_UNIX,
			.msize = DEFAULT_MSIZE,
			.depth = DEFAULT_DEPTH,
		},
	};
	struct rdma_cm_id *listener;

	parse_options(argc, argv, &options);
	listener = start_listening(&options);
	for (;;)
		handle_event(listener, &options.session);
}
