// SPDX-License-Identifier: GPL-2.0
/* Each kind of bad request on RC, and what both ends see of it. */
#include "lib/ring.h"
#include "lib/selftest.h"

enum flaw {
	KEY_ZERO,
	KEY_DEREGISTERED,
	KEY_BYTE,
	OTHER_PD,
	NO_RIGHT,
	STARTS_EARLY,
	ENDS_LATE,
	WRAPS,
	FAR_AWAY,
};

#define LEN 8

FIXTURE(bad) {
	struct endpoint a, b;
};

FIXTURE_VARIANT(bad) {
	enum flaw kind;
};

FIXTURE_VARIANT_ADD(bad, key_zero) { KEY_ZERO };
FIXTURE_VARIANT_ADD(bad, key_deregistered) { KEY_DEREGISTERED };
FIXTURE_VARIANT_ADD(bad, key_byte) { KEY_BYTE };
FIXTURE_VARIANT_ADD(bad, other_pd) { OTHER_PD };
FIXTURE_VARIANT_ADD(bad, no_right) { NO_RIGHT };
FIXTURE_VARIANT_ADD(bad, starts_early) { STARTS_EARLY };
FIXTURE_VARIANT_ADD(bad, ends_late) { ENDS_LATE };
FIXTURE_VARIANT_ADD(bad, wraps) { WRAPS };
FIXTURE_VARIANT_ADD(bad, far_away) { FAR_AWAY };

FIXTURE_SETUP(bad)
{
	pair_open(&self->a, &self->b, NULL);
}

FIXTURE_TEARDOWN(bad)
{
	pair_close(&self->a, &self->b);
}

/*
 * LEN bytes of the endpoint's buffer with one thing wrong, where @right is what
 * the access needs. The address stays aligned, as atomics require.
 */
static struct ibv_sge flawed(struct endpoint *ep, enum flaw kind, int right)
{
	struct ibv_sge sge = ep_sge(ep, 0, LEN);
	struct ibv_mr *mr = ep->mr;

	switch (kind) {
	case KEY_DEREGISTERED:
		mr = ep_register(ep, ep->pd, ACCESS_ALL);
		break;
	case OTHER_PD:
		mr = ep_register(ep, ibv_alloc_pd(ep->ctx), ACCESS_ALL);
		break;
	case NO_RIGHT:
		mr = ep_register(ep, ep->pd, right == IBV_ACCESS_LOCAL_WRITE ?
				 IBV_ACCESS_REMOTE_READ : ACCESS_ALL & ~right);
		break;
	case STARTS_EARLY:
		mr = ibv_reg_mr(ep->pd, ep->buf + 1, 100, ACCESS_ALL);
		break;
	case ENDS_LATE:
		mr = ibv_reg_mr(ep->pd, ep->buf, LEN - 1, ACCESS_ALL);
		break;
	case WRAPS:
		sge.addr = -LEN;
		break;
	case FAR_AWAY:
		sge.addr += 4 * GIB;
		break;
	default:
		break;
	}

	must(mr);
	sge.lkey = right & ACCESS_REMOTE ? mr->rkey : mr->lkey;
	if (kind == KEY_ZERO)
		sge.lkey = 0;
	if (kind == KEY_BYTE)
		sge.lkey ^= 1;
	if (kind == KEY_DEREGISTERED)
		must(!ibv_dereg_mr(mr));
	return sge;
}

static const struct {
	enum ibv_wr_opcode opcode;
	int local_right, remote_right;
} ops[] = {
	{ IBV_WR_SEND, 0, 0 },
	{ IBV_WR_RDMA_WRITE, 0, IBV_ACCESS_REMOTE_WRITE },
	{ IBV_WR_RDMA_WRITE_WITH_IMM, 0, IBV_ACCESS_REMOTE_WRITE },
	{ IBV_WR_RDMA_READ, IBV_ACCESS_LOCAL_WRITE, IBV_ACCESS_REMOTE_READ },
	{ IBV_WR_ATOMIC_CMP_AND_SWP, IBV_ACCESS_LOCAL_WRITE, IBV_ACCESS_REMOTE_ATOMIC },
	{ IBV_WR_ATOMIC_FETCH_AND_ADD, IBV_ACCESS_LOCAL_WRITE, IBV_ACCESS_REMOTE_ATOMIC },
};

