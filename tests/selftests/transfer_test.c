// SPDX-License-Identifier: GPL-2.0
/* Each opcode that moves data, on each connected transport, in each shape. */
#include "lib/selftest.h"

#define MAX_SGE 32
#define MAX_INLINE 512

FIXTURE(transfer) {
	struct endpoint a, b;
	struct endpoint *src, *dst;
};

FIXTURE_VARIANT(transfer) {
	enum ibv_qp_type type;
	enum ibv_wr_opcode opcode;
};

FIXTURE_VARIANT_ADD(transfer, rc_send) { IBV_QPT_RC, IBV_WR_SEND };
FIXTURE_VARIANT_ADD(transfer, rc_send_imm) { IBV_QPT_RC, IBV_WR_SEND_WITH_IMM };
FIXTURE_VARIANT_ADD(transfer, rc_write) { IBV_QPT_RC, IBV_WR_RDMA_WRITE };
FIXTURE_VARIANT_ADD(transfer, rc_write_imm) { IBV_QPT_RC, IBV_WR_RDMA_WRITE_WITH_IMM };
FIXTURE_VARIANT_ADD(transfer, rc_read) { IBV_QPT_RC, IBV_WR_RDMA_READ };
FIXTURE_VARIANT_ADD(transfer, uc_send) { IBV_QPT_UC, IBV_WR_SEND };
FIXTURE_VARIANT_ADD(transfer, uc_send_imm) { IBV_QPT_UC, IBV_WR_SEND_WITH_IMM };
FIXTURE_VARIANT_ADD(transfer, uc_write) { IBV_QPT_UC, IBV_WR_RDMA_WRITE };
FIXTURE_VARIANT_ADD(transfer, uc_write_imm) { IBV_QPT_UC, IBV_WR_RDMA_WRITE_WITH_IMM };

FIXTURE_SETUP(transfer)
{
	bool read = variant->opcode == IBV_WR_RDMA_READ;

	pair_open(&self->a, &self->b,
		  OPTS(.type = variant->type, .size = 320 * KIB, .sge = MAX_SGE,
		       .max_inline = MAX_INLINE));
	self->src = read ? &self->b : &self->a;
	self->dst = read ? &self->a : &self->b;
}

FIXTURE_TEARDOWN(transfer)
{
	pair_close(&self->a, &self->b);
}

/* Give the request its remote side, from @off to the buffer's end, and post it. */
static void post_to(struct endpoint *a, struct endpoint *b, struct request *req, size_t off)
{
	/* A WRITE's receive leaves its buffer alone, so that one lies elsewhere. */
	if (req->wr.opcode == IBV_WR_RDMA_WRITE_WITH_IMM)
		post_recv(b, 2, b->size - 8, 8);
	else if (takes_recv(req->wr.opcode))
		post_recv(b, 2, off, b->size - off);
	request_target(req, b->self.addr + off, b->self.rkey);
	post(a, req);
}

TEST_F(transfer, sizes_and_alignments)
{
	static const struct {
		__u32 len, local, remote;
	} cases[] = {
		{ 0, 0, 0 }, { 1, 0, 0 }, { 2, 4095, 4095 }, { 7, 1, 2 }, { 8, 0, 0 },
		{ 9, 4090, 3 }, { 63, 5, 4070 }, { 1024, 0, 0 }, { 1025, 1, 0 },
		{ 4095, 1, 2 }, { 4096, 0, 0 }, { 4096, 0, 1 }, { 4097, 4095, 0 },
		{ 65537, 77, 4001 }, { 300001, 4097, 13 }, { 320 * KIB, 0, 0 },
	};
	bool read = self->src == &self->b;
	struct request req;

	for (unsigned int i = 0; i < ARRAY_SIZE(cases); i++) {
		__u32 len = cases[i].len, local = cases[i].local, remote = cases[i].remote;
		size_t from = read ? remote : local, to = read ? local : remote;

		ep_blank(self->src);
		ep_blank(self->dst);
		fill(self->src->buf + from, len, i);
		request_init(&req, &self->a, variant->opcode, 1, local, len);
		post_to(&self->a, &self->b, &req, remote);

		ASSERT_TRUE(completes_exactly(&self->a, &self->b, variant->opcode, len));
		ASSERT_TRUE(ep_holds(self->dst, to, len, i));
		ASSERT_TRUE(ep_holds(self->src, from, len, i));
	}
}

