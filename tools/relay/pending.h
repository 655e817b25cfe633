/* SPDX-License-Identifier: GPL-2.0 */
/* The requests whose replies a client still waits for.  Any thread may call these. */
#ifndef RELAY_PENDING_H
#define RELAY_PENDING_H

#include "message.h"

struct pending;

struct pending *pending_create(void);
void pending_destroy(struct pending *pending);

/* Call it before the server can see the request, and so answer it. */
void pending_add(struct pending *pending, const __u8 *message);

/* Call it before the client can see the reply, and so use its tag again. */
void pending_settle(struct pending *pending, const __u8 *reply);

/* Waits for a request and removes the oldest.  Returns false after pending_close(). */
bool pending_take(struct pending *pending, struct request *request);
void pending_close(struct pending *pending);

#endif