/* Fresh QPs, a receive with the ID 2, and a request that would change memory. */
static void prepare(struct endpoint *a, struct endpoint *b, struct request *req,
		    enum ibv_wr_opcode opcode)
{
	pair_connect(a, b);
	fill(a->buf, a->size, 1);
	post_recv(b, 2, 0, 100);
	request_init(req, a, opcode, 1, 0, LEN);
	if (opcode == IBV_WR_ATOMIC_CMP_AND_SWP || opcode == IBV_WR_ATOMIC_FETCH_AND_ADD)
		memset(&req->wr.wr.atomic.compare_add, BLANK, LEN);
}

static bool nothing_moved(struct endpoint *a, struct endpoint *b)
{
	return ep_holds(a, 0, a->size, 1) && ep_untouched(b);
}

static bool is_refused(struct endpoint *a, struct endpoint *b, enum ibv_wc_status status,
		       enum ibv_event_type event)
{
	return fails_with(a, status) && event_comes(b->ctx, event, b->qp) &&
	       recv_ends(b, 2, IBV_WC_WR_FLUSH_ERR) && ep_state(b) == IBV_QPS_ERR &&
	       nothing_moved(a, b);
}

static bool access_is_refused(struct endpoint *a, struct endpoint *b, const struct request *req)
{
	if (!takes_recv(req->wr.opcode))
		return is_refused(a, b, IBV_WC_REM_ACCESS_ERR, IBV_EVENT_QP_ACCESS_ERR);

	return fails_with(a, IBV_WC_REM_ACCESS_ERR) && recv_ends(b, 2, IBV_WC_LOC_ACCESS_ERR) &&
	       ep_state(b) == IBV_QPS_ERR && no_event(b->ctx) && nothing_moved(a, b);
}

TEST_F(bad, local_buffer)
{
	struct endpoint *a = &self->a, *b = &self->b;
	struct request req;

	for (unsigned int i = 0; i < ARRAY_SIZE(ops); i++) {
		/* Local reading needs no right. */
		if (variant->kind == NO_RIGHT && !ops[i].local_right)
			continue;
		prepare(a, b, &req, ops[i].opcode);
		req.sge = flawed(a, variant->kind, ops[i].local_right);
		post(a, &req);

		ASSERT_TRUE(fails_with(a, IBV_WC_LOC_PROT_ERR));
		/* An atomic has had its effect by the time that its reply lands. */
		if (ops[i].remote_right == IBV_ACCESS_REMOTE_ATOMIC) {
			__u64 blank = req.wr.wr.atomic.compare_add;

			ASSERT_EQ(ops[i].opcode == IBV_WR_ATOMIC_CMP_AND_SWP ? 0 : 2 * blank,
				  *(__u64 *)b->buf);
			memset(b->buf, BLANK, LEN);
		}
		ASSERT_TRUE(nothing_moved(a, b));
		ASSERT_EQ(IBV_QPS_RTS, ep_state(b));
		ASSERT_FALSE(poll_one(b->rcq));
	}
	ASSERT_TRUE(no_event(b->ctx));
}

TEST_F(bad, remote_buffer)
{
	struct endpoint *a = &self->a, *b = &self->b;
	struct ibv_sge target;
	struct request req;

	for (unsigned int i = 0; i < ARRAY_SIZE(ops); i++) {
		if (!ops[i].remote_right)
			continue;
		prepare(a, b, &req, ops[i].opcode);
		target = flawed(b, variant->kind, ops[i].remote_right);
		request_target(&req, target.addr, target.lkey);
		post(a, &req);
		ASSERT_TRUE(access_is_refused(a, b, &req))
			TH_LOG("opcode %d", ops[i].opcode);
	}
	ASSERT_TRUE(no_event(a->ctx));
}

TEST_F(bad, receive_buffer)
{
	struct endpoint *a = &self->a, *b = &self->b;
	struct ibv_sge sge = flawed(b, variant->kind, IBV_ACCESS_LOCAL_WRITE);

	fill(a->buf, a->size, 1);
	ASSERT_EQ(0, try_post_recv(b, 2, &sge, 1));
	post_recv(b, 3, 0, 100);
	post_op(a, IBV_WR_SEND, 1, 0, LEN);

	ASSERT_TRUE(fails_with(a, IBV_WC_REM_OP_ERR));
	ASSERT_TRUE(recv_ends(b, 2, IBV_WC_LOC_PROT_ERR));
	ASSERT_TRUE(recv_ends(b, 3, IBV_WC_WR_FLUSH_ERR));
	ASSERT_EQ(IBV_QPS_ERR, ep_state(b));
	ASSERT_TRUE(nothing_moved(a, b));
}

