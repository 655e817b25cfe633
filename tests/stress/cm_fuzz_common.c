// SPDX-License-Identifier: GPL-2.0
/* Addresses, routes and checkable bytes, for workers and the bystander alike. */
#include <arpa/inet.h>
#include <string.h>

#include "cm_fuzz.h"

bool is_ours(struct ibv_context *context)
{
	return !strcmp(ibv_get_device_name(context->device), DEVICE);
}

struct sockaddr_storage make_address(const char *host, int port)
{
	struct sockaddr_in6 v6 = { .sin6_family = AF_INET6, .sin6_port = htons(port) };
	struct sockaddr_in v4 = { .sin_family = AF_INET, .sin_port = htons(port) };
	struct sockaddr_storage address = {};

	if (inet_pton(AF_INET, host, &v4.sin_addr) == 1) {
		memcpy(&address, &v4, sizeof(v4));
	} else {
		must(inet_pton(AF_INET6, host, &v6.sin6_addr) == 1);
		memcpy(&address, &v6, sizeof(v6));
	}
	return address;
}

/* An ID that is ready to connect. Its events so far stay off @channel. */
struct rdma_cm_id *routed_id(struct rdma_event_channel *channel, const char *host, int port)
{
	struct sockaddr_storage address = make_address(host, port);
	struct rdma_cm_id *id;

	must(!rdma_create_id(NULL, &id, NULL, RDMA_PS_TCP));
	must(!rdma_resolve_addr(id, NULL, (struct sockaddr *)&address, RESOLVE_MS));
	must(is_ours(id->verbs));
	must(!rdma_resolve_route(id, RESOLVE_MS));
	must(!rdma_migrate_id(id, channel));
	return id;
}

/* Each byte follows from the first and from the length, so any reader can check. */
static __u8 pattern_byte(__u8 first, size_t length, size_t offset)
{
	return first + (2 * length + 1) * offset;
}

void pattern_fill(__u8 *data, size_t length)
{
	__u8 first = random_word();

	for (size_t i = 0; i < length; i++)
		data[i] = pattern_byte(first, length, i);
}

bool pattern_holds(const __u8 *data, size_t length)
{
	for (size_t i = 0; i < length; i++)
		if (data[i] != pattern_byte(data[0], length, i))
			return complain("byte %zu of %zu is wrong", i, length);
	return true;
}
