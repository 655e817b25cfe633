// SPDX-License-Identifier: GPL-2.0
/*
 * serves FILE COMMAND: registers a read-only, shared mapping of the file, runs the command,
 * and then prints the first bytes of the region, which an RDMA WRITE has fetched.
 */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "alone.h"

#define SIZE 4

static void write_to(struct ibv_qp *qp, const struct ibv_mr *to, const struct ibv_mr *from)
{
	struct ibv_sge sge = { (uintptr_t)from->addr, SIZE, from->lkey };
	struct ibv_send_wr *bad, write = {
		.sg_list = &sge, .num_sge = 1, .opcode = IBV_WR_RDMA_WRITE,
		.send_flags = IBV_SEND_SIGNALED, .wr.rdma = { (uintptr_t)to->addr, to->rkey },
	};
	struct ibv_wc wc;

	must(ibv_post_send(qp, &write, &bad), "post");
	while (!ibv_poll_cq(qp->send_cq, 1, &wc))
		;
	must(wc.status, "write");
}

int main(int argc, char **argv)
{
	static char text[SIZE + 1];
	struct ibv_qp *qp = qp_alone();
	struct ibv_mr *from, *to;
	void *map;

	if (argc != 3)
		errx(2, "usage: serves FILE COMMAND");
	map = mmap(NULL, SIZE, PROT_READ, MAP_SHARED, open(argv[1], O_RDONLY), 0);
	from = ibv_reg_mr(qp->pd, map, SIZE, 0);
	to = ibv_reg_mr(qp->pd, text, SIZE, IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE);
	must(!from || !to, "register");
	must(system(argv[2]), argv[2]);
	write_to(qp, to, from);
	puts(text);
}
