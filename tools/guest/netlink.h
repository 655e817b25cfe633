/* SPDX-License-Identifier: GPL-2.0 */
/* Netlink requests that are answered with only a status. The guest may have no iproute2. */
#ifndef GUEST_NETLINK_H
#define GUEST_NETLINK_H

#include <stdbool.h>
#include <stddef.h>
#include <linux/netlink.h>

struct request {
	struct nlmsghdr head;
	char body[512];
};

/* The socket stays with the network namespace that the caller is in now. */
int netlink_open(int protocol);

/* @header is what the family puts before its attributes. */
void request_begin(struct request *request, int type, int flags, const void *header, size_t size);
struct nlattr *request_add(struct request *request, int type, const void *data, size_t size);
void request_add_text(struct request *request, int type, const char *text);
void request_add_u32(struct request *request, int type, __u32 value);
/* Makes all that was added after @outer a part of it. */
void request_enclose(struct request *request, struct nlattr *outer);
/* These return false, with errno set, if the kernel refuses. */
bool request_send(int socket, struct request *request);
bool request_send_all(int socket, struct request *requests, size_t count);

#endif
