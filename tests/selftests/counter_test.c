// SPDX-License-Identifier: GPL-2.0
/* Each kind of request raises its own counters by exact amounts, and no others. */
#include "lib/selftest.h"
#include "lib/observe.h"

#define OTHER "lbcount"
/* How often a waiting request is tried depends on timing. */
#define SOME (-1)

enum {
	SENDS, SEND_BYTES, WRITES, WRITE_BYTES, READS, READ_BYTES, ATOMICS, ATOMIC_BYTES,
	RECVS, RECV_BYTES, OTHERS, RNR_WAITS, RETRIES, DROPS, ERRORS, PAGE_FAULTS, COUNTERS
};

static const char * const names[COUNTERS] = {
	"send_requests", "send_bytes", "write_requests", "write_bytes", "read_requests",
	"read_bytes", "atomic_requests", "atomic_bytes", "recv_requests", "recv_bytes",
	"other_requests", "rnr_waits", "retries", "drops", "errors", "page_faults",
};

struct counts {
	const char *device;
	long values[COUNTERS];
};

static struct counts counts_of(const char *device)
{
	struct counts counts = { .device = device };

	counters_settle();
	for (int i = 0; i < COUNTERS; i++)
		counts.values[i] = read_counter(device, names[i]);
	return counts;
}

/* Compare the growth since @last with @growth, and bring @last up to date. */
static bool grew(struct counts *last, const long *growth)
{
	struct counts now = counts_of(last->device);
	bool exact = true;

	for (int i = 0; i < COUNTERS; i++)
		if (growth[i] == SOME ? now.values[i] == last->values[i] :
					now.values[i] - last->values[i] != growth[i])
			exact = complain("%s rose by %ld, not by %ld", names[i],
					 now.values[i] - last->values[i], growth[i]);
	*last = now;
	return exact;
}

#define BY(...) (((struct counts){ .values = { __VA_ARGS__ } }).values)

TEST(requests_and_bytes_by_kind)
{
	static const struct {
		enum ibv_wr_opcode opcode;
		__u32 len;
		long growth[COUNTERS];
	} cases[] = {
		{ IBV_WR_SEND, 9,
		  { [SENDS] = 1, [SEND_BYTES] = 9, [RECVS] = 1, [RECV_BYTES] = 9 } },
		{ IBV_WR_SEND_WITH_IMM, 0, { [SENDS] = 1, [RECVS] = 1 } },
		{ IBV_WR_RDMA_WRITE, 7, { [WRITES] = 1, [WRITE_BYTES] = 7 } },
		{ IBV_WR_RDMA_WRITE, 8 * MIB, { [WRITES] = 1, [WRITE_BYTES] = 8 * MIB } },
		{ IBV_WR_RDMA_WRITE_WITH_IMM, 5,
		  { [WRITES] = 1, [WRITE_BYTES] = 5, [RECVS] = 1, [RECV_BYTES] = 5 } },
		{ IBV_WR_RDMA_READ, 5000, { [READS] = 1, [READ_BYTES] = 5000 } },
		{ IBV_WR_ATOMIC_CMP_AND_SWP, 8, { [ATOMICS] = 1, [ATOMIC_BYTES] = 8 } },
		{ IBV_WR_ATOMIC_FETCH_AND_ADD, 8, { [ATOMICS] = 1, [ATOMIC_BYTES] = 8 } },
	};
	struct counts counts = counts_of(NULL);
	struct endpoint a, b;

	pair_open(&a, &b, OPTS(.size = 8 * MIB));
	for (unsigned int i = 0; i < ARRAY_SIZE(cases); i++) {
		if (takes_recv(cases[i].opcode))
			post_recv(&b, 2, 0, 100);
		post_op(&a, cases[i].opcode, 1, 0, cases[i].len);
		ASSERT_TRUE(completes_exactly(&a, &b, cases[i].opcode, cases[i].len));
		ASSERT_TRUE(grew(&counts, cases[i].growth))
			TH_LOG("case %d", i);
	}
	ASSERT_TRUE(binds(&a, window_alloc(a.pd, IBV_MW_TYPE_2), 0, 8, IBV_ACCESS_REMOTE_READ));
	ASSERT_TRUE(grew(&counts, BY([OTHERS] = 1)));
}

