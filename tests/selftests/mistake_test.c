// SPDX-License-Identifier: GPL-2.0
/*
 * Each of strict mode's findings, with a program that makes the mistake and a twin
 * that does not. A program returns true if it gets what an adapter would give it.
 * Every run is a new process. $ROUNDS says how many of each there are.
 */
#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "lib/selftest.h"
#include "lib/report.h"

#define LINK "mistake0"
#define LARGE (3 * MIB)

static struct endpoint a, b;

static void open_both(const struct ep_opts *opts)
{
	ep_open(&a, opts);
	ep_open(&b, opts);
	fill(a.buf, a.size, 1);
	/* A request that nobody answers fails after 8 ms. */
	a.attr.timeout = 8;
}

static void connect_both(const struct ep_opts *opts)
{
	open_both(opts);
	pair_connect(&a, &b);
}

static int post_write(__u64 id, unsigned int flags)
{
	struct request req;

	request_init(&req, &a, IBV_WR_RDMA_WRITE, id, 0, 8);
	req.wr.send_flags = flags;
	return try_post(&a, &req.wr);
}

static bool never_signals(bool faulty)
{
	connect_both(OPTS(.depth = 10));
	for (int i = 1; i <= 10; i++)
		must(!post_write(i, !faulty && i == 10 ? IBV_SEND_SIGNALED : 0));
	if (faulty)
		return cq_stays_empty(a.scq) && ep_holds(&b, 0, 8, 1) &&
		       post_write(11, 0) == ENOMEM;
	return send_ok(&a, 10) && !post_write(11, 0);
}

/* The second completion is there, but only the first has been polled. */
static bool polls_too_few(bool faulty)
{
	connect_both(OPTS(.depth = 2));
	must(!post_write(1, IBV_SEND_SIGNALED) && !post_write(2, IBV_SEND_SIGNALED));
	must(send_ok(&a, 1) && !post_write(3, 0) && (faulty || send_ok(&a, 2)));
	return post_write(4, 0) == (faulty ? ENOMEM : 0);
}

static bool posts_too_many_receives(bool faulty)
{
	connect_both(OPTS(.depth = 10));
	for (int i = 0; i < 10 + faulty; i++)
		post_recv(&b, 2, 0, 8);
	post_op(&a, IBV_WR_SEND, 1, 0, 8);
	return send_ok(&a, 1) && recv_ok(&b, 2);
}

static bool has_a_small_cq(bool faulty)
{
	struct ibv_pd *pd = open_pd(NULL);
	struct ibv_cq *cq = ibv_create_cq(pd->context, faulty ? 4 : 5, NULL, NULL, 0);

	ep_open(&a, OPTS(.pd = pd, .cq = cq));
	ep_open(&b, NULL);
	pair_connect(&a, &b);
	for (int i = 0; i < 5; i++)
		must(!post_write(i, IBV_SEND_SIGNALED));
	return send_ok(&a, 0) && (faulty ? event_comes(a.ctx, IBV_EVENT_CQ_ERR, cq) :
					   no_event(a.ctx));
}

static bool changes_a_byte(bool faulty, const struct ep_opts *opts, size_t length)
{
	__u8 changed;

	connect_both(opts);
	post_recv(&b, 2, 0, b.size);
	changed = ~a.buf[length / 2];
	post_op(&a, IBV_WR_SEND, 1, 0, length);
	must(faulty || send_ok(&a, 1));
	a.buf[length / 2] = changed;
	return (!faulty || send_ok(&a, 1)) && recv_ok(&b, 2) &&
	       (b.buf[length / 2 + (a.ah ? GRH_SIZE : 0)] == changed) == faulty;
}

static bool reuses_a_buffer(bool faulty)
{
	return changes_a_byte(faulty, NULL, 100);
}

static bool reuses_a_large_buffer(bool faulty)
{
	return changes_a_byte(faulty, OPTS(.size = LARGE), LARGE);
}

static bool reuses_a_datagram(bool faulty)
{
	return changes_a_byte(faulty, OPTS(.type = IBV_QPT_UD), 100);
}

static bool forgets_to_inline(bool faulty)
{
	connect_both(NULL);
	must(!post_write(1, IBV_SEND_SIGNALED | (faulty ? 0 : IBV_SEND_INLINE)));
	fill(a.buf, 8, 2);
	return send_ok(&a, 1) && ep_holds(&b, 0, 8, faulty ? 2 : 1);
}

