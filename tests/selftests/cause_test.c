// SPDX-License-Identifier: GPL-2.0
/*
 * Each cause of failure has its vendor_err and its sentence. The numbers are
 * written out because they are ABI. The log takes ten sentences of one kind in
 * five seconds, so no kind may be provoked more often than that here.
 */
#include "lib/selftest.h"
#include "lib/config.h"
#include "lib/observe.h"
#include "lib/ring.h"

#define ABSENT_QPN 0xfffff0

FIXTURE(why) {
	struct endpoint a, b;
};

FIXTURE_SETUP(why)
{
	ep_open(&self->a, NULL);
	ep_open(&self->b, NULL);
	self->a.attr.timeout = 8;
	self->a.attr.retry_cnt = 1;
	self->a.attr.rnr_retry = 1;
	pair_connect(&self->a, &self->b);
	log_start();
}

FIXTURE_TEARDOWN_PARENT(why)
{
	config_clear();
}

/* Switching the log patches every call site on every CPU, so the cases share it. */
static void __attribute__((destructor)) stop_log_at_last(void)
{
	log_stop();
}

static bool cause_is(__u32 cause)
{
	return last_wc.vendor_err == cause ||
	       complain("vendor_err is %u, not %u", last_wc.vendor_err, cause);
}

static bool fails(struct endpoint *ep, enum ibv_wc_status status, __u32 cause)
{
	return fails_with(ep, status) && cause_is(cause);
}

static bool write_is_denied(struct endpoint *ep, __u64 addr, __u32 rkey, __u32 cause)
{
	post_at(ep, IBV_WR_RDMA_WRITE, 4096, addr, rkey);
	return fails(ep, IBV_WC_REM_ACCESS_ERR, cause);
}

static bool write_times_out(struct endpoint *ep, __u32 cause)
{
	post_op(ep, IBV_WR_RDMA_WRITE, 1, 0, 8);
	return fails(ep, IBV_WC_RETRY_EXC_ERR, cause) &&
	       logged("QP %u: ?* (vendor_err %u)", ep->self.qpn, cause);
}

static bool explained(__u32 cause)
{
	return logged("QP *: ?* (vendor_err %u)", cause);
}

/* The table has each address twice, first for RoCE v1. */
TEST_F(why, gids_differ_in_type)
{
	ep_open(&self->a, OPTS(.gid_index = 2));
	ep_open(&self->b, OPTS(.gid_index = 3));
	self->a.attr.timeout = 8;
	ASSERT_EQ(0, memcmp(&self->a.self.gid, &self->b.self.gid, sizeof(self->a.self.gid)));
	pair_connect(&self->a, &self->b);
	post_op(&self->a, IBV_WR_RDMA_WRITE, 1, 0, 8);
	ASSERT_TRUE(fails(&self->a, IBV_WC_RETRY_EXC_ERR, 41));
	ASSERT_TRUE(logged("QP %u: GID 2 is for RoCE v1, but QP %u uses one for v2 *",
			   self->a.self.qpn, self->b.self.qpn));
}

TEST_F(why, success_is_silent)
{
	ASSERT_TRUE(can_send(&self->a, &self->b));
	ASSERT_TRUE(cause_is(0));
	ASSERT_EQ(0, log_count("QP *"));
}

TEST_F(why, flushed)
{
	post_recv(&self->a, 2, 0, 8);
	ASSERT_EQ(0, ep_move(&self->a, IBV_QPS_ERR));
	ASSERT_TRUE(recv_ends(&self->a, 2, IBV_WC_WR_FLUSH_ERR) && cause_is(1));
	post_op(&self->a, IBV_WR_SEND, 1, 0, 8);
	ASSERT_TRUE(fails(&self->a, IBV_WC_WR_FLUSH_ERR, 1));
}

TEST_F(why, injected)
{
	NEEDS_PART(fault);
	rule_set("rule", "qp=%u enable=1", self->a.self.qpn);
	post_op(&self->a, IBV_WR_RDMA_WRITE, 1, 0, 8);
	ASSERT_TRUE(fails(&self->a, IBV_WC_GENERAL_ERR, 2));
	ASSERT_TRUE(explained(2));
}

TEST_F(why, key_unknown)
{
	struct address *b = &self->b.self;

	ASSERT_EQ(0, ibv_dereg_mr(self->b.mr));
	ASSERT_TRUE(write_is_denied(&self->a, b->addr, b->rkey, 10));
	ASSERT_TRUE(logged("QP %u: key %#x does not exist (vendor_err 10)", b->qpn, b->rkey));
}

TEST_F(why, key_stale)
{
	struct address *b = &self->b.self;

	ASSERT_TRUE(write_is_denied(&self->a, b->addr, b->rkey ^ 1, 11));
	ASSERT_TRUE(logged("QP %u: key %#x has the wrong low byte; it is %#x (vendor_err 11)",
			   b->qpn, b->rkey ^ 1, b->rkey));
}

