// SPDX-License-Identifier: GPL-2.0
/* Memory regions: where they may lie, how they are addressed, what is refused. */
#include <fcntl.h>

#include "lib/selftest.h"

/* All of @mr can be written and read back at @iova, by rkey and by lkey. */
static bool serves(struct endpoint *a, struct endpoint *b, struct ibv_mr *mr, __u64 iova)
{
	struct request req;

	fill(a->buf, mr->length, iova);
	post_at(a, IBV_WR_RDMA_WRITE, mr->length, iova, mr->rkey);
	if (!send_ok(a, 1) || !is_filled(mr->addr, mr->length, iova))
		return false;

	ep_blank(a);
	request_init(&req, b, IBV_WR_RDMA_WRITE, 2, 0, mr->length);
	req.sge = (struct ibv_sge){ iova, mr->length, mr->lkey };
	post(b, &req);
	return send_ok(b, 2) && ep_holds(a, 0, mr->length, iova);
}

TEST(any_alignment)
{
	static const size_t ranges[][2] = {
		{ 0, 1 }, { 4095, 1 }, { 4095, 2 }, { 1, 4095 }, { 1, 4096 }, { 4001, 8383 },
	};
	struct endpoint a, b;

	pair_open(&a, &b, NULL);
	for (unsigned int i = 0; i < ARRAY_SIZE(ranges); i++) {
		size_t off = ranges[i][0], len = ranges[i][1];
		struct ibv_mr *mr = ibv_reg_mr(b.pd, b.buf + off, len, ACCESS_ALL);

		ASSERT_NE(NULL, mr);
		ep_blank(&b);
		ASSERT_TRUE(serves(&a, &b, mr, b.self.addr + off));
		ASSERT_TRUE(ep_holds(&b, off, len, b.self.addr + off));
		ASSERT_EQ(0, ibv_dereg_mr(mr));
	}
}

/* The core wants an iova at the same offset in its page as the address. */
TEST(chosen_iova)
{
	const size_t off = 100, len = 9000;
	const __u64 iovas[] = { off, 4 * GIB - 64 * KIB + off, (1ULL << 63) + off,
				-64 * KIB + off };
	struct endpoint a, b;
	struct ibv_mr *mr;

	pair_open(&a, &b, NULL);
	for (unsigned int i = 0; i < ARRAY_SIZE(iovas); i++) {
		mr = ibv_reg_mr_iova2(b.pd, b.buf + off, len, iovas[i], ACCESS_ALL);
		ASSERT_NE(NULL, mr);
		ASSERT_TRUE(serves(&a, &b, mr, iovas[i]));
		ASSERT_TRUE(ep_holds(&b, off, len, iovas[i]));
	}

	post_at(&a, IBV_WR_RDMA_WRITE, 1, b.self.addr + off, mr->rkey);
	ASSERT_TRUE(fails_with(&a, IBV_WC_REM_ACCESS_ERR));
}

TEST(zero_based)
{
	struct endpoint a, b;
	struct ibv_mr *mr;

	pair_open(&a, &b, NULL);
	mr = ibv_reg_mr(b.pd, b.buf + 100, 9000, ACCESS_ALL | IBV_ACCESS_ZERO_BASED);
	ASSERT_NE(NULL, mr);
	ASSERT_TRUE(serves(&a, &b, mr, 0));
}

TEST(source_and_target_overlap)
{
	struct endpoint a;

	ep_open(&a, NULL);
	ep_connect(&a, &a.self);
	fill(a.buf, 1000, 1);
	post_at(&a, IBV_WR_RDMA_WRITE, 1000, a.self.addr + 3, a.self.rkey);
	ASSERT_TRUE(send_ok(&a, 1));
	ASSERT_TRUE(is_filled(a.buf + 3, 1000, 1));
}

