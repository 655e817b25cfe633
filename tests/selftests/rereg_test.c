// SPDX-License-Identifier: GPL-2.0
/* ibv_rereg_mr(). */
#include <pthread.h>

#include "lib/paged.h"
#include "lib/selftest.h"

#define LEN 300

FIXTURE(rereg) {
	struct endpoint a, b;
};

FIXTURE_SETUP(rereg)
{
	if (!provider_is_ours())
		SKIP(return, "rxe's provider lacks ibv_rereg_mr()");
	pair_open(&self->a, &self->b, NULL);
	fill(self->a.buf, LEN, 1);
}

FIXTURE_TEARDOWN(rereg)
{
}

static bool write_ends(struct endpoint *a, struct endpoint *b, const void *to, __u32 rkey,
		       enum ibv_wc_status status)
{
	pair_connect(a, b);
	post_at(a, IBV_WR_RDMA_WRITE, LEN, (uintptr_t)to, rkey);
	return send_ends(a, 1, status);
}

TEST_F(rereg, translation)
{
	struct endpoint *a = &self->a, *b = &self->b;
	__u8 *other = buffer_alloc(8 * KIB);
	__u32 old = b->mr->rkey;

	ASSERT_EQ(0, ibv_rereg_mr(b->mr, IBV_REREG_MR_CHANGE_TRANSLATION, NULL, other + 5, LEN, 0));
	ASSERT_EQ(old, b->mr->rkey);
	ASSERT_TRUE(write_ends(a, b, other + 5, b->mr->rkey, IBV_WC_SUCCESS));
	ASSERT_TRUE(buffer_holds(other, 8 * KIB, 5, LEN, 1));
	ASSERT_TRUE(write_ends(a, b, other + 6, b->mr->rkey, IBV_WC_REM_ACCESS_ERR));
	ASSERT_TRUE(write_ends(a, b, b->buf, old, IBV_WC_REM_ACCESS_ERR));
	ASSERT_TRUE(ep_untouched(b));
	pair_close(a, b);
}

TEST_F(rereg, access)
{
	static const int kinds[] = { 0, IBV_ACCESS_ON_DEMAND };
	struct endpoint *a = &self->a, *b = &self->b;

	for (unsigned int i = 0; i < (driver_has_paging() ? ARRAY_SIZE(kinds) : 1); i++) {
		struct ibv_mr *mr = ibv_reg_mr_iova(b->pd, b->buf + 7, LEN, 0x5007, kinds[i]);
		void *iova = (void *)0x5007;

		ep_blank(b);
		ASSERT_TRUE(write_ends(a, b, iova, mr->rkey, IBV_WC_REM_ACCESS_ERR));
		ASSERT_EQ(0, ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0,
					  ACCESS_ALL | kinds[i]));
		ASSERT_TRUE(write_ends(a, b, iova, mr->rkey, IBV_WC_SUCCESS));
		ASSERT_TRUE(ep_holds(b, 7, LEN, 1));
		ASSERT_EQ(0, ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0, kinds[i]));
		ASSERT_TRUE(write_ends(a, b, iova, mr->rkey, IBV_WC_REM_ACCESS_ERR));
	}
}

TEST_F(rereg, pd)
{
	struct endpoint *a = &self->a, *b = &self->b;
	struct ibv_pd *first = ibv_alloc_pd(b->ctx);
	struct ibv_mr *mr = ep_register(b, first, ACCESS_ALL);

	ASSERT_TRUE(write_ends(a, b, b->buf, mr->rkey, IBV_WC_REM_ACCESS_ERR));
	ASSERT_EQ(0, ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_PD, b->pd, NULL, 0, 0));
	ASSERT_TRUE(write_ends(a, b, b->buf, mr->rkey, IBV_WC_SUCCESS));
	ASSERT_EQ(0, ibv_dealloc_pd(first));
}

TEST_F(rereg, failure_leaves_the_region_as_it_was)
{
	struct endpoint *a = &self->a, *b = &self->b;

	ASSERT_EQ(IBV_REREG_MR_ERR_CMD,
		  ibv_rereg_mr(b->mr, IBV_REREG_MR_CHANGE_TRANSLATION, NULL, (void *)KIB, LEN, 0));
	ASSERT_EQ(EFAULT, errno);
	ASSERT_TRUE(write_ends(a, b, b->buf, b->self.rkey, IBV_WC_SUCCESS));
	ASSERT_TRUE(binds(b, window_alloc(b->pd, IBV_MW_TYPE_1), 0, LEN, ACCESS_REMOTE));
}

TEST_F(rereg, takes_windows_and_then_stays)
{
	struct endpoint *a = &self->a, *b = &self->b;
	struct ibv_mw *mw = window_alloc(b->pd, IBV_MW_TYPE_1);

	ASSERT_EQ(0, ibv_rereg_mr(b->mr, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0, ACCESS_ALL));
	ASSERT_TRUE(binds(b, mw, 0, LEN, ACCESS_REMOTE));
	ASSERT_EQ(IBV_REREG_MR_ERR_CMD,
		  ibv_rereg_mr(b->mr, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0, 0));
	ASSERT_EQ(EBUSY, errno);
	ASSERT_TRUE(write_ends(a, b, b->buf, mw->rkey, IBV_WC_SUCCESS));
}

static void *change_back_and_forth(void *mr)
{
	int other = driver_has_paging() ? ACCESS_PAGED : ACCESS_ALL;

	for (int i = 0; i < 100; i++)
		must(!ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0,
				   i % 2 ? ACCESS_ALL : other));
	return NULL;
}

TEST_F(rereg, request_meets_the_old_region_or_the_new)
{
	pthread_t thread;

	must(!pthread_create(&thread, NULL, change_back_and_forth, self->b.mr));
	do {
		post_op(&self->a, IBV_WR_RDMA_WRITE, 1, 0, LEN);
		ASSERT_TRUE(send_ok(&self->a, 1));
	} while (pthread_tryjoin_np(thread, NULL));
	ASSERT_TRUE(ep_holds(&self->b, 0, LEN, 1));
}

TEST_HARNESS_MAIN
