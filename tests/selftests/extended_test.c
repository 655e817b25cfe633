// SPDX-License-Identifier: GPL-2.0
/* The extended QP and CQ interfaces, and the opcodes that only they can post. */
#include <endian.h>
#include <linux/const.h>

#include "lib/selftest.h"

#define LEN 300
#define SEND_OPS (IBV_QP_EX_WITH_SEND | IBV_QP_EX_WITH_SEND_WITH_IMM)
#define RC_OPS (SEND_OPS | IBV_QP_EX_WITH_RDMA_WRITE | IBV_QP_EX_WITH_RDMA_WRITE_WITH_IMM | \
		IBV_QP_EX_WITH_RDMA_READ | IBV_QP_EX_WITH_ATOMIC_CMP_AND_SWP | \
		IBV_QP_EX_WITH_BIND_MW | IBV_QP_EX_WITH_LOCAL_INV)

TEST(data_opcodes)
{
	static const enum ibv_wr_opcode opcodes[] = {
		IBV_WR_SEND, IBV_WR_SEND_WITH_IMM, IBV_WR_RDMA_WRITE,
		IBV_WR_RDMA_WRITE_WITH_IMM, IBV_WR_RDMA_READ,
	};
	struct endpoint a, b;

	pair_open(&a, &b, OPTS(.send_ops = RC_OPS));
	for (unsigned int i = 0; i < ARRAY_SIZE(opcodes); i++) {
		/* Unequal, because the provider adds these lengths up wrongly. */
		struct ibv_sge sge[] = { ep_sge(&a, 0, 1), ep_sge(&a, 1, LEN - 1) };
		struct ibv_qp_ex *qp = start_request(&a);
		enum ibv_wr_opcode opcode = opcodes[i];

		fill(opcode == IBV_WR_RDMA_READ ? b.buf : a.buf, LEN, i);
		if (takes_recv(opcode))
			post_recv(&b, 2, 0, LEN);

		if (opcode == IBV_WR_SEND)
			ibv_wr_send(qp);
		else if (opcode == IBV_WR_SEND_WITH_IMM)
			ibv_wr_send_imm(qp, htobe32(IMM));
		else if (opcode == IBV_WR_RDMA_WRITE)
			ibv_wr_rdma_write(qp, b.self.rkey, b.self.addr);
		else if (opcode == IBV_WR_RDMA_WRITE_WITH_IMM)
			ibv_wr_rdma_write_imm(qp, b.self.rkey, b.self.addr, htobe32(IMM));
		else
			ibv_wr_rdma_read(qp, b.self.rkey, b.self.addr);
		ibv_wr_set_sge_list(qp, ARRAY_SIZE(sge), sge);
		ASSERT_EQ(0, ibv_wr_complete(qp));

		ASSERT_TRUE(completes_exactly(&a, &b, opcode, LEN));
		ASSERT_TRUE(ep_holds(&a, 0, LEN, i));
		ASSERT_TRUE(ep_holds(&b, 0, LEN, i));
	}
}

/* The interface has no need of IBV_SEND_INLINE, so programs may leave it out. */
TEST(inline_data_with_and_without_the_flag)
{
	struct endpoint a, b;
	__u8 data[60];

	pair_open(&a, &b, OPTS(.send_ops = RC_OPS));
	for (int flag = 1; flag >= 0; flag--) {
		struct ibv_qp_ex *qp = start_request(&a);

		fill(data, sizeof(data), flag);
		post_recv(&b, 2, 0, LEN);
		qp->wr_flags |= flag ? IBV_SEND_INLINE : 0;
		ibv_wr_send(qp);
		ibv_wr_set_inline_data(qp, data, sizeof(data));
		ASSERT_EQ(0, ibv_wr_complete(qp));
		ASSERT_TRUE(completes_exactly(&a, &b, IBV_WR_SEND, sizeof(data)));
		ASSERT_TRUE(ep_holds(&b, 0, sizeof(data), flag));
	}
}

