// SPDX-License-Identifier: GPL-2.0
/* Memory windows. b binds them over an MR that grants no remote access itself. */
#include "lib/selftest.h"

#define OFF 4000
#define LEN 200
#define WRITE IBV_ACCESS_REMOTE_WRITE
#define READ IBV_ACCESS_REMOTE_READ

static struct ibv_mw *open_window(struct endpoint *a, struct endpoint *b,
				  enum ibv_qp_type qp_type, enum ibv_mw_type type)
{
	struct ibv_mw *mw;

	pair_open(a, b, OPTS(.type = qp_type,
			     .access = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND));
	fill(a->buf, a->size, 1);
	mw = window_alloc(b->pd, type);
	must(binds(b, mw, OFF, LEN, WRITE));
	return mw;
}

/* The key lets a write LEN bytes to b's buffer at @off, which it calls @addr. */
static bool writes(struct endpoint *a, struct endpoint *b, __u32 rkey, __u64 addr, size_t off)
{
	ep_blank(b);
	post_at(a, IBV_WR_RDMA_WRITE, LEN, addr, rkey);
	return send_ok(a, 1) && eventually(b->buf[off + LEN - 1] != BLANK) &&
	       ep_holds(b, off, LEN, 1);
}

static bool refuses(struct endpoint *a, struct endpoint *b, __u32 rkey, size_t off)
{
	ep_blank(b);
	post_at(a, IBV_WR_RDMA_WRITE, LEN, b->self.addr + off, rkey);
	return fails_with(a, IBV_WC_REM_ACCESS_ERR) && ep_untouched(b);
}

FIXTURE(window) {
	struct endpoint a, b;
	struct ibv_mw *mw;
};

FIXTURE_VARIANT(window) {
	enum ibv_mw_type type;
};

FIXTURE_VARIANT_ADD(window, type_1) { IBV_MW_TYPE_1 };
FIXTURE_VARIANT_ADD(window, type_2) { IBV_MW_TYPE_2 };

FIXTURE_SETUP(window)
{
	self->mw = open_window(&self->a, &self->b, IBV_QPT_RC, variant->type);
	ASSERT_EQ(IBV_WC_BIND_MW, last_wc.opcode);
}

FIXTURE_TEARDOWN(window)
{
	EXPECT_EQ(0, self->mw ? ibv_dealloc_mw(self->mw) : 0);
	pair_close(&self->a, &self->b);
}

static bool unbinds(struct endpoint *ep, struct ibv_mw *mw)
{
	if (mw->type == IBV_MW_TYPE_1)
		return binds(ep, mw, 0, 0, 0);
	post_invalidate(ep, IBV_WR_LOCAL_INV, 5, mw->rkey);
	return send_ok(ep, 5) && last_wc.opcode == IBV_WC_LOCAL_INV;
}

TEST_F(window, one_byte_past_the_end)
{
	ASSERT_TRUE(writes(&self->a, &self->b, self->mw->rkey, self->b.self.addr + OFF, OFF));
	ASSERT_TRUE(refuses(&self->a, &self->b, self->mw->rkey, OFF + 1));
}

TEST_F(window, one_byte_before_the_start)
{
	ASSERT_TRUE(refuses(&self->a, &self->b, self->mw->rkey, OFF - 1));
}

TEST_F(window, grants_only_its_own_rights)
{
	struct endpoint *a = &self->a, *b = &self->b;

	ASSERT_TRUE(unbinds(b, self->mw));
	ASSERT_TRUE(binds(b, self->mw, OFF, LEN, READ | IBV_ACCESS_REMOTE_ATOMIC));
	fill(b->buf + OFF, LEN, 2);
	post_at(a, IBV_WR_RDMA_READ, LEN, b->self.addr + OFF, self->mw->rkey);
	ASSERT_TRUE(send_ok(a, 1));
	ASSERT_TRUE(is_filled(a->buf, LEN, 2));
	post_at(a, IBV_WR_ATOMIC_FETCH_AND_ADD, 8, b->self.addr + OFF, self->mw->rkey);
	ASSERT_TRUE(send_ok(a, 1));
	ASSERT_TRUE(refuses(a, b, self->mw->rkey, OFF));
}

TEST_F(window, rebinding_retires_the_old_key)
{
	struct endpoint *a = &self->a, *b = &self->b;
	__u32 old = self->mw->rkey;

	if (variant->type == IBV_MW_TYPE_2)
		ASSERT_TRUE(unbinds(b, self->mw));
	ASSERT_TRUE(binds(b, self->mw, 8000, LEN, WRITE));
	ASSERT_TRUE(writes(a, b, self->mw->rkey, b->self.addr + 8000, 8000));
	ASSERT_TRUE(refuses(a, b, old, 8000));
}

