// SPDX-License-Identifier: GPL-2.0
/*
 * "reads FILE" lets any client READ this node's host name, and makes FILE once it listens.
 * "reads" is the client. For each host in its input it prints the milliseconds that a READ took
 * and the name that came, or the failure. It keeps a connection to each host.
 */
#include <err.h>
#include <fcntl.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include <rdma/rdma_verbs.h>

#define MOST_HOSTS	1024
/* 268 ms, so a request fails after about 2 s. */
#define ACK_TIMEOUT	16

struct place {
	__u64 address, rkey;
};

struct peer {
	struct rdma_cm_id *id;
	struct ibv_mr *mr;
	struct place place;
};

static char name[64];

static struct rdma_cm_id *endpoint(const char *host)
{
	struct rdma_addrinfo hints = { host ? 0 : RAI_PASSIVE, .ai_port_space = RDMA_PS_TCP };
	struct ibv_qp_init_attr attr = { .cap = { 1, 1, 1, 1 }, .sq_sig_all = 1 };
	struct rdma_addrinfo *info;
	struct rdma_cm_id *id;

	if (rdma_getaddrinfo(host, "7000", &hints, &info) || rdma_create_ep(&id, info, NULL, &attr))
		err(EXIT_FAILURE, "%s", host ?: "listener");
	return id;
}

static void serve(const char *ready)
{
	struct rdma_cm_id *listener = endpoint(NULL), *id;

	if (gethostname(name, sizeof(name)) || rdma_listen(listener, MOST_HOSTS) ||
	    creat(ready, 0644) < 0)
		err(EXIT_FAILURE, "cannot listen");
	while (!rdma_get_request(listener, &id)) {
		struct ibv_mr *mr = rdma_reg_read(id, name, sizeof(name));
		struct place place = { (uintptr_t)name, mr ? mr->rkey : 0 };
		struct rdma_conn_param reply = { &place, sizeof(place), .responder_resources = 1 };

		if (!mr || rdma_accept(id, &reply))
			break;
	}
	err(EXIT_FAILURE, "cannot accept");
}

static struct peer *connect_to(const char *host)
{
	ENTRY *known = hsearch((ENTRY){ strdup(host), NULL }, ENTER);
	struct peer *peer = known->data;

	if (peer)
		return peer;
	peer = malloc(sizeof(*peer));
	peer->id = endpoint(host);
	peer->mr = rdma_reg_msgs(peer->id, name, sizeof(name));
	if (!peer->mr || rdma_set_option(peer->id, RDMA_OPTION_ID, RDMA_OPTION_ID_ACK_TIMEOUT,
					 &(uint8_t){ ACK_TIMEOUT }, 1) ||
	    rdma_connect(peer->id, NULL))
		err(EXIT_FAILURE, "cannot connect to %s", host);
	memcpy(&peer->place, peer->id->event->param.conn.private_data, sizeof(peer->place));
	known->data = peer;
	return peer;
}

static long milliseconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

int main(int argc, char **argv)
{
	char host[64];

	if (argc > 1)
		serve(argv[1]);
	hcreate(MOST_HOSTS);
	setlinebuf(stdout);
	while (scanf("%63s", host) == 1) {
		struct peer *peer = connect_to(host);
		long start = milliseconds();
		struct ibv_wc wc;

		memset(name, 0, sizeof(name));
		if (rdma_post_read(peer->id, NULL, name, sizeof(name), peer->mr, 0,
				   peer->place.address, peer->place.rkey) ||
		    rdma_get_send_comp(peer->id, &wc) < 0)
			err(EXIT_FAILURE, "cannot read from %s", host);
		printf("%ld %s\n", milliseconds() - start,
		       wc.status ? ibv_wc_status_str(wc.status) : name);
	}
	return EXIT_SUCCESS;
}
