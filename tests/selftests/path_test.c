// SPDX-License-Identifier: GPL-2.0
/* Faults of the path between two devices: cuts, delays and losses. */
#include "lib/selftest.h"
#include "lib/config.h"
#include "lib/link.h"
#include "lib/report.h"

#define FAR "lbfar"
#define INJECTED 2
#define DELAY_US 200000
#define CUT "loss_ppm=1000000"
/* With the timeout 14, a try lasts 67 ms. */
#define TRY_US (4096 * (1 << 14) / 1000)

/* a is on the default device, and b on one of the test's. */
FIXTURE(path) {
	struct endpoint a, b;
};

FIXTURE_SETUP(path)
{
	link_add(FAR);
	path_set("p", "device=%s peer=%s", default_device(), FAR);
}

FIXTURE_TEARDOWN_PARENT(path)
{
	config_clear();
	link_del(FAR);
}

static void open_both(struct endpoint *a, struct endpoint *b, enum ibv_qp_type type, int timeout)
{
	ep_open(a, OPTS(.type = type, .depth = 64));
	ep_open(b, OPTS(.type = type, .depth = 64, .device = FAR));
	a->attr.timeout = timeout;
	b->attr.timeout = timeout;
	a->attr.retry_cnt = 7;
	b->attr.retry_cnt = 7;
	pair_connect(a, b);
	fill(a->buf, a->size, 1);
}

/* How long @count requests take that are posted one after the other. */
static __u64 time_of(struct endpoint *ep, enum ibv_wr_opcode opcode, int count)
{
	__u64 start = now_us();

	for (int i = 0; i < count; i++)
		post_op(ep, opcode, 1, 0, 8);
	for (int i = 0; i < count; i++)
		must(send_ok(ep, 1));
	return now_us() - start;
}

/* Bit N of the result says that message N of 64 was lost. */
static __u64 losses(struct endpoint *from, struct endpoint *to)
{
	bool waiting = false;
	__u64 lost = 0;

	for (int i = 0; i < 64; i++) {
		if (!waiting)
			post_recv(to, 2, 0, GRH_SIZE + 8);
		time_of(from, IBV_WR_SEND, 1);
		waiting = !poll_one(to->rcq);
		lost |= (__u64)waiting << i;
	}
	pair_connect(from, to);
	return lost;
}

TEST_F(path, a_cut_times_out_in_both_directions)
{
	struct endpoint c, d;
	__u64 start;

	open_both(&self->a, &self->b, IBV_QPT_RC, 12);
	pair_open(&c, &d, OPTS(.device = FAR));
	path_set("p", CUT " enable=1");
	start = now_us();
	post_op(&self->a, IBV_WR_RDMA_WRITE, 1, 0, 8);
	ASSERT_TRUE(fails_with(&self->a, IBV_WC_RETRY_EXC_ERR));
	ASSERT_EQ(INJECTED, last_wc.vendor_err);
	ASSERT_GE(now_us() - start, 8 * TRY_US / 4);
	ASSERT_TRUE(ep_untouched(&self->b));
	ASSERT_EQ(IBV_QPS_RTS, ep_state(&self->b));

	open_both(&self->a, &self->b, IBV_QPT_RC, 1);
	post_op(&self->b, IBV_WR_RDMA_READ, 1, 0, 8);
	ASSERT_TRUE(fails_with(&self->b, IBV_WC_RETRY_EXC_ERR));
	ASSERT_EQ(2, path_number("p", "lost"));
	ASSERT_TRUE(can_send(&c, &d));
}

/* The request is already waiting for its receive when the cut comes. */
TEST_F(path, a_healed_cut_lets_a_request_go_on)
{
	open_both(&self->a, &self->b, IBV_QPT_RC, 22);
	post_op(&self->a, IBV_WR_SEND, 1, 0, 8);
	path_set("p", CUT " enable=1");
	post_recv(&self->b, 2, 0, 8);
	ASSERT_TRUE(eventually(!poll_one(self->a.scq) && path_number("p", "lost")));
	ASSERT_TRUE(cq_stays_empty(self->b.rcq));
	path_set("p", "enable=0");
	ASSERT_TRUE(send_ok(&self->a, 1));
	ASSERT_TRUE(recv_ok(&self->b, 2));
	ASSERT_TRUE(ep_holds(&self->b, 0, 8, 1));
}

TEST_F(path, spares_other_devices_and_the_own_namespace)
{
	open_both(&self->a, &self->b, IBV_QPT_UD, 14);
	path_set("p", CUT " enable=1");
	ASSERT_EQ(~0ULL, losses(&self->a, &self->b));
	path_set("p", "peer=elsewhere");
	ASSERT_EQ(0, losses(&self->a, &self->b));
	path_set("p", "peer=any");
	ASSERT_EQ(0, losses(&self->a, &self->b));
}

TEST_F(path, a_delay_slows_both_directions)
{
	open_both(&self->a, &self->b, IBV_QPT_RC, 20);
	path_set("p", "delay_us=%d enable=1", DELAY_US);
	ASSERT_GE(time_of(&self->a, IBV_WR_RDMA_WRITE, 1), DELAY_US);
	ASSERT_GE(time_of(&self->b, IBV_WR_RDMA_WRITE, 1), DELAY_US);
	ASSERT_GE(time_of(&self->a, IBV_WR_RDMA_READ, 1), 2 * DELAY_US);
	path_set("q", "device=%s peer=%s delay_us=%d enable=1", FAR, default_device(), DELAY_US);
	ASSERT_GE(time_of(&self->a, IBV_WR_RDMA_WRITE, 1), 2 * DELAY_US);
}