#define INLINE_LIST 56

/* It arrives whole or fails, in a new slot and in a used one, and even if it starts with zeroes. */
TEST(inline_list_is_never_lost_in_silence)
{
	__u8 data[24] = {};
	const struct ibv_data_buf list[] = { { data, 10 }, { data + 10, sizeof(data) - 10 } };
	struct endpoint a, b;
	struct ibv_qp_ex *qp;

	fill(data + 16, 8, 1);
	pair_open(&a, &b, OPTS(.send_ops = RC_OPS, .depth = 1));
	for (int round = 0; round < 6; round++) {
		pair_connect(&a, &b);
		post_recv(&b, 2, 0, LEN);
		qp = start_request(&a);
		ibv_wr_send(qp);
		ibv_wr_set_inline_data_list(qp, ARRAY_SIZE(list), list);
		ASSERT_EQ(0, ibv_wr_complete(qp));
		ASSERT_TRUE(eventually(poll_one(a.scq)));
		ASSERT_TRUE(last_wc.status ?
			    !provider_is_ours() && last_wc.vendor_err == INLINE_LIST :
			    recv_ok(&b, 2) && last_wc.byte_len == sizeof(data) &&
			    !memcmp(b.buf, data, sizeof(data)));
	}
}

/* Each slot has held data before, of a request that ran, was flushed or was dropped. */
TEST(empty_request_is_not_taken_for_an_inline_list)
{
	struct endpoint a, b;
	struct ibv_qp_ex *qp;

	pair_open(&a, &b, OPTS(.send_ops = RC_OPS, .depth = 1));
	for (int round = 0; round < 3; round++) {
		post_op(&a, round ? IBV_WR_SEND : IBV_WR_RDMA_WRITE, 1, 0, 8);
		ASSERT_TRUE(round || send_ok(&a, 1));
		if (round == 1)
			ASSERT_TRUE(!ep_move(&a, IBV_QPS_ERR) &&
				    send_ends(&a, 1, IBV_WC_WR_FLUSH_ERR));
		pair_connect(&a, &b);
		for (int i = 0; i < 4; i++) {
			qp = start_request(&a);
			ibv_wr_rdma_write(qp, b.self.rkey, b.self.addr);
			ibv_wr_set_sge_list(qp, 0, NULL);
			ASSERT_TRUE(!ibv_wr_complete(qp) && send_ok(&a, 1));
		}
	}
}

TEST(aborted_batch_never_runs)
{
	struct endpoint a, b;
	struct ibv_qp_ex *qp;

	pair_open(&a, &b, OPTS(.send_ops = RC_OPS));
	qp = start_request(&a);
	ibv_wr_send(qp);
	ibv_wr_send(qp);
	ibv_wr_abort(qp);
	ASSERT_TRUE(can_send(&a, &b));
	ASSERT_TRUE(cq_stays_empty(a.scq));
}

TEST(batch_binds_uses_and_invalidates_a_window)
{
	struct ibv_mw_bind_info info;
	struct ibv_qp_ex *qp;
	struct ibv_mw *mw;
	struct endpoint a;
	__u32 rkey;

	ep_open(&a, OPTS(.send_ops = RC_OPS));
	ep_connect(&a, &a.self);
	mw = window_alloc(a.pd, IBV_MW_TYPE_2);
	rkey = ibv_inc_rkey(mw->rkey);
	info = (struct ibv_mw_bind_info){ a.mr, a.self.addr, 8, IBV_ACCESS_REMOTE_ATOMIC };
	*(__u64 *)a.buf = 5;

	qp = start_request(&a);
	ibv_wr_bind_mw(qp, mw, rkey, &info);
	ibv_wr_atomic_cmp_swp(qp, rkey, a.self.addr, 5, 6);
	ibv_wr_set_sge(qp, a.mr->lkey, a.self.addr + 8, 8);
	qp->wr_flags |= IBV_SEND_FENCE;
	ibv_wr_local_inv(qp, rkey);
	ASSERT_EQ(0, ibv_wr_complete(qp));

	for (int i = 0; i < 3; i++)
		ASSERT_TRUE(send_ok(&a, 1));
	ASSERT_EQ(6, *(__u64 *)a.buf);
	ASSERT_EQ(0, ibv_dereg_mr(a.mr));
}