TEST_F(why, key_not_valid)
{
	struct ibv_mw *mw = window_alloc(self->b.pd, IBV_MW_TYPE_2);

	ASSERT_TRUE(write_is_denied(&self->a, self->b.self.addr, mw->rkey, 12));
	ASSERT_TRUE(logged("QP *: key %#x is invalidated, or not bound yet *", mw->rkey));
}

TEST_F(why, key_other_pd)
{
	struct address *a = &self->a.self;

	ASSERT_TRUE(write_is_denied(&self->a, a->addr, a->rkey, 13));
	ASSERT_TRUE(logged("QP %u: key %#x belongs to another PD *", self->b.self.qpn, a->rkey));
}

TEST_F(why, key_lacks_right)
{
	struct ibv_mr *mr = ep_register(&self->b, self->b.pd, IBV_ACCESS_REMOTE_READ);

	ASSERT_TRUE(write_is_denied(&self->a, self->b.self.addr, mr->rkey, 14));
	ASSERT_TRUE(logged("QP *: write needs access flags 0x2, and MR %#x has 0x4 *", mr->rkey));
}

TEST_F(why, key_out_of_range)
{
	struct address *b = &self->b.self;
	__u64 late = b->addr + self->b.size - 4096 + 8;

	ASSERT_TRUE(write_is_denied(&self->a, late, b->rkey, 15));
	ASSERT_TRUE(logged("QP %u: write of 4096 bytes at %#llx ends 8 bytes past MR %#x *",
			   b->qpn, late, b->rkey));

	pair_connect(&self->a, &self->b);
	ASSERT_TRUE(write_is_denied(&self->a, b->addr - 3, b->rkey, 15));
	ASSERT_TRUE(logged("QP *: write of 4096 bytes at %#llx starts 3 bytes before MR %#x *",
			   b->addr - 3, b->rkey));
}

TEST_F(why, key_other_qp)
{
	struct ibv_mw *mw = window_alloc(self->b.pd, IBV_MW_TYPE_2);
	struct endpoint binder;

	ep_open(&binder, OPTS(.pd = self->b.pd));
	ep_connect(&binder, &binder.self);
	ASSERT_TRUE(binds(&binder, mw, 0, 4096, IBV_ACCESS_REMOTE_WRITE));
	ASSERT_TRUE(write_is_denied(&self->a, binder.self.addr, mw->rkey, 16));
	ASSERT_TRUE(logged("QP *: window %#x serves only QP %u *", mw->rkey, binder.self.qpn));
}

TEST_F(why, key_wrong_kind)
{
	post_invalidate(&self->a, IBV_WR_LOCAL_INV, 1, self->a.self.rkey);
	ASSERT_TRUE(fails(&self->a, IBV_WC_MW_BIND_ERR, 17));
	ASSERT_TRUE(logged("QP *: key %#x is of a kind that cannot be invalidated *",
			   self->a.self.rkey));
}

TEST_F(why, key_still_valid)
{
	struct endpoint *a = &self->a;
	struct ibv_mw *mw = window_alloc(a->pd, IBV_MW_TYPE_2);
	struct ibv_mw_bind_info info = { a->mr, a->self.addr, 8, IBV_ACCESS_REMOTE_READ };

	ASSERT_TRUE(binds(a, mw, 0, 8, IBV_ACCESS_REMOTE_READ));
	post_bind(a, mw, &info);
	ASSERT_TRUE(send_ends(a, BIND_ID, IBV_WC_MW_BIND_ERR) && cause_is(18));
	ASSERT_TRUE(explained(18));
}

TEST_F(why, bad_bind)
{
	struct endpoint *a = &self->a;
	struct ibv_mw *mw = window_alloc(a->pd, IBV_MW_TYPE_2);
	struct ibv_mw_bind_info empty = { a->mr, a->self.addr, 0, IBV_ACCESS_REMOTE_READ };

	post_bind(a, mw, &empty);
	ASSERT_TRUE(send_ends(a, BIND_ID, IBV_WC_MW_BIND_ERR) && cause_is(19));
	ASSERT_TRUE(logged("QP *: window * cannot be empty (vendor_err 19)"));
}

TEST_F(why, bad_local_buffer)
{
	post_op(&self->a, IBV_WR_RDMA_WRITE, 1, self->a.size - 7, 8);
	ASSERT_TRUE(fails(&self->a, IBV_WC_LOC_PROT_ERR, 15));
	ASSERT_TRUE(logged("QP %u: local read of 8 bytes at * ends 1 bytes past MR %#x *",
			   self->a.self.qpn, self->a.mr->lkey));
}

