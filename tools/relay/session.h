/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RELAY_SESSION_H
#define RELAY_SESSION_H

#include <linux/types.h>
#include <sys/un.h>
#include <rdma/rdma_cma.h>

struct session_config {
	struct sockaddr_un server;
	__u32 msize;		/* the largest message, in either direction */
	__u32 depth;		/* receives posted for each client */
};

struct session;

/*
 * Accepts a connect request and starts relaying, or logs why not and returns
 * NULL.  A session that cannot serve its client disconnects; the owner of @id
 * sees that as an rdma_cm event, and only the owner ends the session.
 */
struct session *session_start(struct rdma_cm_id *id, const struct session_config *config);
void session_end(struct session *session);

/* Logs one line, headed by the client's address. */
[[gnu::format(printf, 2, 3)]]
void client_log(struct rdma_cm_id *id, const char *format, ...);

#endif
