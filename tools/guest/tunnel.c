// SPDX-License-Identifier: GPL-2.0
/*
 * Each direction of a tunnel has a thread, and one chunk under way at most. So the port's
 * reader never waits, and a connection that is stuck holds up no other.
 */
#include <err.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>
#include <sys/socket.h>
#include <unistd.h>

#include "tunnel.h"

struct tunnel {
	LIST_ENTRY(tunnel) link;
	__u32 number, target;
	int socket;
	sem_t arrived, answered;
	struct message *chunk;	/* under list_lock */
	atomic_bool refused;
};

static LIST_HEAD(, tunnel) tunnels;
static pthread_mutex_t list_lock = PTHREAD_MUTEX_INITIALIZER;
static int (*reach_target)(__u32 target);
static atomic_uint next_number;
/* The tunnels that each end has opened, and those of ours that have more to send. */
static atomic_uint open_count[2], sending_count;
static atomic_uint chunks_sent;
static enum tunnel_end our_end;
static int port;

static bool tell(const struct tunnel *tunnel, enum message_type type, const void *data, size_t size)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	bool sent;

	pthread_mutex_lock(&lock);
	sent = channel_write(port, type, tunnel->number, data, size);
	pthread_mutex_unlock(&lock);
	return sent;
}

static bool is_ours(const struct tunnel *tunnel)
{
	return tunnel->number % 2 == our_end;
}

static void *pass_outward(void *argument)
{
	struct tunnel *tunnel = argument;
	char chunk[CHUNK_SIZE];
	ssize_t size;

	while (!tunnel->refused && (size = read(tunnel->socket, chunk, sizeof(chunk))) > 0 &&
	       tell(tunnel, MSG_TUNNEL_DATA, chunk, size)) {
		sem_wait(&tunnel->answered);
		chunks_sent += is_ours(tunnel);
	}
	tell(tunnel, MSG_TUNNEL_DATA, NULL, 0);
	sending_count -= is_ours(tunnel);
	return NULL;
}

static void pass_inward(struct tunnel *tunnel)
{
	for (bool more = true; more;) {
		struct message *chunk;

		sem_wait(&tunnel->arrived);
		pthread_mutex_lock(&list_lock);
		chunk = tunnel->chunk;
		tunnel->chunk = NULL;
		pthread_mutex_unlock(&list_lock);
		more = chunk->size;
		if (more)
			tell(tunnel, write_whole(tunnel->socket, chunk->data, chunk->size) ?
				     MSG_TUNNEL_TAKEN : MSG_TUNNEL_REFUSED, NULL, 0);
		free(chunk);
	}
	shutdown(tunnel->socket, SHUT_WR);
}

static void *carry(void *argument)
{
	struct tunnel *tunnel = argument;
	pthread_t outward;

	if (is_ours(tunnel))
		tell(tunnel, MSG_TUNNEL_OPEN, &tunnel->target, sizeof(tunnel->target));
	else
		tunnel->socket = reach_target(tunnel->target);
	outward = start_thread(pass_outward, tunnel);
	pass_inward(tunnel);
	pthread_join(outward, NULL);

	pthread_mutex_lock(&list_lock);
	LIST_REMOVE(tunnel, link);
	pthread_mutex_unlock(&list_lock);
	close(tunnel->socket);
	open_count[tunnel->number % 2]--;
	free(tunnel->chunk);
	free(tunnel);
	return NULL;
}

static void add_tunnel(__u32 number, __u32 target, int socket)
{
	struct tunnel *tunnel = malloc(sizeof(*tunnel));

	if (!tunnel)
		err(EXIT_NO_GUEST, NULL);
	*tunnel = (struct tunnel){ .number = number, .target = target, .socket = socket };
	open_count[number % 2]++;
	sending_count += is_ours(tunnel);
	sem_init(&tunnel->arrived, 0, 0);
	sem_init(&tunnel->answered, 0, 0);
	pthread_mutex_lock(&list_lock);
	LIST_INSERT_HEAD(&tunnels, tunnel, link);
	pthread_mutex_unlock(&list_lock);
	pthread_detach(start_thread(carry, tunnel));
}

void tunnel_open(int socket, __u32 target)
{
	if (open_count[our_end] < MAX_TUNNELS)
		add_tunnel(atomic_fetch_add(&next_number, 2), target, socket);
	else
		close(socket);
}

bool tunnels_finish(int patience_ms)
{
	unsigned int seen = chunks_sent;

	for (int waited = 0; sending_count && waited < patience_ms; waited++) {
		usleep(1000);
		if (seen != chunks_sent)
			waited = 0;
		seen = chunks_sent;
	}
	return !sending_count;
}

/* Returns whether @tunnel has kept the message. The host does not trust the guest's order. */
static bool deliver(struct tunnel *tunnel, struct message *message)
{
	if (message->type != MSG_TUNNEL_DATA) {
		tunnel->refused = message->type == MSG_TUNNEL_REFUSED;
		sem_post(&tunnel->answered);
		return false;
	}
	if (tunnel->chunk)
		return false;
	tunnel->chunk = message;
	sem_post(&tunnel->arrived);
	return true;
}

static bool take(struct message *message)
{
	struct tunnel *tunnel;
	bool kept = false;
	__u32 target;

	/* Each takes two threads. An honest end counts too, but may close a tunnel before we do. */
	if (message->type == MSG_TUNNEL_OPEN && message->size == sizeof(target) &&
	    message->value % 2 != our_end && open_count[!our_end] < 2 * MAX_TUNNELS) {
		memcpy(&target, message->data, sizeof(target));
		add_tunnel(message->value, target, -1);
	}
	if (message->type < MSG_TUNNEL_DATA)
		return false;
	pthread_mutex_lock(&list_lock);
	for (tunnel = LIST_FIRST(&tunnels); tunnel && !kept; tunnel = LIST_NEXT(tunnel, link))
		kept = tunnel->number == message->value && deliver(tunnel, message);
	pthread_mutex_unlock(&list_lock);
	return kept;
}

static void *read_port(void *unused)
{
	struct message *message;

	while ((message = channel_receive(port)))
		if (!take(message))
			free(message);
	return unused;
}

void tunnels_start(int to_other_end, enum tunnel_end end, int (*reach)(__u32 target))
{
	port = to_other_end;
	our_end = end;
	next_number = end;
	reach_target = reach;
	pthread_detach(start_thread(read_port, NULL));
}

int tunnel_socket(__u16 tcp_port, enum tunnel_end end)
{
	struct sockaddr_in localhost = {
		.sin_family = AF_INET,
		.sin_port = htons(tcp_port),
		.sin_addr.s_addr = htonl(INADDR_LOOPBACK),
	};
	struct sockaddr *address = (struct sockaddr *)&localhost;
	int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

	if (fd < 0)
		return -1;
	/* The program at the far end has chosen already whether its small writes wait. */
	setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
	if (!(end == TUNNEL_HOST ? connect : bind)(fd, address, sizeof(localhost)))
		return fd;
	close(fd);
	return -1;
}
