// SPDX-License-Identifier: GPL-2.0
/* Regions of a dma-buf, which udmabuf makes of a memfd. */
#include <fcntl.h>
#include <linux/udmabuf.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "lib/report.h"
#include "lib/selftest.h"

#define SIZE (4 * MIB)
#define IOVA 0x700000000
#define RIGHTS (IBV_ACCESS_LOCAL_WRITE | ACCESS_REMOTE)

/* Returns the dma-buf, and in *@view the same memory, blank. */
static int export(__u8 **view)
{
	struct udmabuf_create create = {
		.memfd = memfd_create("buffer", MFD_ALLOW_SEALING),
		.size = SIZE,
	};
	int fd;

	must(!ftruncate(create.memfd, SIZE) && !fcntl(create.memfd, F_ADD_SEALS, F_SEAL_SHRINK));
	*view = mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, create.memfd, 0);
	must(*view != MAP_FAILED);
	memset(*view, BLANK, SIZE);
	fd = ioctl(open("/dev/udmabuf", O_RDWR), UDMABUF_CREATE, &create);
	must(fd >= 0);
	return fd;
}

FIXTURE(dmabuf) {
	struct endpoint a, b;
	__u8 *view;
	int fd;
};

FIXTURE_SETUP(dmabuf)
{
	if (!provider_is_ours())
		SKIP(return, "rxe's provider lacks dma-buf");
	if (access("/dev/udmabuf", F_OK))
		SKIP(return, "the kernel has no udmabuf");
	self->fd = export(&self->view);
	pair_open(&self->a, &self->b, OPTS(.size = SIZE));
}

FIXTURE_TEARDOWN(dmabuf)
{
}

TEST_F(dmabuf, is_written_and_read_at_its_offset)
{
	const size_t offset = 64 * KIB + 24, len = 3 * MIB;
	struct endpoint *a = &self->a;
	struct ibv_mr *mr;

	mr = ibv_reg_dmabuf_mr(self->b.pd, offset, len + 8, IOVA + 24, self->fd, RIGHTS);
	ASSERT_NE(NULL, mr);
	/* The region keeps the buffer. */
	ASSERT_EQ(0, close(self->fd));

	fill(a->buf, len, 1);
	post_at(a, IBV_WR_RDMA_WRITE, len, IOVA + 32, mr->rkey);
	ASSERT_TRUE(send_ok(a, 1) && is_filled(self->view + offset + 8, len, 1));
	ASSERT_TRUE(is_blank(self->view, offset + 8));
	ASSERT_TRUE(is_blank(self->view + offset + 8 + len, SIZE - offset - 8 - len));

	fill(self->view + offset, len, 2);
	post_at(a, IBV_WR_RDMA_READ, len, IOVA + 24, mr->rkey);
	ASSERT_TRUE(send_ok(a, 1) && ep_holds(a, 0, len, 2));
	post_at(a, IBV_WR_ATOMIC_FETCH_AND_ADD, 8, IOVA + 24, mr->rkey);
	ASSERT_TRUE(send_ok(a, 1) && is_filled(a->buf, 8, 2));

	post_at(a, IBV_WR_RDMA_WRITE, 9, IOVA + 24 + len, mr->rkey);
	ASSERT_TRUE(fails_with(a, IBV_WC_REM_ACCESS_ERR));
	ASSERT_EQ(0, ibv_dereg_mr(mr));
}

TEST_F(dmabuf, is_sent_from_and_keeps_its_rights)
{
	struct ibv_mr *mr = ibv_reg_dmabuf_mr(self->a.pd, 0, SIZE, 0, self->fd, 0);
	struct request req;

	ASSERT_NE(NULL, mr);
	fill(self->view, KIB, 1);
	post_recv(&self->b, 2, 0, KIB);
	request_init(&req, &self->a, IBV_WR_SEND, 1, 0, KIB);
	req.sge = (struct ibv_sge){ 0, KIB, mr->lkey };
	post(&self->a, &req);
	ASSERT_TRUE(recv_ok(&self->b, 2) && ep_holds(&self->b, 0, KIB, 1));

	post_at(&self->b, IBV_WR_RDMA_WRITE, 8, 0, mr->rkey);
	ASSERT_TRUE(fails_with(&self->b, IBV_WC_REM_ACCESS_ERR));
}

TEST_F(dmabuf, bad_registrations_say_why)
{
	struct ibv_pd *pd;
	int report;

	NEEDS_PART(strict);
	report = report_open();
	pd = open_pd(NULL);
	ASSERT_EQ(NULL, ibv_reg_dmabuf_mr(pd, 0, SIZE + 1, 0, self->fd, RIGHTS));
	ASSERT_EQ(EINVAL, errno);
	ASSERT_TRUE(reported(report, "refused", "an MR ends at byte 4194305 of a dma-buf of*"));
	ASSERT_EQ(NULL, ibv_reg_dmabuf_mr(pd, -8UL, 16, -8UL, self->fd, RIGHTS));
	ASSERT_TRUE(reported(report, "refused", "*is empty, or wraps"));
	ASSERT_EQ(NULL, ibv_reg_dmabuf_mr(pd, 0, 8, 0, report, RIGHTS));
	ASSERT_TRUE(reported(report, "refused", "descriptor %d is not a dma-buf", report));
}

/* Both have the address 0, and neither is the other. */
TEST_F(dmabuf, two_are_not_taken_for_one_in_strict_mode)
{
	static const enum ibv_wr_opcode opcodes[] = { IBV_WR_RDMA_READ, IBV_WR_RDMA_WRITE };
	int report, fds[] = { self->fd, export(&self->view) };
	struct request req[2];
	struct endpoint a, b;

	NEEDS_PART(strict);
	report = report_open();
	pair_open(&a, &b, NULL);
	for (int i = 0; i < 2; i++) {
		request_init(&req[i], &a, opcodes[i], i, i * KIB, 8);
		req[i].sge.addr = 0;
		req[i].sge.lkey = ibv_reg_dmabuf_mr(a.pd, 0, SIZE, 0, fds[i], RIGHTS)->lkey;
	}
	req[0].wr.next = &req[1].wr;
	post(&a, req);
	ASSERT_TRUE(send_ok(&a, 0) && send_ok(&a, 1));
	ASSERT_TRUE(report_ends(report));
}

TEST_HARNESS_MAIN
