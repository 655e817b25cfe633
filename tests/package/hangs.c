// SPDX-License-Identifier: GPL-2.0
/* A test that hangs: its send waits for a receive that nobody posts. */
#include <stdio.h>
#include <unistd.h>

#include "alone.h"

int main(void)
{
	struct ibv_send_wr send = { .wr_id = 7, .opcode = IBV_WR_SEND }, *bad;

	must(ibv_post_send(qp_alone(), &send, &bad), "post");
	puts("ready");
	fflush(stdout);
	pause();
}
