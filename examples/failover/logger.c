// SPDX-License-Identifier: GPL-2.0
/*
 * The program under test: a log that survives the loss of a server.
 *
 *	logger --serve		prints the lines that one client sends
 *	logger SERVER...	sends each line of its input to the first server that works
 */
#include <err.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <rdma/rdma_cma.h>
#include <rdma/rdma_verbs.h>

#define PORT		"7471"
/* 4.096 us times 2 to this power, or 67 ms. A request fails after eight such waits. */
#define ACK_TIMEOUT	14

static char line[256];

/* Returns NULL if @host cannot be reached. A server has no @host. */
static struct rdma_cm_id *open_endpoint(const char *host)
{
	struct ibv_qp_init_attr queues = {
		.cap = { .max_send_wr = 1, .max_recv_wr = 1, .max_send_sge = 1, .max_recv_sge = 1 },
		.sq_sig_all = 1,
	};
	struct rdma_addrinfo *address, hints = {
		.ai_flags = host ? 0 : RAI_PASSIVE,
		.ai_port_space = RDMA_PS_TCP,
	};
	struct rdma_cm_id *id;

	if (rdma_getaddrinfo(host, PORT, &hints, &address))
		return NULL;
	if (rdma_create_ep(&id, address, NULL, &queues))
		id = NULL;
	rdma_freeaddrinfo(address);
	return id;
}

static void serve(void)
{
	struct rdma_cm_id *listener = open_endpoint(NULL), *client;
	struct ibv_mr *mr;
	struct ibv_wc wc;

	if (!listener || rdma_listen(listener, 1))
		err(EXIT_FAILURE, "cannot listen");
	setlinebuf(stdout);
	puts("listening");

	if (rdma_get_request(listener, &client))
		err(EXIT_FAILURE, "rdma_get_request");
	mr = rdma_reg_msgs(client, line, sizeof(line));
	if (!mr || rdma_post_recv(client, NULL, line, sizeof(line), mr) ||
	    rdma_accept(client, NULL))
		err(EXIT_FAILURE, "cannot accept");
	while (rdma_get_recv_comp(client, &wc) > 0 && wc.status == IBV_WC_SUCCESS) {
		fwrite(line, wc.byte_len, 1, stdout);
		if (rdma_post_recv(client, NULL, line, sizeof(line), mr))
			err(EXIT_FAILURE, "rdma_post_recv");
	}
}

/* Sends @line and then the rest of the input. If that fails, @line is the one to send again. */
static bool send_lines(struct rdma_cm_id *id, struct ibv_mr *mr, const char *server)
{
	struct ibv_wc wc;

	do {
		if (rdma_post_send(id, NULL, line, strlen(line), mr, 0) ||
		    rdma_get_send_comp(id, &wc) < 0)
			err(EXIT_FAILURE, "cannot send");
		if (wc.status != IBV_WC_SUCCESS) {
			warnx("lost %s: %s", server, ibv_wc_status_str(wc.status));
			return false;
		}
	} while (fgets(line, sizeof(line), stdin));
	return true;
}

static bool log_to(const char *server)
{
	struct rdma_cm_id *id = open_endpoint(server);
	__u8 timeout = ACK_TIMEOUT;
	struct ibv_mr *mr;
	bool done = false;

	if (!id) {
		warn("cannot find %s", server);
		return false;
	}
	mr = rdma_reg_msgs(id, line, sizeof(line));
	if (!mr || rdma_set_option(id, RDMA_OPTION_ID, RDMA_OPTION_ID_ACK_TIMEOUT, &timeout, 1))
		err(EXIT_FAILURE, "cannot prepare a connection");
	if (rdma_connect(id, NULL))
		warn("cannot connect to %s", server);
	else
		done = send_lines(id, mr, server);
	rdma_dereg_mr(mr);
	rdma_destroy_ep(id);
	return done;
}

int main(int argc, char **argv)
{
	if (argc < 2)
		errx(EXIT_FAILURE, "usage: logger --serve | logger SERVER...");
	if (!strcmp(argv[1], "--serve")) {
		serve();
		return EXIT_SUCCESS;
	}
	if (!fgets(line, sizeof(line), stdin))
		return EXIT_SUCCESS;
	for (int i = 1; i < argc; i++)
		if (log_to(argv[i]))
			return EXIT_SUCCESS;
	errx(EXIT_FAILURE, "no server is left");
}
