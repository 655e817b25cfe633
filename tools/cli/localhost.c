// SPDX-License-Identifier: GPL-2.0
#include <arpa/inet.h>
#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <rdma/rdma_cma.h>

#include "localhost.h"

/* Each step is answered from memory, so only a stalled machine takes this long. */
#define PATIENCE_MS 30000

struct trial {
	struct rdma_event_channel *channel;
	struct rdma_cm_id *listener, *client, *request;
	struct localhost result;
};

/* @status is that of a call to librdmacm. */
static bool succeeds(struct trial *trial, const char *step, int status)
{
	if (status)
		snprintf(trial->result.failure, sizeof(trial->result.failure), "%s: %m", step);
	return !status;
}

/* The same for a call that an event must answer. */
static bool brings(struct trial *trial, const char *step, int status,
		   enum rdma_cm_event_type wanted)
{
	struct pollfd ready = { .fd = trial->channel->fd, .events = POLLIN };
	struct rdma_cm_event *event;
	enum rdma_cm_event_type type;

	if (!succeeds(trial, step, status))
		return false;
	errno = ETIMEDOUT;
	if (!succeeds(trial, step, poll(&ready, 1, PATIENCE_MS) != 1) ||
	    !succeeds(trial, step, rdma_get_cm_event(trial->channel, &event)))
		return false;

	type = event->event;
	if (type == RDMA_CM_EVENT_CONNECT_REQUEST)
		trial->request = event->id;
	rdma_ack_cm_event(event);
	if (type != wanted)
		snprintf(trial->result.failure, sizeof(trial->result.failure), "%s: %s", step,
			 rdma_event_str(type));
	return type == wanted;
}

/* A request that reaches its listener has passed every check of devices and namespaces. */
static bool reach_listener(struct trial *trial)
{
	struct sockaddr_in in = { AF_INET, 0, { htonl(INADDR_LOOPBACK) }, {} };
	struct ibv_qp_init_attr qp = { .qp_type = IBV_QPT_RC, .cap = { 1, 1, 1, 1, 0 } };
	struct sockaddr *address = (struct sockaddr *)&in;

	if (!succeeds(trial, "listen",
		      rdma_create_id(trial->channel, &trial->listener, NULL, RDMA_PS_TCP) ||
		      rdma_bind_addr(trial->listener, address) || rdma_listen(trial->listener, 1)))
		return false;
	in.sin_port = rdma_get_src_port(trial->listener);

	return brings(trial, "resolve the address",
		      rdma_create_id(trial->channel, &trial->client, NULL, RDMA_PS_TCP) ||
		      rdma_resolve_addr(trial->client, NULL, address, PATIENCE_MS),
		      RDMA_CM_EVENT_ADDR_RESOLVED) &&
	       brings(trial, "resolve the route", rdma_resolve_route(trial->client, PATIENCE_MS),
		      RDMA_CM_EVENT_ROUTE_RESOLVED) &&
	       succeeds(trial, "make a QP", rdma_create_qp(trial->client, NULL, &qp)) &&
	       brings(trial, "connect", rdma_connect(trial->client, &(struct rdma_conn_param) {}),
		      RDMA_CM_EVENT_CONNECT_REQUEST);
}

static void discard(struct rdma_cm_id *id)
{
	if (id && id->qp)
		rdma_destroy_qp(id);
	if (id)
		rdma_destroy_id(id);
}

struct localhost localhost_try(void)
{
	struct trial trial = { .channel = rdma_create_event_channel() };
	const struct rdma_cm_id *furthest;

	if (!succeeds(&trial, "open rdma_cm", !trial.channel))
		return trial.result;
	trial.result.works = reach_listener(&trial);

	furthest = trial.request ?: trial.client;
	if (furthest && furthest->verbs) {
		struct ibv_device *device = furthest->verbs->device;

		snprintf(trial.result.device, NAME_SIZE, "%s", ibv_get_device_name(device));
		trial.result.iwarp = device->transport_type == IBV_TRANSPORT_IWARP;
	}

	discard(trial.request);
	discard(trial.client);
	discard(trial.listener);
	rdma_destroy_event_channel(trial.channel);
	return trial.result;
}
