// SPDX-License-Identifier: GPL-2.0
/* Fault rules: what they select, when they fire, and what both ends then see. */
#include "lib/selftest.h"
#include "lib/config.h"

#define INJECTED 2
#define DELAY_US 200000

/* a and b are an RC pair, and c and d a UC pair. */
FIXTURE(rule) {
	struct endpoint a, b, c, d;
};

FIXTURE_SETUP(rule)
{
	pair_open(&self->a, &self->b, NULL);
	pair_open(&self->c, &self->d, OPTS(.type = IBV_QPT_UC));
	fill(self->a.buf, self->a.size, 1);
}

FIXTURE_TEARDOWN_PARENT(rule)
{
	config_clear();
}

/* Make @count writes on a UC pair. Bit N of the result says that write N was lost. */
static __u64 losses(struct endpoint *from, struct endpoint *to, int count)
{
	__u64 lost = 0;

	memset(from->buf, 0, count);
	ep_blank(to);
	for (int i = 0; i < count; i++) {
		post_op(from, IBV_WR_RDMA_WRITE, 1, i, 1);
		must(send_ok(from, 1));
		lost |= (__u64)(to->buf[i] == BLANK) << i;
	}
	return lost;
}

static bool injected(struct endpoint *ep, enum ibv_wc_status status)
{
	return fails_with(ep, status) &&
	       (last_wc.vendor_err == INJECTED || complain("vendor_err %u", last_wc.vendor_err));
}

TEST_F(rule, acts_only_while_enabled)
{
	rule_set("r", "action=drop");
	ASSERT_EQ(0, losses(&self->c, &self->d, 3));
	rule_set("r", "enable=1");
	ASSERT_EQ(0b111, losses(&self->c, &self->d, 3));
	rule_set("r", "enable=0");
	ASSERT_EQ(0, losses(&self->c, &self->d, 3));
	ASSERT_EQ(3, rule_number("r", "hits"));
	rule_set("r", "enable=1");
	ASSERT_EQ(0, rule_number("r", "hits"));
	rule_remove("r");
	ASSERT_EQ(0, losses(&self->c, &self->d, 3));
}

TEST_F(rule, selects_a_device)
{
	rule_set("r", "action=drop device=elsewhere enable=1");
	ASSERT_EQ(0, losses(&self->c, &self->d, 1));
	rule_set("r", "device=%s", default_device());
	ASSERT_EQ(1, losses(&self->c, &self->d, 1));
	ASSERT_EQ(1, rule_number("r", "matches"));
}

TEST_F(rule, selects_a_qp)
{
	rule_set("r", "action=drop qp=%u enable=1", self->c.self.qpn);
	ASSERT_EQ(0, losses(&self->d, &self->c, 1));
	ASSERT_EQ(1, losses(&self->c, &self->d, 1));
}

TEST_F(rule, selects_an_opcode)
{
	rule_set("r", "action=drop opcode=rdma_write enable=1");
	ASSERT_TRUE(can_send(&self->c, &self->d));
	ASSERT_EQ(1, losses(&self->c, &self->d, 1));
}

static bool sends(int socket)
{
	struct endpoint a, b;

	(void)socket;
	pair_open(&a, &b, NULL);
	return can_send(&a, &b);
}

TEST_F(rule, selects_a_process)
{
	struct child other;

	rule_set("r", "action=drop pid=0 enable=1");
	ASSERT_EQ(0, losses(&self->c, &self->d, 1));
	rule_set("r", "pid=%d", getpid());
	ASSERT_EQ(1, losses(&self->c, &self->d, 1));
	child_start(&other, sends);
	ASSERT_TRUE(child_succeeds(&other));
	ASSERT_EQ(1, rule_number("r", "matches"));
}

TEST_F(rule, nth_and_every)
{
	static const struct {
		int nth, every;
		__u64 lost;
	} cases[] = {
		{ 1, 0, 0b0000000001 },
		{ 4, 0, 0b0000001000 },
		{ 0, 3, 0b0100100100 },
		{ 2, 4, 0b1000100010 },
		{ 8, 1, 0b1110000000 },
	};

	for (unsigned int i = 0; i < ARRAY_SIZE(cases); i++) {
		rule_set("r", "enable=0 action=drop nth=%d every=%d enable=1",
			 cases[i].nth, cases[i].every);
		ASSERT_EQ(cases[i].lost, losses(&self->c, &self->d, 10));
		ASSERT_EQ(10, rule_number("r", "matches"));
		ASSERT_EQ(__builtin_popcountll(cases[i].lost), rule_number("r", "hits"));
	}
}

