// SPDX-License-Identifier: GPL-2.0
/*
 * RC requests that cannot run yet. A slow machine only lengthens a wait, so
 * these tests hold each wait to its lower bound.
 */
#include "lib/selftest.h"

#define TIMEOUT 12
#define TIMEOUT_US ((4096 << TIMEOUT) / 1000)
#define RNR_TIMER 22
#define RNR_TIMER_US 20480
#define RNR_TIMER_SHORTEST 1
#define RNR_TIMER_LONGEST 0
#define RNR_TIMER_LONGEST_US 655360

FIXTURE(retry) {
	struct endpoint a, b;
};

FIXTURE_SETUP(retry)
{
	ep_open(&self->a, NULL);
	ep_open(&self->b, NULL);
	self->a.attr.timeout = TIMEOUT;
	self->a.attr.retry_cnt = 2;
	fill(self->a.buf, 100, 1);
}

FIXTURE_TEARDOWN(retry)
{
	pair_close(&self->a, &self->b);
}

static bool gives_up(struct endpoint *ep, enum ibv_wr_opcode opcode,
		     enum ibv_wc_status status, __u64 earliest_us)
{
	__u64 start = now_us(), took;

	post_op(ep, opcode, 1, 0, 100);
	if (!fails_with(ep, status))
		return false;
	took = now_us() - start;
	return took >= earliest_us ||
	       complain("gave up after %llu us, not %llu", took, earliest_us);
}

static bool times_out(struct endpoint *ep)
{
	return gives_up(ep, IBV_WR_RDMA_WRITE, IBV_WC_RETRY_EXC_ERR,
			(ep->attr.retry_cnt + 1) * TIMEOUT_US);
}

TEST_F(retry, rnr_count_times_the_responders_timer)
{
	static const int counts[] = { 0, 1, 6 };
	struct endpoint *a = &self->a, *b = &self->b;

	a->attr.min_rnr_timer = RNR_TIMER_SHORTEST;
	b->attr.min_rnr_timer = RNR_TIMER;
	for (unsigned int i = 0; i < ARRAY_SIZE(counts); i++) {
		a->attr.rnr_retry = counts[i];
		pair_connect(a, b);
		ASSERT_TRUE(gives_up(a, i % 2 ? IBV_WR_RDMA_WRITE_WITH_IMM : IBV_WR_SEND,
				     IBV_WC_RNR_RETRY_EXC_ERR, counts[i] * RNR_TIMER_US));
		ASSERT_EQ(IBV_QPS_RTS, ep_state(b));
	}
	ASSERT_TRUE(no_event(b->ctx));
}

TEST_F(retry, rnr_timer_0_is_the_longest)
{
	self->a.attr.rnr_retry = 1;
	self->b.attr.min_rnr_timer = RNR_TIMER_LONGEST;
	pair_connect(&self->a, &self->b);
	ASSERT_TRUE(gives_up(&self->a, IBV_WR_SEND, IBV_WC_RNR_RETRY_EXC_ERR,
			     RNR_TIMER_LONGEST_US));
}

/* The wait also outlasts the timeout, which an RNR answer must keep at bay. */
TEST_F(retry, rnr_count_7_is_endless)
{
	struct endpoint *a = &self->a, *b = &self->b;

	b->attr.min_rnr_timer = RNR_TIMER_SHORTEST;
	pair_connect(a, b);
	post_op(a, IBV_WR_SEND, 1, 0, 100);
	ASSERT_FALSE(within(10 * TIMEOUT_US, poll_one(a->scq)));
	post_recv(b, 2, 0, 100);
	ASSERT_TRUE(send_ok(a, 1));
	ASSERT_TRUE(recv_ok(b, 2));
	ASSERT_TRUE(ep_holds(b, 0, 100, 1));
}

TEST_F(retry, each_request_gets_the_whole_rnr_count)
{
	struct endpoint *a = &self->a, *b = &self->b;

	a->attr.rnr_retry = 6;
	b->attr.min_rnr_timer = RNR_TIMER_LONGEST;
	pair_connect(a, b);
	post_op(a, IBV_WR_SEND, 5, 0, 100);
	ASSERT_TRUE(cq_stays_empty(a->scq));
	post_recv(b, 6, 0, 100);
	ASSERT_TRUE(send_ok(a, 5));

	b->attr.min_rnr_timer = RNR_TIMER;
	ASSERT_EQ(0, ep_modify(b, IBV_QPS_RTS, IBV_QP_MIN_RNR_TIMER));
	ASSERT_TRUE(gives_up(a, IBV_WR_SEND, IBV_WC_RNR_RETRY_EXC_ERR, 6 * RNR_TIMER_US));
}

