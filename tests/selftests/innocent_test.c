// SPDX-License-Identifier: GPL-2.0
/* Strict mode blames no correct program and no correct request, whatever happens around it. */
#include <pthread.h>
#include <signal.h>
#include <sys/time.h>

#include "lib/paged.h"
#include "lib/report.h"
#include "lib/selftest.h"

FIXTURE(checked) {
	struct endpoint a, b;
	int report;
};

FIXTURE_SETUP(checked)
{
	self->report = report_open();
	pair_open(&self->a, &self->b, NULL);
}

FIXTURE_TEARDOWN(checked)
{
}

static void tick(int signal)
{
	(void)signal;
}

static int region_access;

/* Only a process's first region is in danger, and for longer if it has many mappings. */
static bool registers_under_a_timer(int socket)
{
	const struct itimerval timer = { { .tv_usec = 1000 }, { .tv_usec = 1000 } };
	struct ibv_pd *pd = open_pd(NULL);
	sigset_t blocked;

	for (int i = 0; i < 2000; i++)
		map_fresh(NULL, KIB, MAP_SHARED, -1);
	signal(SIGALRM, tick);
	must(!setitimer(ITIMER_REAL, &timer, NULL));
	must(ibv_reg_mr(pd, map_fresh(NULL, 6 * MIB, MAP_PRIVATE, -1), 6 * MIB, region_access));
	must(!sigprocmask(SIG_BLOCK, NULL, &blocked));
	return !sigismember(&blocked, SIGALRM) && !close(socket);
}

TEST_F(checked, signals_do_not_fail_a_registration)
{
	struct child child;

	for (int i = 0; i < 4; i++) {
		region_access = i % 2 ? ACCESS_PAGED : ACCESS_ALL;
		child_start(&child, registers_under_a_timer);
		EXPECT_TRUE(child_succeeds(&child));
	}
	EXPECT_TRUE(report_ends(self->report));
}

/* A READ, and a request from its buffer that has no fence and so overtakes it. */
static void read_and_forward(struct endpoint *a, enum ibv_wr_opcode opcode, bool read_is_bad)
{
	struct request read, forward;

	fill(a->buf, 64, 1);
	request_init(&read, a, IBV_WR_RDMA_READ, 1, 0, 64);
	request_init(&forward, a, opcode, 2, 0, 64);
	request_target(read_is_bad ? &read : &forward, a->peer.addr, a->peer.rkey ^ 0x55);
	read.wr.next = &forward.wr;
	post(a, &read);
}

TEST_F(checked, a_read_does_not_fail_for_the_request_behind_it)
{
	struct endpoint *a = &self->a, *b = &self->b;

	read_and_forward(a, IBV_WR_RDMA_WRITE, false);
	EXPECT_TRUE(send_ok(a, 1) && send_ends(a, 2, IBV_WC_REM_ACCESS_ERR));
	EXPECT_TRUE(event_comes(b->ctx, IBV_EVENT_QP_ACCESS_ERR, b->qp));

	pair_connect(a, b);
	post_recv(b, 3, 0, 8);
	read_and_forward(a, IBV_WR_SEND, false);
	EXPECT_TRUE(send_ok(a, 1) && send_ends(a, 2, IBV_WC_REM_INV_REQ_ERR));
	EXPECT_TRUE(recv_ends(b, 3, IBV_WC_LOC_LEN_ERR));
}

TEST_F(checked, nothing_overtakes_a_read_that_is_refused)
{
	struct endpoint *a = &self->a;

	read_and_forward(a, IBV_WR_RDMA_WRITE, true);
	EXPECT_TRUE(send_ends(a, 1, IBV_WC_REM_ACCESS_ERR) && send_ends(a, 2, IBV_WC_WR_FLUSH_ERR));
	EXPECT_TRUE(ep_untouched(&self->b));
}

static void *comes_to_rtr(void *ep)
{
	must(!ep_move(ep, IBV_QPS_RTR));
	return NULL;
}

