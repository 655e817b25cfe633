// SPDX-License-Identifier: GPL-2.0
/*
 * One client of the relay.  Over RDMA a 9P message is exactly one SEND; on the
 * server's socket messages follow each other, delimited by their size fields.
 *
 * Each direction has a thread, so requests never wait for replies and a client
 * that stalls holds up nobody else.
 *
 * A session outlives its server, and fails each request until the client
 * leaves.  Linux's client wakes a caller only for a reply, never for a
 * disconnect, and a request may be on its way at any moment: so there is no
 * time at which the relay could disconnect and leave nobody asleep.
 */
#include <errno.h>
#include <netdb.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <rdma/rdma_verbs.h>

#include "message.h"
#include "pending.h"
#include "session.h"

#define RNR_RETRY_FOREVER	7

struct session {
	const struct session_config *config;
	struct rdma_cm_id *id;
	int server;
	struct pending *pending;
	/* The server's choice.  Only the thread of the replies uses it. */
	enum p9_dialect dialect;
	/* config->depth request buffers, then the reply buffer */
	__u8 *buffers;
	struct ibv_mr *mr;
	pthread_t threads[2];
	unsigned int thread_count;
	/* Once set, errors are consequences and not worth logging. */
	atomic_bool closing;
};

static void client_vlog(struct rdma_cm_id *id, const char *format, va_list args)
{
	char host[NI_MAXHOST] = "?", port[NI_MAXSERV] = "?", text[256];

	getnameinfo(rdma_get_peer_addr(id), sizeof(struct sockaddr_storage), host, sizeof(host),
		    port, sizeof(port), NI_NUMERICHOST | NI_NUMERICSERV);
	vsnprintf(text, sizeof(text), format, args);
	fprintf(stderr, "%s: client %s port %s: %s\n", program_invocation_short_name, host, port,
		text);
}

void client_log(struct rdma_cm_id *id, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	client_vlog(id, format, args);
	va_end(args);
}

/* Logs the session's first failure.  Returns false, for the caller to pass on. */
[[gnu::format(printf, 2, 3)]]
static bool failed(struct session *session, const char *format, ...)
{
	va_list args;

	if (atomic_exchange(&session->closing, true))
		return false;
	va_start(args, format);
	client_vlog(session->id, format, args);
	va_end(args);
	return false;
}

/* Logs why the server is given up.  Returns false, for the caller to pass on. */
[[gnu::format(printf, 2, 3)]]
static bool server_failed(struct session *session, const char *format, ...)
{
	va_list args;

	if (atomic_load(&session->closing))
		return false;
	va_start(args, format);
	client_vlog(session->id, format, args);
	va_end(args);
	return false;
}

static __u8 *buffer(const struct session *session, size_t index)
{
	return session->buffers + index * session->config->msize;
}

static bool post_receive(struct session *session, uintptr_t index)
{
	if (rdma_post_recv(session->id, (void *)index, buffer(session, index),
			   session->config->msize, session->mr))
		return failed(session, "cannot post a receive: %m");
	return true;
}

static bool succeeded(struct session *session, const struct ibv_wc *wc)
{
	switch (wc->status) {
	case IBV_WC_SUCCESS:
		return true;
	case IBV_WC_WR_FLUSH_ERR:
		return false;
	case IBV_WC_LOC_LEN_ERR:
		/* The client is told first and may have left, but this is still the cause. */
		client_log(session->id, "request is larger than the limit of %u bytes",
			   session->config->msize);
		atomic_store(&session->closing, true);
		return false;
	default:
		return failed(session, "%s", ibv_wc_status_str(wc->status));
	}
}

/* A failure ends the stream of replies, after those that the server has written. */
static void write_server(struct session *session, const __u8 *data, size_t size)
{
	while (size) {
		ssize_t done = send(session->server, data, size, MSG_NOSIGNAL);

		if (done < 0) {
			/* The reader reports a closed connection, and only once. */
			if (errno != EPIPE && errno != ECONNRESET)
				server_failed(session, "cannot write to the server: %m");
			shutdown(session->server, SHUT_RDWR);
			return;
		}
		data += done;
		size -= done;
	}
}

static bool read_server(struct session *session, __u8 *data, size_t size)
{
	while (size) {
		ssize_t done = recv(session->server, data, size, MSG_WAITALL);

		if (done < 0 && errno != ECONNRESET)
			return server_failed(session, "cannot read from the server: %m");
		if (done <= 0)
			return server_failed(session, "the server closed the connection");
		data += done;
		size -= done;
	}
	return true;
}

static bool relay_request(struct session *session)
{
	struct ibv_wc wc;
	__u8 *request;

	if (rdma_get_recv_comp(session->id, &wc) < 0)
		return failed(session, "cannot wait for a request: %m");
	if (!succeeded(session, &wc))
		return false;

	/* A wrong size field would put the server out of step with the stream. */
	request = buffer(session, wc.wr_id);
	if (wc.byte_len < P9_HEADER_LEN || message_size(request) != wc.byte_len)
		return failed(session, "request of %u bytes is not one 9P message", wc.byte_len);

	message_limit_msize(request, session->config->msize);
	pending_add(session->pending, request);
	write_server(session, request, wc.byte_len);
	return post_receive(session, wc.wr_id);
}

