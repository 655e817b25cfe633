// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

#include <errno.h>
#include <string.h>
#include <unistd.h>
#include <rdma/loopback-abi.h>

#include "ask.h"

/* The commands count in these. */
#define LB_WORD 8

int lb_write_command(int cmd_fd, uint32_t number, struct lb_command_part command,
		     struct lb_command_part response)
{
	struct {
		struct ib_uverbs_cmd_hdr head;
		struct ib_uverbs_ex_cmd_hdr more;
		char body[64];
	} message = {
		.head.command = IB_USER_VERBS_CMD_FLAG_EXTENDED | number,
		.head.in_words = command.core_size / LB_WORD,
		.head.out_words = response.core_size / LB_WORD,
		.more.response = (uintptr_t)response.data,
		.more.provider_in_words = command.driver_size / LB_WORD,
		.more.provider_out_words = response.driver_size / LB_WORD,
	};
	size_t size = command.core_size + command.driver_size;

	if (size > sizeof(message.body))
		return E2BIG;
	memcpy(message.body, command.data, size);
	return write(cmd_fd, &message, offsetof(typeof(message), body) + size) < 0 ? errno : 0;
}

int lb_ask(int cmd_fd, uint32_t verb, uint64_t argument, uint64_t *flags)
{
	struct {
		struct ib_uverbs_ex_query_device core;
		struct lb_ask_cmd question;
	} cmd = { .question = { .verb = verb, .argument = argument } };
	struct {
		struct ib_uverbs_ex_query_device_resp core;
		struct lb_ask_resp answer;
	} resp = {};
	struct lb_command_part in = { &cmd, sizeof(cmd.core), sizeof(cmd.question) };
	struct lb_command_part out = { &resp, sizeof(resp.core), sizeof(resp.answer) };
	int err = lb_write_command(cmd_fd, IB_USER_VERBS_EX_CMD_QUERY_DEVICE, in, out);

	if (flags)
		*flags = resp.answer.flags;
	return err;
}