TEST_F(window, holds_its_mr_until_unbound)
{
	struct endpoint *a = &self->a, *b = &self->b;

	ASSERT_EQ(EBUSY, ibv_dereg_mr(b->mr));
	ASSERT_TRUE(writes(a, b, self->mw->rkey, b->self.addr + OFF, OFF));
	ASSERT_TRUE(unbinds(b, self->mw));
	ASSERT_TRUE(refuses(a, b, self->mw->rkey, OFF));
	ASSERT_EQ(0, ibv_dereg_mr(b->mr));
	b->mr = NULL;
}

TEST_F(window, deallocation_retires_the_key)
{
	__u32 rkey = self->mw->rkey;

	ASSERT_EQ(0, ibv_dealloc_mw(self->mw));
	self->mw = NULL;
	ASSERT_TRUE(refuses(&self->a, &self->b, rkey, OFF));
}

TEST_F(window, key_is_no_local_key)
{
	struct request req;

	request_init(&req, &self->b, IBV_WR_SEND, 1, OFF, LEN);
	req.sge.lkey = self->mw->rkey;
	post(&self->b, &req);
	ASSERT_TRUE(fails_with(&self->b, IBV_WC_LOC_PROT_ERR));
}

TEST_F(window, only_type_1_serves_other_qps_of_the_pd)
{
	struct endpoint *b = &self->b, c, d;

	pair_open(&c, &d, OPTS(.pd = b->pd));
	fill(c.buf, LEN, 1);
	ASSERT_TRUE(variant->type == IBV_MW_TYPE_1 ?
		    writes(&c, b, self->mw->rkey, b->self.addr + OFF, OFF) :
		    refuses(&c, b, self->mw->rkey, OFF));
}

TEST(bad_binds)
{
	enum {
		NO_BIND_RIGHT, NO_LOCAL_WRITE, ATOMIC_NO_LOCAL_WRITE, MR_PD, MW_PD, EARLY, LATE,
		WRAPS, BOUND, CASES
	};
	struct endpoint a, b;

	pair_open(&a, &b, NULL);
	for (int flaw = 0; flaw < CASES; flaw++) {
		struct ibv_mw_bind_info info = { b.mr, b.self.addr, b.size, WRITE };
		struct ibv_pd *other = ibv_alloc_pd(b.ctx);
		struct ibv_mw *mw = window_alloc(flaw == MW_PD ? other : b.pd, IBV_MW_TYPE_2);

		pair_connect(&a, &b);
		if (flaw == NO_BIND_RIGHT)
			info.mr = ep_register(&b, b.pd, ACCESS_ALL & ~IBV_ACCESS_MW_BIND);
		else if (flaw == NO_LOCAL_WRITE || flaw == ATOMIC_NO_LOCAL_WRITE)
			info.mr = ep_register(&b, b.pd, IBV_ACCESS_MW_BIND);
		else if (flaw == MR_PD)
			info.mr = ep_register(&b, other, ACCESS_ALL);
		else if (flaw == EARLY)
			info.addr--;
		else if (flaw == LATE)
			info.length++;
		else if (flaw == WRAPS)
			info.length = UINT64_MAX;
		else if (flaw == BOUND)
			ASSERT_TRUE(binds(&b, mw, 0, LEN, READ));
		if (flaw == ATOMIC_NO_LOCAL_WRITE)
			info.mw_access_flags = IBV_ACCESS_REMOTE_ATOMIC;

		post_bind(&b, mw, &info);
		ASSERT_TRUE(send_ends(&b, BIND_ID, IBV_WC_MW_BIND_ERR))
			TH_LOG("case %d", flaw);
		ASSERT_EQ(IBV_QPS_ERR, ep_state(&b));
		pair_connect(&a, &b);
		ASSERT_TRUE(refuses(&a, &b, mw->rkey, 0));
	}
}

TEST(zero_based)
{
	struct endpoint a, b;
	struct ibv_mw *mw = open_window(&a, &b, IBV_QPT_RC, IBV_MW_TYPE_2);

	ASSERT_TRUE(unbinds(&b, mw));
	ASSERT_TRUE(binds(&b, mw, OFF, LEN + 10, WRITE | IBV_ACCESS_ZERO_BASED));
	ASSERT_TRUE(writes(&a, &b, mw->rkey, 0, OFF));
	ASSERT_TRUE(writes(&a, &b, mw->rkey, 10, OFF + 10));
	post_at(&a, IBV_WR_RDMA_WRITE, LEN, 11, mw->rkey);
	ASSERT_TRUE(fails_with(&a, IBV_WC_REM_ACCESS_ERR));
}

TEST(type_1_cannot_be_zero_based)
{
	struct endpoint a, b;
	struct ibv_mw *mw = open_window(&a, &b, IBV_QPT_RC, IBV_MW_TYPE_1);
	struct ibv_mw_bind_info info = { b.mr, b.self.addr, LEN, WRITE | IBV_ACCESS_ZERO_BASED };

	/* ibv_bind_mw() would not let this reach the driver. */
	mw->type = IBV_MW_TYPE_2;
	post_bind(&b, mw, &info);
	ASSERT_TRUE(send_ends(&b, BIND_ID, IBV_WC_MW_BIND_ERR));
}

