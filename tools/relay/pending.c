// SPDX-License-Identifier: GPL-2.0
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "pending.h"

struct pending {
	pthread_mutex_t lock;
	pthread_cond_t changed;
	bool closed;
	size_t count;
	/*
	 * Oldest first, so that a request is taken before its flush: no reply may
	 * follow Rflush.  No tag is here twice, so there is always room.  Linux's
	 * client has 32 by default, which are quick to search.
	 */
	struct request requests[UINT16_MAX + 1];
};

struct pending *pending_create(void)
{
	struct pending *pending = calloc(1, sizeof(*pending));

	if (pending) {
		pthread_mutex_init(&pending->lock, NULL);
		pthread_cond_init(&pending->changed, NULL);
	}
	return pending;
}

void pending_destroy(struct pending *pending)
{
	pthread_cond_destroy(&pending->changed);
	pthread_mutex_destroy(&pending->lock);
	free(pending);
}

/* Returns the place of @tag, or the count if it has none. */
static size_t find(const struct pending *pending, __u16 tag)
{
	size_t i = 0;

	while (i < pending->count && pending->requests[i].tag != tag)
		i++;
	return i;
}

static void drop(struct pending *pending, size_t first, size_t count)
{
	struct request *gap = pending->requests + first;

	pending->count -= count;
	memmove(gap, gap + count, (pending->count - first) * sizeof(*gap));
}

void pending_add(struct pending *pending, const __u8 *message)
{
	struct request request = message_request(message);

	pthread_mutex_lock(&pending->lock);
	if (find(pending, request.tag) == pending->count)
		pending->requests[pending->count++] = request;
	pthread_cond_signal(&pending->changed);
	pthread_mutex_unlock(&pending->lock);
}

/* Rversion also ends every earlier request, and Rflush the earlier one that was named. */
static void settle(struct pending *pending, size_t place, __u8 reply_type)
{
	struct request request = pending->requests[place];

	drop(pending, place, 1);
	if (reply_type == P9_RVERSION) {
		drop(pending, 0, place);
	} else if (reply_type == P9_RFLUSH && request.flushes) {
		size_t old = find(pending, request.old_tag);

		if (old < place)
			drop(pending, old, 1);
	}
}

void pending_settle(struct pending *pending, const __u8 *reply)
{
	size_t place;

	pthread_mutex_lock(&pending->lock);
	place = find(pending, message_tag(reply));
	if (place < pending->count)
		settle(pending, place, message_type(reply));
	pthread_mutex_unlock(&pending->lock);
}

bool pending_take(struct pending *pending, struct request *request)
{
	bool taken;

	pthread_mutex_lock(&pending->lock);
	while (!pending->count && !pending->closed)
		pthread_cond_wait(&pending->changed, &pending->lock);
	taken = !pending->closed;
	if (taken) {
		*request = pending->requests[0];
		drop(pending, 0, 1);
	}
	pthread_mutex_unlock(&pending->lock);
	return taken;
}

void pending_close(struct pending *pending)
{
	pthread_mutex_lock(&pending->lock);
	pending->closed = true;
	pthread_cond_broadcast(&pending->changed);
	pthread_mutex_unlock(&pending->lock);
}
