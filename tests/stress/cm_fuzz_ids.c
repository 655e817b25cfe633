// SPDX-License-Identifier: GPL-2.0
/*
 * A worker's IDs. Any call may fail, as the peer can do anything at any time.
 * What must hold is the order of each ID's events, and their private data.
 *
 * A slot's lock keeps its ID alive, and lets calls on it overlap. rdma_destroy_id()
 * waits for events to be acknowledged, so nobody takes that lock while holding one.
 */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>

#include "cm_fuzz.h"

#define NR_IDS 12

enum phase { EMPTY, LISTENING, ROUTED, CONNECTING, REQUESTED, ANSWERED, CONNECTED, OVER };

static struct slot {
	pthread_rwlock_t lock;
	struct rdma_cm_id *id;
	atomic_uint phase;
} slots[NR_IDS];

static struct rdma_event_channel *channel;
/* Keeps events in order from being read to being judged. */
static pthread_mutex_t event_lock = PTHREAD_MUTEX_INITIALIZER;

static struct slot *find(enum phase phase)
{
	unsigned int start = below(NR_IDS);

	for (int i = 0; i < NR_IDS; i++)
		if (slots[(start + i) % NR_IDS].phase == phase)
			return &slots[(start + i) % NR_IDS];
	return NULL;
}

/* Unless an event has moved the ID on already. */
static void advance(struct slot *slot, unsigned int from, unsigned int to)
{
	atomic_compare_exchange_strong(&slot->phase, &from, to);
}

/* Destroy the slot's ID, and put @id, which has had no event yet, in its place. */
static void replace(struct slot *slot, struct rdma_cm_id *id, enum phase phase)
{
	pthread_rwlock_wrlock(&slot->lock);
	if (slot->phase == LISTENING)
		reach(GOAL_LISTENER_DESTROYED);
	else if (slot->phase == CONNECTING)
		reach(GOAL_DESTROYED_CONNECTING);
	else if (slot->phase == CONNECTED)
		reach(GOAL_DESTROYED_CONNECTED);
	must(!slot->id || !rdma_destroy_id(slot->id));
	if (id)
		id->context = slot;
	slot->id = id;
	slot->phase = phase;
	pthread_rwlock_unlock(&slot->lock);
}

static struct slot *add(struct rdma_cm_id *id, enum phase phase)
{
	struct slot *slot = find(EMPTY) ?: find(OVER) ?: pick(slots);

	replace(slot, id, phase);
	return slot;
}

void destroy_id(void)
{
	replace(pick(slots), NULL, EMPTY);
}

/* The backlog is small, so that requests wait for it. */
void start_listening(void)
{
	static const char * const hosts[] = { "127.0.0.1", "0.0.0.0", "::" };
	struct sockaddr_storage address = make_address(*pick(hosts), FIRST_PORT + below(NR_PORTS));
	struct rdma_cm_id *id;

	must(!rdma_create_id(channel, &id, NULL, RDMA_PS_TCP));
	if (rdma_bind_addr(id, (struct sockaddr *)&address) || rdma_listen(id, 1 + below(3)))
		must(!rdma_destroy_id(id));
	else
		add(id, LISTENING);
}

static struct rdma_conn_param random_param(__u8 *data)
{
	struct rdma_conn_param param = {
		.private_data = data,
		.private_data_len = random_size(UINT8_MAX),
		.responder_resources = below(4),
		.initiator_depth = below(4),
		.qp_num = qp_offer(),
	};

	pattern_fill(data, param.private_data_len);
	return param;
}

static void call_connect(struct slot *slot)
{
	__u8 data[UINT8_MAX];
	struct rdma_conn_param param = random_param(data);

	if (!rdma_connect(slot->id, &param))
		advance(slot, ROUTED, CONNECTING);
}

static void call_accept(struct slot *slot)
{
	__u8 data[UINT8_MAX];
	struct rdma_conn_param param = random_param(data);

	if (rdma_accept(slot->id, &param) && errno == ECONNRESET)
		reach(GOAL_LATE_ACCEPT);
	advance(slot, REQUESTED, ANSWERED);
}

/* The private data tells a program's rejection from the driver's. */
static void call_reject(struct slot *slot)
{
	__u8 data[UINT8_MAX], length = 1 + below(UINT8_MAX);

	pattern_fill(data, length);
	if (!rdma_reject(slot->id, data, length))
		slot->phase = OVER;
}

