// SPDX-License-Identifier: GPL-2.0
/* Completion queues: notification, overrun and resizing. */
#include <poll.h>
#include <pthread.h>
#include <sched.h>

#include "lib/selftest.h"

/* Both of b's queues complete on one CQ, which has a channel. */
FIXTURE(cq) {
	struct ibv_comp_channel *channel;
	struct ibv_cq *cq;
	struct endpoint a, b;
};

FIXTURE_SETUP(cq)
{
	struct ibv_pd *pd = open_pd(NULL);

	self->channel = ibv_create_comp_channel(pd->context);
	ASSERT_NE(NULL, self->channel);
	self->cq = ibv_create_cq(pd->context, 10, self, self->channel, 0);
	ASSERT_NE(NULL, self->cq);
	ASSERT_LE(10, self->cq->cqe);
	ep_open(&self->a, NULL);
	ep_open(&self->b, OPTS(.pd = pd, .cq = self->cq));
	pair_connect(&self->a, &self->b);
}

FIXTURE_TEARDOWN(cq)
{
	pair_close(&self->a, &self->b);
	EXPECT_EQ(0, ibv_destroy_cq(self->cq));
}

static bool notified_within(struct ibv_cq *cq, int us)
{
	struct pollfd channel = { .fd = cq->channel->fd, .events = POLLIN };
	struct ibv_cq *named;
	void *context;

	if (poll(&channel, 1, us / 1000) != 1)
		return false;
	must(!ibv_get_cq_event(cq->channel, &named, &context));
	ibv_ack_cq_events(named, 1);
	must(named == cq && context == cq->cq_context);
	return true;
}

static bool notified(struct ibv_cq *cq)
{
	return notified_within(cq, PATIENCE_US);
}

static bool silent(struct ibv_cq *cq)
{
	return !notified_within(cq, QUIET_US);
}

static void deliver(struct endpoint *a, struct endpoint *b, enum ibv_wr_opcode opcode,
		    unsigned int flags)
{
	struct request req;

	post_recv(b, 2, 0, 8);
	request_init(&req, a, opcode, 1, 0, 8);
	req.wr.send_flags |= flags;
	post(a, &req);
	must(send_ok(a, 1));
}

TEST_F(cq, arming_gives_one_event)
{
	deliver(&self->a, &self->b, IBV_WR_SEND, IBV_SEND_SOLICITED);
	ASSERT_TRUE(silent(self->cq));
	ASSERT_TRUE(recv_ok(&self->b, 2));

	ASSERT_EQ(0, ibv_req_notify_cq(self->cq, 0));
	ASSERT_EQ(0, ibv_req_notify_cq(self->cq, 0));
	ASSERT_TRUE(silent(self->cq));
	deliver(&self->a, &self->b, IBV_WR_SEND, 0);
	ASSERT_TRUE(notified(self->cq));
	ASSERT_TRUE(poll_one(self->cq));

	deliver(&self->a, &self->b, IBV_WR_SEND, 0);
	ASSERT_TRUE(silent(self->cq));

	ASSERT_EQ(0, ibv_req_notify_cq(self->cq, 0));
	post_op(&self->b, IBV_WR_RDMA_WRITE, 3, 0, 8);
	ASSERT_TRUE(notified(self->cq));
}

TEST_F(cq, solicited_only)
{
	struct request req;

	ASSERT_EQ(0, ibv_req_notify_cq(self->cq, 1));
	deliver(&self->a, &self->b, IBV_WR_SEND, 0);
	/* The flag speaks to the receiver, not to the sender's own CQ. */
	post_recv(&self->a, 4, 0, 8);
	request_init(&req, &self->b, IBV_WR_SEND, 3, 0, 8);
	req.wr.send_flags |= IBV_SEND_SOLICITED;
	post(&self->b, &req);
	ASSERT_TRUE(silent(self->cq));

	deliver(&self->a, &self->b, IBV_WR_SEND, IBV_SEND_SOLICITED);
	ASSERT_TRUE(notified(self->cq));
	ASSERT_EQ(0, ibv_req_notify_cq(self->cq, 1));
	deliver(&self->a, &self->b, IBV_WR_RDMA_WRITE_WITH_IMM, IBV_SEND_SOLICITED);
	ASSERT_TRUE(notified(self->cq));
}