TEST(pages_in_any_physical_order)
{
	size_t page = getpagesize(), count = 16;
	int fd = memfd_create("pages", 0);
	__u8 *mem = buffer_alloc(count * page);
	struct endpoint a, b;
	struct ibv_mr *mr;

	ASSERT_EQ(0, fallocate(fd, 0, 0, count * page));
	for (size_t i = 0; i < count; i++)
		ASSERT_NE(MAP_FAILED, mmap(mem + i * page, page, PROT_READ | PROT_WRITE,
					   MAP_SHARED | MAP_FIXED, fd, i * 7 % count * page));
	pair_open(&a, &b, OPTS(.size = count * page));
	mr = ibv_reg_mr(b.pd, mem, count * page, ACCESS_ALL);
	ASSERT_NE(NULL, mr);
	ASSERT_TRUE(serves(&a, &b, mr, (uintptr_t)mem));
}

TEST(two_regions_share_pages)
{
	struct ibv_mr *second;
	struct endpoint a, b;

	pair_open(&a, &b, NULL);
	second = ep_register(&b, b.pd, ACCESS_ALL);
	ASSERT_NE(b.mr->rkey, second->rkey);
	ASSERT_TRUE(serves(&a, &b, b.mr, b.self.addr));
	ASSERT_EQ(0, ibv_dereg_mr(b.mr));
	b.mr = second;
	ep_blank(&b);
	ASSERT_TRUE(serves(&a, &b, second, b.self.addr));
}

TEST(pages_stay_pinned_after_munmap)
{
	struct endpoint a, b;

	pair_open(&a, &b, NULL);
	fill(b.buf, b.size, 1);
	buffer_free(b.buf, b.size);
	post_op(&a, IBV_WR_RDMA_READ, 1, 0, a.size);
	ASSERT_TRUE(send_ok(&a, 1));
	ASSERT_TRUE(ep_holds(&a, 0, a.size, 1));
}

TEST(read_only_memory_is_a_source_only)
{
	struct endpoint a, b;

	pair_open(&a, &b, NULL);
	ASSERT_EQ(0, ibv_dereg_mr(a.mr));
	fill(a.buf, a.size, 1);
	ASSERT_EQ(0, mprotect(a.buf, a.size, PROT_READ));
	ASSERT_EQ(NULL, ibv_reg_mr(a.pd, a.buf, a.size, IBV_ACCESS_LOCAL_WRITE));
	ASSERT_EQ(EFAULT, errno);

	a.mr = ep_register(&a, a.pd, 0);
	post_op(&a, IBV_WR_RDMA_WRITE, 1, 0, a.size);
	ASSERT_TRUE(send_ok(&a, 1));
	ASSERT_TRUE(ep_holds(&b, 0, b.size, 1));
}

/* Until it is written to, such memory is the zero page or the file's own page. */
TEST(source_filled_after_registration)
{
	static const int rights[] = { 0, IBV_ACCESS_REMOTE_READ };
	struct endpoint a, b;
	int fd = memfd_create("source", 0);

	pair_open(&a, &b, NULL);
	ASSERT_EQ(0, fallocate(fd, 0, 0, a.size));
	for (unsigned int i = 0; i < 2 * ARRAY_SIZE(rights); i++) {
		void *mem = mmap(NULL, a.size, PROT_READ | PROT_WRITE,
				 MAP_PRIVATE | (i % 2 ? MAP_ANONYMOUS : 0), fd, 0);
		struct ibv_mr *mr = ibv_reg_mr(a.pd, mem, a.size, rights[i / 2]);
		struct request req;

		ASSERT_NE(NULL, mr);
		fill(mem, a.size, i);
		request_init(&req, &a, IBV_WR_RDMA_WRITE, 1, 0, a.size);
		req.sge = (struct ibv_sge){ (uintptr_t)mem, a.size, mr->lkey };
		if (rights[i / 2])
			post_at(&b, IBV_WR_RDMA_READ, a.size, (uintptr_t)mem, mr->rkey);
		else
			post(&a, &req);
		ASSERT_TRUE(send_ok(rights[i / 2] ? &b : &a, 1));
		EXPECT_TRUE(ep_holds(&b, 0, b.size, i))
			TH_LOG("case %d", i);
	}
}

