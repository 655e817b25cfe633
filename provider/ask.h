/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Puts a struct lb_ask_cmd to the driver. This needs nothing private of libibverbs. */
#ifndef LB_PROVIDER_ASK_H
#define LB_PROVIDER_ASK_H

#include <stddef.h>
#include <stdint.h>

/* A command or its response. @data has the core's part, and then the driver's. */
struct lb_command_part {
	void *data;
	size_t core_size;
	size_t driver_size;
};

/* Write an extended command, with no help from libibverbs. Returns an errno. */
int lb_write_command(int cmd_fd, uint32_t number, struct lb_command_part command,
		     struct lb_command_part response);

/* Returns an errno. @flags gets the answer to LB_ASK_FLAGS, and may be NULL. */
int lb_ask(int cmd_fd, uint32_t verb, uint64_t argument, uint64_t *flags);

#endif
