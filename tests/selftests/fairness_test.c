// SPDX-License-Identifier: GPL-2.0
/* Senders and processes that compete. The tests count turns, and take no times. */
#include <sys/mman.h>

#include "lib/selftest.h"

#define SENDERS 8
#define HOGS 200
#define SLICE (256 * KIB)

FIXTURE(line) {
	struct endpoint tx[SENDERS], rx[SENDERS];
};

FIXTURE_SETUP(line)
{
	struct ibv_pd *pd = open_pd(NULL);
	struct ibv_srq *srq = srq_open(pd, SENDERS);

	for (int i = 0; i < SENDERS; i++) {
		ep_open(&self->tx[i], OPTS(.pd = pd));
		ep_open(&self->rx[i], OPTS(.pd = pd, .srq = srq));
		pair_connect(&self->tx[i], &self->rx[i]);
	}
}

FIXTURE_TEARDOWN(line)
{
}

/* Left to their timers, the one that had just been served would be served again. */
TEST_F(line, senders_are_served_in_turn)
{
	for (int i = 0; i < SENDERS; i++)
		post_op(&self->tx[i], IBV_WR_SEND, 1, 0, 8);

	for (int turn = 0; turn < 3 * SENDERS; turn++) {
		struct endpoint *tx = &self->tx[turn % SENDERS], *rx = &self->rx[turn % SENDERS];

		post_recv(rx, turn, 0, 8);
		ASSERT_TRUE(recv_ok(rx, turn) && send_ok(tx, 1));
		post_op(tx, IBV_WR_SEND, 1, 0, 8);
	}
}

TEST_F(line, senders_that_have_gone_take_nothing)
{
	for (int i = 0; i < 4; i++)
		post_op(&self->tx[i], IBV_WR_SEND, 1, 0, 8);
	ASSERT_EQ(0, ep_move(&self->tx[0], IBV_QPS_RESET));
	ASSERT_EQ(0, ibv_destroy_qp(self->tx[1].qp));
	ASSERT_EQ(0, ibv_destroy_qp(self->rx[2].qp));

	post_recv(&self->rx[3], 2, 0, 8);
	ASSERT_TRUE(recv_ok(&self->rx[3], 2));
}

/* The manual gives the age at which a wait is left to the sweep: 2 s. */
static void let_waits_grow_old(void)
{
	must(!within(3000000, false));
}

/* The old waiter takes up to 250 ms to notice a receive, and is sometimes in time. */
TEST_F(line, sender_that_cannot_retry_is_not_turned_away)
{
	struct endpoint *waiter = &self->tx[0], *hasty = &self->tx[1];
	int served = 0;

	hasty->attr.rnr_retry = 0;
	pair_connect(hasty, &self->rx[1]);
	post_op(waiter, IBV_WR_SEND, 1, 0, 8);
	let_waits_grow_old();

	for (int try = 0; try < 5 && !served; try++) {
		post_recv(&self->rx[1], 2, 0, 8);
		post_op(hasty, IBV_WR_SEND, 1, 0, 8);
		ASSERT_TRUE(eventually(poll_one(hasty->scq)));
		served = last_wc.status == IBV_WC_SUCCESS;
		if (served)
			break;
		ASSERT_TRUE(send_ok(waiter, 1));
		post_op(waiter, IBV_WR_SEND, 1, 0, 8);
		pair_connect(hasty, &self->rx[1]);
		let_waits_grow_old();
	}
	ASSERT_TRUE(served);
}