TEST_F(path, queued_requests_share_a_delay)
{
	open_both(&self->a, &self->b, IBV_QPT_RC, 20);
	path_set("p", "delay_us=%d enable=1", DELAY_US);
	ASSERT_LT(time_of(&self->a, IBV_WR_RDMA_WRITE, 60), 30 * DELAY_US);
	ASSERT_GE(time_of(&self->a, IBV_WR_RDMA_WRITE, 1), DELAY_US);
}

TEST_F(path, healing_ends_a_delay)
{
	open_both(&self->a, &self->b, IBV_QPT_UC, 14);
	path_set("p", "delay_us=60000000 enable=1");
	post_op(&self->a, IBV_WR_RDMA_WRITE, 1, 0, 8);
	ASSERT_TRUE(cq_stays_empty(self->a.scq));
	path_set("p", "enable=0");
	ASSERT_TRUE(send_ok(&self->a, 1));
	ASSERT_TRUE(ep_holds(&self->b, 0, 8, 1));
}

TEST_F(path, a_delay_can_outlast_the_retries)
{
	open_both(&self->a, &self->b, IBV_QPT_RC, 10);
	path_set("p", "delay_us=%d enable=1", DELAY_US);
	post_op(&self->a, IBV_WR_RDMA_WRITE, 1, 0, 8);
	ASSERT_TRUE(fails_with(&self->a, IBV_WC_RETRY_EXC_ERR));
}

TEST_F(path, a_seed_repeats_its_losses)
{
	static const enum ibv_qp_type types[] = { IBV_QPT_UD, IBV_QPT_UC };

	for (size_t i = 0; i < ARRAY_SIZE(types); i++) {
		__u64 first;

		open_both(&self->a, &self->b, types[i], 14);
		path_set("p", "enable=0 loss_ppm=250000 seed=1 enable=1");
		first = losses(&self->a, &self->b);
		ASSERT_EQ(__builtin_popcountll(first), path_number("p", "lost"));
		ASSERT_GE(path_number("p", "lost"), 6);
		ASSERT_LE(path_number("p", "lost"), 28);
		path_set("p", "enable=0 enable=1");
		ASSERT_EQ(first, losses(&self->b, &self->a));
		path_set("p", "seed=2");
		ASSERT_NE(first, losses(&self->a, &self->b));
	}
}

TEST_F(path, rc_pays_a_timeout_for_each_loss)
{
	__u64 took = 0;

	open_both(&self->a, &self->b, IBV_QPT_RC, 14);
	path_set("p", "loss_ppm=250000 seed=1 enable=1");
	for (int i = 0; i < 32; i++)
		took += time_of(&self->a, IBV_WR_RDMA_WRITE, 1);
	ASSERT_GE(path_number("p", "lost"), 3);
	ASSERT_GE(took, path_number("p", "lost") * TRY_US);
	ASSERT_TRUE(ep_holds(&self->b, 0, 8, 1));
}

TEST_F(path, rc_fails_once_all_tries_are_lost)
{
	open_both(&self->a, &self->b, IBV_QPT_RC, 8);
	path_set("p", "loss_ppm=999999 enable=1");
	post_op(&self->a, IBV_WR_RDMA_WRITE, 1, 0, 8);
	ASSERT_TRUE(fails_with(&self->a, IBV_WC_RETRY_EXC_ERR));
	ASSERT_EQ(8, path_number("p", "lost"));
}

TEST_F(path, a_request_does_not_inherit_a_loss)
{
	open_both(&self->a, &self->b, IBV_QPT_RC, 22);
	path_set("p", "loss_ppm=999999 enable=1");
	post_op(&self->a, IBV_WR_RDMA_WRITE, 1, 0, 8);
	ASSERT_TRUE(cq_stays_empty(self->a.scq));
	path_set("p", "enable=0");
	ASSERT_TRUE(send_ok(&self->a, 1));

	post_op(&self->a, IBV_WR_SEND, 1, 0, 8);
	path_set("p", "loss_ppm=1 enable=1");
	post_recv(&self->b, 2, 0, 8);
	ASSERT_TRUE(send_ok(&self->a, 1));
}

TEST_F(path, a_check_does_not_fail_a_peer_beyond_a_cut)
{
	report_open();
	ep_open(&self->a, OPTS(.type = IBV_QPT_RC));
	ep_open(&self->b, OPTS(.type = IBV_QPT_RC, .device = FAR));
	self->a.attr.timeout = 10;
	self->b.attr.max_dest_rd_atomic = 0;
	pair_connect(&self->a, &self->b);
	path_set("p", CUT " enable=1");
	post_op(&self->a, IBV_WR_RDMA_READ, 1, 0, 8);
	ASSERT_TRUE(fails_with(&self->a, IBV_WC_RETRY_EXC_ERR));
	ASSERT_EQ(IBV_QPS_RTS, ep_state(&self->b));
}

TEST_F(path, a_rule_selects_a_destination)
{
	static const enum ibv_qp_type types[] = { IBV_QPT_UD, IBV_QPT_UC };

	rule_set("r", "action=drop destination=%s enable=1", FAR);
	for (size_t i = 0; i < ARRAY_SIZE(types); i++) {
		open_both(&self->a, &self->b, types[i], 14);
		ASSERT_EQ(~0ULL, losses(&self->a, &self->b));
		ASSERT_EQ(0, losses(&self->b, &self->a));
	}
	ASSERT_EQ(128, rule_number("r", "matches"));
}

TEST_HARNESS_MAIN