TEST_F(retry, absent_peer_and_count_7_is_seven)
{
	static const int counts[] = { 0, 1, 7 };
	struct endpoint *a = &self->a, *b = &self->b;

	ASSERT_EQ(0, ibv_destroy_qp(b->qp));
	b->qp = NULL;
	for (unsigned int i = 0; i < ARRAY_SIZE(counts); i++) {
		a->attr.retry_cnt = counts[i];
		ep_connect(a, &b->self);
		ASSERT_TRUE(times_out(a));
	}
	ASSERT_TRUE(ep_untouched(b));
}

TEST_F(retry, peer_in_a_state_that_does_not_answer)
{
	static const int states[] = { IBV_QPS_RESET, IBV_QPS_INIT, IBV_QPS_ERR };
	struct endpoint *a = &self->a, *b = &self->b;

	for (unsigned int i = 0; i < ARRAY_SIZE(states); i++) {
		pair_connect(a, b);
		if (states[i] == IBV_QPS_INIT)
			ASSERT_EQ(0, ep_move(b, IBV_QPS_RESET));
		ASSERT_EQ(0, ep_move(b, states[i]));
		ASSERT_TRUE(times_out(a));
	}
	ASSERT_TRUE(ep_untouched(b));
}

TEST_F(retry, peer_connected_elsewhere)
{
	struct endpoint *a = &self->a, *b = &self->b, c;

	ep_open(&c, NULL);
	pair_connect(b, &c);
	ep_connect(a, &b->self);
	ASSERT_TRUE(times_out(a));
	ASSERT_TRUE(ep_untouched(b));
	ASSERT_TRUE(no_event(b->ctx));
	ASSERT_TRUE(can_send(&c, b));
}

TEST_F(retry, peer_expects_another_gid)
{
	struct address wrong = self->a.self;

	wrong.gid.raw[15] ^= 0x55;
	ep_connect(&self->a, &self->b.self);
	ep_connect(&self->b, &wrong);
	ASSERT_TRUE(times_out(&self->a));
	ASSERT_TRUE(ep_untouched(&self->b));
}

TEST_F(retry, peer_of_another_transport)
{
	struct endpoint uc;

	ep_open(&uc, OPTS(.type = IBV_QPT_UC));
	pair_connect(&self->a, &uc);
	ASSERT_TRUE(times_out(&self->a));
	ASSERT_TRUE(ep_untouched(&uc));
}

TEST_F(retry, peer_destroyed_during_an_rnr_wait)
{
	struct endpoint *a = &self->a, *b = &self->b;

	pair_connect(a, b);
	post_op(a, IBV_WR_SEND, 1, 0, 100);
	ASSERT_TRUE(cq_stays_empty(a->scq));
	ASSERT_EQ(0, ibv_destroy_qp(b->qp));
	b->qp = NULL;
	ASSERT_TRUE(fails_with(a, IBV_WC_RETRY_EXC_ERR));
}

/* Timeout 0 never expires. 18 is about a second, and allows seven retries. */
TEST_F(retry, late_peer_is_reached)
{
	static const int waits[][2] = { { 0, 0 }, { 18, 7 } };
	struct endpoint *a = &self->a, *b = &self->b;

	for (unsigned int i = 0; i < ARRAY_SIZE(waits); i++) {
		a->attr.timeout = waits[i][0];
		a->attr.retry_cnt = waits[i][1];
		ep_blank(b);
		ASSERT_EQ(0, ep_move(b, IBV_QPS_RESET));
		ep_connect(a, &b->self);
		post_op(a, IBV_WR_RDMA_WRITE, 1, 0, 100);
		ASSERT_TRUE(cq_stays_empty(a->scq));

		ep_connect(b, &a->self);
		ASSERT_TRUE(send_ok(a, 1));
		ASSERT_TRUE(ep_holds(b, 0, 100, 1));
	}
}

TEST_HARNESS_MAIN