TEST(responder_qp_lacks_the_right)
{
	struct endpoint a, b;
	struct request req;

	pair_open(&a, &b, NULL);
	for (unsigned int i = 0; i < ARRAY_SIZE(ops); i++) {
		if (!ops[i].remote_right)
			continue;
		b.attr.qp_access_flags = ACCESS_REMOTE & ~ops[i].remote_right;
		prepare(&a, &b, &req, ops[i].opcode);
		post(&a, &req);
		ASSERT_TRUE(is_refused(&a, &b, IBV_WC_REM_INV_REQ_ERR, IBV_EVENT_QP_REQ_ERR));
	}
}

/* A source is read before anything is sent, and a result is stored last. */
TEST(both_keys_bad)
{
	struct endpoint a, b;
	struct request req;

	pair_open(&a, &b, NULL);
	for (unsigned int i = 0; i < ARRAY_SIZE(ops); i++) {
		if (!ops[i].remote_right)
			continue;
		prepare(&a, &b, &req, ops[i].opcode);
		req.sge.lkey ^= 1;
		request_target(&req, b.self.addr, b.self.rkey ^ 1);
		post(&a, &req);
		if (ops[i].local_right) {
			ASSERT_TRUE(access_is_refused(&a, &b, &req));
		} else {
			ASSERT_TRUE(fails_with(&a, IBV_WC_LOC_PROT_ERR));
			ASSERT_EQ(IBV_QPS_RTS, ep_state(&b));
		}
	}
}

TEST(bad_result_buffer_and_no_peer)
{
	struct endpoint a, b;
	struct request req;

	pair_open(&a, &b, NULL);
	a.attr.timeout = 8;
	prepare(&a, &b, &req, IBV_WR_RDMA_READ);
	ASSERT_EQ(0, ep_move(&b, IBV_QPS_RESET));
	req.sge.lkey ^= 1;
	post(&a, &req);
	ASSERT_TRUE(fails_with(&a, IBV_WC_RETRY_EXC_ERR));
}

TEST(bad_write_with_immediate_and_no_receive)
{
	struct endpoint a, b;

	pair_open(&a, &b, NULL);
	post_at(&a, IBV_WR_RDMA_WRITE_WITH_IMM, LEN, b.self.addr, b.self.rkey ^ 1);
	ASSERT_TRUE(fails_with(&a, IBV_WC_REM_ACCESS_ERR));
	ASSERT_TRUE(event_comes(b.ctx, IBV_EVENT_QP_ACCESS_ERR, b.qp));
}

/* The receive's own faults stop a QP of any type. Only RC's sender gets to know. */
TEST(bad_receive_buffer_on_unreliable_qps)
{
	static const enum ibv_qp_type types[] = { IBV_QPT_UC, IBV_QPT_UD };
	struct endpoint a, b;

	for (unsigned int i = 0; i < ARRAY_SIZE(types); i++) {
		pair_open(&a, &b, OPTS(.type = types[i]));
		post_recv(&b, 2, b.size, 100);
		post_recv(&b, 3, 0, 100);
		post_op(&a, IBV_WR_SEND, 1, 0, LEN);
		ASSERT_TRUE(send_ok(&a, 1));
		ASSERT_TRUE(recv_ends(&b, 2, IBV_WC_LOC_PROT_ERR));
		ASSERT_TRUE(recv_ends(&b, 3, IBV_WC_WR_FLUSH_ERR));
		ASSERT_EQ(IBV_QPS_ERR, ep_state(&b));
		ASSERT_TRUE(ep_untouched(&b));
		pair_close(&a, &b);
	}
}

TEST(one_byte_too_many_inline)
{
	struct rxe_send_wqe *wqe;
	struct endpoint a, b;
	struct request req;
	struct ring sq;

	pair_open(&a, &b, NULL);
	sq = ep_rings().sq;
	request_init(&req, &b, IBV_WR_RDMA_WRITE, 1, 0, 0);
	req.wr.send_flags |= IBV_SEND_INLINE;
	wqe = wqe_draft();
	wqe_init(wqe, &req);
	wqe->dma.length = b.attr.cap.max_inline_data + 1;
	ASSERT_EQ(0, ring_post(&sq, wqe, b.qp));
	ASSERT_TRUE(fails_with(&b, IBV_WC_LOC_QP_OP_ERR));
	ASSERT_TRUE(ep_untouched(&a));
}

