// SPDX-License-Identifier: GPL-2.0
/* Messages long enough to be copied in chunks, of which an idle CPU takes some. */
#include "lib/observe.h"
#include "lib/paged.h"
#include "lib/selftest.h"

#define SIZE (5 * MIB)
#define LENGTH (4 * MIB + 4099)
#define ROUNDS 3

FIXTURE(split) {
	struct endpoint a, b;
};

FIXTURE_VARIANT(split) {
	bool on_demand;
};

FIXTURE_VARIANT_ADD(split, pinned) { false };
FIXTURE_VARIANT_ADD(split, on_demand) { true };

FIXTURE_SETUP(split)
{
	pair_open(&self->a, &self->b,
		  OPTS(.size = SIZE, .access = variant->on_demand ? ACCESS_PAGED : ACCESS_ALL));
}

FIXTURE_TEARDOWN(split)
{
	pair_close(&self->a, &self->b);
}

/* The two sides start at different places in their pages. */
TEST_F(split, every_byte_lands_in_its_place)
{
	static const enum ibv_wr_opcode opcodes[ROUNDS] = {
		IBV_WR_RDMA_WRITE, IBV_WR_RDMA_READ, IBV_WR_SEND,
	};
	struct endpoint *a = &self->a, *b = &self->b;
	const size_t near = 13, far = 5001;
	struct request req;

	for (int i = 0; i < ROUNDS; i++) {
		bool reads = opcodes[i] == IBV_WR_RDMA_READ;

		ep_blank(a);
		ep_blank(b);
		fill(reads ? b->buf + far : a->buf + near, LENGTH, i + 1);
		if (takes_recv(opcodes[i]))
			post_recv(b, 2, far, LENGTH);
		request_init(&req, a, opcodes[i], 1, near, LENGTH);
		request_target(&req, b->self.addr + far, b->self.rkey);
		post(a, &req);
		ASSERT_TRUE(send_ok(a, 1));
		ASSERT_TRUE(ep_holds(a, near, LENGTH, i + 1));
		ASSERT_TRUE(ep_holds(b, far, LENGTH, i + 1));
	}
}

static bool is_helped(struct endpoint *a, struct endpoint *b)
{
	long before = fresh_counter(NULL, "helped_chunks");

	ep_blank(b);
	post_op(a, IBV_WR_RDMA_WRITE, 1, 0, LENGTH);
	must(send_ok(a, 1) && ep_holds(b, 0, LENGTH, 1));
	return fresh_counter(NULL, "helped_chunks") > before;
}

/* A helper need not be in time for any one message. */
TEST_F(split, a_second_cpu_copies_chunks)
{
	if (sysconf(_SC_NPROCESSORS_ONLN) == 1 || !access("/sys/kernel/realtime", F_OK))
		SKIP(return, "no copy is split with one CPU, or with PREEMPT_RT");
	fill(self->a.buf, LENGTH, 1);
	ASSERT_TRUE(eventually(is_helped(&self->a, &self->b)));
}

TEST_F(split, sge_ends_within_a_slice)
{
	struct endpoint *a = &self->a, *b = &self->b;
	const __u32 first = MIB + 100 * KIB + 1;
	struct ibv_sge sge[] = { ep_sge(a, SIZE - first, first), ep_sge(a, 0, 3 * MIB) };
	struct request req;

	fill(a->buf, SIZE, 1);
	request_init(&req, a, IBV_WR_RDMA_WRITE, 1, 0, 0);
	req.wr.sg_list = sge;
	req.wr.num_sge = 2;
	post(a, &req);
	ASSERT_TRUE(send_ok(a, 1));
	ASSERT_EQ(0, memcmp(b->buf, a->buf + SIZE - first, first));
	ASSERT_EQ(0, memcmp(b->buf + first, a->buf, 3 * MIB));
	ASSERT_TRUE(is_blank(b->buf + first + 3 * MIB, SIZE - first - 3 * MIB));
}

/* An adapter reads ahead of where it writes, so programs move data down this way. */
TEST_F(split, overlapping_bytes_move_down_intact)
{
	struct endpoint *a = &self->a, *b = &self->b;
	struct ibv_mr *mr = ep_register(a, b->pd, a->opts.access);
	struct request req;

	for (int i = 0; i < ROUNDS; i++) {
		fill(a->buf + 8 * KIB, LENGTH, i + 1);
		request_init(&req, a, IBV_WR_RDMA_WRITE, 1, 8 * KIB, LENGTH);
		request_target(&req, a->self.addr, mr->rkey);
		post(a, &req);
		ASSERT_TRUE(send_ok(a, 1));
		ASSERT_TRUE(is_filled(a->buf, LENGTH, i + 1));
	}
	ASSERT_EQ(0, ibv_dereg_mr(mr));
}

/* The two ranges have different addresses, and the same pages. */
TEST_F(split, bytes_move_down_between_two_mappings)
{
	struct endpoint *a = &self->a, *b = &self->b;
	int fd = memfd_create("split", 0);
	struct ibv_mr *from, *to;
	struct request req;

	ASSERT_EQ(0, ftruncate(fd, SIZE));
	from = ibv_reg_mr(a->pd, map_fresh(NULL, SIZE, MAP_SHARED, fd), SIZE, a->opts.access);
	to = ibv_reg_mr(b->pd, map_fresh(NULL, SIZE, MAP_SHARED, fd), SIZE, b->opts.access);
	ASSERT_TRUE(from && to);
	for (int i = 0; i < 3 * ROUNDS; i++) {
		fill(from->addr + 8 * KIB, LENGTH, i + 1);
		request_init(&req, a, IBV_WR_RDMA_WRITE, 1, 0, 0);
		req.sge = (struct ibv_sge){ (uintptr_t)from->addr + 8 * KIB, LENGTH, from->lkey };
		req.wr.num_sge = 1;
		request_target(&req, (uintptr_t)to->addr, to->rkey);
		post(a, &req);
		ASSERT_TRUE(send_ok(a, 1));
		ASSERT_TRUE(is_filled(to->addr, LENGTH, i + 1));
	}
	ASSERT_EQ(0, ibv_dereg_mr(from) || ibv_dereg_mr(to));
}

TEST(page_that_has_gone_from_a_chunk_is_fetched)
{
	struct endpoint pair[2], *a = &pair[0], *b = &pair[1];

	pair_open(a, b, OPTS(.size = SIZE, .access = ACCESS_PAGED));
	for (int i = 0; i < ROUNDS; i++) {
		fill(a->buf, LENGTH, i + 1);
		for (size_t off = 100 * KIB; off < LENGTH; off += 300 * KIB)
			ASSERT_EQ(0, madvise(b->buf + off, 4 * KIB, MADV_DONTNEED));
		post_op(a, IBV_WR_RDMA_WRITE, 1, 0, LENGTH);
		ASSERT_TRUE(send_ok(a, 1));
		ASSERT_TRUE(ep_holds(b, 0, LENGTH, i + 1));
	}
	pair_close(a, b);
}

TEST_HARNESS_MAIN
