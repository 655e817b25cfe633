// SPDX-License-Identifier: GPL-2.0
/*
 * What comes before the first message. Each prints how often it is done in a second.
 *
 *   bench_setup qp DEVICE		make and destroy a QP of 512 and 512 requests
 *   bench_setup cq DEVICE		the same for a CQ of 4,096
 *   bench_setup connect ADDRESS	connect and disconnect through rdma_cm, with new QPs
 */
#include <pthread.h>
#include <rdma/rdma_cma.h>
#include <string.h>

#include "bench.h"
#include "lib/endpoint.h"

#define SERVICE "18601"

static const char *address;
static struct ibv_pd *pd;
static struct ibv_qp_init_attr qp_attr = {
	.cap = { .max_send_wr = 512, .max_recv_wr = 512, .max_send_sge = 1, .max_recv_sge = 1 },
	.qp_type = IBV_QPT_RC,
};

static void make_qp(void)
{
	struct ibv_qp_init_attr attr = qp_attr;
	struct ibv_qp *qp = ibv_create_qp(pd, &attr);

	must(qp && !ibv_destroy_qp(qp));
}

static void make_cq(void)
{
	struct ibv_cq *cq = ibv_create_cq(pd->context, 4096, NULL, NULL, 0);

	must(cq && !ibv_destroy_cq(cq));
}

/* librdmacm makes the QP, its CQs and their channels. */
static struct rdma_cm_id *open_id(int flags)
{
	struct rdma_addrinfo hints = { .ai_flags = flags, .ai_port_space = RDMA_PS_TCP }, *info;
	struct ibv_qp_init_attr attr = qp_attr;
	struct rdma_cm_id *id;

	attr.cap.max_send_wr = 16;
	attr.cap.max_recv_wr = 16;
	must(!rdma_getaddrinfo(address, SERVICE, &hints, &info));
	must(!rdma_create_ep(&id, info, NULL, &attr));
	rdma_freeaddrinfo(info);
	return id;
}

/* To destroy an ID answers the client. rdma_disconnect() would sit out the time-wait state. */
static void *serve(void *listener)
{
	struct rdma_cm_event *event;
	struct rdma_cm_id *id;

	for (;;) {
		must(!rdma_get_request(listener, &id) && !rdma_accept(id, NULL));
		must(!rdma_get_cm_event(id->channel, &event) && !rdma_ack_cm_event(event));
		rdma_destroy_ep(id);
	}
	return NULL;
}

static void connect_once(void)
{
	struct rdma_cm_id *id = open_id(0);

	must(!rdma_connect(id, NULL) && !rdma_disconnect(id));
	rdma_destroy_ep(id);
}

static void start_server(void)
{
	struct rdma_cm_id *listener = open_id(RAI_PASSIVE);
	pthread_t thread;

	must(!rdma_listen(listener, 8) && !pthread_create(&thread, NULL, serve, listener));
}

int main(int argc, char **argv)
{
	void (*job)(void);

	if (argc == 3 && !strcmp(argv[1], "connect")) {
		address = argv[2];
		start_server();
		job = connect_once;
	} else if (argc == 3 && (!strcmp(argv[1], "qp") || !strcmp(argv[1], "cq"))) {
		pd = open_pd(argv[2]);
		qp_attr.send_cq = ibv_create_cq(pd->context, 1024, NULL, NULL, 0);
		qp_attr.recv_cq = qp_attr.send_cq;
		job = strcmp(argv[1], "qp") ? make_cq : make_qp;
	} else {
		errx(2, "usage: bench_setup qp DEVICE | cq DEVICE | connect ADDRESS");
	}
	printf("%f\n", calls_per_second(job));
	return 0;
}
