// SPDX-License-Identifier: GPL-2.0
/*
 * Two ordinary users. The owner tells the test every number that it could ever
 * guess, and checks afterwards that nothing of its own has changed.
 */
#include <sys/mman.h>

#include "lib/observe.h"
#include "lib/ring.h"
#include "lib/selftest.h"
#include "lib/user.h"

#define LEN 64
#define OWNER_QKEY (QKEY + 1)
#define GSI_QKEY 0x80010000
#define MAD_SIZE 256
#define KERNEL_WR_REG_MR 0x20

enum { RC, UC, UD, NR_TYPES };

static const enum ibv_qp_type types[] = { IBV_QPT_RC, IBV_QPT_UC, IBV_QPT_UD };

struct numbers {
	struct address qp[NR_TYPES];
	struct ep_rings rings;
	__u32 window;
	__u32 ah;
};

static bool undisturbed(struct endpoint *ep)
{
	return ep_untouched(ep) && cq_stays_empty(ep->rcq) && no_event(ep->ctx) &&
	       ep_state(ep) == IBV_QPS_RTS;
}

/* Each QP is its own peer, and has a receive posted. */
static bool own(int socket)
{
	struct endpoint ep[NR_TYPES];
	struct numbers numbers;
	struct ibv_mw *mw;

	become(USER1);
	for (int i = 0; i < NR_TYPES; i++) {
		ep_open(&ep[i], OPTS(.type = types[i]));
		ep[i].attr.qkey = OWNER_QKEY;
		ep_connect(&ep[i], &ep[i].self);
		post_recv(&ep[i], 1, 0, ep[i].size);
		numbers.qp[i] = ep[i].self;
	}
	mw = window_alloc(ep[RC].pd, IBV_MW_TYPE_2);
	must(binds(&ep[RC], mw, 0, LEN, ACCESS_REMOTE));
	numbers.window = mw->rkey;
	numbers.rings = ep_rings();
	numbers.ah = ah_number(ep[UD].ah);
	must(write(socket, &numbers, sizeof(numbers)) == sizeof(numbers));

	rendezvous(socket);
	for (int i = 0; i < NR_TYPES; i++)
		must(undisturbed(&ep[i]));
	post_at(&ep[RC], IBV_WR_RDMA_READ, LEN, ep[RC].self.addr, mw->rkey);
	return send_ok(&ep[RC], 1);
}

FIXTURE(users) {
	struct child owner;
	struct numbers its;
	struct endpoint a, b;
};

FIXTURE_SETUP(users)
{
	child_start(&self->owner, own);
	ASSERT_EQ(sizeof(self->its), read(self->owner.socket, &self->its, sizeof(self->its)));
	become(USER2);
	pair_open(&self->a, &self->b, NULL);
	fill(self->a.buf, self->a.size, 1);
}

FIXTURE_TEARDOWN(users)
{
	rendezvous(self->owner.socket);
	EXPECT_TRUE(child_succeeds(&self->owner));
	EXPECT_TRUE(ep_holds(&self->a, 0, self->a.size, 1));
}

TEST_F(users, remote_keys)
{
	static const enum ibv_wr_opcode opcodes[] = {
		IBV_WR_RDMA_WRITE, IBV_WR_RDMA_READ, IBV_WR_ATOMIC_FETCH_AND_ADD,
	};
	const struct address *its = &self->its.qp[RC];
	const __u32 keys[] = { its->rkey, self->its.window, its->rkey ^ 1, 0, ~0U };

	for (unsigned int i = 0; i < ARRAY_SIZE(opcodes); i++) {
		for (unsigned int k = 0; k < ARRAY_SIZE(keys); k++) {
			pair_connect(&self->a, &self->b);
			post_at(&self->a, opcodes[i], 8, its->addr, keys[k]);
			ASSERT_TRUE(fails_with(&self->a, IBV_WC_REM_ACCESS_ERR));
		}
	}
}

