// SPDX-License-Identifier: GPL-2.0
/* Shared receive queues. */
#include "lib/selftest.h"

#define DEPTH 10
#define SLOT 128

/*
 * Two senders, each connected to a receiver on the SRQ. The SRQ has the first
 * receiver's PD and buffer; the second has a PD of its own.
 */
FIXTURE(srq) {
	struct ibv_srq *srq;
	struct endpoint tx[2], rx[2];
	size_t header;
};

FIXTURE_VARIANT(srq) {
	enum ibv_qp_type type;
};

FIXTURE_VARIANT_ADD(srq, rc) { IBV_QPT_RC };
FIXTURE_VARIANT_ADD(srq, ud) { IBV_QPT_UD };

FIXTURE_SETUP(srq)
{
	struct ibv_pd *pd = open_pd(NULL);

	self->srq = srq_open(pd, DEPTH);
	for (int i = 0; i < 2; i++) {
		ep_open(&self->tx[i], OPTS(.type = variant->type, .pd = pd));
		ep_open(&self->rx[i], OPTS(.type = variant->type, .srq = self->srq,
					   .pd = i ? ibv_alloc_pd(pd->context) : pd));
		pair_connect(&self->tx[i], &self->rx[i]);
	}
	self->header = variant->type == IBV_QPT_UD ? GRH_SIZE : 0;
}

FIXTURE_TEARDOWN(srq)
{
	EXPECT_EQ(EBUSY, ibv_destroy_srq(self->srq));
	for (int i = 0; i < 2; i++)
		pair_close(&self->tx[i], &self->rx[i]);
	EXPECT_EQ(0, ibv_destroy_srq(self->srq));
}

static void post_slots(struct endpoint *rx, int first, int count)
{
	for (int id = first; id < first + count; id++)
		post_recv(rx, id, id * SLOT, SLOT);
}

/* A message over connection @i takes the receive @id. */
static bool takes(FIXTURE_DATA(srq) * self, int i, int id)
{
	fill(self->tx[i].buf, 50, id);
	post_op(&self->tx[i], IBV_WR_SEND, id, 0, 50);
	return send_ok(&self->tx[i], id) && recv_ok(&self->rx[i], id) &&
	       is_filled(self->rx[0].buf + id * SLOT + self->header, 50, id);
}

static struct ibv_srq_attr query(struct ibv_srq *srq)
{
	struct ibv_srq_attr attr;

	must(!ibv_query_srq(srq, &attr));
	return attr;
}

static int resize(struct ibv_srq *srq, __u32 max_wr)
{
	return ibv_modify_srq(srq, &(struct ibv_srq_attr){ .max_wr = max_wr }, IBV_SRQ_MAX_WR);
}

static int set_limit(struct ibv_srq *srq, __u32 limit)
{
	return ibv_modify_srq(srq, &(struct ibv_srq_attr){ .srq_limit = limit }, IBV_SRQ_LIMIT);
}

TEST_F(srq, qps_take_receives_in_order)
{
	for (int first = 0; first < 4 * DEPTH; first += DEPTH) {
		post_slots(self->rx, first, DEPTH);
		for (int id = first; id < first + DEPTH; id++)
			ASSERT_TRUE(takes(self, id % 3 == 1, id));
	}
}

TEST_F(srq, empty_queue_delays_rc_and_drops_ud)
{
	post_op(self->tx, IBV_WR_SEND, 1, 0, 8);
	ASSERT_TRUE(cq_stays_empty(self->rx->rcq));
	post_slots(self->rx, 2, 1);
	ASSERT_TRUE(send_ok(self->tx, 1));
	ASSERT_TRUE(variant->type == IBV_QPT_RC ? recv_ok(self->rx, 2) : takes(self, 0, 2));
}

TEST_F(srq, buffer_in_the_qps_pd_is_refused)
{
	post_slots(&self->rx[1], 2, 1);
	post_op(&self->tx[1], IBV_WR_SEND, 1, 0, 8);
	ASSERT_TRUE(recv_ends(&self->rx[1], 2, IBV_WC_LOC_PROT_ERR));
	ASSERT_TRUE(send_ends(&self->tx[1], 1, variant->type == IBV_QPT_RC ?
			      IBV_WC_REM_OP_ERR : IBV_WC_SUCCESS));
	ASSERT_TRUE(ep_untouched(&self->rx[1]));
	ASSERT_TRUE(event_comes(self->srq->context, IBV_EVENT_QP_LAST_WQE_REACHED,
				self->rx[1].qp));
}

TEST_F(srq, limit_event_comes_once_below_the_limit)
{
	struct ibv_context *ctx = self->srq->context;

	post_slots(self->rx, 0, 5);
	ASSERT_EQ(EINVAL, set_limit(self->srq, query(self->srq).max_wr + 1));
	ASSERT_EQ(0, set_limit(self->srq, 4));
	ASSERT_TRUE(takes(self, 0, 0));
	ASSERT_TRUE(no_event(ctx));
	ASSERT_EQ(4, query(self->srq).srq_limit);

	ASSERT_TRUE(takes(self, 1, 1));
	ASSERT_TRUE(event_comes(ctx, IBV_EVENT_SRQ_LIMIT_REACHED, self->srq));
	ASSERT_EQ(0, query(self->srq).srq_limit);
	ASSERT_TRUE(takes(self, 0, 2));
	ASSERT_TRUE(no_event(ctx));

	ASSERT_EQ(0, set_limit(self->srq, 2));
	ASSERT_TRUE(takes(self, 0, 3));
	ASSERT_TRUE(event_comes(ctx, IBV_EVENT_SRQ_LIMIT_REACHED, self->srq));
}

TEST_F(srq, resize_keeps_receives)
{
	/* Leave the receives wrapped around the ring's end. */
	post_slots(self->rx, 0, DEPTH);
	for (int id = 0; id < DEPTH; id++)
		ASSERT_TRUE(takes(self, 0, id));
	post_slots(self->rx, 0, DEPTH);

	ASSERT_EQ(EINVAL, resize(self->srq, DEPTH - 1));
	ASSERT_EQ(0, resize(self->srq, 100));
	ASSERT_LE(100, query(self->srq).max_wr);
	post_slots(self->rx, DEPTH, 100 - DEPTH);
	for (int id = 0; id < 100; id++) {
		if (id == 97)
			ASSERT_EQ(0, resize(self->srq, 3));
		ASSERT_TRUE(takes(self, id % 2, id));
	}
	ASSERT_GT(100, query(self->srq).max_wr);
}

TEST_F(srq, failed_qp_leaves_the_receives_to_others)
{
	struct endpoint *failed = &self->rx[1];

	post_slots(self->rx, 0, 1);
	ASSERT_EQ(0, ep_move(failed, IBV_QPS_ERR));
	ASSERT_TRUE(event_comes(failed->ctx, IBV_EVENT_QP_LAST_WQE_REACHED, failed->qp));
	ASSERT_TRUE(no_event(failed->ctx));
	ASSERT_FALSE(poll_one(failed->rcq));
	ASSERT_EQ(0, ep_move(failed, IBV_QPS_RESET));
	ASSERT_TRUE(takes(self, 0, 0));

	/* RESET has made the event due again. */
	ep_bring_up(failed, IBV_QPS_RTS);
	ASSERT_EQ(0, ep_move(failed, IBV_QPS_ERR));
	ASSERT_TRUE(event_comes(failed->ctx, IBV_EVENT_QP_LAST_WQE_REACHED, failed->qp));
}

TEST_HARNESS_MAIN
