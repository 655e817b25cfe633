// SPDX-License-Identifier: GPL-2.0
/* The QP state machine, its attributes and its events. */
#include "lib/selftest.h"

FIXTURE(state) {
	struct endpoint a, b;
};

FIXTURE_VARIANT(state) {
	enum ibv_qp_type type;
};

FIXTURE_VARIANT_ADD(state, rc) { IBV_QPT_RC };
FIXTURE_VARIANT_ADD(state, uc) { IBV_QPT_UC };
FIXTURE_VARIANT_ADD(state, ud) { IBV_QPT_UD };

FIXTURE_SETUP(state)
{
	pair_open(&self->a, &self->b, OPTS(.type = variant->type));
}

FIXTURE_TEARDOWN(state)
{
	pair_close(&self->a, &self->b);
}

static void enter(struct endpoint *ep, enum ibv_qp_state state)
{
	ep_bring_up(ep, state < IBV_QPS_RTS ? state : IBV_QPS_RTS);
	if (state > IBV_QPS_RTS)
		must(!ep_move(ep, state));
}

TEST_F(state, every_transition)
{
	/* The columns are RESET, INIT, RTR, RTS, SQD, SQE and ERR. */
	static const bool allowed[][IBV_QPS_ERR + 1] = {
		[IBV_QPS_RESET] = { 1, 1, 0, 0, 0, 0, 0 },
		[IBV_QPS_INIT]  = { 1, 1, 1, 0, 0, 0, 1 },
		[IBV_QPS_RTR]   = { 1, 0, 0, 1, 0, 0, 1 },
		[IBV_QPS_RTS]   = { 1, 0, 0, 1, 1, 0, 1 },
		[IBV_QPS_SQD]   = { 1, 0, 0, 1, 1, 0, 1 },
		[IBV_QPS_ERR]   = { 1, 0, 0, 0, 0, 0, 1 },
	};
	struct endpoint *a = &self->a;

	for (int from = IBV_QPS_RESET; from <= IBV_QPS_ERR; from++) {
		/* Only a failed send leads to SQE. */
		if (from == IBV_QPS_SQE)
			continue;
		for (int to = IBV_QPS_RESET; to <= IBV_QPS_ERR; to++) {
			int mask = to == from + 1 ? required_attrs(variant->type, to) : 0;

			enter(a, from);
			ASSERT_EQ(allowed[from][to] ? 0 : EINVAL, ep_modify(a, to, mask))
				TH_LOG("from state %d to %d", from, to);
			ASSERT_EQ(allowed[from][to] ? to : from, ep_state(a));
		}
	}
}

TEST_F(state, each_required_attribute_is_required)
{
	struct endpoint *a = &self->a;

	enter(a, IBV_QPS_RESET);
	for (int to = IBV_QPS_INIT; to <= IBV_QPS_RTS; to++) {
		int mask = required_attrs(variant->type, to);

		for (int bit = 1; bit <= mask; bit <<= 1)
			if (mask & bit)
				ASSERT_EQ(EINVAL, ep_modify(a, to, mask & ~bit));
		ASSERT_EQ(EINVAL, ep_modify(a, to, mask | IBV_QP_CAP));
		ASSERT_EQ(to - 1, ep_state(a));
		ASSERT_EQ(0, ep_modify(a, to, mask));
	}
	ASSERT_TRUE(can_send(a, &self->b));
}

TEST_F(state, send_before_rts_is_refused_and_never_runs)
{
	struct endpoint *a = &self->a;
	struct request req;

	request_init(&req, a, IBV_WR_SEND, 1, 0, 8);
	for (int state = IBV_QPS_RESET; state < IBV_QPS_RTS; state++) {
		ASSERT_EQ(0, ep_move(a, state));
		ASSERT_EQ(EINVAL, try_post(a, &req.wr));
	}
	ASSERT_EQ(0, ep_move(a, IBV_QPS_RTS));
	ASSERT_TRUE(can_send(a, &self->b));
}

TEST_F(state, receive_posted_in_init_is_kept)
{
	struct endpoint *b = &self->b;

	enter(b, IBV_QPS_INIT);
	post_recv(b, 2, 0, 100);
	ASSERT_EQ(0, ep_move(b, IBV_QPS_RTR));
	ASSERT_EQ(0, ep_move(b, IBV_QPS_RTS));
	post_op(&self->a, IBV_WR_SEND, 1, 0, 8);
	ASSERT_TRUE(recv_ok(b, 2));
}