static void call_disconnect(struct slot *slot)
{
	rdma_disconnect(slot->id);
}

static void call_on(struct slot *slot, void (*call)(struct slot *), enum phase right)
{
	pthread_rwlock_rdlock(&slot->lock);
	/* librdmacm follows the device of an ID unchecked, and a listener has none. */
	if (slot->id && slot->id->verbs) {
		if (slot->phase != right)
			reach(GOAL_MISTIMED);
		call(slot);
	}
	pthread_rwlock_unlock(&slot->lock);
}

/* Mostly on an ID that is in the @right phase for it. */
static void call_on_any(void (*call)(struct slot *), enum phase right)
{
	struct slot *slot = one_in(4) ? pick(slots) : find(right);

	if (slot)
		call_on(slot, call, right);
}

void start_connecting(void)
{
	const char *host = one_in(8) ? "::1" : "127.0.0.1";
	struct slot *slot = add(routed_id(channel, host, FIRST_PORT + below(NR_PORTS)), ROUTED);

	if (!one_in(8))
		call_on(slot, call_connect, ROUTED);
}

void connect_id(void)
{
	call_on_any(call_connect, ROUTED);
}

void accept_id(void)
{
	call_on_any(call_accept, REQUESTED);
}

void reject_id(void)
{
	call_on_any(call_reject, REQUESTED);
}

void disconnect_id(void)
{
	call_on_any(call_disconnect, CONNECTED);
}

/* An event can come before the call that caused it has moved the phase on. */
static bool judge(const struct rdma_cm_event *event)
{
	struct slot *slot = event->id->context;
	enum phase was = slot->phase;
	bool client = was == ROUTED || was == CONNECTING;

	slot->phase = event->event == RDMA_CM_EVENT_ESTABLISHED ? CONNECTED : OVER;
	if (event->event == RDMA_CM_EVENT_ESTABLISHED &&
	    (client || was == REQUESTED || was == ANSWERED))
		reach(GOAL_ESTABLISHED);
	else if (event->event == RDMA_CM_EVENT_DISCONNECTED && was == CONNECTED)
		reach(GOAL_DISCONNECTED);
	else if (event->event == RDMA_CM_EVENT_REJECTED && client)
		reach(event->param.conn.private_data_len ? GOAL_REJECTED : GOAL_REFUSED);
	else if (event->event == RDMA_CM_EVENT_CONNECT_ERROR && client)
		reach(GOAL_ABORTED);
	else if (event->event != RDMA_CM_EVENT_UNREACHABLE || !client)
		return complain("%s in phase %d", rdma_event_str(event->event), was);
	return true;
}

static bool read_event(void)
{
	struct rdma_cm_id *requested = NULL;
	struct rdma_cm_event *event;

	pthread_mutex_lock(&event_lock);
	if (rdma_get_cm_event(channel, &event)) {
		must(errno == EAGAIN);
		pthread_mutex_unlock(&event_lock);
		return false;
	}
	must(pattern_holds(event->param.conn.private_data, event->param.conn.private_data_len));
	must(is_ours(event->id->verbs));
	if (event->event == RDMA_CM_EVENT_CONNECT_REQUEST)
		requested = event->id;
	else
		must(judge(event));
	rdma_ack_cm_event(event);
	pthread_mutex_unlock(&event_lock);

	if (requested)
		add(requested, REQUESTED);
	return true;
}

void read_events(void)
{
	while (read_event() && !one_in(8))
		;
}

void ids_note_kill(void)
{
	if (find(CONNECTING))
		reach(GOAL_KILLED_CONNECTING);
	if (find(REQUESTED))
		reach(GOAL_KILLED_REQUESTED);
	if (find(CONNECTED))
		reach(GOAL_KILLED_CONNECTED);
}

void ids_open(void)
{
	channel = rdma_create_event_channel();
	must(channel && !fcntl(channel->fd, F_SETFL, O_NONBLOCK));
	for (int i = 0; i < NR_IDS; i++)
		pthread_rwlock_init(&slots[i].lock, NULL);
}

void ids_close(void)
{
	for (int i = 0; i < NR_IDS; i++)
		replace(&slots[i], NULL, EMPTY);
	rdma_destroy_event_channel(channel);
}
