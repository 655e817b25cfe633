// SPDX-License-Identifier: GPL-2.0
/* What becomes of queued work when a QP fails. */
#include "lib/selftest.h"

static bool flushed(bool (*ends)(struct endpoint *, __u64, enum ibv_wc_status),
		    struct endpoint *ep, __u64 first, __u64 last)
{
	for (__u64 id = first; id <= last; id++)
		if (!ends(ep, id, IBV_WC_WR_FLUSH_ERR))
			return false;
	return true;
}

TEST(both_queues_flush_in_order)
{
	struct endpoint a, b;
	struct request req;

	pair_open(&a, &b, OPTS(.depth = 500));
	for (int id = 1; id <= 500; id++) {
		request_init(&req, &a, IBV_WR_SEND, id, 0, 8);
		/* Unsignalled requests are flushed too. */
		req.wr.send_flags = id % 2 ? IBV_SEND_SIGNALED : 0;
		post(&a, &req);
		post_recv(&a, 1000 + id, 0, 8);
	}
	ASSERT_EQ(0, ep_move(&a, IBV_QPS_ERR));
	ASSERT_TRUE(flushed(send_ends, &a, 1, 500));
	ASSERT_TRUE(flushed(recv_ends, &a, 1001, 1500));

	ASSERT_EQ(0, ep_move(&a, IBV_QPS_ERR));
	ASSERT_TRUE(cq_stays_empty(a.scq));
	ASSERT_FALSE(poll_one(a.rcq));
	ASSERT_TRUE(no_event(a.ctx));
	ASSERT_EQ(IBV_QPS_RTS, ep_state(&b));
}

TEST(only_requests_after_the_failed_one_are_flushed)
{
	struct endpoint a, b;
	struct request req[4];

	pair_open(&a, &b, NULL);
	fill(a.buf, 400, 1);
	post_recv(&a, 9, 1000, 8);
	for (unsigned int i = 0; i < ARRAY_SIZE(req); i++) {
		request_init(&req[i], &a, IBV_WR_RDMA_WRITE, i, i * 100, 100);
		if (i)
			req[i - 1].wr.next = &req[i].wr;
	}
	req[1].wr.wr.rdma.rkey = 0;
	post(&a, req);

	ASSERT_TRUE(send_ok(&a, 0));
	ASSERT_TRUE(fails_with(&a, IBV_WC_REM_ACCESS_ERR));
	ASSERT_TRUE(flushed(send_ends, &a, 2, 3));
	ASSERT_TRUE(flushed(recv_ends, &a, 9, 9));
	ASSERT_TRUE(ep_holds(&b, 0, 100, 1));
}

TEST(work_posted_after_the_failure_is_flushed)
{
	static const enum ibv_qp_type types[] = { IBV_QPT_RC, IBV_QPT_UC, IBV_QPT_UD };
	struct endpoint a, b;

	for (unsigned int i = 0; i < ARRAY_SIZE(types); i++) {
		pair_open(&a, &b, OPTS(.type = types[i]));
		post_recv(&b, 9, 0, 100);
		ASSERT_EQ(0, ep_move(&a, IBV_QPS_ERR));
		/* No system call announces these, however long the QP has been idle. */
		for (int id = 1; id <= 2; id++) {
			ASSERT_TRUE(cq_stays_empty(a.rcq));
			post_recv(&a, id, 0, 100);
			ASSERT_TRUE(flushed(recv_ends, &a, id, id));
		}
		post_op(&a, IBV_WR_SEND, 3, 0, 8);
		ASSERT_TRUE(flushed(send_ends, &a, 3, 3));
		ASSERT_FALSE(poll_one(b.rcq));
		pair_close(&a, &b);
	}
}

TEST(failed_responder_flushes_its_own_sends)
{
	struct endpoint a, b;

	pair_open(&a, &b, NULL);
	post_op(&b, IBV_WR_SEND, 2, 0, 8);
	post_at(&a, IBV_WR_RDMA_WRITE, 8, b.self.addr, 0);
	ASSERT_TRUE(fails_with(&a, IBV_WC_REM_ACCESS_ERR));
	ASSERT_TRUE(flushed(send_ends, &b, 2, 2));
}

TEST_HARNESS_MAIN