TEST_F(users, local_keys)
{
	struct ibv_sge sge = { self->its.qp[RC].addr, LEN, self->its.qp[RC].rkey };
	struct endpoint *a = &self->a, *b = &self->b;
	struct request req;

	for (int read = 0; read < 2; read++) {
		request_init(&req, a, read ? IBV_WR_RDMA_READ : IBV_WR_RDMA_WRITE, 1, 0, LEN);
		req.sge = sge;
		post(a, &req);
		ASSERT_TRUE(fails_with(a, IBV_WC_LOC_PROT_ERR));
		pair_connect(a, b);
	}
	ASSERT_EQ(0, try_post_recv(b, 2, &sge, 1));
	post_op(a, IBV_WR_SEND, 1, 0, LEN);
	ASSERT_TRUE(recv_ends(b, 2, IBV_WC_LOC_PROT_ERR));
	ASSERT_TRUE(ep_untouched(b));
}

TEST_F(users, invalidation)
{
	post_invalidate(&self->a, IBV_WR_LOCAL_INV, 1, self->its.window);
	ASSERT_TRUE(fails_with(&self->a, IBV_WC_MW_BIND_ERR));
	ASSERT_TRUE(remote_invalidation_fails(&self->a, &self->b, self->its.window));
}

TEST_F(users, window_onto_its_memory)
{
	const struct address *its = &self->its.qp[RC];
	struct ibv_mr mr = { .pd = self->a.pd, .lkey = its->rkey, .rkey = its->rkey };
	struct ibv_mw_bind_info info = { &mr, its->addr, LEN, ACCESS_REMOTE };

	post_bind(&self->a, window_alloc(self->a.pd, IBV_MW_TYPE_2), &info);
	ASSERT_TRUE(send_ends(&self->a, BIND_ID, IBV_WC_MW_BIND_ERR));
}

/* Only RC tells the sender that nobody answered. */
TEST_F(users, qp_numbers)
{
	static const enum ibv_wr_opcode opcodes[] = { IBV_WR_SEND, IBV_WR_RDMA_WRITE };

	for (int mine = 0; mine < NR_TYPES; mine++) {
		struct endpoint ep;

		ep_open(&ep, OPTS(.type = types[mine]));
		fill(ep.buf, LEN, 1);
		ep.attr.timeout = 1;
		for (int i = 0; i < NR_TYPES * (mine == UD ? 1 : 2); i++) {
			ep_connect(&ep, &self->its.qp[i % NR_TYPES]);
			post_op(&ep, opcodes[i / NR_TYPES], 1, 0, LEN);
			ASSERT_TRUE(send_ends(&ep, 1, mine == RC ? IBV_WC_RETRY_EXC_ERR : 0));
		}
	}
}

TEST_F(users, ah_number)
{
	struct rxe_send_wqe *wqe;
	struct request req;
	struct endpoint ep;
	struct ring sq;

	ep_open(&ep, OPTS(.type = IBV_QPT_UD));
	sq = ep_rings().sq;
	ep_connect(&ep, &ep.self);
	request_init(&req, &ep, IBV_WR_SEND, 1, 0, LEN);

	/* The same request works with the test's own AH. */
	for (int foreign = 0; foreign < 2; foreign++) {
		post_recv(&ep, 2, KIB, KIB);
		wqe = wqe_draft();
		wqe_init(wqe, &req);
		wqe->wr.wr.ud.remote_qpn = ep.self.qpn;
		wqe->wr.wr.ud.remote_qkey = QKEY;
		wqe->wr.wr.ud.ah_num = foreign ? self->its.ah : ah_number(ep.ah);
		ASSERT_EQ(0, ring_post(&sq, wqe, ep.qp));
		ASSERT_TRUE(foreign ? fails_with(&ep, IBV_WC_LOC_QP_OP_ERR) :
				      send_ok(&ep, 1) && recv_ok(&ep, 2));
	}
	ASSERT_TRUE(cq_stays_empty(ep.rcq));
}