TEST(empty_region)
{
	struct endpoint a, b;

	pair_open(&a, &b, NULL);
	for (int i = 0; i < 2; i++) {
		struct ibv_mr *mr = ibv_reg_mr(b.pd, i ? b.buf + 1 : NULL, 0, ACCESS_ALL);

		ASSERT_NE(NULL, mr);
		pair_connect(&a, &b);
		post_at(&a, IBV_WR_RDMA_WRITE, 0, (uintptr_t)mr->addr, mr->rkey);
		ASSERT_TRUE(send_ok(&a, 1));
		post_at(&a, IBV_WR_RDMA_WRITE, 1, (uintptr_t)mr->addr, mr->rkey);
		ASSERT_TRUE(fails_with(&a, IBV_WC_REM_ACCESS_ERR));
		ASSERT_EQ(0, ibv_dereg_mr(mr));
	}
	ASSERT_TRUE(ep_untouched(&b));
}

TEST(optional_access_flags_are_accepted)
{
	struct endpoint a, b;

	pair_open(&a, &b, OPTS(.access = ACCESS_ALL | IBV_ACCESS_RELAXED_ORDERING));
	ASSERT_TRUE(serves(&a, &b, b.mr, b.self.addr));
}

TEST(bad_registrations_are_refused)
{
	struct ibv_pd *pd = open_pd(NULL);
	size_t page = getpagesize();
	__u8 *mem = buffer_alloc(3 * page);

	ASSERT_EQ(NULL, ibv_reg_mr(pd, mem, page, IBV_ACCESS_REMOTE_WRITE));
	ASSERT_EQ(NULL, ibv_reg_mr(pd, mem, page, IBV_ACCESS_REMOTE_ATOMIC));
	ASSERT_EQ(NULL, ibv_reg_mr(pd, mem, SIZE_MAX, ACCESS_ALL));
	ASSERT_EQ(NULL, ibv_reg_mr_iova2(pd, mem, 2 * page, -page, ACCESS_ALL));
	ASSERT_EQ(0, munmap(mem + page, page));
	ASSERT_EQ(NULL, ibv_reg_mr(pd, mem, 3 * page, ACCESS_ALL));
	/* None of them kept a hold on the PD. */
	ASSERT_EQ(0, ibv_dealloc_pd(pd));
}

FIXTURE(huge) {
	long pool;
};

FIXTURE_SETUP(huge)
{
	self->pool = read_number(HUGE_PAGES);
	ASSERT_EQ(0, write_file(HUGE_PAGES, "%ld", self->pool + 3));
}

FIXTURE_TEARDOWN_PARENT(huge)
{
	EXPECT_EQ(0, write_file(HUGE_PAGES, "%ld", self->pool));
}

/* The second iova sits elsewhere in its huge page than the address does. */
TEST_F(huge, pages)
{
	const size_t size = 6 * MIB, off = 2 * MIB - 4099, len = 2 * MIB + 9000;
	__u8 *mem = mmap(NULL, size, PROT_READ | PROT_WRITE,
			 MAP_PRIVATE | MAP_ANONYMOUS | MAP_HUGETLB | 21 << MAP_HUGE_SHIFT, -1, 0);
	const __u64 iovas[] = { (uintptr_t)mem + off, off % getpagesize() };
	struct endpoint a, b;

	ASSERT_NE(MAP_FAILED, mem);
	memset(mem, BLANK, size);
	pair_open(&a, &b, OPTS(.size = len));
	for (unsigned int i = 0; i < ARRAY_SIZE(iovas); i++) {
		struct ibv_mr *mr = ibv_reg_mr_iova2(b.pd, mem + off, len, iovas[i], ACCESS_ALL);

		ASSERT_NE(NULL, mr);
		ASSERT_TRUE(serves(&a, &b, mr, iovas[i]));
		ASSERT_TRUE(buffer_holds(mem + GUARD, size - 2 * GUARD, off - GUARD, len,
					 iovas[i]));
	}
}

TEST_HARNESS_MAIN
