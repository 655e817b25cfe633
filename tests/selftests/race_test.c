// SPDX-License-Identifier: GPL-2.0
/*
 * Verbs against traffic, each in a loop. The tests check what a program can
 * see; a debug kernel's sanitizers check the rest.
 */
#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>

#include "lib/ring.h"
#include "lib/selftest.h"

#define ROUNDS 30
/* More than the driver copies in one turn. */
#define SIZE (300 * KIB)
#define TAIL 64

static void dawdle(int round)
{
	__u64 end = now_us() + round * 397 % 1000;

	while (now_us() < end)
		;
}

static void open_writer(struct endpoint *ep)
{
	ep_open(ep, OPTS(.size = SIZE));
	memset(ep->buf, 0, SIZE);
	ep->attr.timeout = 1;
}

/* Leaves the status that stopped it in last_wc, and returns it too. */
static void *write_until_failure(void *ep)
{
	do {
		post_op(ep, IBV_WR_RDMA_WRITE, 1, 0, SIZE);
		must(eventually(poll_one(((struct endpoint *)ep)->scq)));
	} while (last_wc.status == IBV_WC_SUCCESS);
	return (void *)(uintptr_t)last_wc.status;
}

static bool is_written(struct endpoint *ep)
{
	return !__atomic_load_n(&ep->buf[SIZE - 1], __ATOMIC_RELAXED);
}

/* A copy that is still running reaches the end last, so that is blanked first. */
static void blank_from_the_end(struct endpoint *ep)
{
	for (size_t end = SIZE; end; end -= 4 * KIB)
		memset(ep->buf + end - 4 * KIB, BLANK, 4 * KIB);
}

enum revocation {
	DEREGISTER, INVALIDATE, REBIND, FREE_WINDOW, TO_ERR, TO_RESET, FAIL, DESTROY
};

FIXTURE(revoke) {
};

FIXTURE_VARIANT(revoke) {
	enum revocation how;
	enum ibv_wc_status status;
	enum ibv_mw_type window;
};

FIXTURE_VARIANT_ADD(revoke, deregister) { DEREGISTER, IBV_WC_REM_ACCESS_ERR };
FIXTURE_VARIANT_ADD(revoke, invalidate) { INVALIDATE, IBV_WC_REM_ACCESS_ERR, IBV_MW_TYPE_2 };
FIXTURE_VARIANT_ADD(revoke, rebind) { REBIND, IBV_WC_REM_ACCESS_ERR, IBV_MW_TYPE_1 };
FIXTURE_VARIANT_ADD(revoke, free_window) { FREE_WINDOW, IBV_WC_REM_ACCESS_ERR, IBV_MW_TYPE_1 };
FIXTURE_VARIANT_ADD(revoke, modify_to_err) { TO_ERR, IBV_WC_RETRY_EXC_ERR };
FIXTURE_VARIANT_ADD(revoke, modify_to_reset) { TO_RESET, IBV_WC_RETRY_EXC_ERR };
FIXTURE_VARIANT_ADD(revoke, own_send_fails) { FAIL, IBV_WC_RETRY_EXC_ERR };
FIXTURE_VARIANT_ADD(revoke, destroy) { DESTROY, IBV_WC_RETRY_EXC_ERR };

FIXTURE_SETUP(revoke)
{
}

FIXTURE_TEARDOWN(revoke)
{
}

static void take_away(enum revocation how, struct endpoint *ep, struct ibv_mw *mw)
{
	struct ibv_mw_bind_info nothing = { .mr = ep->mr };

	switch (how) {
	case DEREGISTER:
		must(!ibv_dereg_mr(ep->mr));
		ep->mr = NULL;
		break;
	case INVALIDATE:
	case REBIND:
		if (how == REBIND)
			post_bind(ep, mw, &nothing);
		else
			post_invalidate(ep, IBV_WR_LOCAL_INV, BIND_ID, mw->rkey);
		/* The writer's next request makes this QP fail, perhaps first. */
		must(eventually(poll_one(ep->scq)));
		must(!last_wc.status || last_wc.status == IBV_WC_WR_FLUSH_ERR);
		break;
	case FREE_WINDOW:
		must(!ibv_dealloc_mw(mw));
		break;
	case TO_ERR:
	case TO_RESET:
		must(!ep_move(ep, how == TO_ERR ? IBV_QPS_ERR : IBV_QPS_RESET));
		break;
	case FAIL:
		post_invalidate(ep, IBV_WR_LOCAL_INV, 1, 0);
		/* With no nap, in which a copy would end anyway. */
		while (!poll_one(ep->scq))
			;
		must(last_wc.status == IBV_WC_MW_BIND_ERR);
		break;
	case DESTROY:
		must(!ibv_destroy_qp(ep->qp));
		ep->qp = NULL;
	}
}