/* The sender is tried over and over meanwhile, and many SGEs make each try long. */
TEST_F(checked, the_peer_may_come_to_rtr_during_a_try)
{
	struct endpoint *a = &self->a, *b = &self->b;
	struct ibv_sge sge[32];
	struct request req;
	pthread_t thread;

	pair_open(a, b, OPTS(.sge = ARRAY_SIZE(sge)));
	a->attr.timeout = 0;
	for (size_t i = 0; i < ARRAY_SIZE(sge); i++)
		sge[i] = ep_sge(a, i, 1);
	request_init(&req, a, IBV_WR_RDMA_WRITE, 1, 0, 1);
	req.wr.sg_list = sge;
	req.wr.num_sge = ARRAY_SIZE(sge);

	for (int round = 0; round < 300; round++) {
		ep_bring_up(b, IBV_QPS_INIT);
		ep_connect(a, &b->self);
		post(a, &req);
		must(!pthread_create(&thread, NULL, comes_to_rtr, b));
		while (pthread_tryjoin_np(thread, NULL))
			must(!ep_modify(a, IBV_QPS_RTS, IBV_QP_STATE));
		ASSERT_TRUE(send_ok(a, 1));
		post(a, &req);
		ASSERT_TRUE(send_ok(a, 1) && report_ends(self->report));
	}
}

#define KEY_OWNER_GONE 22

/* The core destroys the newest object first, so the QP outlives the key by all the CQs. */
static bool serves_until_killed(int socket)
{
	struct endpoint ep;

	ep_open(&ep, OPTS(.depth = 16 * KIB));
	for (int i = 0; i < 200; i++)
		must(ibv_create_cq(ep.ctx, 1, NULL, NULL, 0));
	ep.mr = ep_register(&ep, ep.pd, ACCESS_ALL);
	ep.self.rkey = ep.mr->rkey;
	ep_meet(&ep, socket);
	for (size_t i = 0; i < ep.opts.depth; i++)
		post_recv(&ep, 2, 0, 8);
	rendezvous(socket);
	return pause();
}

static bool outlives_a_key(struct endpoint *ep, enum ibv_wr_opcode opcode)
{
	struct child child;

	child_start(&child, serves_until_killed);
	ep_meet(ep, child.socket);
	rendezvous(child.socket);
	must(!kill(child.pid, SIGKILL));
	do {
		post_op(ep, opcode, 1, 0, 8);
		must(eventually(poll_one(ep->scq)));
	} while (!last_wc.status);
	must(!child_succeeds(&child));
	return last_wc.status != IBV_WC_RETRY_EXC_ERR;
}

TEST_F(checked, a_peers_death_is_no_mistake)
{
	self->a.attr.timeout = 10;
	for (int sends = 0; sends < 2; sends++) {
		ASSERT_TRUE(eventually(outlives_a_key(&self->a, sends ? IBV_WR_SEND :
									IBV_WR_RDMA_WRITE)));
		EXPECT_EQ(KEY_OWNER_GONE, last_wc.vendor_err);
		EXPECT_TRUE(finds_nothing(self->report));
	}
}

TEST_F(checked, a_receives_bad_key_is_not_the_senders_mistake)
{
	struct ibv_sge sge = { self->b.self.addr, 8, 0xfffffe00 };

	ASSERT_EQ(0, try_post_recv(&self->b, 2, &sge, 1));
	post_op(&self->a, IBV_WR_SEND, 1, 0, 8);
	EXPECT_TRUE(fails_with(&self->a, IBV_WC_REM_OP_ERR) && finds_nothing(self->report));
}

/* The C library reads these by the vector, from every alignment and at a page's end. */
TEST_F(checked, strings_beside_a_result_may_be_read)
{
	static const struct { size_t string, result, length; } places[] = {
		{ 0, 8, 8 }, { 24, 32, 8 }, { 3, 64, 200 }, { 5, 13, 3 },
		{ 4090, 3000, 1088 }, { 4072, 4064, 8 },
	};
	struct endpoint *a = &self->a;

	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		char *string = (char *)a->buf + places[i].string;

		memcpy(string, "key1", 5);
		post_op(a, IBV_WR_RDMA_READ, 1, places[i].result, places[i].length);
		EXPECT_TRUE(strlen(string) == 4 && !strchr(string, '/') && !strcmp(string, "key1"));
		EXPECT_TRUE(send_ok(a, 1) && report_ends(self->report));
	}
}

TEST_HARNESS_MAIN