TEST_F(cq, solicited_arming_gives_one_event)
{
	ASSERT_EQ(0, ibv_req_notify_cq(self->cq, 1));
	deliver(&self->a, &self->b, IBV_WR_SEND, IBV_SEND_SOLICITED);
	ASSERT_TRUE(notified(self->cq));
	deliver(&self->a, &self->b, IBV_WR_SEND, IBV_SEND_SOLICITED);
	ASSERT_TRUE(silent(self->cq));
}

TEST_F(cq, errors_count_as_solicited)
{
	ASSERT_EQ(0, ibv_req_notify_cq(self->cq, 1));
	post_recv(&self->b, 2, 0, 8);
	ASSERT_EQ(0, ep_move(&self->b, IBV_QPS_ERR));
	ASSERT_TRUE(notified(self->cq));
}

TEST_F(cq, the_wider_arming_wins)
{
	for (int first = 0; first <= 1; first++) {
		ASSERT_EQ(0, ibv_req_notify_cq(self->cq, first));
		ASSERT_EQ(0, ibv_req_notify_cq(self->cq, !first));
		deliver(&self->a, &self->b, IBV_WR_SEND, 0);
		ASSERT_TRUE(notified(self->cq));
	}
}

static void complete_writes(struct endpoint *ep, int first, int count)
{
	for (int id = first; id < first + count; id++)
		post_op(ep, IBV_WR_RDMA_WRITE, id, 0, 8);
}

static bool writes_completed(struct endpoint *ep, int first, int count)
{
	for (int id = first; id < first + count; id++)
		if (!send_ok(ep, id))
			return false;
	return true;
}

TEST_F(cq, overrun_fails_every_qp_on_it)
{
	struct endpoint *b = &self->b, idle, apart;
	struct ibv_async_event event;
	struct ibv_qp *failed = NULL;

	ep_open(&idle, OPTS(.pd = b->pd, .cq = self->cq));
	ep_open(&apart, OPTS(.pd = b->pd));
	pair_connect(&idle, &apart);

	complete_writes(b, 0, self->cq->cqe);
	ASSERT_TRUE(no_event(b->ctx));
	complete_writes(b, self->cq->cqe, 1);
	ASSERT_TRUE(event_comes(b->ctx, IBV_EVENT_CQ_ERR, self->cq));
	for (int i = 0; i < 2; i++) {
		ASSERT_TRUE(eventually(!ibv_get_async_event(b->ctx, &event)));
		ibv_ack_async_event(&event);
		ASSERT_EQ(IBV_EVENT_QP_FATAL, event.event_type);
		ASSERT_TRUE(event.element.qp == b->qp || event.element.qp == idle.qp);
		ASSERT_NE(failed, event.element.qp);
		failed = event.element.qp;
	}
	ASSERT_TRUE(no_event(b->ctx));

	ASSERT_EQ(IBV_QPS_ERR, ep_state(b));
	ASSERT_EQ(IBV_QPS_ERR, ep_state(&idle));
	ASSERT_EQ(IBV_QPS_RTS, ep_state(&apart));
	ASSERT_TRUE(writes_completed(b, 0, self->cq->cqe));
	ep_close(&idle);
}

TEST_F(cq, overrun_by_receives)
{
	for (int i = 0; i < self->cq->cqe; i++)
		deliver(&self->a, &self->b, IBV_WR_SEND, 0);
	post_recv(&self->b, 2, 0, 8);
	post_op(&self->a, IBV_WR_SEND, 1, 0, 8);
	ASSERT_TRUE(event_comes(self->b.ctx, IBV_EVENT_CQ_ERR, self->cq));
	ASSERT_TRUE(event_comes(self->b.ctx, IBV_EVENT_QP_FATAL, self->b.qp));
}

TEST_F(cq, overrun_can_be_ignored)
{
	struct ibv_cq_init_attr_ex init = {
		.cqe = 3,
		.channel = self->channel,
		.comp_mask = IBV_CQ_INIT_ATTR_MASK_FLAGS,
		.flags = IBV_CREATE_CQ_ATTR_IGNORE_OVERRUN,
	};
	struct ibv_cq *cq = ibv_cq_ex_to_cq(ibv_create_cq_ex(self->b.ctx, &init));
	struct endpoint ep;

	ASSERT_NE(NULL, cq);
	ep_open(&ep, OPTS(.pd = self->b.pd, .cq = cq));
	ep_connect(&ep, &ep.self);
	complete_writes(&ep, 0, 3 * cq->cqe);
	ASSERT_EQ(0, ibv_req_notify_cq(cq, 0));
	complete_writes(&ep, 100, 1);
	ASSERT_TRUE(notified(cq));
	ASSERT_TRUE(no_event(ep.ctx));

	ASSERT_TRUE(writes_completed(&ep, 0, cq->cqe));
	complete_writes(&ep, 200, 1);
	ASSERT_TRUE(writes_completed(&ep, 200, 1));
	ep_close(&ep);
}