TEST(waits_and_retries)
{
	struct counts counts = counts_of(NULL);
	struct endpoint a, b;

	pair_open(&a, &b, NULL);
	a.attr.rnr_retry = 3;
	a.attr.retry_cnt = 5;
	a.attr.timeout = 8;
	pair_connect(&a, &b);
	post_op(&a, IBV_WR_SEND, 1, 0, 8);
	ASSERT_TRUE(fails_with(&a, IBV_WC_RNR_RETRY_EXC_ERR));
	ASSERT_TRUE(grew(&counts, BY([RNR_WAITS] = 1, [RETRIES] = SOME, [ERRORS] = 1)));

	pair_connect(&a, &b);
	ASSERT_EQ(0, ep_move(&b, IBV_QPS_RESET));
	post_op(&a, IBV_WR_SEND, 1, 0, 8);
	ASSERT_TRUE(fails_with(&a, IBV_WC_RETRY_EXC_ERR));
	ASSERT_TRUE(grew(&counts, BY([RETRIES] = SOME, [ERRORS] = 1)));
}

TEST(drops)
{
	static const enum ibv_qp_type types[] = { IBV_QPT_UC, IBV_QPT_UD };
	struct counts counts = counts_of(NULL);
	struct endpoint a, b;

	for (unsigned int i = 0; i < ARRAY_SIZE(types); i++) {
		pair_open(&a, &b, OPTS(.type = types[i]));
		post_op(&a, IBV_WR_SEND, 1, 0, 8);
		ASSERT_TRUE(send_ok(&a, 1));
		ASSERT_TRUE(grew(&counts, BY([SENDS] = 1, [SEND_BYTES] = 8, [DROPS] = 1)));
	}
}

TEST(errors_at_both_ends_but_no_flushes)
{
	struct counts counts = counts_of(NULL);
	struct endpoint a, b;

	pair_open(&a, &b, NULL);
	post_recv(&b, 2, 0, 7);
	post_recv(&b, 3, 0, 8);
	post_op(&a, IBV_WR_SEND, 1, 0, 8);
	post_op(&a, IBV_WR_SEND, 4, 0, 8);
	ASSERT_TRUE(fails_with(&a, IBV_WC_REM_INV_REQ_ERR));
	ASSERT_TRUE(send_ends(&a, 4, IBV_WC_WR_FLUSH_ERR));
	ASSERT_TRUE(recv_ends(&b, 2, IBV_WC_LOC_LEN_ERR) && recv_ends(&b, 3, IBV_WC_WR_FLUSH_ERR));
	ASSERT_TRUE(grew(&counts, BY([ERRORS] = 2)));
}

FIXTURE(two_devices) {};

FIXTURE_SETUP(two_devices)
{
	link_add(OTHER);
}

FIXTURE_TEARDOWN_PARENT(two_devices)
{
	link_del(OTHER);
}

TEST_F(two_devices, each_counts_its_own_end)
{
	struct counts sender = counts_of(NULL), receiver = counts_of(OTHER);
	struct endpoint a, b;

	ep_open(&a, NULL);
	ep_open(&b, OPTS(.device = OTHER));
	pair_connect(&a, &b);
	ASSERT_TRUE(can_send(&a, &b));
	ASSERT_TRUE(grew(&sender, BY([SENDS] = 1, [SEND_BYTES] = 100)));
	ASSERT_TRUE(grew(&receiver, BY([RECVS] = 1, [RECV_BYTES] = 100)));
}

TEST_HARNESS_MAIN
