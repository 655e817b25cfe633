// SPDX-License-Identifier: GPL-2.0
/* Compare-and-swap and fetch-and-add. */
#include <pthread.h>

#include "lib/selftest.h"

#define CAS IBV_WR_ATOMIC_CMP_AND_SWP
#define ADD IBV_WR_ATOMIC_FETCH_AND_ADD

static void post_atomic(struct endpoint *ep, enum ibv_wr_opcode opcode, __u64 compare_add,
			__u64 swap)
{
	struct request req;

	request_init(&req, ep, opcode, 1, 0, 8);
	req.wr.wr.atomic.compare_add = compare_add;
	req.wr.wr.atomic.swap = swap;
	post(ep, &req);
}

TEST(results)
{
	static const struct {
		enum ibv_wr_opcode opcode;
		__u64 before, compare_add, swap, after;
	} cases[] = {
		{ ADD, 5, 7, 0, 12 },
		{ ADD, 0xffffffff, 1, 0, 1ULL << 32 },
		{ ADD, 1, -2ULL, 0, -1ULL },
		{ ADD, -1ULL, 2, 0, 1 },
		{ CAS, 0x0102030405060708, 0x0102030405060708, 1ULL << 63, 1ULL << 63 },
		{ CAS, 5, 4, 9, 5 },
		{ CAS, 1ULL << 32 | 5, 5, 9, 1ULL << 32 | 5 },
	};
	struct endpoint a, b;

	pair_open(&a, &b, NULL);
	for (unsigned int i = 0; i < ARRAY_SIZE(cases); i++) {
		*(__u64 *)b.buf = cases[i].before;
		post_atomic(&a, cases[i].opcode, cases[i].compare_add, cases[i].swap);
		ASSERT_TRUE(completes_exactly(&a, &b, cases[i].opcode, 8));
		ASSERT_EQ(cases[i].before, *(__u64 *)a.buf);
		ASSERT_EQ(cases[i].after, *(__u64 *)b.buf);
	}
	ASSERT_TRUE(is_blank(a.buf + 8, GUARD));
	ASSERT_TRUE(is_blank(b.buf + 8, GUARD));
}

TEST(result_may_straddle_pages)
{
	struct endpoint a, b;
	struct request req;

	pair_open(&a, &b, NULL);
	fill(b.buf, 8, 1);
	request_init(&req, &a, ADD, 1, 0, 8);
	req.sge.addr += 4093;
	post(&a, &req);
	ASSERT_TRUE(send_ok(&a, 1));
	ASSERT_TRUE(ep_holds(&a, 4093, 8, 1));
}

/* ibv_post_send() refuses this by itself; the extended interface passes it on. */
TEST(misaligned_address)
{
	struct endpoint a, b;
	struct ibv_qp_ex *qp;

	pair_open(&a, &b, OPTS(.send_ops = IBV_QP_EX_WITH_ATOMIC_FETCH_AND_ADD));
	qp = start_request(&a);
	ibv_wr_atomic_fetch_add(qp, b.self.rkey, b.self.addr + 4, 1);
	ibv_wr_set_sge(qp, a.mr->lkey, a.self.addr, 8);
	ASSERT_EQ(0, ibv_wr_complete(qp));

	ASSERT_TRUE(fails_with(&a, IBV_WC_REM_INV_REQ_ERR));
	ASSERT_TRUE(event_comes(b.ctx, IBV_EVENT_QP_REQ_ERR, b.qp));
	ASSERT_TRUE(ep_untouched(&b));
}

TEST(result_buffer_too_small)
{
	struct endpoint a, b;
	struct ibv_qp_ex *qp;

	pair_open(&a, &b, OPTS(.send_ops = IBV_QP_EX_WITH_ATOMIC_FETCH_AND_ADD));
	qp = start_request(&a);
	ibv_wr_atomic_fetch_add(qp, b.self.rkey, b.self.addr, 1);
	ibv_wr_set_sge(qp, a.mr->lkey, a.self.addr, 7);
	ASSERT_EQ(0, ibv_wr_complete(qp));

	ASSERT_TRUE(fails_with(&a, IBV_WC_LOC_LEN_ERR));
	ASSERT_TRUE(ep_untouched(&b));
}

#define INCREMENTS 3000

static int running;

static void *add_up(void *arg)
{
	for (int i = 0; i < INCREMENTS; i++) {
		post_atomic(arg, ADD, 1, 0);
		must(send_ok(arg, 1));
	}
	__atomic_fetch_sub(&running, 1, __ATOMIC_RELEASE);
	return NULL;
}

TEST(atomic_against_other_qps_and_the_cpu)
{
	struct endpoint a[2], b[2];
	__u64 *counter, by_cpu = 0;
	pthread_t threads[2];

	pair_open(&a[0], &b[0], NULL);
	pair_open(&a[1], &b[1], OPTS(.pd = b[0].pd));
	a[1].peer = b[0].self;
	counter = (__u64 *)b[0].buf;
	*counter = 0;

	running = ARRAY_SIZE(threads);
	for (unsigned int i = 0; i < ARRAY_SIZE(threads); i++)
		ASSERT_EQ(0, pthread_create(&threads[i], NULL, add_up, &a[i]));
	for (; __atomic_load_n(&running, __ATOMIC_ACQUIRE); by_cpu++)
		__atomic_fetch_add(counter, 1, __ATOMIC_RELAXED);
	for (unsigned int i = 0; i < ARRAY_SIZE(threads); i++)
		ASSERT_EQ(0, pthread_join(threads[i], NULL));
	ASSERT_EQ(2 * INCREMENTS + by_cpu, *counter);
}

TEST_HARNESS_MAIN
