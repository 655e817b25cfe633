// SPDX-License-Identifier: GPL-2.0
/*
 * Strict mode's timing: a delay saves no program that fails without it, a seed chooses other
 * legal timings and repeats them, and the requests that were held last can be listed.
 */
#include <errno.h>
#include <poll.h>
#include <sys/ioctl.h>

#include "lib/selftest.h"
#include "lib/observe.h"
#include "lib/report.h"

#define RELAXED (ACCESS_ALL | IBV_ACCESS_RELAXED_ORDERING)
#define MIXED_SEED 2
/* A test needs its choice to come up only once among so many seeds. */
#define SEEDS 14

static struct endpoint a, b;
static struct ibv_comp_channel *channel;
static int report;

FIXTURE(timing) {};

FIXTURE_SETUP(timing)
{
	report = report_open();
}

FIXTURE_TEARDOWN(timing)
{
}

static void set_seed(__u64 seed)
{
	must(!ioctl(report, LB_IOCTL_SEED, &seed));
}

static void open_with_channel(struct endpoint *ep, enum ibv_qp_type type)
{
	struct ibv_pd *pd = open_pd(NULL);

	channel = ibv_create_comp_channel(pd->context);
	ep_open(ep, OPTS(.pd = pd, .type = type,
			 .cq = ibv_create_cq(pd->context, 32, NULL, channel, 0)));
}

static bool event_within(int us)
{
	return poll(&(struct pollfd){ channel->fd, POLLIN, 0 }, 1, us / 1000) == 1;
}

/* Post a request that completes in @cq, before or after that is armed. */
static bool misses_its_event(enum ibv_wr_opcode opcode, struct ibv_cq *cq, bool arms_late)
{
	bool missed;

	must(arms_late || !ibv_req_notify_cq(cq, 0));
	post_op(&a, opcode, 1, 0, 8);
	must(!arms_late || !ibv_req_notify_cq(cq, 0));
	missed = !event_within(arms_late ? 2 * QUIET_US : PATIENCE_US);
	must(eventually(poll_one(cq)));
	return missed;
}

TEST_F(timing, a_request_completes_before_its_cq_is_armed)
{
	for (int i = 0; i < 10; i++) {
		set_seed(i / 2);
		open_with_channel(&a, IBV_QPT_RC);
		ep_open(&b, NULL);
		pair_connect(&a, &b);
		EXPECT_EQ(i % 2, misses_its_event(IBV_WR_RDMA_WRITE, a.scq, i % 2));
	}
}

TEST_F(timing, a_message_arrives_before_its_receiver_arms)
{
	static const enum ibv_qp_type types[] = { IBV_QPT_RC, IBV_QPT_UC, IBV_QPT_UD };

	for (int i = 0; i < 6; i++) {
		ep_open(&a, OPTS(.type = types[i / 2]));
		open_with_channel(&b, types[i / 2]);
		pair_connect(&a, &b);
		post_recv(&b, 2, 0, 100);
		EXPECT_EQ(i % 2, misses_its_event(IBV_WR_SEND, b.rcq, i % 2));
	}
}

TEST_F(timing, a_datagram_to_another_cq_does_not_shelter_the_one_before)
{
	struct endpoint c;

	ep_open(&a, OPTS(.type = IBV_QPT_UD));
	open_with_channel(&b, IBV_QPT_UD);
	ep_open(&c, OPTS(.type = IBV_QPT_UD));
	pair_connect(&a, &b);
	ep_connect(&c, &a.self);
	post_recv(&b, 2, 0, 100);
	post_recv(&c, 2, 0, 100);
	post_op(&a, IBV_WR_SEND, 1, 0, 8);
	/* Or the AH would be destroyed, which the first datagram still uses. */
	a.ah = NULL;
	ep_aim(&a, &c.self);
	post_op(&a, IBV_WR_SEND, 1, 0, 8);
	ASSERT_EQ(0, ibv_req_notify_cq(b.rcq, 0));
	EXPECT_TRUE(!event_within(2 * QUIET_US) && recv_ok(&b, 2) && recv_ok(&c, 2));
}

TEST_F(timing, a_message_to_a_peer_that_is_not_ready_is_lost)
{
	for (int datagram = 0; datagram < 2; datagram++) {
		pair_open(&a, &b, OPTS(.type = datagram ? IBV_QPT_UD : IBV_QPT_UC));
		ep_bring_up(&b, IBV_QPS_INIT);
		post_recv(&b, 2, 0, 100);
		post_op(&a, IBV_WR_SEND, 1, 0, 8);
		ASSERT_EQ(0, ep_move(&b, IBV_QPS_RTR));
		EXPECT_TRUE(send_ok(&a, 1) && cq_stays_empty(b.rcq));
	}
}