TEST(datagram_into_an_extended_cq)
{
	struct ibv_cq_init_attr_ex init = {
		.cqe = 4,
		.wc_flags = IBV_WC_EX_WITH_BYTE_LEN | IBV_WC_EX_WITH_IMM |
			    IBV_WC_EX_WITH_QP_NUM | IBV_WC_EX_WITH_SRC_QP,
	};
	struct ibv_pd *pd = open_pd(NULL);
	struct ibv_cq_ex *cq = ibv_create_cq_ex(pd->context, &init);
	struct ibv_poll_cq_attr attr = {};
	struct endpoint a, b;
	struct ibv_qp_ex *qp;

	ASSERT_NE(NULL, cq);
	ep_open(&a, OPTS(.type = IBV_QPT_UD, .send_ops = SEND_OPS));
	ep_open(&b, OPTS(.type = IBV_QPT_UD, .pd = pd, .cq = ibv_cq_ex_to_cq(cq)));
	pair_connect(&a, &b);
	fill(a.buf, LEN, 1);
	post_recv(&b, 2, 0, GRH_SIZE + LEN);

	qp = start_request(&a);
	ibv_wr_send_imm(qp, htobe32(IMM));
	ibv_wr_set_ud_addr(qp, a.ah, b.self.qpn, QKEY);
	ibv_wr_set_sge(qp, a.mr->lkey, a.self.addr, LEN);
	ASSERT_EQ(0, ibv_wr_complete(qp));

	ASSERT_TRUE(eventually(!ibv_start_poll(cq, &attr)));
	EXPECT_EQ(2, cq->wr_id);
	EXPECT_EQ(IBV_WC_SUCCESS, cq->status);
	EXPECT_EQ(IBV_WC_RECV, ibv_wc_read_opcode(cq));
	EXPECT_EQ(IBV_WC_GRH | IBV_WC_WITH_IMM, ibv_wc_read_wc_flags(cq));
	EXPECT_EQ(GRH_SIZE + LEN, ibv_wc_read_byte_len(cq));
	EXPECT_EQ(IMM, be32toh(ibv_wc_read_imm_data(cq)));
	EXPECT_EQ(b.self.qpn, ibv_wc_read_qp_num(cq));
	EXPECT_EQ(a.self.qpn, ibv_wc_read_src_qp(cq));
	ibv_end_poll(cq);
	EXPECT_EQ(ENOENT, ibv_start_poll(cq, &attr));
	EXPECT_TRUE(is_filled(b.buf + GRH_SIZE, LEN, 1));
}

/* libibverbs has no names for these bits of device_cap_flags_ex. */
#define CAP_FLUSH_GLOBAL _BITULL(38)
#define CAP_ATOMIC_WRITE _BITULL(40)

static bool offers(__u64 capability)
{
	struct ibv_device_attr_ex attr;

	must(!ibv_query_device_ex(open_device(NULL), NULL, &attr));
	return attr.device_cap_flags_ex & capability;
}

static void post_atomic_write(struct endpoint *ep, size_t off, __u32 rkey)
{
	struct ibv_qp_ex *qp = start_request(ep);
	__u64 value;

	fill(&value, sizeof(value), 1);
	ibv_wr_atomic_write(qp, rkey, ep->peer.addr + off, &value);
	must(!ibv_wr_complete(qp));
}