TEST_F(line, old_waits_notice_what_happens)
{
	struct endpoint a, b, c, d, failed;

	pair_open(&a, &b, NULL);
	pair_open(&c, &d, NULL);
	c.attr.timeout = 1;
	pair_connect(&c, &d);
	ep_open(&failed, NULL);
	ep_connect(&failed, &failed.self);

	post_op(&a, IBV_WR_SEND, 1, 0, 8);
	post_op(&c, IBV_WR_SEND, 1, 0, 8);
	post_op(&self->tx[0], IBV_WR_SEND, 1, 0, 8);
	ASSERT_EQ(0, ep_move(&failed, IBV_QPS_ERR));
	let_waits_grow_old();

	post_recv(&b, 2, 0, 8);
	ASSERT_TRUE(recv_ok(&b, 2));
	post_recv(&self->rx[0], 2, 0, 8);
	ASSERT_TRUE(recv_ok(&self->rx[0], 2));
	post_recv(&failed, 2, 0, 8);
	ASSERT_TRUE(recv_ends(&failed, 2, IBV_WC_WR_FLUSH_ERR));
	ASSERT_EQ(0, ep_move(&d, IBV_QPS_RESET));
	ASSERT_TRUE(fails_with(&c, IBV_WC_RETRY_EXC_ERR));
}

/* The hog adds to this after each slice of its work. */
static __u64 *hog_turns;

static void post_backlog(struct endpoint *ep, struct ibv_mr *counter)
{
	struct request req;

	post_op(ep, IBV_WR_SEND, 1, 0, 0);
	for (__u32 i = 1; i + 2 <= ep->opts.depth; i += 2) {
		request_init(&req, ep, IBV_WR_RDMA_WRITE, 1, 0, SLICE);
		request_target(&req, ep->self.addr + SLICE, ep->self.rkey);
		req.wr.send_flags = 0;
		post(ep, &req);
		request_init(&req, ep, IBV_WR_ATOMIC_FETCH_AND_ADD, 1, 0, sizeof(*hog_turns));
		request_target(&req, (uintptr_t)hog_turns, counter->rkey);
		req.wr.wr.atomic.compare_add = 1;
		req.wr.send_flags = 0;
		post(ep, &req);
	}
}

/* Each QP's work waits behind a SEND, so that no doorbell runs it. */
static bool hog(int socket)
{
	static struct endpoint eps[HOGS];
	struct ibv_pd *pd = open_pd(NULL);
	struct ibv_mr *counter = ibv_reg_mr(pd, hog_turns, sizeof(*hog_turns), ACCESS_ALL);

	must(counter);
	for (struct endpoint *ep = eps; ep < eps + HOGS; ep++) {
		ep_open(ep, OPTS(.pd = pd, .size = 2 * SLICE, .depth = 127, .sge = 1));
		ep_connect(ep, &ep->self);
		post_backlog(ep, counter);
	}
	for (struct endpoint *ep = eps; ep < eps + HOGS; ep++)
		post_recv(ep, 2, 0, 0);
	rendezvous(socket);
	pause();
	return false;
}

static __u64 turns_of_hog(void)
{
	return __atomic_load_n(hog_turns, __ATOMIC_RELAXED);
}

/* By QP, each of the message's 16 slices would wait for all of the hog's QPs. */
TEST(background_work_is_shared_by_process)
{
	const size_t size = 16 * SLICE;
	struct endpoint a, b;
	struct child child;
	__u64 before;

	hog_turns = mmap(NULL, sizeof(*hog_turns), PROT_READ | PROT_WRITE,
			 MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	ASSERT_NE(MAP_FAILED, hog_turns);
	child_start(&child, hog);
	pair_open(&a, &b, OPTS(.size = size));
	rendezvous(child.socket);
	ASSERT_TRUE(eventually(turns_of_hog() > 2 * HOGS));

	post_op(&a, IBV_WR_SEND, 1, 0, size);
	before = turns_of_hog();
	post_recv(&b, 2, 0, size);
	ASSERT_TRUE(recv_ok(&b, 2));
	EXPECT_LT(turns_of_hog() - before, 5 * HOGS);
	EXPECT_LT(turns_of_hog(), 63 * HOGS);

	ASSERT_EQ(0, kill(child.pid, SIGKILL));
	ASSERT_FALSE(child_succeeds(&child));
}

TEST_HARNESS_MAIN