/* Uneven pieces, some empty, in falling order and with gaps between them. */
static __u32 scatter(struct endpoint *ep, struct ibv_sge *sge, __u32 step)
{
	__u32 total = 0;

	for (int i = 0; i < MAX_SGE; i++) {
		sge[i] = ep_sge(ep, (MAX_SGE - i) * 8191, i % 7 == 3 ? 0 : i * step + 1);
		total += sge[i].length;
	}
	return total;
}

/* Move @len bytes between the pieces and @flat; a gather blanks what it took. */
static void move_pieces(const struct ibv_sge *sge, __u8 *flat, __u32 len, bool gather)
{
	for (; len; sge++) {
		__u32 part = sge->length < len ? sge->length : len;
		void *piece = (void *)(uintptr_t)sge->addr;

		memcpy(gather ? flat : piece, gather ? piece : flat, part);
		if (gather)
			memset(piece, BLANK, part);
		flat += part;
		len -= part;
	}
}

TEST_F(transfer, longest_sge_lists)
{
	struct ibv_sge local[MAX_SGE], remote[MAX_SGE], *to = remote, *from = local;
	__u32 len = scatter(&self->a, local, 173);
	__u8 *flat = buffer_alloc(len);
	struct request req;

	remote[0] = ep_sge(&self->b, 0, len);
	if (self->src == &self->b) {
		from = remote;
		to = local;
	}
	fill(flat, len, 1);
	move_pieces(from, flat, len, false);

	request_init(&req, &self->a, variant->opcode, 1, 0, 0);
	req.wr.sg_list = local;
	req.wr.num_sge = MAX_SGE;
	if (variant->opcode == IBV_WR_SEND || variant->opcode == IBV_WR_SEND_WITH_IMM) {
		scatter(&self->b, remote, 211);
		ASSERT_EQ(0, try_post_recv(&self->b, 2, remote, MAX_SGE));
		post(&self->a, &req);
	} else {
		post_to(&self->a, &self->b, &req, 0);
	}

	ASSERT_TRUE(completes_exactly(&self->a, &self->b, variant->opcode, len));
	move_pieces(to, flat, len, true);
	ASSERT_TRUE(is_filled(flat, len, 1));
	ASSERT_TRUE(ep_untouched(self->dst));
}

TEST_F(transfer, inline_data_needs_no_key)
{
	static const __u32 sizes[] = { 0, 1, 16, 17, 511, MAX_INLINE };
	__u8 data[MAX_INLINE];
	struct request req;

	if (variant->opcode == IBV_WR_RDMA_READ) {
		/* The provider has put the buffer's contents in place of its SGE. */
		request_init(&req, &self->a, variant->opcode, 1, 0, 16);
		req.wr.send_flags |= IBV_SEND_INLINE;
		post(&self->a, &req);
		ASSERT_TRUE(fails_with(&self->a, IBV_WC_LOC_QP_OP_ERR));
		return;
	}

	for (unsigned int i = 0; i < ARRAY_SIZE(sizes); i++) {
		__u32 len = sizes[i], half = len / 2;
		struct ibv_sge sge[] = {
			{ .addr = (uintptr_t)data, .length = half },
			{ .addr = (uintptr_t)data + half, .length = len - half },
		};

		ep_blank(&self->b);
		fill(data, len, i);
		request_init(&req, &self->a, variant->opcode, 1, 0, 0);
		req.wr.sg_list = sge;
		req.wr.num_sge = ARRAY_SIZE(sge);
		req.wr.send_flags |= IBV_SEND_INLINE;
		post_to(&self->a, &self->b, &req, 4000);
		memset(data, 0, sizeof(data));
		ASSERT_TRUE(completes_exactly(&self->a, &self->b, variant->opcode, len));
		ASSERT_TRUE(ep_holds(&self->b, 4000, len, i));
	}
}

TEST_F(transfer, empty_message_needs_no_key)
{
	struct request req;

	if (takes_recv(variant->opcode))
		post_recv(&self->b, 2, 0, 0);
	request_init(&req, &self->a, variant->opcode, 1, 0, 0);
	request_target(&req, 0, 0);
	post(&self->a, &req);
	ASSERT_TRUE(completes_exactly(&self->a, &self->b, variant->opcode, 0));
}

TEST_HARNESS_MAIN
