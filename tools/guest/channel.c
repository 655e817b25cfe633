// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "channel.h"

bool write_whole(int fd, const void *data, size_t size)
{
	while (size) {
		ssize_t done = write(fd, data, size);

		/* An inherited descriptor may be non-blocking. */
		if (done < 0 && errno == EAGAIN) {
			poll(&(struct pollfd){ .fd = fd, .events = POLLOUT }, 1, -1);
			continue;
		}
		if (done < 0)
			return false;
		data += done;
		size -= done;
	}
	return true;
}

static bool read_whole(int fd, void *data, size_t size)
{
	while (size) {
		ssize_t done = read(fd, data, size);

		if (done <= 0)
			return false;
		data += done;
		size -= done;
	}
	return true;
}

bool channel_write(int channel, enum message_type type, __u32 value, const void *data, size_t size)
{
	struct message head = { .type = type, .value = value, .size = size };

	return write_whole(channel, &head, sizeof(head)) && write_whole(channel, data, size);
}

bool channel_send(int channel, enum message_type type, __u32 value, const void *data, size_t size)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	bool sent;

	pthread_mutex_lock(&lock);
	sent = channel_write(channel, type, value, data, size);
	pthread_mutex_unlock(&lock);
	return sent;
}

struct message *channel_receive(int channel)
{
	struct message head, *message;

	if (!read_whole(channel, &head, sizeof(head)) || head.size > MESSAGE_MAX)
		return NULL;
	message = malloc(sizeof(head) + head.size);
	if (!message)
		return NULL;
	*message = head;
	if (read_whole(channel, message->data, head.size))
		return message;
	free(message);
	return NULL;
}

pthread_t start_thread(void *(*function)(void *), void *argument)
{
	pthread_t thread;

	errno = pthread_create(&thread, NULL, function, argument);
	if (errno)
		err(EXIT_NO_GUEST, "cannot start a thread");
	return thread;
}

void cannot_run(const char *program)
{
	err(errno == ENOENT ? 127 : 126, "cannot run %s", program);
}