TEST(region_starts_within_a_page)
{
	struct endpoint a, b;
	struct ibv_mw *mw = open_window(&a, &b, IBV_QPT_RC, IBV_MW_TYPE_1);

	b.mr = ibv_reg_mr(b.pd, b.buf + 123, 2 * OFF, ACCESS_ALL);
	ASSERT_TRUE(b.mr && binds(&b, mw, OFF, LEN, WRITE));
	ASSERT_TRUE(writes(&a, &b, mw->rkey, b.self.addr + OFF, OFF));
}

TEST(window_on_uc)
{
	struct endpoint a, b;
	struct ibv_mw *mw = open_window(&a, &b, IBV_QPT_UC, IBV_MW_TYPE_2);

	ASSERT_TRUE(writes(&a, &b, mw->rkey, b.self.addr + OFF, OFF));

	post_recv(&b, 2, 0, 0);
	post_invalidate(&a, IBV_WR_SEND_WITH_INV, 1, mw->rkey ^ 1);
	ASSERT_TRUE(send_ok(&a, 1));
	ASSERT_TRUE(recv_ends(&b, 2, IBV_WC_MW_BIND_ERR));
	ASSERT_EQ(IBV_QPS_ERR, ep_state(&b));
}

TEST(send_with_invalidate)
{
	struct endpoint a, b;
	struct ibv_mw *mw = open_window(&a, &b, IBV_QPT_RC, IBV_MW_TYPE_2);

	post_recv(&b, 2, 0, 0);
	post_invalidate(&a, IBV_WR_SEND_WITH_INV, 1, mw->rkey);
	ASSERT_TRUE(completes_exactly(&a, &b, IBV_WR_SEND_WITH_INV, 0));
	ASSERT_EQ(mw->rkey, last_wc.invalidated_rkey);
	ASSERT_TRUE(refuses(&a, &b, mw->rkey, OFF));
	ASSERT_EQ(0, ibv_dereg_mr(b.mr));
}

TEST(first_key_stays_good_if_bound_with_byte_0)
{
	struct endpoint a, b;
	struct request req;

	pair_open(&a, &b, NULL);
	fill(a.buf, LEN, 1);
	for (int i = 0; i < 4; i++) {
		struct ibv_mw *mw = window_alloc(b.pd, IBV_MW_TYPE_2);

		ASSERT_EQ(0, window_alloc(b.pd, IBV_MW_TYPE_1)->rkey & 0xff);
		request_init(&req, &b, IBV_WR_BIND_MW, 1, 0, 0);
		req.wr.bind_mw.mw = mw;
		req.wr.bind_mw.rkey = 0;
		req.wr.bind_mw.bind_info = (struct ibv_mw_bind_info){
			b.mr, b.self.addr + OFF, LEN, WRITE
		};
		post(&b, &req);
		ASSERT_TRUE(send_ok(&b, 1));
		ASSERT_TRUE(writes(&a, &b, mw->rkey, b.self.addr + OFF, OFF));
	}
}

TEST(only_type_2_keys_can_be_invalidated)
{
	struct endpoint a, b;
	struct ibv_mw *mw = open_window(&a, &b, IBV_QPT_RC, IBV_MW_TYPE_1);
	__u32 keys[] = { mw->rkey, ep_register(&b, b.pd, ACCESS_ALL)->rkey };

	for (unsigned int i = 0; i < ARRAY_SIZE(keys); i++) {
		post_invalidate(&b, IBV_WR_LOCAL_INV, 1, keys[i]);
		ASSERT_TRUE(fails_with(&b, IBV_WC_MW_BIND_ERR));
		ASSERT_TRUE(remote_invalidation_fails(&a, &b, keys[i]));
		ASSERT_TRUE(writes(&a, &b, keys[i], b.self.addr + OFF, OFF));
	}
}

TEST(invalidation_needs_the_whole_key_and_the_windows_qp)
{
	struct endpoint a, b, c, d;
	struct ibv_mw *mw = open_window(&a, &b, IBV_QPT_RC, IBV_MW_TYPE_2);

	pair_open(&c, &d, OPTS(.pd = b.pd));
	ASSERT_TRUE(remote_invalidation_fails(&c, &d, mw->rkey));
	ASSERT_TRUE(remote_invalidation_fails(&a, &b, mw->rkey ^ 1));
	ASSERT_TRUE(remote_invalidation_fails(&a, &b, 0));
	ASSERT_TRUE(writes(&a, &b, mw->rkey, b.self.addr + OFF, OFF));
}

TEST_HARNESS_MAIN