TEST_F(users, mmap_offsets)
{
	struct ep_rings *its = &self->its.rings;
	struct ring rings[] = { its->scq, its->rcq, its->rq, its->sq };
	struct ibv_context *ctx = open_device(NULL);

	for (unsigned int i = 0; i < ARRAY_SIZE(rings); i++) {
		rings[i].fd = ctx->cmd_fd;
		ASSERT_EQ(MAP_FAILED, ring_map(&rings[i], NULL));
		ASSERT_EQ(EINVAL, errno);
	}
}

TEST(requests_that_only_the_kernel_may_make)
{
	struct rxe_send_wqe *wqe;
	struct endpoint a, b;
	struct request req;
	struct ring sq;

	become(USER2);
	pair_open(&b, &a, NULL);
	sq = ep_rings().sq;
	fill(a.buf, LEN, 1);
	request_init(&req, &a, IBV_WR_RDMA_WRITE, 1, 0, LEN);
	ASSERT_NE(0, post_in_command(a.qp, &req));
	ASSERT_TRUE(cq_stays_empty(a.scq));

	wqe = wqe_draft();
	wqe_init(wqe, &req);
	wqe->wr.opcode = KERNEL_WR_REG_MR;
	ASSERT_EQ(0, ring_post(&sq, wqe, a.qp));
	ASSERT_TRUE(fails_with(&a, IBV_WC_LOC_QP_OP_ERR));
	ASSERT_TRUE(ep_untouched(&b));
}

/*
 * Numbers take millions of QPs to come round. A QP that names the next one to
 * be given out is in the same position as one whose peer is long gone.
 */
static bool name_a_free_number(int socket)
{
	struct endpoint ep;
	struct address gone;

	become(USER1);
	ep_open(&ep, NULL);
	gone = ep.self;
	gone.qpn++;
	ep.attr.timeout = 1;
	ep_connect(&ep, &gone);
	post_recv(&ep, 2, 0, LEN);
	must(write(socket, &ep.self, sizeof(ep.self)) == sizeof(ep.self));

	rendezvous(socket);
	must(undisturbed(&ep));
	post_op(&ep, IBV_WR_SEND, 1, 0, LEN);
	return fails_with(&ep, IBV_WC_RETRY_EXC_ERR);
}

TEST(reused_qp_number)
{
	struct address its;
	struct child owner;
	struct endpoint ep;

	child_start(&owner, name_a_free_number);
	ASSERT_EQ(sizeof(its), read(owner.socket, &its, sizeof(its)));
	become(USER2);
	ep_open(&ep, NULL);
	ASSERT_EQ(its.qpn + 1, ep.self.qpn);
	ep.attr.timeout = 1;
	ep_connect(&ep, &its);
	post_op(&ep, IBV_WR_RDMA_READ, 1, 0, LEN);
	ASSERT_TRUE(fails_with(&ep, IBV_WC_RETRY_EXC_ERR));

	ep_connect(&ep, &its);
	post_recv(&ep, 2, 0, LEN);
	rendezvous(owner.socket);
	ASSERT_TRUE(child_succeeds(&owner));
	ASSERT_TRUE(cq_stays_empty(ep.rcq));
}

/* Only root may give a QP the Q_Key of QP1, and even that is not enough. */
TEST(datagrams_to_qp1)
{
	long received, dropped;
	struct endpoint ep[2];
	struct request req;

	received = fresh_counter("lo", "recv_requests");
	dropped = fresh_counter("lo", "drops");
	for (int i = 0; i < 2; i++) {
		if (i)
			become(USER2);
		ep_open(&ep[i], OPTS(.device = "lo", .type = IBV_QPT_UD));
		ep[i].attr.qkey = i ? QKEY : GSI_QKEY;
		ep_connect(&ep[i], &ep[i].self);
		request_init(&req, &ep[i], IBV_WR_SEND, 1, 0, MAD_SIZE);
		req.wr.wr.ud.remote_qpn = 1;
		req.wr.wr.ud.remote_qkey = GSI_QKEY;
		post(&ep[i], &req);
		ASSERT_TRUE(send_ok(&ep[i], 1));
	}
	ASSERT_EQ(received, fresh_counter("lo", "recv_requests"));
	ASSERT_EQ(dropped + 2, fresh_counter("lo", "drops"));
}

