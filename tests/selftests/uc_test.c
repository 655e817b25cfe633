// SPDX-License-Identifier: GPL-2.0
/* UC has no acknowledgements, so a sender never learns what became of a message. */
#include "lib/selftest.h"

FIXTURE(uc) {
	struct endpoint a, b;
};

FIXTURE_SETUP(uc)
{
	pair_open(&self->a, &self->b, OPTS(.type = IBV_QPT_UC));
	fill(self->a.buf, self->a.size, 1);
}

FIXTURE_TEARDOWN(uc)
{
	pair_close(&self->a, &self->b);
}

static bool is_dropped(struct endpoint *a, struct endpoint *b)
{
	return send_ok(a, 1) && cq_stays_empty(b->rcq) && ep_untouched(b) &&
	       ep_state(b) == IBV_QPS_RTS;
}

TEST_F(uc, message_without_a_receive_is_dropped)
{
	post_op(&self->a, IBV_WR_SEND, 1, 0, 8);
	ASSERT_TRUE(is_dropped(&self->a, &self->b));
	ASSERT_TRUE(can_send(&self->a, &self->b));
}

TEST_F(uc, bad_write_is_dropped_and_keeps_the_receive)
{
	struct endpoint *a = &self->a, *b = &self->b;

	post_recv(b, 2, 0, 8);
	post_at(a, IBV_WR_RDMA_WRITE, 8, b->self.addr, b->self.rkey ^ 1);
	ASSERT_TRUE(is_dropped(a, b));
	post_at(a, IBV_WR_RDMA_WRITE_WITH_IMM, 8, b->self.addr + b->size - 7, b->self.rkey);
	ASSERT_TRUE(is_dropped(a, b));

	post_op(a, IBV_WR_SEND, 1, 0, 8);
	ASSERT_TRUE(completes_exactly(a, b, IBV_WR_SEND, 8));
}

TEST_F(uc, write_without_the_qps_right_is_dropped)
{
	self->b.attr.qp_access_flags = 0;
	pair_connect(&self->a, &self->b);
	post_op(&self->a, IBV_WR_RDMA_WRITE, 1, 0, 8);
	ASSERT_TRUE(is_dropped(&self->a, &self->b));
	ASSERT_TRUE(no_event(self->b.ctx));
}

TEST_F(uc, peer_connected_elsewhere_hears_nothing)
{
	ep_connect(&self->b, &self->b.self);
	post_recv(&self->b, 2, 0, 8);
	post_op(&self->a, IBV_WR_SEND, 1, 0, 8);
	ASSERT_TRUE(is_dropped(&self->a, &self->b));
}

TEST_F(uc, receive_too_small_fails_only_that_receive)
{
	post_recv(&self->b, 2, 0, 7);
	post_op(&self->a, IBV_WR_SEND, 1, 0, 8);
	ASSERT_TRUE(send_ok(&self->a, 1));
	ASSERT_TRUE(recv_ends(&self->b, 2, IBV_WC_LOC_LEN_ERR));
	ASSERT_TRUE(is_blank(self->b.buf + 7, GUARD));
	ASSERT_TRUE(can_send(&self->a, &self->b));
}

TEST_F(uc, local_error_stops_only_the_send_queue)
{
	struct endpoint *a = &self->a, *b = &self->b;

	post_op(a, IBV_WR_SEND, 1, a->size, 8);
	ASSERT_TRUE(fails_with(a, IBV_WC_LOC_PROT_ERR));
	ASSERT_TRUE(can_send(b, a));
	ASSERT_EQ(0, ep_modify(a, IBV_QPS_RTS, 0));
	ASSERT_TRUE(can_send(a, b));
}

TEST_HARNESS_MAIN