TEST_F(state, reset_discards_work_silently)
{
	struct endpoint *a = &self->a, *b = &self->b;

	ASSERT_EQ(0, ep_move(a, IBV_QPS_SQD));
	post_op(a, IBV_WR_SEND, 1, 0, 8);
	post_recv(b, 2, 0, 100);
	pair_connect(a, b);
	ASSERT_TRUE(can_send(a, b));
}

TEST_F(state, first_message_in_rtr_establishes_a_connection)
{
	struct endpoint *a = &self->a, *b = &self->b;

	/* The second round shows that RESET makes the event due again. */
	for (int round = 0; round < 2; round++) {
		ep_bring_up(a, IBV_QPS_RTS);
		ep_bring_up(b, IBV_QPS_RTR);
		ASSERT_TRUE(can_send(a, b));
		if (variant->type != IBV_QPT_UD)
			ASSERT_TRUE(event_comes(b->ctx, IBV_EVENT_COMM_EST, b->qp));
		ASSERT_TRUE(can_send(a, b));
		ASSERT_TRUE(no_event(b->ctx));
		ASSERT_EQ(IBV_QPS_RTR, ep_state(b));
	}
}

TEST_F(state, sqd_holds_sends_and_takes_receives)
{
	struct endpoint *a = &self->a, *b = &self->b;

	a->attr.en_sqd_async_notify = 1;
	ASSERT_EQ(0, ep_modify(a, IBV_QPS_SQD, IBV_QP_EN_SQD_ASYNC_NOTIFY));
	ASSERT_TRUE(event_comes(a->ctx, IBV_EVENT_SQ_DRAINED, a->qp));

	post_recv(b, 2, 0, 100);
	post_op(a, IBV_WR_SEND, 1, 0, 8);
	ASSERT_TRUE(can_send(b, a));
	ASSERT_TRUE(cq_stays_empty(a->scq));

	ASSERT_EQ(0, ep_modify(a, IBV_QPS_RTS, 0));
	ASSERT_TRUE(send_ok(a, 1));
	ASSERT_TRUE(recv_ok(b, 2));

	/* The event comes only when asked for. */
	ASSERT_EQ(0, ep_move(a, IBV_QPS_SQD));
	ASSERT_TRUE(no_event(a->ctx));
}

static struct ibv_qp_attr query(struct endpoint *ep, struct ibv_qp_init_attr *init)
{
	struct ibv_qp_init_attr unused;
	struct ibv_qp_attr attr;

	must(!ibv_query_qp(ep->qp, &attr, (IBV_QP_DEST_QPN << 1) - 1, init ?: &unused));
	return attr;
}

TEST(sqd_waits_for_the_request_under_way)
{
	struct endpoint a, b;

	pair_open(&a, &b, NULL);
	post_op(&a, IBV_WR_SEND, 1, 0, 8);
	ASSERT_TRUE(cq_stays_empty(a.scq));
	a.attr.en_sqd_async_notify = 1;
	ASSERT_EQ(0, ep_modify(&a, IBV_QPS_SQD, IBV_QP_EN_SQD_ASYNC_NOTIFY));
	post_op(&a, IBV_WR_RDMA_WRITE, 2, 0, 8);
	ASSERT_TRUE(no_event(a.ctx));
	ASSERT_TRUE(query(&a, NULL).sq_draining);

	post_recv(&b, 3, 0, 8);
	ASSERT_TRUE(send_ok(&a, 1));
	ASSERT_TRUE(event_comes(a.ctx, IBV_EVENT_SQ_DRAINED, a.qp));
	ASSERT_FALSE(query(&a, NULL).sq_draining);
	ASSERT_TRUE(cq_stays_empty(a.scq));

	a.attr.retry_cnt = 2;
	ASSERT_EQ(0, ep_modify(&a, IBV_QPS_SQD, IBV_QP_RETRY_CNT));
	ASSERT_EQ(2, query(&a, NULL).retry_cnt);
}