TEST(atomic_write)
{
	struct endpoint a, b;

	ASSERT_TRUE(offers(CAP_ATOMIC_WRITE));
	pair_open(&a, &b, OPTS(.send_ops = IBV_QP_EX_WITH_ATOMIC_WRITE));
	post_atomic_write(&a, 4088, b.self.rkey);
	ASSERT_TRUE(send_ok(&a, 1));
	ASSERT_EQ(IBV_WC_ATOMIC_WRITE, last_wc.opcode);

	post_atomic_write(&a, 4, b.self.rkey);
	ASSERT_TRUE(fails_with(&a, IBV_WC_REM_INV_REQ_ERR));
	pair_connect(&a, &b);
	post_atomic_write(&a, b.size, b.self.rkey);
	ASSERT_TRUE(fails_with(&a, IBV_WC_REM_ACCESS_ERR));
	pair_connect(&a, &b);
	post_atomic_write(&a, 0, ep_register(&b, b.pd, ACCESS_ALL & ~ACCESS_REMOTE)->rkey);
	ASSERT_TRUE(fails_with(&a, IBV_WC_REM_ACCESS_ERR));
	ASSERT_TRUE(ep_holds(&b, 4088, 8, 1));
}

/* Before Linux 6.2, the core refuses the access flags of FLUSH. */
static bool core_has_flush(void)
{
	return strverscmp(read_file("/proc/sys/kernel/osrelease"), "6.2") >= 0;
}

TEST(flush_is_offered_where_it_works)
{
	ASSERT_EQ(core_has_flush(), offers(CAP_FLUSH_GLOBAL));
}

#ifdef HAVE_IBV_WR_FLUSH
TEST(flush)
{
	struct endpoint a, b;
	const struct {
		int access, type, level, beyond_end;
		enum ibv_wc_status status;
	} cases[] = {
		{ IBV_ACCESS_FLUSH_GLOBAL, IBV_FLUSH_GLOBAL, IBV_FLUSH_RANGE, 0, IBV_WC_SUCCESS },
		{ IBV_ACCESS_FLUSH_GLOBAL, IBV_FLUSH_GLOBAL, IBV_FLUSH_MR, 0, IBV_WC_SUCCESS },
		{ IBV_ACCESS_FLUSH_GLOBAL, IBV_FLUSH_GLOBAL, IBV_FLUSH_RANGE, 1,
		  IBV_WC_REM_ACCESS_ERR },
		{ IBV_ACCESS_FLUSH_GLOBAL, IBV_FLUSH_PERSISTENT, IBV_FLUSH_RANGE, 0,
		  IBV_WC_REM_INV_REQ_ERR },
		{ 0, IBV_FLUSH_GLOBAL, IBV_FLUSH_RANGE, 0, IBV_WC_REM_ACCESS_ERR },
	};

	if (!core_has_flush())
		SKIP(return, "FLUSH needs Linux 6.2");

	pair_open(&a, &b, OPTS(.send_ops = IBV_QP_EX_WITH_FLUSH));
	b.attr.qp_access_flags |= IBV_ACCESS_FLUSH_GLOBAL;
	for (unsigned int i = 0; i < ARRAY_SIZE(cases); i++) {
		struct ibv_mr *mr = ep_register(&b, b.pd, ACCESS_ALL | cases[i].access);
		struct ibv_qp_ex *qp;

		pair_connect(&a, &b);
		qp = start_request(&a);
		ibv_wr_flush(qp, mr->rkey, b.self.addr, b.size + cases[i].beyond_end,
			     cases[i].type, cases[i].level);
		ASSERT_EQ(0, ibv_wr_complete(qp));
		ASSERT_TRUE(send_ends(&a, 1, cases[i].status))
			TH_LOG("case %d", i);
		if (cases[i].status == IBV_WC_SUCCESS)
			ASSERT_EQ(IBV_WC_FLUSH, last_wc.opcode);
	}
	ASSERT_TRUE(ep_untouched(&b));
}
#else
TEST(flush)
{
	SKIP(return, "this libibverbs has no ibv_wr_flush()");
}
#endif

TEST_HARNESS_MAIN