TEST_F(rule, seed_repeats_a_run)
{
	__u64 first;

	rule_set("r", "action=drop probability=50 seed=7 enable=1");
	first = losses(&self->c, &self->d, 64);
	ASSERT_NE(first, losses(&self->c, &self->d, 64));
	rule_set("r", "enable=0 enable=1");
	ASSERT_EQ(first, losses(&self->c, &self->d, 64));
	rule_set("r", "seed=8");
	ASSERT_NE(first, losses(&self->c, &self->d, 64));
}

TEST_F(rule, probability_is_in_percent)
{
	rule_set("r", "action=drop probability=0 enable=1");
	ASSERT_EQ(0, losses(&self->c, &self->d, 64));
	rule_set("r", "probability=20");
	for (int i = 0; i < 20; i++)
		losses(&self->c, &self->d, 50);
	/* Four standard deviations. The seed is fixed, so this cannot flicker. */
	ASSERT_LT(labs(rule_number("r", "hits") - 200), 50);
}

TEST_F(rule, first_enabled_wins)
{
	rule_set("late", "action=error nth=2");
	rule_set("early", "action=drop nth=2 enable=1");
	rule_set("late", "enable=1");
	ASSERT_EQ(0b010, losses(&self->c, &self->d, 3));
	ASSERT_EQ(3, rule_number("late", "matches"));
	ASSERT_EQ(0, rule_number("late", "hits"));
}

TEST_F(rule, waiting_request_matches_once)
{
	rule_set("r", "nth=2 enable=1");
	post_op(&self->a, IBV_WR_SEND, 1, 0, 8);
	ASSERT_TRUE(cq_stays_empty(self->a.scq));
	post_recv(&self->b, 2, 0, 8);
	ASSERT_TRUE(send_ok(&self->a, 1));
	ASSERT_EQ(1, rule_number("r", "matches"));
}

TEST_F(rule, error_that_the_responder_does_not_see)
{
#define STATUS(name) { #name, name }
	static const struct {
		const char *name;
		enum ibv_wc_status status;
	} cases[] = {
		STATUS(IBV_WC_LOC_LEN_ERR), STATUS(IBV_WC_LOC_QP_OP_ERR),
		STATUS(IBV_WC_LOC_PROT_ERR), STATUS(IBV_WC_WR_FLUSH_ERR),
		STATUS(IBV_WC_MW_BIND_ERR), STATUS(IBV_WC_BAD_RESP_ERR),
		STATUS(IBV_WC_LOC_ACCESS_ERR), STATUS(IBV_WC_RETRY_EXC_ERR),
		STATUS(IBV_WC_RNR_RETRY_EXC_ERR), STATUS(IBV_WC_REM_ABORT_ERR),
		STATUS(IBV_WC_FATAL_ERR), STATUS(IBV_WC_RESP_TIMEOUT_ERR),
		STATUS(IBV_WC_GENERAL_ERR),
	};
	struct endpoint *a = &self->a, *b = &self->b;

	for (unsigned int i = 0; i < ARRAY_SIZE(cases); i++) {
		pair_connect(a, b);
		rule_set("r", "enable=0 status=%s nth=1 enable=1", cases[i].name);
		post_op(a, IBV_WR_RDMA_WRITE, 1, 0, 8);
		post_op(a, IBV_WR_RDMA_WRITE, 2, 0, 8);
		ASSERT_TRUE(injected(a, cases[i].status));
		ASSERT_TRUE(send_ends(a, 2, IBV_WC_WR_FLUSH_ERR));
		ASSERT_EQ(IBV_QPS_RTS, ep_state(b));
	}
	ASSERT_TRUE(ep_untouched(b) && no_event(b->ctx));
}

TEST_F(rule, access_error_fails_the_receive_of_a_write)
{
	rule_set("r", "status=rem_access_err enable=1");
	post_recv(&self->b, 2, 0, 0);
	post_op(&self->a, IBV_WR_RDMA_WRITE_WITH_IMM, 1, 0, 8);
	ASSERT_TRUE(injected(&self->a, IBV_WC_REM_ACCESS_ERR));
	ASSERT_TRUE(recv_ends(&self->b, 2, IBV_WC_LOC_ACCESS_ERR));
}