TEST_F(why, bad_receive_buffer_is_told_to_both_ends)
{
	self->b.mr = ep_register(&self->b, self->b.pd, 0);
	post_recv(&self->b, 2, 0, 8);
	post_op(&self->a, IBV_WR_SEND, 1, 0, 8);
	ASSERT_TRUE(fails(&self->a, IBV_WC_REM_OP_ERR, 14));
	ASSERT_TRUE(recv_ends(&self->b, 2, IBV_WC_LOC_PROT_ERR) && cause_is(14));
	ASSERT_TRUE(logged("QP %u: local write needs access flags 0x1, *", self->b.self.qpn));
}

TEST_F(why, peer_absent)
{
	ASSERT_EQ(0, ibv_destroy_qp(self->b.qp));
	ASSERT_TRUE(write_times_out(&self->a, 30));
}

TEST_F(why, peer_wrong_state)
{
	ep_bring_up(&self->b, IBV_QPS_INIT);
	ASSERT_TRUE(write_times_out(&self->a, 31));
}

TEST_F(why, peer_elsewhere)
{
	ep_connect(&self->b, &self->b.self);
	ASSERT_TRUE(write_times_out(&self->a, 32));
}

TEST_F(why, peer_wrong_type)
{
	struct endpoint uc;

	ep_open(&uc, OPTS(.type = IBV_QPT_UC));
	pair_connect(&self->a, &uc);
	ASSERT_TRUE(write_times_out(&self->a, 33));
}

TEST_F(why, peer_wrong_gid)
{
	struct address wrong = self->b.self;

	wrong.gid.raw[15] ^= 0x55;
	ep_connect(&self->a, &wrong);
	ASSERT_TRUE(write_times_out(&self->a, 34));
}

TEST_F(why, peer_lacks_right)
{
	self->b.attr.qp_access_flags = IBV_ACCESS_REMOTE_READ;
	pair_connect(&self->a, &self->b);
	post_op(&self->a, IBV_WR_RDMA_WRITE, 1, 0, 8);
	ASSERT_TRUE(fails(&self->a, IBV_WC_REM_INV_REQ_ERR, 36));
	ASSERT_TRUE(explained(36));
}

TEST_F(why, port_down)
{
	NEEDS_PART(configfs);
	device_set(NULL, "port=down");
	ASSERT_TRUE(write_times_out(&self->a, 37));
}

TEST_F(why, no_receive)
{
	post_op(&self->a, IBV_WR_SEND, 1, 0, 8);
	ASSERT_TRUE(fails(&self->a, IBV_WC_RNR_RETRY_EXC_ERR, 38));
	ASSERT_TRUE(explained(38));
}

TEST_F(why, receive_too_small)
{
	post_recv(&self->b, 2, 0, 1111);
	post_op(&self->a, IBV_WR_SEND, 1, 0, 2222);
	ASSERT_TRUE(fails(&self->a, IBV_WC_REM_INV_REQ_ERR, 39));
	ASSERT_TRUE(recv_ends(&self->b, 2, IBV_WC_LOC_LEN_ERR) && cause_is(39));
	ASSERT_TRUE(logged("QP *: a message of 2222 bytes does not fit a receive of 1111 bytes *"));
}

TEST_F(why, bad_opcode)
{
	post_op(&self->a, IBV_WR_TSO, 1, 0, 8);
	ASSERT_TRUE(fails(&self->a, IBV_WC_LOC_QP_OP_ERR, 50));
	ASSERT_TRUE(explained(50));
}

/* Post what the provider would refuse, on the endpoint that was opened last. */
static void post_raw_atomic(struct endpoint *ep, size_t off, __u32 len, __u32 num_sge)
{
	struct ring sq = ep_rings().sq;
	struct rxe_send_wqe *wqe = wqe_draft();
	struct request req;

	request_init(&req, ep, IBV_WR_ATOMIC_FETCH_AND_ADD, 1, off, len);
	wqe_init(wqe, &req);
	wqe->wr.wr.atomic.rkey = ep->peer.rkey;
	wqe->dma.num_sge = num_sge;
	must(!ring_post(&sq, wqe, ep->qp));
}

TEST_F(why, malformed)
{
	post_raw_atomic(&self->b, 0, 8, 1000);
	ASSERT_TRUE(fails(&self->b, IBV_WC_LOC_QP_OP_ERR, 51));
	ASSERT_TRUE(explained(51));
}

TEST_F(why, too_long)
{
	post_op(&self->a, IBV_WR_RDMA_WRITE, 1, 0, query_port(self->a.ctx).max_msg_sz + 1);
	ASSERT_TRUE(fails(&self->a, IBV_WC_LOC_LEN_ERR, 52));
	ASSERT_TRUE(logged("QP *2147483649* (vendor_err 52)"));
}