static void *relay_requests(void *argument)
{
	struct session *session = argument;

	while (relay_request(session))
		;
	rdma_disconnect(session->id);
	return NULL;
}

/* A reply that is cut short settles nothing, so its request is failed like the others. */
static bool read_reply(struct session *session, __u8 *reply)
{
	__u32 size;

	if (!read_server(session, reply, P9_SIZE_LEN))
		return false;
	size = message_size(reply);
	if (size < P9_HEADER_LEN || size > session->config->msize)
		return server_failed(session,
				     "reply of %u bytes is outside the limits of %u and %u",
				     size, P9_HEADER_LEN, session->config->msize);
	if (!read_server(session, reply + P9_SIZE_LEN, size - P9_SIZE_LEN))
		return false;

	if (message_type(reply) == P9_RVERSION)
		session->dialect = message_dialect(reply);
	pending_settle(session->pending, reply);
	return true;
}

static bool send_reply(struct session *session, __u8 *reply)
{
	struct ibv_wc wc;

	if (rdma_post_send(session->id, NULL, reply, message_size(reply), session->mr,
			   IBV_SEND_SIGNALED) ||
	    rdma_get_send_comp(session->id, &wc) < 0)
		return failed(session, "cannot send a reply: %m");
	return succeeded(session, &wc);
}

static void *relay_replies(void *argument)
{
	struct session *session = argument;
	__u8 *reply = buffer(session, session->config->depth);
	struct request request;
	bool connected = true;

	while (connected && read_reply(session, reply))
		connected = send_reply(session, reply);

	/* A server that is still there gets no more requests, and holds up no write. */
	shutdown(session->server, SHUT_RDWR);
	while (connected && pending_take(session->pending, &request)) {
		message_write_failure(reply, &request, session->dialect, session->config->msize);
		connected = send_reply(session, reply);
	}
	rdma_disconnect(session->id);
	return NULL;
}

static bool connect_server(struct session *session)
{
	const struct sockaddr_un *address = &session->config->server;

	session->server = socket(AF_UNIX, SOCK_STREAM, 0);
	if (session->server < 0 ||
	    connect(session->server, (const struct sockaddr *)address, sizeof(*address)))
		return failed(session, "cannot connect to %s: %m", address->sun_path);
	return true;
}

static bool create_queues(struct session *session)
{
	const struct session_config *config = session->config;
	size_t size = ((size_t)config->depth + 1) * config->msize;
	struct ibv_qp_init_attr attr = {
		.qp_type = IBV_QPT_RC,
		.cap = {
			.max_send_wr = 1,
			.max_recv_wr = config->depth,
			.max_send_sge = 1,
			.max_recv_sge = 1,
		},
	};

	if (rdma_create_qp(session->id, NULL, &attr))
		return failed(session, "cannot create a queue pair: %m");

	session->buffers = malloc(size);
	if (!session->buffers)
		return failed(session, "cannot allocate %zu bytes", size);
	session->mr = rdma_reg_msgs(session->id, session->buffers, size);
	if (!session->mr)
		return failed(session, "cannot lock %zu bytes (see ulimit -l): %m", size);

	for (__u32 i = 0; i < config->depth; i++)
		if (!post_receive(session, i))
			return false;
	return true;
}

static bool accept_client(struct session *session)
{
	/* This count governs the client's sends, which then wait for a free buffer. */
	struct rdma_conn_param param = { .rnr_retry_count = RNR_RETRY_FOREVER };

	if (rdma_accept(session->id, &param))
		return failed(session, "cannot accept: %m");
	return true;
}

static bool start_thread(struct session *session, void *(*function)(void *))
{
	errno = pthread_create(&session->threads[session->thread_count], NULL, function, session);
	if (errno)
		return failed(session, "cannot start a thread: %m");
	session->thread_count++;
	return true;
}

struct session *session_start(struct rdma_cm_id *id, const struct session_config *config)
{
	struct session *session = calloc(1, sizeof(*session));

	if (session)
		session->pending = pending_create();
	if (!session || !session->pending) {
		client_log(id, "out of memory");
		free(session);
		return NULL;
	}
	session->id = id;
	session->config = config;

	if (connect_server(session) && create_queues(session) && accept_client(session) &&
	    start_thread(session, relay_requests) && start_thread(session, relay_replies))
		return session;

	session_end(session);
	return NULL;
}

void session_end(struct session *session)
{
	struct ibv_qp_attr flush = { .qp_state = IBV_QPS_ERR };

	/* Wake the threads, whether they wait for the server, a request or a completion. */
	atomic_store(&session->closing, true);
	shutdown(session->server, SHUT_RDWR);
	pending_close(session->pending);
	if (session->thread_count)
		ibv_modify_qp(session->id->qp, &flush, IBV_QP_STATE);
	while (session->thread_count)
		pthread_join(session->threads[--session->thread_count], NULL);

	if (session->id->qp)
		rdma_destroy_qp(session->id);
	if (session->mr)
		rdma_dereg_mr(session->mr);
	free(session->buffers);
	close(session->server);
	pending_destroy(session->pending);
	free(session);
}