TEST(receive_with_too_many_sges)
{
	static const enum ibv_qp_type types[] = { IBV_QPT_RC, IBV_QPT_UC, IBV_QPT_UD };
	struct endpoint a, b;

	for (unsigned int i = 0; i < ARRAY_SIZE(types); i++) {
		struct rxe_recv_wqe *wqe;
		struct ring rq;

		pair_open(&a, &b, OPTS(.type = types[i]));
		rq = ep_rings().rq;
		wqe = wqe_draft();
		wqe->wr_id = 2;
		wqe->dma.num_sge = b.attr.cap.max_recv_sge + 1;
		ring_put_recv(&rq, wqe);
		ring_push(&rq);
		post_op(&a, IBV_WR_SEND, 1, 0, LEN);
		ASSERT_TRUE(send_ends(&a, 1, i ? IBV_WC_SUCCESS : IBV_WC_REM_OP_ERR));
		ASSERT_TRUE(recv_ends(&b, 2, IBV_WC_LOC_QP_OP_ERR));
		ASSERT_EQ(IBV_QPS_ERR, ep_state(&b));
		pair_close(&a, &b);
	}
}

TEST(key_that_worked_stops_at_deregistration)
{
	struct endpoint a, b;
	struct request req;

	pair_open(&a, &b, NULL);
	prepare(&a, &b, &req, IBV_WR_RDMA_WRITE);
	post(&a, &req);
	ASSERT_TRUE(send_ok(&a, 1));

	ASSERT_EQ(0, ibv_dereg_mr(b.mr));
	b.mr = ep_register(&b, b.pd, ACCESS_ALL);
	ep_blank(&b);
	post(&a, &req);
	ASSERT_TRUE(access_is_refused(&a, &b, &req));
}

TEST(bad_last_sge)
{
	struct ibv_sge sge[2];
	struct endpoint a, b;
	struct request req;

	for (int has_own_key = 0; has_own_key < 2; has_own_key++) {
		pair_open(&a, &b, NULL);
		prepare(&a, &b, &req, IBV_WR_SEND);
		sge[0] = req.sge;
		sge[1] = has_own_key ? flawed(&a, ENDS_LATE, 0) : ep_sge(&a, a.size - 1, 2);
		req.wr.sg_list = sge;
		req.wr.num_sge = ARRAY_SIZE(sge);
		post(&a, &req);
		ASSERT_TRUE(fails_with(&a, IBV_WC_LOC_PROT_ERR));
		ASSERT_TRUE(nothing_moved(&a, &b));
	}
}

TEST(receive_too_small)
{
	static const __u32 sizes[] = { 0, 1, 4999 };
	struct endpoint a, b;

	pair_open(&a, &b, NULL);
	fill(a.buf, a.size, 1);
	for (unsigned int i = 0; i < ARRAY_SIZE(sizes); i++) {
		pair_connect(&a, &b);
		post_recv(&b, 2, 0, sizes[i]);
		post_recv(&b, 3, 0, 5000);
		post_op(&a, IBV_WR_SEND, 1, 0, sizes[i] + 1);

		ASSERT_TRUE(fails_with(&a, IBV_WC_REM_INV_REQ_ERR));
		ASSERT_TRUE(recv_ends(&b, 2, IBV_WC_LOC_LEN_ERR));
		ASSERT_TRUE(recv_ends(&b, 3, IBV_WC_WR_FLUSH_ERR));
		ASSERT_TRUE(is_blank(b.buf + sizes[i], b.size - sizes[i]));
	}
}

TEST(opcode_not_valid_for_the_qp_type)
{
	static const int cases[][2] = {
		{ IBV_QPT_RC, IBV_WR_TSO },
		{ IBV_QPT_RC, 1000 },
		{ IBV_QPT_UC, IBV_WR_RDMA_READ },
		{ IBV_QPT_UC, IBV_WR_ATOMIC_CMP_AND_SWP },
		{ IBV_QPT_UC, IBV_WR_ATOMIC_FETCH_AND_ADD },
		{ IBV_QPT_UD, IBV_WR_RDMA_WRITE },
		{ IBV_QPT_UD, IBV_WR_RDMA_READ },
		{ IBV_QPT_UD, IBV_WR_SEND_WITH_INV },
	};
	struct endpoint a, b;
	struct request req;

	for (unsigned int i = 0; i < ARRAY_SIZE(cases); i++) {
		pair_open(&a, &b, OPTS(.type = cases[i][0]));
		prepare(&a, &b, &req, cases[i][1]);
		post(&a, &req);
		ASSERT_TRUE(fails_with(&a, IBV_WC_LOC_QP_OP_ERR))
			TH_LOG("case %d", i);
		ASSERT_TRUE(nothing_moved(&a, &b));
		ASSERT_EQ(IBV_QPS_RTS, ep_state(&b));
		ASSERT_FALSE(poll_one(b.rcq));
		pair_close(&a, &b);
	}
}

TEST_HARNESS_MAIN