static bool peeks(bool faulty, enum ibv_wr_opcode opcode, size_t off, size_t length, size_t at)
{
	__u8 seen;

	connect_both(NULL);
	ep_blank(&a);
	memset(b.buf, 0, b.size);
	post_op(&a, opcode, 1, off, length);
	must(faulty || send_ok(&a, 1));
	seen = __atomic_load_n(a.buf + at, __ATOMIC_RELAXED);
	return (!faulty || send_ok(&a, 1)) && seen == (faulty ? BLANK : 0);
}

static bool reads_the_first_byte(bool faulty)
{
	return peeks(faulty, IBV_WR_RDMA_READ, 3, 1000, 3);
}

static bool reads_the_last_byte(bool faulty)
{
	return peeks(faulty, IBV_WR_RDMA_READ, 3, 1000, 1002);
}

static bool reads_a_short_string(bool faulty)
{
	size_t length;

	connect_both(NULL);
	memcpy(a.buf + 64, "old", 4);
	memcpy(b.buf + 64, "newer", 6);
	post_op(&a, IBV_WR_RDMA_READ, 1, 64, 8);
	must(faulty || send_ok(&a, 1));
	length = strlen((char *)a.buf + 64);
	return (!faulty || send_ok(&a, 1)) && length == (faulty ? 3 : 5);
}

static bool reads_an_atomics_result(bool faulty)
{
	return peeks(faulty, IBV_WR_ATOMIC_FETCH_AND_ADD, 8, 8, 12);
}

/* READ from @read_at into the start of the buffer, then WRITE from @from to @to. */
static bool reads_then_writes(bool faulty, size_t read_at, size_t from, size_t to)
{
	struct request req;

	connect_both(NULL);
	fill(a.buf + from, 64, 3);
	fill(b.buf + read_at, 64, 2);
	post_at(&a, IBV_WR_RDMA_READ, 64, b.self.addr + read_at, b.self.rkey);
	request_init(&req, &a, IBV_WR_RDMA_WRITE, 2, from, 64);
	request_target(&req, b.self.addr + to, b.self.rkey);
	req.wr.send_flags |= faulty ? 0 : IBV_SEND_FENCE;
	post(&a, &req);
	return send_ok(&a, 1) && send_ok(&a, 2);
}

static bool forwards_with_no_fence(bool faulty)
{
	return reads_then_writes(faulty, 0, 0, 1024) && is_filled(b.buf + 1024, 64, faulty ? 3 : 2);
}

static bool overwrites_with_no_fence(bool faulty)
{
	return reads_then_writes(faulty, 0, 1024, 0) && is_filled(a.buf, 64, faulty ? 3 : 2);
}

/* Post request 1, and call @destroy before or after its end. */
#define destroys(faulty, destroy, status) ({					\
	bool __faulty = (faulty);						\
										\
	must(__faulty || send_ok(&a, 1));					\
	must(!(destroy));							\
	!__faulty || send_ends(&a, 1, status);					\
})

static bool deregisters_its_source(bool faulty)
{
	connect_both(NULL);
	must(!post_write(1, IBV_SEND_SIGNALED));
	return destroys(faulty, ibv_dereg_mr(a.mr), IBV_WC_LOC_PROT_ERR);
}

static bool deregisters_the_target(bool faulty)
{
	connect_both(NULL);
	must(!post_write(1, IBV_SEND_SIGNALED));
	return destroys(faulty, ibv_dereg_mr(b.mr), IBV_WC_REM_ACCESS_ERR);
}

static bool deregisters_its_receive(bool faulty)
{
	connect_both(NULL);
	post_recv(&b, 2, 0, 8);
	post_op(&a, IBV_WR_SEND, 1, 0, 8);
	return destroys(faulty, ibv_dereg_mr(b.mr), IBV_WC_REM_OP_ERR);
}

static bool frees_a_window(bool faulty)
{
	struct ibv_mw *mw;

	connect_both(NULL);
	mw = window_alloc(b.pd, IBV_MW_TYPE_1);
	must(binds(&b, mw, 0, 64, IBV_ACCESS_REMOTE_WRITE));
	post_at(&a, IBV_WR_RDMA_WRITE, 8, b.self.addr, mw->rkey);
	return destroys(faulty, ibv_dealloc_mw(mw), IBV_WC_REM_ACCESS_ERR);
}