TEST_F(cq, resize_keeps_entries_and_arming)
{
	struct endpoint *b = &self->b;
	int size = self->cq->cqe;

	/* Leave the entries wrapped around the ring's end. */
	complete_writes(b, 0, size - 2);
	ASSERT_TRUE(writes_completed(b, 0, size - 2));
	complete_writes(b, 0, 9);
	ASSERT_TRUE(no_event(b->ctx));
	ASSERT_EQ(0, ibv_req_notify_cq(self->cq, 0));

	ASSERT_EQ(EINVAL, ibv_resize_cq(self->cq, 8));
	ASSERT_EQ(0, ibv_resize_cq(self->cq, 100));
	ASSERT_LE(100, self->cq->cqe);
	complete_writes(b, 9, 91);
	ASSERT_TRUE(notified(self->cq));
	ASSERT_TRUE(writes_completed(b, 0, 97));

	ASSERT_EQ(0, ibv_resize_cq(self->cq, 3));
	ASSERT_GT(100, self->cq->cqe);
	ASSERT_TRUE(writes_completed(b, 97, 3));
	ASSERT_TRUE(cq_stays_empty(self->cq));
}

#define MESSAGES 2000
#define IN_FLIGHT 8

static void *send_messages(void *arg)
{
	for (int id = 0; id < MESSAGES; id++) {
		post_op(arg, IBV_WR_SEND, id, 0, 8);
		must(send_ok(arg, id));
	}
	return NULL;
}

TEST_F(cq, resize_under_traffic_loses_nothing)
{
	struct endpoint *b = &self->b;
	pthread_t thread;

	b->attr.min_rnr_timer = 1;
	pair_connect(&self->a, b);
	ASSERT_EQ(0, pthread_create(&thread, NULL, send_messages, &self->a));
	for (int id = 0; id < MESSAGES; id += IN_FLIGHT) {
		for (int i = 0; i < IN_FLIGHT; i++)
			post_recv(b, id + i, 0, 8);
		ASSERT_EQ(0, ibv_resize_cq(self->cq, IN_FLIGHT + id * 37 % 300));
		for (int i = 0; i < IN_FLIGHT; i++)
			ASSERT_TRUE(recv_ok(b, id + i));
	}
	ASSERT_EQ(0, pthread_join(thread, NULL));
	ASSERT_TRUE(cq_stays_empty(self->cq));
}

static int turn;

static void *write_in_turn(void *ep)
{
	for (int id = 1; id <= MESSAGES; id++) {
		while (__atomic_load_n(&turn, __ATOMIC_ACQUIRE) != id)
			sched_yield();
		post_op(ep, IBV_WR_RDMA_WRITE, id, 0, 8);
	}
	return NULL;
}

TEST_F(cq, entry_that_races_an_arming_is_polled_or_announced)
{
	struct endpoint *b = &self->b;
	bool armed = false;
	pthread_t thread;

	ASSERT_EQ(0, pthread_create(&thread, NULL, write_in_turn, b));
	for (int id = 1, delay = 0; id <= MESSAGES; id++) {
		/* An arming that is left over would hide the loss of this one. */
		if (armed) {
			complete_writes(b, 0, 1);
			ASSERT_TRUE(notified(self->cq) && send_ok(b, 0));
		}
		__atomic_store_n(&turn, id, __ATOMIC_RELEASE);
		for (int i = 0; i < delay; i++)
			__atomic_thread_fence(__ATOMIC_SEQ_CST);
		ASSERT_EQ(0, ibv_req_notify_cq(self->cq, 0));
		armed = poll_one(self->cq);
		if (!armed)
			ASSERT_TRUE(notified(self->cq) && send_ok(b, id));
		while (notified_within(self->cq, 0))
			armed = false;
		/* Home in on the moment at which the entry comes. */
		delay += armed && delay ? -4 : 4;
	}
	ASSERT_EQ(0, pthread_join(thread, NULL));
}

TEST_HARNESS_MAIN