TEST_F(timing, a_right_that_is_granted_after_the_post_comes_too_late)
{
	pair_open(&a, &b, NULL);
	b.attr.qp_access_flags = 0;
	pair_connect(&a, &b);
	post_op(&a, IBV_WR_RDMA_WRITE, 1, 0, 8);
	b.attr.qp_access_flags = ACCESS_REMOTE;
	ep_modify(&b, IBV_QPS_RTS, IBV_QP_ACCESS_FLAGS);
	EXPECT_TRUE(send_ends(&a, 1, IBV_WC_REM_INV_REQ_ERR));
}

TEST_F(timing, the_retries_for_a_receive_begin_at_the_post)
{
	struct lb_qp_status status;

	pair_open(&a, &b, NULL);
	a.attr.rnr_retry = 6;
	b.attr.min_rnr_timer = 0;
	pair_connect(&a, &b);
	post_op(&a, IBV_WR_SEND, 1, 0, 8);
	ASSERT_TRUE(qp_status(a.qp->qp_num, &status));
	EXPECT_STREQ("no_receive", status.cause.text);
	EXPECT_FALSE(status.flags & LB_QP_WAITS_FOR_EVER);
}

static __u32 completions_ready(void)
{
	struct lb_qp_status status;

	must(qp_status(a.qp->qp_num, &status));
	return status.send_cq_entries;
}

/*
 * A bit for each of 16 requests that has run within its post. A stall of the CPU can only add
 * bits, so this keeps those that three tries agree on.
 */
static __u32 early_ones(__u64 seed)
{
	__u32 always = 0xffff;

	set_seed(seed);
	for (int try = 0; try < 3; try++) {
		pair_open(&a, &b, NULL);
		for (int i = 0; i < 16; i++) {
			post_op(&a, IBV_WR_RDMA_WRITE, 1, 0, 8);
			always &= ~(!completions_ready() << i);
			must(send_ok(&a, 1));
		}
		pair_close(&a, &b);
	}
	return always;
}

TEST_F(timing, a_seed_repeats_its_choices)
{
	__u32 first = early_ones(MIXED_SEED), second = early_ones(MIXED_SEED + 1);

	EXPECT_EQ(0, early_ones(LB_SEED_LATE));
	EXPECT_EQ(0xffff, early_ones(LB_SEED_EARLY));
	EXPECT_TRUE(first && second && first != second);
	EXPECT_EQ(first, early_ones(MIXED_SEED));
	EXPECT_EQ(second, early_ones(MIXED_SEED + 1));
	EXPECT_TRUE(report_ends(report));
}

/* How many of @count WRITEs are held. */
static int writes_held(int count)
{
	int held = 0;

	while (count--) {
		post_op(&a, IBV_WR_RDMA_WRITE, 1, 0, 8);
		held += !completions_ready();
		must(send_ok(&a, 1));
	}
	return held;
}

TEST_F(timing, a_long_loop_is_sampled_but_what_is_new_is_checked)
{
	int sample;

	pair_open(&a, &b, NULL);
	a.attr.path_mtu = IBV_MTU_4096;
	b.attr.path_mtu = IBV_MTU_1024;
	pair_connect(&a, &b);
	EXPECT_LT(200, writes_held(256));
	sample = writes_held(600);
	EXPECT_TRUE(sample > 0 && sample < 30);

	post_recv(&b, 2, 0, 8);
	post_op(&a, IBV_WR_SEND, 1, 0, 8);
	a.buf[0]++;
	EXPECT_TRUE(send_ok(&a, 1) && found(report, "buffer-changed", "*"));
	post_op(&a, IBV_WR_RDMA_WRITE, 1, 0, 2000);
	EXPECT_TRUE(send_ends(&a, 1, IBV_WC_REM_INV_REQ_ERR) && found(report, "mtu-mismatch", "*"));
}

/* With how many of the first @count seeds @program sees what it does not expect. */
static int surprises(bool (*program)(void), const struct ep_opts *opts, int count)
{
	int seen = 0;

	for (int seed = 0; seed < count; seed++) {
		set_seed(seed);
		pair_open(&a, &b, opts);
		fill(a.buf, a.size, 1);
		seen += program();
		pair_close(&a, &b);
	}
	must(report_ends(report));
	return seen;
}

static bool polls_once(void)
{
	post_op(&a, IBV_WR_RDMA_WRITE, 1, 0, 8);
	return !poll_one(a.scq) && send_ok(&a, 1);
}

TEST_F(timing, a_completion_may_come_after_the_first_poll)
{
	EXPECT_EQ(0, surprises(polls_once, NULL, MIXED_SEED));
	EXPECT_LT(0, surprises(polls_once, NULL, SEEDS));
}

static bool expects_the_order_of_its_posts(void)
{
	struct endpoint c, d;
	bool swapped;

	ep_open(&c, OPTS(.pd = a.pd, .cq = a.scq));
	ep_open(&d, NULL);
	pair_connect(&c, &d);
	post_op(&a, IBV_WR_RDMA_WRITE, 1, 0, 8);
	post_op(&c, IBV_WR_RDMA_WRITE, 2, 0, 8);
	must(eventually(poll_one(a.scq)));
	swapped = last_wc.wr_id == 2;
	must(eventually(poll_one(a.scq)));
	ep_close(&c);
	ep_close(&d);
	return swapped;
}

