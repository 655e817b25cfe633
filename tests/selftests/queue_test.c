// SPDX-License-Identifier: GPL-2.0
/* How a send queue runs: order, signalling, fences, lists and full rings. */
#include <pthread.h>

#include "lib/selftest.h"

static void post_unsignalled(struct endpoint *ep, enum ibv_wr_opcode opcode, __u64 id,
			     size_t off, __u32 len)
{
	struct request req;

	request_init(&req, ep, opcode, id, off, len);
	req.wr.send_flags = 0;
	post(ep, &req);
}

TEST(only_signalled_requests_complete)
{
	struct endpoint a, b;

	pair_open(&a, &b, NULL);
	fill(a.buf, 300, 1);
	post_unsignalled(&a, IBV_WR_RDMA_WRITE, 1, 0, 100);
	post_unsignalled(&a, IBV_WR_RDMA_WRITE, 2, 100, 100);
	post_op(&a, IBV_WR_RDMA_WRITE, 3, 200, 100);
	ASSERT_TRUE(send_ok(&a, 3));
	ASSERT_TRUE(ep_holds(&b, 0, 300, 1));
	ASSERT_TRUE(cq_stays_empty(a.scq));
}

TEST(sq_sig_all_signals_everything)
{
	struct endpoint a, b;

	pair_open(&a, &b, OPTS(.signal_all = true));
	post_unsignalled(&a, IBV_WR_RDMA_WRITE, 1, 0, 8);
	ASSERT_TRUE(send_ok(&a, 1));
}

TEST(unsignalled_request_reports_its_failure)
{
	struct endpoint a, b;

	pair_open(&a, &b, NULL);
	a.peer.rkey = 0;
	post_unsignalled(&a, IBV_WR_RDMA_WRITE, 1, 0, 8);
	ASSERT_TRUE(fails_with(&a, IBV_WC_REM_ACCESS_ERR));
}

TEST(ids_keep_all_their_bits)
{
	struct endpoint a, b;

	pair_open(&a, &b, NULL);
	post_recv(&b, 0xfedcba9876543210, 0, 8);
	post_op(&a, IBV_WR_SEND, UINT64_MAX, 0, 8);
	ASSERT_TRUE(send_ok(&a, UINT64_MAX));
	ASSERT_TRUE(recv_ok(&b, 0xfedcba9876543210));
}

TEST(fenced_send_carries_what_the_read_fetched)
{
	struct request read, send;
	struct endpoint a, b;

	pair_open(&a, &b, NULL);
	fill(b.buf, 5000, 1);
	post_recv(&b, 3, 8192, 5000);
	request_init(&read, &a, IBV_WR_RDMA_READ, 1, 0, 5000);
	request_init(&send, &a, IBV_WR_SEND, 2, 0, 5000);
	send.wr.send_flags |= IBV_SEND_FENCE;
	read.wr.next = &send.wr;
	post(&a, &read);

	ASSERT_TRUE(send_ok(&a, 1));
	ASSERT_TRUE(send_ok(&a, 2));
	ASSERT_TRUE(recv_ok(&b, 3));
	ASSERT_TRUE(is_filled(b.buf + 8192, 5000, 1));
}

TEST(nothing_overtakes_a_waiting_send)
{
	struct endpoint a, b;

	pair_open(&a, &b, NULL);
	fill(a.buf, 200, 1);
	post_op(&a, IBV_WR_SEND, 1, 0, 100);
	post_op(&a, IBV_WR_RDMA_WRITE, 2, 100, 100);
	ASSERT_TRUE(cq_stays_empty(a.scq));
	ASSERT_TRUE(ep_untouched(&b));

	post_recv(&b, 3, 0, 100);
	ASSERT_TRUE(send_ok(&a, 1));
	ASSERT_TRUE(send_ok(&a, 2));
	ASSERT_TRUE(ep_holds(&b, 0, 200, 1));
}