TEST(query_returns_what_was_set)
{
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr got;
	struct endpoint a, b;

	ep_open(&a, OPTS(.depth = 100, .sge = 3, .max_inline = 99, .signal_all = true));
	ep_open(&b, NULL);
	a.attr.qp_access_flags = IBV_ACCESS_REMOTE_READ;
	a.attr.path_mtu = IBV_MTU_512;
	a.attr.rq_psn = 0x123456;
	a.attr.sq_psn = 0xabcdef;
	a.attr.max_rd_atomic = 2;
	a.attr.max_dest_rd_atomic = 8;
	a.attr.min_rnr_timer = 9;
	a.attr.timeout = 17;
	a.attr.retry_cnt = 5;
	a.attr.rnr_retry = 3;
	a.attr.ah_attr.grh.traffic_class = 0x28;
	a.attr.ah_attr.grh.flow_label = 0x54321;
	ep_connect(&a, &b.self);
	got = query(&a, &init);

	EXPECT_EQ(IBV_QPS_RTS, got.qp_state);
	EXPECT_EQ(IBV_QPS_RTS, got.cur_qp_state);
	EXPECT_EQ(PORT, got.port_num);
	EXPECT_EQ(IBV_ACCESS_REMOTE_READ, got.qp_access_flags);
	EXPECT_EQ(IBV_MTU_512, got.path_mtu);
	EXPECT_EQ(b.self.qpn, got.dest_qp_num);
	EXPECT_EQ(0x123456, got.rq_psn);
	EXPECT_EQ(0xabcdef, got.sq_psn);
	EXPECT_EQ(2, got.max_rd_atomic);
	EXPECT_EQ(8, got.max_dest_rd_atomic);
	EXPECT_EQ(9, got.min_rnr_timer);
	EXPECT_EQ(17, got.timeout);
	EXPECT_EQ(5, got.retry_cnt);
	EXPECT_EQ(3, got.rnr_retry);
	EXPECT_TRUE(got.ah_attr.is_global);
	EXPECT_EQ(0x28, got.ah_attr.grh.traffic_class);
	EXPECT_EQ(0x54321, got.ah_attr.grh.flow_label);
	EXPECT_EQ(0, memcmp(&b.self.gid, &got.ah_attr.grh.dgid, sizeof(b.self.gid)));

	EXPECT_TRUE(init.sq_sig_all);
	EXPECT_EQ(0, memcmp(&a.attr.cap, &got.cap, sizeof(got.cap)));
	EXPECT_LE(100, got.cap.max_send_wr);
	EXPECT_LE(100, got.cap.max_recv_wr);
	EXPECT_LE(3, got.cap.max_send_sge);
	EXPECT_LE(3, got.cap.max_recv_sge);
	EXPECT_LE(99, got.cap.max_inline_data);
}

TEST(values_out_of_range_are_refused)
{
	struct endpoint a;
	const struct {
		enum ibv_qp_state to;
		__u8 *field, value;
	} cases[] = {
		{ IBV_QPS_INIT, &a.attr.port_num, PORT + 1 },
		{ IBV_QPS_RTR, &a.attr.ah_attr.is_global, 0 },
		{ IBV_QPS_RTR, &a.attr.ah_attr.grh.sgid_index, 255 },
		{ IBV_QPS_RTR, &a.attr.min_rnr_timer, 32 },
		{ IBV_QPS_RTS, &a.attr.timeout, 32 },
		{ IBV_QPS_RTS, &a.attr.retry_cnt, 8 },
		{ IBV_QPS_RTS, &a.attr.rnr_retry, 8 },
	};

	ep_open(&a, NULL);
	ep_aim(&a, &a.self);
	for (unsigned int i = 0; i < ARRAY_SIZE(cases); i++) {
		__u8 good = *cases[i].field;

		ep_bring_up(&a, cases[i].to - 1);
		*cases[i].field = cases[i].value;
		EXPECT_NE(0, ep_move(&a, cases[i].to))
			TH_LOG("case %d", i);
		*cases[i].field = good;
	}
}

TEST(assumed_state_must_be_the_true_one)
{
	struct endpoint a, b;

	pair_open(&a, &b, NULL);
	a.attr.cur_qp_state = IBV_QPS_SQD;
	ASSERT_EQ(EINVAL, ep_modify(&a, IBV_QPS_RTS, IBV_QP_CUR_STATE));
	a.attr.cur_qp_state = IBV_QPS_RTS;
	ASSERT_EQ(0, ep_modify(&a, IBV_QPS_RTS, IBV_QP_CUR_STATE));
}

TEST(refused_change_applies_nothing)
{
	struct endpoint a, b;

	pair_open(&a, &b, NULL);
	b.attr.qp_access_flags = 0;
	b.attr.min_rnr_timer = 32;
	ASSERT_EQ(EINVAL, ep_modify(&b, IBV_QPS_RTS, IBV_QP_ACCESS_FLAGS | IBV_QP_MIN_RNR_TIMER));
	ASSERT_EQ(ACCESS_REMOTE, query(&b, NULL).qp_access_flags);
}

TEST(objects_in_use_cannot_be_destroyed)
{
	struct endpoint a, b;

	pair_open(&a, &b, NULL);
	ASSERT_EQ(EBUSY, ibv_destroy_cq(a.scq));
	ASSERT_EQ(EBUSY, ibv_dealloc_pd(a.pd));
	ASSERT_TRUE(can_send(&a, &b));
}

TEST_HARNESS_MAIN