TEST_F(timing, qps_may_complete_in_any_order)
{
	int swaps = surprises(expects_the_order_of_its_posts, NULL, SEEDS);

	EXPECT_TRUE(swaps > 0 && swaps < SEEDS);
}

/* Wait for the byte at @flag, and say whether the first byte was missing then. */
static bool trusts_the_byte_at(size_t flag)
{
	__u64 deadline = now_us() + PATIENCE_US;

	while (__atomic_load_n(b.buf + flag, __ATOMIC_ACQUIRE) != a.buf[flag])
		must(now_us() < deadline);
	return __atomic_load_n(b.buf, __ATOMIC_RELAXED) != a.buf[0];
}

static __u32 message_length;
static unsigned int message_flags;

/* The flag is cleared at once, and must not be written a second time. */
static bool polls_the_last_byte(void)
{
	__u32 last = message_length - 1;
	struct request req;
	bool torn;

	must(a.buf[0] != BLANK && a.buf[last] != BLANK);
	request_init(&req, &a, IBV_WR_RDMA_WRITE, 1, 0, message_length);
	req.wr.send_flags |= message_flags;
	post(&a, &req);
	torn = trusts_the_byte_at(last);
	b.buf[last] = BLANK;
	must(send_ok(&a, 1) && last_wc.byte_len == message_length && ep_holds(&b, 0, last, 1));
	return torn;
}

TEST_F(timing, the_end_of_a_write_may_land_first_in_a_relaxed_region)
{
	const struct ep_opts *relaxed = OPTS(.access = RELAXED, .max_inline = 256,
					     .size = 300 * KIB);
	long before = fresh_counter(NULL, "write_bytes");

	message_length = 290 * KIB + 5;
	EXPECT_LT(0, surprises(polls_the_last_byte, relaxed, SEEDS));
	EXPECT_EQ(before + SEEDS * message_length, fresh_counter(NULL, "write_bytes"));
	message_length = 128;
	EXPECT_EQ(0, surprises(polls_the_last_byte, relaxed, SEEDS));
	message_length = 200;
	message_flags = IBV_SEND_INLINE;
	EXPECT_LT(0, surprises(polls_the_last_byte, relaxed, SEEDS));
	EXPECT_EQ(0, surprises(polls_the_last_byte, OPTS(.max_inline = 256), SEEDS));
}

static bool writes_a_flag_after_its_data(void)
{
	struct request data, flag;
	bool early;

	request_init(&data, &a, IBV_WR_RDMA_WRITE, 1, 0, 64);
	request_init(&flag, &a, IBV_WR_RDMA_WRITE, 2, 64, 1);
	data.wr.next = &flag.wr;
	must(a.buf[64] != BLANK);
	post(&a, &data);
	early = trusts_the_byte_at(64);
	must(send_ok(&a, 1) && send_ok(&a, 2) && ep_holds(&b, 0, 65, 1));
	return early;
}

TEST_F(timing, a_flag_may_land_before_its_data_in_a_relaxed_region)
{
	EXPECT_LT(0, surprises(writes_a_flag_after_its_data, OPTS(.access = RELAXED), SEEDS));
	EXPECT_EQ(0, surprises(writes_a_flag_after_its_data, NULL, SEEDS));
}

static bool succeeds;

static bool posts_and_exits(int socket)
{
	struct request first, second;

	pair_open(&a, &b, NULL);
	post_op(&a, IBV_WR_RDMA_READ, 7, 0, 24);
	must(send_ok(&a, 7));
	request_init(&first, &a, IBV_WR_RDMA_WRITE, 8, 0, 8);
	request_init(&second, &a, IBV_WR_RDMA_WRITE, 9, 8, 8);
	first.wr.next = &second.wr;
	post(&a, &first);
	return !ibv_destroy_qp(a.qp) && !close(socket) && succeeds;
}

static struct lb_held_request held;

static bool was_held(__u32 index)
{
	held.index = index;
	return !ioctl(report, LB_IOCTL_HELD, &held);
}

TEST_F(timing, the_requests_that_a_failed_process_had_held_are_kept)
{
	struct child children[3];

	for (int i = 0; i < 3; i++) {
		succeeds = i != 1;
		child_start(&children[i], posts_and_exits);
		ASSERT_EQ(succeeds, child_succeeds(&children[i]));
	}
	ASSERT_TRUE(was_held(0));
	EXPECT_TRUE(held.pid == children[1].pid && held.wr_id == 7 && held.length == 24);
	EXPECT_STREQ("rdma_read", held.opcode.text);
	EXPECT_EQ(LB_RELEASE_POLL, held.release);
	ASSERT_TRUE(was_held(1));
	EXPECT_TRUE(held.wr_id == 8 && held.followers == 1 && held.release == LB_RELEASE_MODIFY);
	EXPECT_TRUE(!was_held(2) && errno == ENOENT && !was_held(-1));
	set_seed(LB_SEED_LATE);
	EXPECT_FALSE(was_held(0));
}

TEST_HARNESS_MAIN