TEST_F(why, bad_ah)
{
	struct endpoint a, b;

	pair_open(&a, &b, OPTS(.type = IBV_QPT_UD));
	a.ah = b.ah;
	post_op(&a, IBV_WR_SEND, 1, 0, 8);
	ASSERT_TRUE(fails(&a, IBV_WC_LOC_QP_OP_ERR, 53));
	ASSERT_TRUE(explained(53));
}

TEST_F(why, misaligned)
{
	post_raw_atomic(&self->b, 4, 8, 1);
	ASSERT_TRUE(fails(&self->b, IBV_WC_REM_INV_REQ_ERR, 54));
	ASSERT_TRUE(logged("QP *%#llx* (vendor_err 54)", self->a.self.addr + 4));
}

TEST_F(why, misalignment_comes_before_a_bad_key)
{
	self->b.peer.rkey ^= 1;
	post_raw_atomic(&self->b, 4, 8, 1);
	ASSERT_TRUE(fails(&self->b, IBV_WC_REM_INV_REQ_ERR, 54));
	ASSERT_TRUE(event_comes(self->a.ctx, IBV_EVENT_QP_REQ_ERR, self->a.qp));
}

TEST_F(why, result_too_small)
{
	post_raw_atomic(&self->b, 0, 4, 1);
	ASSERT_TRUE(fails(&self->b, IBV_WC_LOC_LEN_ERR, 55));
	ASSERT_TRUE(explained(55));
}

/* The sender of a lost message sees success, so the log is its only witness. */
static bool is_dropped(struct endpoint *ep, enum ibv_wr_opcode opcode, __u32 cause)
{
	post_op(ep, opcode, 1, 0, 8);
	return send_ok(ep, 1) && cause_is(0) && explained(cause);
}

TEST_F(why, ud_drops)
{
	struct endpoint a, b;

	pair_open(&a, &b, OPTS(.type = IBV_QPT_UD));
	ASSERT_TRUE(is_dropped(&a, IBV_WR_SEND, 38));

	b.attr.qkey++;
	ep_bring_up(&b, IBV_QPS_RTS);
	post_recv(&b, 2, 0, 100);
	ASSERT_TRUE(is_dropped(&a, IBV_WR_SEND, 35));

	a.peer.qpn = ABSENT_QPN;
	ASSERT_TRUE(is_dropped(&a, IBV_WR_SEND, 30));
}

TEST_F(why, uc_drops)
{
	struct endpoint a, b;

	pair_open(&a, &b, OPTS(.type = IBV_QPT_UC));
	ASSERT_TRUE(is_dropped(&a, IBV_WR_SEND, 38));
	a.peer.rkey = 0;
	ASSERT_TRUE(is_dropped(&a, IBV_WR_RDMA_WRITE, 10));
}

TEST_F(why, refused_modify_qp)
{
	struct endpoint *a = &self->a;

	ep_bring_up(a, IBV_QPS_INIT);
	ASSERT_EQ(EINVAL, ep_modify(a, IBV_QPS_RTR,
				    required_attrs(IBV_QPT_RC, IBV_QPS_RTR) & ~IBV_QP_RQ_PSN));
	ASSERT_TRUE(logged("refused: QP %u: INIT to RTR needs IBV_QP_RQ_PSN", a->self.qpn));
	ASSERT_EQ(EINVAL, ep_move(a, IBV_QPS_RTS));
	ASSERT_TRUE(logged("refused: QP *: INIT to RTS is not allowed*"));
}

TEST_F(why, refused_create_cq)
{
	int max = query_device(self->a.ctx).max_cqe;

	ASSERT_EQ(NULL, ibv_create_cq(self->a.ctx, max + 5, NULL, NULL, 0));
	ASSERT_TRUE(logged("refused: cqe is %d, and the device's limit is %d", max + 5, max));
}

TEST_F(why, silent_until_switched_on)
{
	log_stop();
	ASSERT_TRUE(write_is_denied(&self->a, self->b.self.addr, 0, 10));
	ASSERT_EQ(0, log_count("QP *"));
}

TEST_F(why, log_is_rate_limited)
{
	__u64 start = now_us();
	struct endpoint a, b;
	int sentences;

	pair_open(&a, &b, OPTS(.type = IBV_QPT_UC));
	a.peer.rkey ^= 1;
	for (int i = 0; i < 1000; i++) {
		post_op(&a, IBV_WR_RDMA_WRITE, 1, 0, 8);
		ASSERT_TRUE(send_ok(&a, 1));
	}
	sentences = log_count("QP * (vendor_err 11)");
	ASSERT_GT(sentences, 0);
	/* The kernel's limit is 10 in 5 s, and one such period may have begun already. */
	ASSERT_LE(sentences, 10 * (2 + (now_us() - start) / 5000000));
}

TEST_HARNESS_MAIN