static bool is_zero(const void *mem, size_t len)
{
	for (size_t i = 0; i < len; i++)
		if (((const __u8 *)mem)[i])
			return complain("byte %zu of %zu is not zero", i, len);
	return true;
}

static bool dirty_rings(int socket)
{
	(void)socket;
	become(USER1);
	for (int i = 0; i < 8; i++) {
		struct endpoint ep;

		ep_open(&ep, OPTS(.depth = 256));
		for (int age = 0; age < 4; age++)
			fill(ring_mapped(age).buf->data, 16 * KIB, 1);
		ep_close(&ep);
	}
	return true;
}

#define FREE_MARK 0xd1f3b5e79a8cc6feULL

/* The driver marks the free send slots of rxe's provider. This takes just those marks away. */
static void unmark(const struct ring *sq)
{
	for (__u32 i = 0; i <= sq->mask; i++) {
		struct rxe_send_wqe *slot = ring_slot(sq, i);

		slot->first_psn ^= (__u32)FREE_MARK;
		slot->dma.sge[0].addr ^= FREE_MARK;
	}
}

TEST(new_rings_are_empty)
{
	struct endpoint ep;
	struct child owner;

	child_start(&owner, dirty_rings);
	ASSERT_TRUE(child_succeeds(&owner));
	become(USER2);
	ep_open(&ep, OPTS(.depth = 256));
	for (int age = 0; age < 4; age++) {
		struct ring ring = ring_mapped(age);

		if (!age && !provider_is_ours())
			unmark(&ring);
		ASSERT_TRUE(is_zero(ring.buf->pad_1, ring.size - 2 * sizeof(__u32)));
	}
}

/* Whatever the slot holds besides the fields that this completion defines. */
static bool rest_is_zero(const struct ring *cq, __u32 index)
{
	struct ib_uverbs_wc *wc = ring_slot(cq, index);

	must(wc->byte_len <= KIB && wc->port_num <= PORT && wc->wr_id <= 2);
	must(wc->status <= IBV_WC_GENERAL_ERR && wc->vendor_err < 256 && wc->opcode < 256);
	must(wc->wc_flags <= IBV_WC_GRH && wc->sl < 16);
	*wc = (struct ib_uverbs_wc){
		.ex = wc->ex, .pkey_index = wc->pkey_index, .slid = wc->slid,
		.dlid_path_bits = wc->dlid_path_bits, .reserved = wc->reserved,
	};
	return is_zero(wc, 1UL << cq->shift);
}

TEST(completions_and_headers_hold_nothing_else)
{
	int ipv4 = find_gid(open_device("lo"), "::ffff:127.0.0.1");
	struct ep_rings rings;
	struct endpoint ep;

	become(USER2);
	for (int i = 0; i < NR_TYPES; i++) {
		ep_open(&ep, OPTS(.device = "lo", .type = types[i], .gid_index = ipv4));
		rings = ep_rings();
		ep_connect(&ep, &ep.self);
		post_recv(&ep, 1, KIB, KIB);
		post_recv(&ep, 2, KIB, KIB);
		post_op(&ep, IBV_WR_SEND, 1, 0, LEN);
		ASSERT_TRUE(send_ok(&ep, 1) && recv_ok(&ep, 1));
		ASSERT_EQ(0, ep_move(&ep, IBV_QPS_ERR));
		ASSERT_TRUE(recv_ends(&ep, 2, IBV_WC_WR_FLUSH_ERR));
		ASSERT_TRUE(rest_is_zero(&rings.scq, 0));
		ASSERT_TRUE(rest_is_zero(&rings.rcq, 0) && rest_is_zero(&rings.rcq, 1));
	}
	/* An IPv4 header fills only the second half of a datagram's 40 bytes. */
	ASSERT_TRUE(is_zero(ep.buf + KIB, GRH_SIZE / 2));
}

TEST_HARNESS_MAIN