TEST_F(rule, remote_error_raises_the_responders_event)
{
	static const struct {
		const char *name;
		enum ibv_wc_status status;
		enum ibv_event_type event;
	} cases[] = {
		{ "rem_access_err", IBV_WC_REM_ACCESS_ERR, IBV_EVENT_QP_ACCESS_ERR },
		{ "rem_inv_req_err", IBV_WC_REM_INV_REQ_ERR, IBV_EVENT_QP_REQ_ERR },
		{ "rem_op_err", IBV_WC_REM_OP_ERR, IBV_EVENT_QP_FATAL },
	};
	struct endpoint *a = &self->a, *b = &self->b;

	for (unsigned int i = 0; i < ARRAY_SIZE(cases); i++) {
		pair_connect(a, b);
		rule_set("r", "status=%s enable=1", cases[i].name);
		post_recv(b, 2, 0, 8);
		post_op(a, IBV_WR_RDMA_WRITE, 1, 0, 8);
		ASSERT_TRUE(injected(a, cases[i].status));
		ASSERT_TRUE(event_comes(b->ctx, cases[i].event, b->qp));
		ASSERT_TRUE(recv_ends(b, 2, IBV_WC_WR_FLUSH_ERR) && ep_untouched(b));
	}
}

TEST_F(rule, remote_error_fails_the_responders_receive)
{
	static const struct {
		const char *name;
		enum ibv_wc_status sent, received;
	} cases[] = {
		{ "rem_inv_req_err", IBV_WC_REM_INV_REQ_ERR, IBV_WC_LOC_LEN_ERR },
		{ "rem_op_err", IBV_WC_REM_OP_ERR, IBV_WC_LOC_PROT_ERR },
	};
	struct endpoint *a = &self->a, *b = &self->b;

	for (unsigned int i = 0; i < ARRAY_SIZE(cases); i++) {
		pair_connect(a, b);
		rule_set("r", "status=%s enable=1", cases[i].name);
		post_recv(b, 2, 0, 8);
		post_op(a, IBV_WR_SEND, 1, 0, 8);
		ASSERT_TRUE(injected(a, cases[i].sent));
		ASSERT_TRUE(recv_ends(b, 2, cases[i].received) && ep_untouched(b));
		ASSERT_EQ(INJECTED, last_wc.vendor_err);
		ASSERT_EQ(IBV_QPS_ERR, ep_state(b));
	}
}

TEST_F(rule, error_stops_only_the_send_queue_of_uc)
{
	rule_set("r", "status=loc_prot_err nth=1 enable=1");
	post_op(&self->c, IBV_WR_RDMA_WRITE, 1, 0, 8);
	ASSERT_TRUE(injected(&self->c, IBV_WC_LOC_PROT_ERR));
	ASSERT_TRUE(can_send(&self->d, &self->c));
}

TEST_F(rule, dropped_datagram_takes_no_receive)
{
	struct endpoint a, b;

	pair_open(&a, &b, OPTS(.type = IBV_QPT_UD));
	rule_set("r", "action=drop nth=1 enable=1");
	post_recv(&b, 2, 0, 100);
	post_op(&a, IBV_WR_SEND, 1, 0, 8);
	ASSERT_TRUE(send_ok(&a, 1) && cq_stays_empty(b.rcq) && ep_untouched(&b));
	post_op(&a, IBV_WR_SEND, 1, 0, 9);
	ASSERT_TRUE(send_ok(&a, 1) && recv_ok(&b, 2));
	ASSERT_EQ(GRH_SIZE + 9, last_wc.byte_len);
}

TEST_F(rule, drop_on_rc_uses_up_the_retries)
{
	struct endpoint *a = &self->a, *b = &self->b;
	__u64 start;

	a->attr.timeout = 12;
	a->attr.retry_cnt = 3;
	pair_connect(a, b);
	rule_set("r", "action=drop nth=1 enable=1");
	start = now_us();
	post_op(a, IBV_WR_RDMA_WRITE, 1, 0, 8);
	ASSERT_TRUE(injected(a, IBV_WC_RETRY_EXC_ERR));
	ASSERT_GE(now_us() - start, 3 * (4 << 12));
	ASSERT_TRUE(ep_untouched(b));
	ASSERT_EQ(IBV_QPS_RTS, ep_state(b));
}

