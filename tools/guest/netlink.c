// SPDX-License-Identifier: GPL-2.0
#include <assert.h>
#include <err.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/uio.h>

#include "netlink.h"

int netlink_open(int protocol)
{
	int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, protocol);

	if (fd < 0)
		err(EXIT_FAILURE, "cannot open a netlink socket");
	return fd;
}

static void *end_of(struct request *request)
{
	return (char *)request + request->head.nlmsg_len;
}

static void append(struct request *request, const void *data, size_t size)
{
	assert(request->head.nlmsg_len + NLA_ALIGN(size) <= sizeof(*request));
	if (size)
		memcpy(end_of(request), data, size);
	request->head.nlmsg_len += NLA_ALIGN(size);
}

void request_begin(struct request *request, int type, int flags, const void *header, size_t size)
{
	*request = (struct request){
		.head.nlmsg_len = sizeof(request->head),
		.head.nlmsg_type = type,
		.head.nlmsg_flags = NLM_F_REQUEST | flags,
	};
	append(request, header, size);
}

struct nlattr *request_add(struct request *request, int type, const void *data, size_t size)
{
	struct nlattr head = { .nla_len = sizeof(head) + size, .nla_type = type };
	struct nlattr *added = end_of(request);

	append(request, &head, sizeof(head));
	append(request, data, size);
	return added;
}

void request_add_text(struct request *request, int type, const char *text)
{
	request_add(request, type, text, strlen(text) + 1);
}

void request_add_u32(struct request *request, int type, __u32 value)
{
	request_add(request, type, &value, sizeof(value));
}

void request_enclose(struct request *request, struct nlattr *outer)
{
	outer->nla_len = (char *)end_of(request) - (char *)outer;
}

/* Only the last asks for an answer, so the first answer is a failure if there is any. */
bool request_send_all(int socket, struct request *requests, size_t count)
{
	struct iovec parts[count];
	struct {
		struct nlmsghdr head;
		struct nlmsgerr status;
	} answer;

	requests[count - 1].head.nlmsg_flags |= NLM_F_ACK;
	for (size_t i = 0; i < count; i++)
		parts[i] = (struct iovec){ &requests[i], requests[i].head.nlmsg_len };
	if (writev(socket, parts, count) < 0 || recv(socket, &answer, sizeof(answer), 0) < 0)
		return false;
	errno = -answer.status.error;
	return !errno;
}

bool request_send(int socket, struct request *request)
{
	return request_send_all(socket, request, 1);
}