TEST_F(revoke, no_byte_lands_afterwards)
{
	struct ibv_pd *pd = open_pd(NULL);
	struct ibv_mw *mw = NULL;
	struct endpoint a, b;
	pthread_t writer;
	void *status;

	open_writer(&a);
	for (int round = 0; round < ROUNDS; round++) {
		ep_open(&b, OPTS(.pd = pd, .size = SIZE));
		pair_connect(&a, &b);
		if (variant->window) {
			mw = window_alloc(pd, variant->window);
			ASSERT_TRUE(binds(&b, mw, 0, SIZE, ACCESS_REMOTE));
			a.peer.rkey = mw->rkey;
		}
		ASSERT_EQ(0, pthread_create(&writer, NULL, write_until_failure, &a));
		ASSERT_TRUE(eventually(is_written(&b)));
		dawdle(round);
		take_away(variant->how, &b, mw);
		blank_from_the_end(&b);

		ASSERT_EQ(0, pthread_join(writer, &status));
		ASSERT_EQ(variant->status, (uintptr_t)status);
		ASSERT_TRUE(ep_untouched(&b));
		if (mw && variant->how != FREE_WINDOW)
			ASSERT_EQ(0, ibv_dealloc_mw(mw));
		ep_close(&b);
	}
}

FIXTURE(race) {
};

FIXTURE_SETUP(race)
{
}

FIXTURE_TEARDOWN(race)
{
}

static atomic_bool stop;
static atomic_uint progress;

static void *send_until_stopped(void *pair)
{
	struct endpoint *a = pair, *b = a + 1;

	for (__u64 id = 0; !stop; id += 4, progress++) {
		fill(a->buf, 4 * KIB, id);
		for (int i = 0; i < 4; i++)
			post_recv(b, id + i, i * KIB, KIB);
		for (int i = 0; i < 4; i++)
			post_op(a, IBV_WR_SEND, id + i, i * KIB, KIB);
		for (int i = 0; i < 4; i++)
			must(send_ok(a, id + i) && recv_ok(b, id + i));
		must(is_filled(b->buf, 4 * KIB, id));
	}
	return NULL;
}

TEST_F(race, resize_and_drain_lose_nothing)
{
	struct ibv_pd *pd = open_pd(NULL);
	struct ibv_srq *srq = srq_open(pd, 16);
	struct endpoint ep[2];
	pthread_t sender;

	pair_open(&ep[0], &ep[1], OPTS(.pd = pd, .srq = srq));
	ASSERT_EQ(0, pthread_create(&sender, NULL, send_until_stopped, ep));
	for (int round = 0; round < 3 * ROUNDS; round++) {
		struct ibv_srq_attr attr = { .max_wr = 4 << round % 5 };
		unsigned int before = progress;

		ASSERT_EQ(0, ibv_resize_cq(ep[0].scq, attr.max_wr));
		ASSERT_EQ(0, ibv_resize_cq(ep[1].rcq, attr.max_wr));
		ASSERT_EQ(0, ibv_modify_srq(srq, &attr, IBV_SRQ_MAX_WR));
		ASSERT_EQ(0, ep_modify(&ep[0], IBV_QPS_SQD, 0));
		ASSERT_TRUE(eventually(!ep_modify(&ep[0], IBV_QPS_RTS, 0)));
		ASSERT_TRUE(eventually(progress != before));
	}
	stop = true;
	ASSERT_EQ(0, pthread_join(sender, NULL));
}