static bool destroys_an_ah(bool faulty)
{
	connect_both(OPTS(.type = IBV_QPT_UD));
	post_recv(&b, 2, 0, 100);
	post_op(&a, IBV_WR_SEND, 1, 0, 8);
	return destroys(faulty, ibv_destroy_ah(a.ah), IBV_WC_LOC_QP_OP_ERR);
}

static void replace_page(struct endpoint *ep, int page)
{
	must(mmap(ep->buf + page * getpagesize(), getpagesize(), PROT_READ | PROT_WRITE,
		  MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED);
}

/* The twin loses a page of the MR too, but not one that it uses. */
static bool sends_from_new_memory(bool faulty)
{
	connect_both(OPTS(.size = 2 * getpagesize()));
	replace_page(&a, !faulty);
	fill(a.buf, 8, 2);
	return !post_write(1, IBV_SEND_SIGNALED) && send_ok(&a, 1) &&
	       ep_holds(&b, 0, 8, faulty ? 1 : 2);
}

static bool is_written_to_in_old_memory(bool faulty)
{
	connect_both(OPTS(.size = 2 * getpagesize()));
	replace_page(&b, !faulty);
	return !post_write(1, IBV_SEND_SIGNALED) && send_ok(&a, 1) &&
	       (b.buf[0] == a.buf[0]) != faulty;
}

/* Reclaim and a fork also clear or protect the entries of pages, but keep the pages. */
static bool discards_its_pages(bool faulty)
{
	connect_both(NULL);
	must(!madvise(a.buf, a.size, faulty ? MADV_DONTNEED : MADV_PAGEOUT) && run("true"));
	fill(a.buf, 8, 2);
	return !post_write(1, IBV_SEND_SIGNALED) && send_ok(&a, 1) &&
	       ep_holds(&b, 0, 8, faulty ? 1 : 2);
}

static bool ends_with(bool faulty, enum ibv_wr_opcode opcode, __u32 length,
		      enum ibv_wc_status status)
{
	post_op(&a, opcode, 1, 0, length);
	return send_ends(&a, 1, faulty ? status : IBV_WC_SUCCESS);
}

static bool has_another_psn(bool faulty)
{
	open_both(NULL);
	a.attr.sq_psn = 5000;
	/* Only 24 bits count. */
	b.attr.rq_psn = faulty ? 100 : 5000 + (1 << 24);
	pair_connect(&a, &b);
	return ends_with(faulty, IBV_WR_RDMA_WRITE, 8, IBV_WC_RETRY_EXC_ERR);
}

/* Three packets have moved the peer's PSN on. */
static bool reconnects_alone(bool faulty)
{
	connect_both(NULL);
	must(ends_with(false, IBV_WR_RDMA_WRITE, 3000, 0));
	a.attr.sq_psn = faulty ? 0 : 3;
	ep_connect(&a, &b.self);
	return ends_with(faulty, IBV_WR_RDMA_WRITE, 8, IBV_WC_RETRY_EXC_ERR);
}

static bool has_another_mtu(bool faulty)
{
	open_both(NULL);
	a.attr.path_mtu = faulty ? IBV_MTU_4096 : IBV_MTU_1024;
	pair_connect(&a, &b);
	must(ends_with(false, IBV_WR_RDMA_WRITE, 1024, 0));
	return ends_with(faulty, IBV_WR_RDMA_WRITE, 8192, IBV_WC_REM_INV_REQ_ERR) &&
	       (!faulty || event_comes(b.ctx, IBV_EVENT_QP_REQ_ERR, b.qp));
}

static bool exceeds_the_ports_mtu(bool faulty)
{
	open_both(OPTS(.device = LINK));
	a.attr.path_mtu = faulty ? IBV_MTU_4096 : IBV_MTU_1024;
	b.attr.path_mtu = a.attr.path_mtu;
	pair_connect(&a, &b);
	return ends_with(faulty, IBV_WR_RDMA_WRITE, 2000, IBV_WC_RETRY_EXC_ERR);
}

static bool may_not_read(bool faulty)
{
	open_both(NULL);
	a.attr.max_rd_atomic = !faulty;
	pair_connect(&a, &b);
	post_op(&a, IBV_WR_RDMA_READ, 1, 0, 8);
	return faulty ? cq_stays_empty(a.scq) : send_ok(&a, 1);
}

static bool may_not_be_read(bool faulty)
{
	open_both(NULL);
	b.attr.max_dest_rd_atomic = !faulty;
	pair_connect(&a, &b);
	return ends_with(faulty, IBV_WR_ATOMIC_FETCH_AND_ADD, 8, IBV_WC_REM_INV_REQ_ERR);
}

/* The twin posts as many, and its adapter would send them two at a time. */
static bool reads_three_at_once(bool faulty)
{
	open_both(NULL);
	a.attr.max_rd_atomic = faulty ? 3 : 2;
	b.attr.max_dest_rd_atomic = 2;
	pair_connect(&a, &b);
	for (int i = 1; i <= 3; i++)
		post_op(&a, IBV_WR_RDMA_READ, i, 8 * i, 8);
	return send_ok(&a, 1) && send_ok(&a, 2) &&
	       send_ends(&a, 3, faulty ? IBV_WC_REM_INV_REQ_ERR : IBV_WC_SUCCESS);
}

static bool posts_its_receive_late(bool faulty)
{
	open_both(NULL);
	a.attr.rnr_retry = 0;
	pair_connect(&a, &b);
	post_recv(&b, 3, 0, 8);
	if (!faulty)
		post_recv(&b, 4, 0, 8);
	post_op(&a, IBV_WR_SEND, 1, 0, 8);
	post_op(&a, IBV_WR_SEND, 2, 0, 8);
	if (faulty)
		post_recv(&b, 4, 0, 8);
	return send_ok(&a, 1) && send_ends(&a, 2, faulty ? IBV_WC_RNR_RETRY_EXC_ERR : 0);
}

FIXTURE(mistake) {
	int rounds;
};

FIXTURE_VARIANT(mistake) {
	bool (*program)(bool faulty);
	const char *name;
	const char *text;
};

FIXTURE_VARIANT_ADD(mistake, never_signals) {
	never_signals, "send-queue-overflow",
	"the send queue has 11 requests outstanding, but max_send_wr is 10; it still counts 10 *"
};

FIXTURE_VARIANT_ADD(mistake, polls_too_few) {
	polls_too_few, "send-queue-overflow",
	"*has 3 requests outstanding*is 2; it still counts 1 *"
};

FIXTURE_VARIANT_ADD(mistake, posts_too_many_receives) {
	posts_too_many_receives, "recv-queue-overflow", "11 receives were posted*is 10"
};

FIXTURE_VARIANT_ADD(mistake, has_a_small_cq) {
	has_a_small_cq, "cq-overrun", "*all 4 entries of CQ *"
};

FIXTURE_VARIANT_ADD(mistake, reuses_a_buffer) {
	reuses_a_buffer, "buffer-changed", "*the send request (100 bytes at 0x*"
};

FIXTURE_VARIANT_ADD(mistake, reuses_a_large_buffer) {
	reuses_a_large_buffer, "buffer-changed", "*the send request (3145728 bytes*"
};

FIXTURE_VARIANT_ADD(mistake, reuses_a_datagram) {
	reuses_a_datagram, "buffer-changed", "*the send request (100 bytes*"
};

FIXTURE_VARIANT_ADD(mistake, forgets_to_inline) {
	forgets_to_inline, "buffer-changed", "*the rdma_write request (8 bytes*"
};

FIXTURE_VARIANT_ADD(mistake, reads_the_first_byte) {
	reads_the_first_byte, "result-used-early", "*the rdma_read request (1000 bytes at 0x*003)*"
};

FIXTURE_VARIANT_ADD(mistake, reads_the_last_byte) {
	reads_the_last_byte, "result-used-early", "*the rdma_read request (1000 bytes*"
};

FIXTURE_VARIANT_ADD(mistake, reads_a_short_string) {
	reads_a_short_string, "result-used-early", "*the rdma_read request (8 bytes*"
};

FIXTURE_VARIANT_ADD(mistake, reads_an_atomics_result) {
	reads_an_atomics_result, "result-used-early", "*the atomic_fetch_and_add request (8 bytes*"
};

FIXTURE_VARIANT_ADD(mistake, forwards_with_no_fence) {
	forwards_with_no_fence, "unfenced-source", "*filled by an earlier rdma_read (wr_id 0x1)"
};

FIXTURE_VARIANT_ADD(mistake, overwrites_with_no_fence) {
	overwrites_with_no_fence, "unfenced-overwrite", "*read by an earlier rdma_read (wr_id 0x1)"
};

FIXTURE_VARIANT_ADD(mistake, deregisters_its_source) {
	deregisters_its_source, "mr-in-use", "*uses MR 0x*, which was deregistered*"
};

FIXTURE_VARIANT_ADD(mistake, deregisters_the_target) {
	deregisters_the_target, "mr-in-use", "*uses MR 0x*, which was deregistered*"
};

FIXTURE_VARIANT_ADD(mistake, deregisters_its_receive) {
	deregisters_its_receive, "mr-in-use", "the receive request uses MR 0x[1-9a-f]*"
};

FIXTURE_VARIANT_ADD(mistake, frees_a_window) {
	frees_a_window, "window-in-use", "*uses window 0x*, which was freed*"
};

FIXTURE_VARIANT_ADD(mistake, destroys_an_ah) {
	destroys_an_ah, "ah-in-use", "*uses an AH that was destroyed*"
};

FIXTURE_VARIANT_ADD(mistake, sends_from_new_memory) {
	sends_from_new_memory, "stale-mr", "key 0x*unmapped or replaced"
};

FIXTURE_VARIANT_ADD(mistake, is_written_to_in_old_memory) {
	is_written_to_in_old_memory, "stale-mr", "key 0x*unmapped or replaced"
};

FIXTURE_VARIANT_ADD(mistake, discards_its_pages) {
	discards_its_pages, "stale-mr", "key 0x*unmapped or replaced"
};

FIXTURE_VARIANT_ADD(mistake, has_another_psn) {
	has_another_psn, "psn-mismatch", "*at PSN 5000, but the peer, QP *, expects PSN 100"
};

FIXTURE_VARIANT_ADD(mistake, reconnects_alone) {
	reconnects_alone, "psn-mismatch", "*at PSN 0, but the peer, QP *, expects PSN 3"
};

FIXTURE_VARIANT_ADD(mistake, has_another_mtu) {
	has_another_mtu, "mtu-mismatch", "*(8192 bytes) uses a path MTU of 4096*MTU of 1024"
};

FIXTURE_VARIANT_ADD(mistake, exceeds_the_ports_mtu) {
	exceeds_the_ports_mtu, "mtu-over-port", "*of 4096, but *ports has an MTU of only 1024"
};

FIXTURE_VARIANT_ADD(mistake, may_not_read) {
	may_not_read, "reads-disabled", "*this QP's max_rd_atomic is 0"
};

FIXTURE_VARIANT_ADD(mistake, may_not_be_read) {
	may_not_be_read, "reads-disabled", "*QP *, has a max_dest_rd_atomic of 0"
};

FIXTURE_VARIANT_ADD(mistake, reads_three_at_once) {
	reads_three_at_once, "too-many-reads", "3 READs or atomics are in flight*of only 2"
};

FIXTURE_VARIANT_ADD(mistake, posts_its_receive_late) {
	posts_its_receive_late, "receiver-not-ready", "*before QP * had a receive*rnr_retry is 0"
};

FIXTURE_SETUP(mistake)
{
	self->rounds = atoi(getenv("ROUNDS") ?: "1");
	ASSERT_GT(self->rounds, 0);
	if (variant->program != exceeds_the_ports_mtu)
		return;
	link_add(LINK);
	ASSERT_TRUE(run("ip link set %s mtu 1500", LINK));
}

FIXTURE_TEARDOWN_PARENT(mistake)
{
	if (variant->program == exceeds_the_ports_mtu)
		link_del(LINK);
}

static const FIXTURE_VARIANT(mistake) * current;

/* A mistake is counted once, and the twin's end brings no finding either. */
static bool is_flagged(int socket)
{
	int report = report_open();

	return (current->program(true) || complain("the answer is not an adapter's")) &&
	       found(report, current->name, "QP * (pid %d): %s", getpid(), current->text) &&
	       last_entry.count == 1 && !close(socket);
}

static bool is_clean(int socket)
{
	int report = report_open();

	return (current->program(false) || complain("the twin has failed")) &&
	       !ibv_destroy_qp(a.qp) && !ibv_destroy_qp(b.qp) && report_ends(report) &&
	       !close(socket);
}

static int successes(int rounds, bool (*function)(int socket))
{
	struct child child;
	int count = 0;

	while (rounds--) {
		child_start(&child, function);
		count += child_succeeds(&child);
	}
	return count;
}

TEST_F(mistake, is_found_and_its_twin_is_clean)
{
	current = variant;
#ifndef __x86_64__
	if (!strcmp(variant->name, "result-used-early"))
		SKIP(return, "only x86 has the watch");
#endif
	EXPECT_EQ(self->rounds, successes(self->rounds, is_flagged));
	EXPECT_EQ(self->rounds, successes(self->rounds, is_clean));
}

TEST_HARNESS_MAIN
