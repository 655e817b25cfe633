// SPDX-License-Identifier: GPL-2.0
/*
 * A well-behaved program. Its connection must outlast a round untouched, and
 * afterwards each port that the workers used must serve a new one.
 */
#include <signal.h>
#include <string.h>
#include <rdma/rdma_verbs.h>

#include "cm_fuzz.h"

#define HOST "127.0.0.1"
#define MESSAGE_SIZE 1000

struct connection {
	struct rdma_cm_id *ends[2];
};

static struct rdma_event_channel *channel;

static struct rdma_cm_id *expect_event(enum rdma_cm_event_type type)
{
	struct rdma_cm_event *event;
	struct rdma_cm_id *id;

	must(!rdma_get_cm_event(channel, &event));
	must(event->event == type || complain("got %s", rdma_event_str(event->event)));
	id = event->id;
	rdma_ack_cm_event(event);
	return id;
}

static struct rdma_cm_id *with_qp(struct rdma_cm_id *id)
{
	struct ibv_qp_init_attr init = { .qp_type = IBV_QPT_RC, .cap = { 1, 1, 1, 1, 0 } };

	must(is_ours(id->verbs) && !rdma_create_qp(id, NULL, &init));
	return id;
}

static struct connection connection_open(int port)
{
	struct sockaddr_storage address = make_address(HOST, port);
	struct rdma_cm_id *listener, *client, *server;

	must(!rdma_create_id(channel, &listener, NULL, RDMA_PS_TCP));
	must(!rdma_bind_addr(listener, (struct sockaddr *)&address));
	must(!rdma_listen(listener, 1));
	client = with_qp(routed_id(channel, HOST, port));
	must(!rdma_connect(client, NULL));
	server = with_qp(expect_event(RDMA_CM_EVENT_CONNECT_REQUEST));
	/* A request outlives its listener. */
	must(!rdma_destroy_id(listener));
	must(!rdma_accept(server, NULL));
	expect_event(RDMA_CM_EVENT_ESTABLISHED);
	expect_event(RDMA_CM_EVENT_ESTABLISHED);
	return (struct connection) { { client, server } };
}

static void transfer(struct rdma_cm_id *from, struct rdma_cm_id *to)
{
	__u8 buffers[2][MESSAGE_SIZE] = {};
	/* librdmacm gives all IDs of a device one PD. */
	struct ibv_mr *mr = rdma_reg_msgs(from, buffers, sizeof(buffers));
	struct ibv_wc wc;

	must(mr);
	pattern_fill(buffers[0], MESSAGE_SIZE);
	must(!rdma_post_recv(to, NULL, buffers[1], MESSAGE_SIZE, mr));
	must(!rdma_post_send(from, NULL, buffers[0], MESSAGE_SIZE, mr, IBV_SEND_SIGNALED));
	must(rdma_get_send_comp(from, &wc) == 1 && wc.status == IBV_WC_SUCCESS);
	must(rdma_get_recv_comp(to, &wc) == 1 && wc.status == IBV_WC_SUCCESS);
	must(!memcmp(buffers[0], buffers[1], MESSAGE_SIZE));
	must(!rdma_dereg_mr(mr));
}

static void use_and_close(struct connection connection)
{
	for (int i = 0; i < 2; i++)
		transfer(connection.ends[i], connection.ends[!i]);
	must(!rdma_disconnect(connection.ends[0]));
	for (int i = 0; i < 2; i++)
		expect_event(RDMA_CM_EVENT_DISCONNECTED);
	for (int i = 0; i < 2; i++) {
		rdma_destroy_qp(connection.ends[i]);
		must(!rdma_destroy_id(connection.ends[i]));
	}
}

/* The process stops itself for as long as the workers run. */
void bystander_main(void)
{
	struct connection lasting;

	channel = rdma_create_event_channel();
	must(channel);
	lasting = connection_open(FIRST_PORT + NR_PORTS);
	raise(SIGSTOP);
	use_and_close(lasting);
	for (int i = 0; i < NR_PORTS; i++)
		use_and_close(connection_open(FIRST_PORT + i));
	rdma_destroy_event_channel(channel);
}