/* The send waits for a receive in even rounds, and for its peer in odd ones. */
TEST_F(race, destroy_against_the_retry_timer)
{
	struct ibv_pd *pd = open_pd(NULL);
	struct endpoint a, b;

	ep_open(&b, OPTS(.pd = pd));
	b.attr.min_rnr_timer = 1;
	for (int round = 0; round < 3 * ROUNDS; round++) {
		ep_open(&a, OPTS(.pd = pd));
		fill(a.buf, TAIL, 1);
		a.attr.timeout = 4;
		ep_connect(&a, &b.self);
		ep_aim(&b, &a.self);
		ep_bring_up(&b, round % 2 ? IBV_QPS_INIT : IBV_QPS_RTS);
		post_op(&a, IBV_WR_SEND, 1, 0, TAIL);
		dawdle(round);
		ASSERT_EQ(0, ibv_destroy_qp(a.qp));
		a.qp = NULL;

		post_recv(&b, 2, 0, TAIL);
		ep_close(&a);
		ASSERT_FALSE(poll_one(b.rcq));
	}
	ASSERT_TRUE(cq_stays_empty(b.rcq) && ep_untouched(&b));
}

static atomic_uint refusals;

/* A mapping is whole and stays usable, or else it is refused. */
static void *map_until_stopped(void *arg)
{
	const struct ring *ring = arg;

	while (!stop) {
		struct rxe_queue_buf *buf = ring_map(ring, NULL);

		if (buf == MAP_FAILED) {
			must(errno == EINVAL);
			refusals++;
			continue;
		}
		must(buf->index_mask == ring->mask);
		memset(buf->data, 0, ring->size - sizeof(*buf));
		must(!munmap(buf, ring->size));
		progress++;
	}
	return NULL;
}

/* Each CQ gets the offset that the one before has freed. */
TEST_F(race, mmap_against_destroy)
{
	struct ibv_context *ctx = open_device(NULL);
	pthread_t mapper;
	struct ring ring;

	for (int round = 0; round < 3 * ROUNDS; round++) {
		struct ibv_cq *cq = ibv_create_cq(ctx, 1000, NULL, NULL, 0);
		unsigned int before = progress;

		ASSERT_NE(NULL, cq);
		if (!round) {
			ring = ring_mapped(0);
			ASSERT_EQ(0, pthread_create(&mapper, NULL, map_until_stopped, &ring));
		}
		ASSERT_TRUE(eventually(progress != before));
		dawdle(round);
		ASSERT_EQ(0, ibv_destroy_cq(cq));
		/* The second refusal began after the last mmap() let go of the offset. */
		before = refusals;
		ASSERT_TRUE(eventually(refusals > before + 1));
	}
	stop = true;
	ASSERT_EQ(0, pthread_join(mapper, NULL));
}

static bool write_until_killed(int socket)
{
	struct endpoint ep;

	open_writer(&ep);
	ep_meet(&ep, socket);
	write_until_failure(&ep);
	return false;
}

TEST_F(race, requester_is_killed)
{
	for (int round = 0; round < ROUNDS; round++) {
		struct endpoint ep;
		struct child child;

		child_start(&child, write_until_killed);
		ep_open(&ep, OPTS(.size = SIZE));
		ep_meet(&ep, child.socket);
		ASSERT_TRUE(eventually(is_written(&ep)));
		dawdle(round);
		ASSERT_EQ(0, kill(child.pid, SIGKILL));
		ASSERT_FALSE(child_succeeds(&child));
		blank_from_the_end(&ep);
		ASSERT_EQ(IBV_QPS_RTS, ep_state(&ep));
		ASSERT_TRUE(ep_untouched(&ep));
		ep_close(&ep);
	}
}

static bool die_once_written(int socket)
{
	struct endpoint ep;

	ep_open(&ep, OPTS(.size = SIZE));
	ep_meet(&ep, socket);
	must(eventually(is_written(&ep)));
	return raise(SIGKILL);
}

TEST_F(race, responder_is_killed)
{
	for (int round = 0; round < ROUNDS; round++) {
		struct endpoint ep;
		struct child child;
		int status;

		child_start(&child, die_once_written);
		open_writer(&ep);
		ep_meet(&ep, child.socket);
		write_until_failure(&ep);
		/* The core destroys a dead process's QP and MR in either order. */
		ASSERT_TRUE(last_wc.status == IBV_WC_RETRY_EXC_ERR ||
			    last_wc.status == IBV_WC_REM_ACCESS_ERR);
		ASSERT_EQ(child.pid, waitpid(child.pid, &status, 0));
		ASSERT_EQ(SIGKILL, WTERMSIG(status));
		close(child.socket);
		ep_close(&ep);
	}
}

TEST_HARNESS_MAIN