TEST(list_runs_up_to_its_first_bad_request)
{
	struct ibv_send_wr *bad;
	struct endpoint a, b;
	struct request req[3];

	pair_open(&a, &b, NULL);
	fill(a.buf, a.size, 1);
	for (unsigned int i = 0; i < ARRAY_SIZE(req); i++)
		request_init(&req[i], &a, IBV_WR_RDMA_WRITE, i, i * 4096, 4096);
	req[0].wr.next = &req[1].wr;
	req[1].wr.next = &req[2].wr;
	req[1].wr.send_flags |= IBV_SEND_INLINE;

	ASSERT_EQ(EINVAL, ibv_post_send(a.qp, &req[0].wr, &bad));
	ASSERT_EQ(&req[1].wr, bad);
	ASSERT_TRUE(send_ok(&a, 0));
	ASSERT_TRUE(cq_stays_empty(a.scq));
	ASSERT_TRUE(ep_holds(&b, 0, 4096, 1));
}

/* More requests and more bytes than one call may be allowed to work on. */
TEST(long_list_runs_to_its_end)
{
	const int count = 1000, len = 8000;
	struct request *req = calloc(count, sizeof(*req));
	struct endpoint a, b;

	pair_open(&a, &b, OPTS(.depth = count, .size = count * len));
	fill(a.buf, a.size, 1);
	for (int i = 0; i < count; i++) {
		request_init(&req[i], &a, IBV_WR_RDMA_WRITE, i, i * len, len);
		req[i].wr.next = i + 1 < count ? &req[i + 1].wr : NULL;
	}
	post(&a, req);
	for (int i = 0; i < count; i++)
		ASSERT_TRUE(send_ok(&a, i));
	ASSERT_TRUE(ep_holds(&b, 0, b.size, 1));
}

/* A program may post again the moment it sees a completion. */
TEST(rings_wrap_while_full)
{
	struct endpoint a, b;
	int depth;

	pair_open(&a, &b, OPTS(.depth = 3));
	depth = a.opts.depth;
	for (int i = 0; i < 200 + depth; i++) {
		size_t off = i % depth * 64;

		if (i >= depth) {
			ASSERT_TRUE(send_ok(&a, i - depth));
			ASSERT_TRUE(recv_ok(&b, i - depth));
			ASSERT_TRUE(is_filled(b.buf + off, 64, i - depth));
		}
		fill(a.buf + off, 64, i);
		post_recv(&b, i, off, 64);
		post_op(&a, IBV_WR_SEND, i, off, 64);
	}
}

TEST(qp_is_its_own_peer)
{
	struct endpoint a;

	ep_open(&a, NULL);
	ep_connect(&a, &a.self);
	fill(a.buf, 5000, 1);
	post_recv(&a, 2, 8192, 5000);
	post_op(&a, IBV_WR_SEND, 1, 0, 5000);
	ASSERT_TRUE(send_ok(&a, 1));
	ASSERT_TRUE(recv_ok(&a, 2));
	ASSERT_TRUE(is_filled(a.buf + 8192, 5000, 1));

	post_at(&a, IBV_WR_RDMA_WRITE, 8, a.self.addr, 0);
	ASSERT_TRUE(eventually(poll_one(a.scq)));
	ASSERT_NE(IBV_WC_SUCCESS, last_wc.status);
	ASSERT_EQ(IBV_QPS_ERR, ep_state(&a));
}

static void *send_and_receive(void *arg)
{
	struct endpoint *ep = arg;

	for (int i = 0; i < 200; i++) {
		fill(ep->buf, 5000, i);
		post_recv(ep, i, 8192, 5000);
		post_op(ep, IBV_WR_SEND, i, 0, 5000);
		must(send_ok(ep, i) && recv_ok(ep, i) && is_filled(ep->buf + 8192, 5000, i));
	}
	return NULL;
}

TEST(both_ends_send_at_once)
{
	struct endpoint a, b;
	pthread_t thread;

	pair_open(&a, &b, NULL);
	ASSERT_EQ(0, pthread_create(&thread, NULL, send_and_receive, &b));
	send_and_receive(&a);
	ASSERT_EQ(0, pthread_join(thread, NULL));
}

TEST_HARNESS_MAIN