TEST_F(rule, delay_ends_and_keeps_the_order)
{
	struct endpoint *a = &self->a;
	__u64 start;

	rule_set("r", "action=delay delay_us=%d nth=1 enable=1", DELAY_US);
	start = now_us();
	post_op(a, IBV_WR_RDMA_WRITE, 1, 0, 100);
	post_op(a, IBV_WR_RDMA_WRITE, 2, 100, 100);
	ASSERT_TRUE(send_ok(a, 1));
	ASSERT_GE(now_us() - start, DELAY_US);
	ASSERT_TRUE(send_ok(a, 2) && ep_holds(&self->b, 0, 200, 1));
}

TEST_F(rule, delay_holds_one_queue_until_it_is_flushed)
{
	struct endpoint *a = &self->a;

	rule_set("r", "action=delay delay_us=60000000 nth=1 enable=1");
	post_op(a, IBV_WR_RDMA_WRITE, 1, 0, 8);
	post_op(a, IBV_WR_RDMA_WRITE, 2, 0, 8);
	ASSERT_TRUE(can_send(&self->c, &self->d));
	ASSERT_TRUE(cq_stays_empty(a->scq) && ep_untouched(&self->b));
	ASSERT_EQ(0, ep_move(a, IBV_QPS_ERR));
	ASSERT_TRUE(send_ends(a, 1, IBV_WC_WR_FLUSH_ERR) && send_ends(a, 2, IBV_WC_WR_FLUSH_ERR));

	pair_connect(a, &self->b);
	ASSERT_TRUE(can_send(a, &self->b));
}

TEST_F(rule, break_raises_its_event_and_flushes)
{
	static const struct {
		const char *name;
		enum ibv_event_type event;
	} cases[] = {
		{ "qp_fatal", IBV_EVENT_QP_FATAL },
		{ "qp_req_err", IBV_EVENT_QP_REQ_ERR },
		{ "qp_access_err", IBV_EVENT_QP_ACCESS_ERR },
	};
	struct endpoint *a = &self->a, *b = &self->b;

	b->attr.timeout = 8;
	for (unsigned int i = 0; i < ARRAY_SIZE(cases); i++) {
		pair_connect(a, b);
		rule_set("r", "action=break event=%s qp=%u enable=1", cases[i].name, a->self.qpn);
		post_recv(a, 2, 0, 8);
		post_op(a, IBV_WR_RDMA_WRITE, 1, 0, 8);
		ASSERT_TRUE(event_comes(a->ctx, cases[i].event, a->qp));
		ASSERT_TRUE(fails_with(a, IBV_WC_WR_FLUSH_ERR));
		ASSERT_TRUE(recv_ends(a, 2, IBV_WC_WR_FLUSH_ERR) && ep_untouched(b));

		post_op(b, IBV_WR_RDMA_WRITE, 1, 0, 8);
		ASSERT_TRUE(fails_with(b, IBV_WC_RETRY_EXC_ERR));
	}
}

enum { QP = 1, CQ = 2, MR = 4 };

/* Try to make one object of each kind, and return the kinds that fail. */
static int creations_failing(struct endpoint *ep)
{
	struct ibv_qp_init_attr init = {
		.send_cq = ep->scq,
		.recv_cq = ep->rcq,
		.cap = ep->attr.cap,
		.qp_type = IBV_QPT_RC,
	};
	int failed = 0;

	if (!ibv_create_qp(ep->pd, &init)) {
		must(errno == ENOMEM);
		failed |= QP;
	}
	if (!ibv_create_cq(ep->ctx, 1, NULL, NULL, 0)) {
		must(errno == ENOMEM);
		failed |= CQ;
	}
	if (!ibv_reg_mr(ep->pd, ep->buf, 1, 0)) {
		must(errno == ENOMEM);
		failed |= MR;
	}
	return failed;
}

TEST_F(rule, fails_a_creation)
{
	static const char * const actions[] = { "fail_qp", "fail_cq", "fail_mr" };

	for (unsigned int i = 0; i < ARRAY_SIZE(actions); i++) {
		rule_set("r", "enable=0 action=%s pid=%d nth=2 enable=1", actions[i], getpid());
		ASSERT_TRUE(can_send(&self->a, &self->b));
		ASSERT_EQ(0, creations_failing(&self->a));
		ASSERT_EQ(1 << i, creations_failing(&self->a));
		ASSERT_EQ(0, creations_failing(&self->a));
	}
	rule_set("r", "nth=0 pid=1");
	ASSERT_EQ(0, creations_failing(&self->a));
	rule_set("r", "pid=any device=elsewhere");
	ASSERT_EQ(0, creations_failing(&self->a));
}

TEST_HARNESS_MAIN
