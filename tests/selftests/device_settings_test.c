// SPDX-License-Identifier: GPL-2.0
/* The settings in configfs that change a running device: port, speed and defer_us. */
#include "lib/selftest.h"
#include "lib/config.h"

#define DEFER_US 200000

FIXTURE(device) {
	struct endpoint a, b;
};

FIXTURE_SETUP(device)
{
	pair_open(&self->a, &self->b, NULL);
	fill(self->a.buf, self->a.size, 1);
}

FIXTURE_TEARDOWN_PARENT(device)
{
	config_clear();
}

static bool port_becomes(struct ibv_context *ctx, enum ibv_port_state state)
{
	return event_comes(ctx, state == IBV_PORT_DOWN ? IBV_EVENT_PORT_ERR : IBV_EVENT_PORT_ACTIVE,
			   NULL) &&
	       (query_port(ctx).state == state || complain("the port's state did not follow"));
}

TEST_F(device, port_raises_one_event_for_each_change)
{
	struct ibv_context *ctx = self->a.ctx;

	device_set(NULL, "port=down port=down");
	ASSERT_TRUE(port_becomes(ctx, IBV_PORT_DOWN));
	device_set(NULL, "port=up port=up");
	ASSERT_TRUE(port_becomes(ctx, IBV_PORT_ACTIVE));
	device_set(NULL, "port=down");
	ASSERT_TRUE(port_becomes(ctx, IBV_PORT_DOWN));
	device_restore(NULL);
	ASSERT_TRUE(port_becomes(ctx, IBV_PORT_ACTIVE));
	ASSERT_TRUE(no_event(ctx));
}

TEST_F(device, speed_is_reported)
{
	/* SDR and EDR, for each of four lanes. */
	device_set(NULL, "speed=10");
	ASSERT_EQ(1, query_port(self->a.ctx).active_speed);
	device_restore(NULL);
	ASSERT_EQ(32, query_port(self->a.ctx).active_speed);
}

TEST_F(device, rc_outlasts_a_short_outage)
{
	device_set(NULL, "port=down");
	ASSERT_TRUE(port_becomes(self->a.ctx, IBV_PORT_DOWN));
	post_op(&self->a, IBV_WR_RDMA_WRITE, 1, 0, 100);
	ASSERT_TRUE(cq_stays_empty(self->a.scq) && ep_untouched(&self->b));
	device_set(NULL, "port=up");
	ASSERT_TRUE(port_becomes(self->a.ctx, IBV_PORT_ACTIVE));
	ASSERT_TRUE(send_ok(&self->a, 1) && ep_holds(&self->b, 0, 100, 1));
}

TEST_F(device, datagram_is_lost_in_an_outage)
{
	struct endpoint a, b;

	pair_open(&a, &b, OPTS(.type = IBV_QPT_UD));
	post_recv(&b, 2, 0, 100);
	device_set(NULL, "port=down");
	ASSERT_TRUE(port_becomes(self->a.ctx, IBV_PORT_DOWN));
	post_op(&a, IBV_WR_SEND, 1, 0, 8);
	ASSERT_TRUE(send_ok(&a, 1));
	device_set(NULL, "port=up");
	ASSERT_TRUE(port_becomes(self->a.ctx, IBV_PORT_ACTIVE));
	ASSERT_TRUE(cq_stays_empty(b.rcq));
	post_op(&a, IBV_WR_SEND, 1, 0, 8);
	ASSERT_TRUE(send_ok(&a, 1) && recv_ok(&b, 2));
}

TEST_F(device, another_devices_settings_change_nothing)
{
	device_set("elsewhere", "port=down defer_us=60000000");
	ASSERT_TRUE(can_send(&self->a, &self->b) && no_event(self->a.ctx));
}

TEST_F(device, each_batch_is_deferred)
{
	struct endpoint *a = &self->a;

	device_set(NULL, "defer_us=%d", DEFER_US);
	for (int batch = 1; batch <= 2; batch++) {
		__u64 start = now_us();

		post_op(a, IBV_WR_RDMA_WRITE, 1, 0, 100);
		post_op(a, IBV_WR_RDMA_WRITE, 2, 100, 100 * batch);
		ASSERT_TRUE(send_ok(a, 1));
		ASSERT_GE(now_us() - start, DEFER_US);
		ASSERT_TRUE(send_ok(a, 2) && ep_holds(&self->b, 0, 100 + 100 * batch, 1));
	}
}

TEST_F(device, inline_data_is_taken_at_post_even_when_deferred)
{
	struct request req;

	device_set(NULL, "defer_us=%d", DEFER_US);
	request_init(&req, &self->a, IBV_WR_RDMA_WRITE, 1, 0, 64);
	req.wr.send_flags |= IBV_SEND_INLINE;
	post(&self->a, &req);
	ep_blank(&self->a);
	ASSERT_TRUE(send_ok(&self->a, 1) && ep_holds(&self->b, 0, 64, 1));
}

TEST_F(device, deferred_request_is_flushed_at_once)
{
	struct endpoint *a = &self->a, *b = &self->b;

	device_set(NULL, "defer_us=60000000");
	post_op(a, IBV_WR_RDMA_WRITE, 1, 0, 8);
	ASSERT_TRUE(cq_stays_empty(a->scq));
	ASSERT_EQ(0, ep_move(a, IBV_QPS_ERR));
	ASSERT_TRUE(send_ends(a, 1, IBV_WC_WR_FLUSH_ERR) && ep_untouched(b));

	device_restore(NULL);
	pair_connect(a, b);
	post_op(a, IBV_WR_RDMA_WRITE, 1, 0, 8);
	ASSERT_TRUE(ep_holds(b, 0, 8, 1));
}

TEST_HARNESS_MAIN
