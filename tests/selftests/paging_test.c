// SPDX-License-Identifier: GPL-2.0
/* On-demand regions: every operation, and whatever happens to their memory. */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/statvfs.h>

#include "lib/observe.h"
#include "lib/paged.h"
#include "lib/selftest.h"
#include "lib/user.h"

/* More than one slice, and more than one fetch. */
#define LONG (MIB + 300 * KIB + 5)
#define SIZE (8 * MIB)
#define PAGE ((size_t)getpagesize())
#define PAGE_UNMAPPED 21
#define DISK "/tmp/paging-disk"

FIXTURE(paged) {
	struct endpoint a, b;
};

/* The driver fetches private memory by itself, and shared memory by a thread. */
FIXTURE_VARIANT(paged) {
	int flags;
	bool implicit;
};

FIXTURE_VARIANT_ADD(paged, private) { MAP_PRIVATE };
FIXTURE_VARIANT_ADD(paged, shared) { MAP_SHARED };
FIXTURE_VARIANT_ADD(paged, implicit) { MAP_PRIVATE, true };

static void open_paged(FIXTURE_DATA(paged) * self, const FIXTURE_VARIANT(paged) * variant,
		       enum ibv_qp_type type, bool srq)
{
	struct ibv_pd *pd = open_pd(NULL);

	ep_open(&self->a, OPTS(.type = type));
	ep_open(&self->b, OPTS(.type = type, .pd = pd, .srq = srq ? srq_open(pd, 4) : NULL));
	ep_adopt(&self->a, map_fresh(NULL, SIZE, variant->flags, -1), SIZE, variant->implicit);
	ep_adopt(&self->b, map_fresh(NULL, SIZE, variant->flags, -1), SIZE, variant->implicit);
	pair_connect(&self->a, &self->b);
}

FIXTURE_SETUP(paged)
{
	open_paged(self, variant, IBV_QPT_RC, false);
}

FIXTURE_TEARDOWN(paged)
{
}

/* A WRITE of @len bytes at @off arrives in what the peer has mapped there now. */
static bool writes(struct endpoint *a, struct endpoint *b, size_t off, size_t len)
{
	static __u64 seed;

	fill(a->buf + off, len, ++seed);
	post_op(a, IBV_WR_RDMA_WRITE, 1, off, len);
	return send_ok(a, 1) && is_filled(b->buf + off, len, seed);
}

static bool reads(struct endpoint *a, size_t off, size_t len, __u64 seed)
{
	post_op(a, IBV_WR_RDMA_READ, 1, off, len);
	return send_ok(a, 1) && is_filled(a->buf + off, len, seed);
}

static bool meets_hole(struct endpoint *ep, enum ibv_wc_status status)
{
	return fails_with(ep, status) &&
	       (last_wc.vendor_err == PAGE_UNMAPPED ||
		complain("vendor_err is %u", last_wc.vendor_err));
}

TEST_F(paged, sends_on_each_transport)
{
	static const enum ibv_qp_type types[] = { IBV_QPT_RC, IBV_QPT_UC, IBV_QPT_UD };

	for (int i = 0; i < 6; i++) {
		bool ud = types[i / 2] == IBV_QPT_UD;
		size_t len = ud ? 4 * KIB : LONG, header = ud ? GRH_SIZE : 0;

		open_paged(self, variant, types[i / 2], i % 2);
		fill(self->a.buf + 7, len, i);
		post_recv(&self->b, 2, 100, header + len);
		post_op(&self->a, IBV_WR_SEND, 1, 7, len);
		ASSERT_TRUE(send_ok(&self->a, 1) && recv_ok(&self->b, 2));
		ASSERT_EQ(header + len, last_wc.byte_len);
		ASSERT_TRUE(is_filled(self->b.buf + 100 + header, len, i));
	}
}

TEST_F(paged, writes_and_reads)
{
	ASSERT_TRUE(writes(&self->a, &self->b, 3, LONG));
	fill(self->b.buf + 4 * MIB + 9, LONG, 77);
	ASSERT_TRUE(reads(&self->a, 4 * MIB + 9, LONG, 77));

	open_paged(self, variant, IBV_QPT_UC, false);
	fill(self->a.buf, LONG, 5);
	post_recv(&self->b, 2, 0, 0);
	post_op(&self->a, IBV_WR_RDMA_WRITE_WITH_IMM, 1, 0, LONG);
	ASSERT_TRUE(completes_exactly(&self->a, &self->b, IBV_WR_RDMA_WRITE_WITH_IMM, LONG));
	ASSERT_TRUE(is_filled(self->b.buf, LONG, 5));
}

/* Move @len bytes down by @by, from pages that the device has seen into others. */
static bool moves_down(struct endpoint *a, struct endpoint *b, enum ibv_wr_opcode opcode,
		       size_t len, size_t by)
{
	const size_t header = a->ah ? GRH_SIZE : 0, to = 2 * PAGE - 1000;
	bool reading = opcode == IBV_WR_RDMA_READ;
	struct request req;

	fill(a->buf + to + by, len, 7);
	for (int i = 0; i < 2; i++) {
		struct endpoint *ep = i ? a : b;

		must(!advise(ep->pd, IBV_ADVISE_MR_ADVICE_PREFETCH_WRITE, IBV_ADVISE_MR_FLAG_FLUSH,
			     ep_sge(ep, 0, 2 * PAGE)));
	}
	if (takes_recv(opcode))
		post_recv(b, 2, to - header, header + len);
	request_init(&req, a, opcode, 1, reading ? to : to + by, len);
	if (!takes_recv(opcode))
		request_target(&req, b->self.addr + (reading ? to + by : to), b->self.rkey);
	post(a, &req);
	return send_ok(a, 1) && is_filled(a->buf + to, len, 7);
}

TEST_F(paged, overlapping_bytes_move_down_intact)
{
	static const enum ibv_wr_opcode opcodes[] = {
		IBV_WR_RDMA_WRITE, IBV_WR_RDMA_READ, IBV_WR_SEND, IBV_WR_SEND,
	};

	for (size_t i = 0; i < ARRAY_SIZE(opcodes); i++) {
		bool ud = i == ARRAY_SIZE(opcodes) - 1;

		open_paged(self, variant, ud ? IBV_QPT_UD : IBV_QPT_RC, false);
		ep_adopt(&self->b, self->a.buf, SIZE, variant->implicit);
		pair_connect(&self->a, &self->b);
		EXPECT_TRUE(moves_down(&self->a, &self->b, opcodes[i], ud ? 4 * KIB : LONG, 24));
	}
}

/* The word has changed by the time that the result's page is missed. */
TEST_F(paged, atomic_is_done_once)
{
	struct request req;

	for (__u64 i = 0; i < 3; i++) {
		request_init(&req, &self->a, IBV_WR_ATOMIC_FETCH_AND_ADD, 1, i * 2 * MIB, 8);
		request_target(&req, self->b.self.addr, self->b.self.rkey);
		req.wr.wr.atomic.compare_add = 5;
		post(&self->a, &req);
		ASSERT_TRUE(send_ok(&self->a, 1));
		ASSERT_EQ(5 * i, *(__u64 *)(self->a.buf + i * 2 * MIB));
		ASSERT_EQ(5 * i + 5, *(__u64 *)self->b.buf);
	}
}

TEST_F(paged, window)
{
	struct ibv_mw *mw = window_alloc(self->b.pd, IBV_MW_TYPE_2);

	ASSERT_TRUE(binds(&self->b, mw, MIB + 1, LONG, ACCESS_REMOTE | IBV_ACCESS_ZERO_BASED));
	fill(self->a.buf, LONG, 1);
	post_at(&self->a, IBV_WR_RDMA_WRITE, LONG, 0, mw->rkey);
	ASSERT_TRUE(send_ok(&self->a, 1) && is_filled(self->b.buf + MIB + 1, LONG, 1));
}

/* The old pages stay mapped elsewhere, where a write to them would show. */
TEST_F(paged, follows_mremap_and_munmap)
{
	__u8 *moved = map_fresh(NULL, SIZE, MAP_PRIVATE, -1);

	ASSERT_TRUE(writes(&self->a, &self->b, 0, LONG));
	fill(self->b.buf, LONG, 900);
	ASSERT_EQ(moved, mremap(self->b.buf, SIZE, SIZE, MREMAP_MAYMOVE | MREMAP_FIXED, moved));
	map_fresh(self->b.buf, SIZE, variant->flags, -1);
	ASSERT_TRUE(writes(&self->a, &self->b, 0, LONG));
	ASSERT_TRUE(is_filled(moved, LONG, 900));

	ASSERT_EQ(0, munmap(self->b.buf + PAGE, PAGE));
	ASSERT_TRUE(writes(&self->a, &self->b, 0, PAGE));
	post_op(&self->a, IBV_WR_RDMA_WRITE, 1, 0, 2 * PAGE);
	ASSERT_TRUE(meets_hole(&self->a, IBV_WC_REM_ACCESS_ERR));
	ASSERT_TRUE(event_comes(self->b.ctx, IBV_EVENT_QP_ACCESS_ERR, self->b.qp));
}

/* A page that was never written is the zero page, which all processes share. */
TEST_F(paged, page_that_was_read_is_unshared_for_a_write)
{
	__u8 *zeroes = map_fresh(NULL, PAGE, MAP_PRIVATE, -1);

	/* The huge zero page is another. */
	use_small_pages(self->b.buf, SIZE);
	post_op(&self->a, IBV_WR_RDMA_READ, 1, 0, PAGE);
	ASSERT_TRUE(send_ok(&self->a, 1));
	ASSERT_TRUE(writes(&self->a, &self->b, 0, PAGE));
	ASSERT_EQ(0, *(__u64 *)zeroes);
}

static __u8 *inherited;

static bool keeps_its_copy(int socket)
{
	rendezvous(socket);
	return is_filled(inherited, LONG, 900);
}

TEST_F(paged, follows_fork)
{
	struct child child;

	inherited = map_fresh(self->b.buf, SIZE, MAP_PRIVATE, -1);
	ASSERT_TRUE(writes(&self->a, &self->b, 0, LONG));
	fill(inherited, LONG, 900);
	child_start(&child, keeps_its_copy);
	ASSERT_TRUE(writes(&self->a, &self->b, 0, LONG));
	rendezvous(child.socket);
	ASSERT_TRUE(child_succeeds(&child));
}

TEST_F(paged, follows_truncation)
{
	int fd = memfd_create("paged", 0);

	ASSERT_EQ(0, ftruncate(fd, SIZE));
	map_fresh(self->b.buf, SIZE, variant->flags, fd);
	ASSERT_TRUE(writes(&self->a, &self->b, 0, LONG));
	ASSERT_EQ(0, ftruncate(fd, 0) || ftruncate(fd, PAGE));
	ASSERT_TRUE(writes(&self->a, &self->b, 0, PAGE));
	post_op(&self->a, IBV_WR_RDMA_READ, 1, PAGE, 1);
	ASSERT_TRUE(meets_hole(&self->a, IBV_WC_REM_ACCESS_ERR));
}

static __u64 pagemap_entry(const void *mem)
{
	int fd = open("/proc/self/pagemap", O_RDONLY);
	__u64 entry;

	must(pread(fd, &entry, sizeof(entry), (uintptr_t)mem / PAGE * sizeof(entry)) > 0);
	close(fd);
	return entry;
}

#define frame_of(mem) (pagemap_entry(mem) & ((1ULL << 55) - 1))
#define is_swapped(mem) (pagemap_entry(mem) >> 62 & 1)

/* Collapsing moves small pages into a huge one, and fails if any of them is held. */
TEST_F(paged, follows_migration_into_a_huge_page)
{
	const int collapse = 25;
	size_t off = -(uintptr_t)self->b.buf % (2 * MIB);
	__u8 *mem = map_fresh(self->b.buf + off, 2 * MIB, MAP_PRIVATE, -1);
	__u64 frame;

	if (!use_small_pages(mem, 2 * MIB))
		SKIP(return, "the kernel has no transparent huge pages");
	ASSERT_TRUE(writes(&self->a, &self->b, off, 2 * MIB));
	frame = frame_of(mem);
	ASSERT_EQ(0, madvise(mem, 2 * MIB, MADV_HUGEPAGE));
	ASSERT_TRUE(eventually(!madvise(mem, 2 * MIB, collapse)));
	ASSERT_NE(frame, frame_of(mem));
	ASSERT_TRUE(writes(&self->a, &self->b, off, 2 * MIB));

	/* And out of it again. */
	ASSERT_EQ(0, madvise(mem + PAGE, PAGE, MADV_DONTNEED));
	ASSERT_TRUE(writes(&self->a, &self->b, off, 2 * MIB));
}

TEST_F(paged, local_holes)
{
	static const enum ibv_wr_opcode opcodes[] = {
		IBV_WR_RDMA_WRITE, IBV_WR_RDMA_READ, IBV_WR_ATOMIC_FETCH_AND_ADD,
	};

	ASSERT_EQ(0, mprotect(self->a.buf, PAGE, PROT_NONE));
	for (size_t i = 0; i < ARRAY_SIZE(opcodes); i++) {
		pair_connect(&self->a, &self->b);
		post_op(&self->a, opcodes[i], 1, 0, 8);
		ASSERT_TRUE(meets_hole(&self->a, IBV_WC_LOC_PROT_ERR));
		ASSERT_EQ(IBV_QPS_RTS, ep_state(&self->b));
	}
}

TEST_F(paged, read_only_mapping_is_a_hole_for_writes)
{
	ASSERT_TRUE(writes(&self->a, &self->b, 0, PAGE));
	fill(self->b.buf, PAGE, 900);
	ASSERT_EQ(0, mprotect(self->b.buf, PAGE, PROT_READ));
	ASSERT_TRUE(reads(&self->a, 0, PAGE, 900));
	fill(self->a.buf, PAGE, 901);

	post_op(&self->a, IBV_WR_ATOMIC_FETCH_AND_ADD, 1, 0, 8);
	ASSERT_TRUE(meets_hole(&self->a, IBV_WC_REM_ACCESS_ERR));
	pair_connect(&self->a, &self->b);
	post_recv(&self->b, 2, 0, 8);
	post_op(&self->a, IBV_WR_SEND, 1, 0, 8);
	ASSERT_TRUE(meets_hole(&self->a, IBV_WC_REM_OP_ERR));
	ASSERT_TRUE(recv_ends(&self->b, 2, IBV_WC_LOC_PROT_ERR));
	ASSERT_TRUE(is_filled(self->b.buf, PAGE, 900));
}

TEST_F(paged, prefetch_spares_the_faults)
{
	long faults;

	fill(self->a.buf, LONG, 1);
	ASSERT_EQ(0, advise(self->a.pd, IBV_ADVISE_MR_ADVICE_PREFETCH, IBV_ADVISE_MR_FLAG_FLUSH,
			    ep_sge(&self->a, 0, LONG)));
	ASSERT_EQ(0, advise(self->b.pd, IBV_ADVISE_MR_ADVICE_PREFETCH_NO_FAULT, 0,
			    ep_sge(&self->b, 0, LONG)));
	ASSERT_FALSE(is_resident(self->b.buf));
	ASSERT_EQ(0, advise(self->b.pd, IBV_ADVISE_MR_ADVICE_PREFETCH_WRITE,
			    IBV_ADVISE_MR_FLAG_FLUSH, ep_sge(&self->b, 0, LONG)));
	ASSERT_TRUE(eventually(!count_pagers()));

	faults = fresh_counter(NULL, "page_faults");
	ASSERT_TRUE(writes(&self->a, &self->b, 0, LONG));
	ASSERT_EQ(faults, fresh_counter(NULL, "page_faults"));
	ASSERT_TRUE(writes(&self->a, &self->b, 4 * MIB, 1));
	ASSERT_EQ(faults + 2, fresh_counter(NULL, "page_faults"));
}

FIXTURE(machine) {
	struct endpoint a, b;
};

FIXTURE_SETUP(machine)
{
	ep_open(&self->a, OPTS(.size = 2 * MIB));
	ep_open(&self->b, NULL);
}

FIXTURE_TEARDOWN_PARENT(machine)
{
	must(run("if grep -qs ram0 /proc/swaps; then swapoff /dev/ram0 && rmmod brd; fi"));
	if (!access(DISK, F_OK))
		must(eventually(run("! mountpoint -q " DISK " || umount " DISK)) &&
		     run("rmdir " DISK " && rmmod brd"));
	must(!write_file(HUGE_PAGES, "0"));
}

TEST_F(machine, follows_swap)
{
	struct endpoint *a = &self->a, *b = &self->b;

	if (access("/proc/swaps", F_OK))
		SKIP(return, "the kernel lacks swap");
	ASSERT_TRUE(run("modprobe brd && mkswap -q /dev/ram0 && swapon /dev/ram0"));
	ep_adopt(b, map_fresh(NULL, MIB, MAP_PRIVATE, -1), MIB, false);
	pair_connect(a, b);

	/* The second time, the page in swap is out of date. */
	for (__u64 seed = 1; seed <= 2; seed++) {
		fill(a->buf, MIB, seed);
		post_op(a, IBV_WR_RDMA_WRITE, 1, 0, MIB);
		ASSERT_TRUE(send_ok(a, 1));
		ASSERT_TRUE(eventually(!madvise(b->buf, MIB, MADV_PAGEOUT) && is_swapped(b->buf)));
		ep_blank(a);
		ASSERT_TRUE(reads(a, 0, MIB, seed));
	}
	ASSERT_TRUE(is_filled(b->buf, MIB, 2));
}

/* Half of the disk is kept for root, and write() gets 3 of its 8 MiB. */
TEST_F(machine, fault_gets_no_more_of_a_disk_than_its_owner)
{
	struct endpoint *a = &self->a, *b = &self->b;
	struct statvfs before, after;
	int fd;

	ASSERT_TRUE(run("modprobe brd rd_size=8192 && mkdir " DISK));
	ASSERT_TRUE(run("mkfs.ext4 -qF -m 50 -b 4096 -O ^has_journal /dev/ram1"));
	ASSERT_TRUE(run("mount /dev/ram1 " DISK));
	fd = open(DISK "/sparse", O_RDWR | O_CREAT, 0600);
	ASSERT_EQ(0, ftruncate(fd, 6 * MIB) || fstatvfs(fd, &before));

	become(USER1);
	ep_open(a, NULL);
	ep_open(b, NULL);
	ep_adopt(a, map_fresh(NULL, 6 * MIB, MAP_PRIVATE, -1), 6 * MIB, false);
	ep_adopt(b, map_fresh(NULL, 6 * MIB, MAP_SHARED, fd), 6 * MIB, false);
	pair_connect(a, b);
	ASSERT_TRUE(writes(a, b, 0, MIB));
	post_op(a, IBV_WR_RDMA_WRITE, 1, 0, 6 * MIB);
	EXPECT_TRUE(meets_hole(a, IBV_WC_REM_ACCESS_ERR));
	ASSERT_EQ(0, fsync(fd) || fstatvfs(fd, &after));
	EXPECT_GE(after.f_bfree, before.f_bfree - before.f_bavail);
}

TEST_F(machine, hugetlb)
{
	struct endpoint *a = &self->a, *b = &self->b;

	ASSERT_EQ(0, write_file(HUGE_PAGES, "1"));
	ep_adopt(b, map_fresh(NULL, 2 * MIB, MAP_PRIVATE | MAP_HUGETLB, -1), 2 * MIB, false);
	pair_connect(a, b);
	ASSERT_TRUE(writes(a, b, 5, LONG));
	ASSERT_EQ(0, munmap(b->buf, 2 * MIB));
	map_fresh(b->buf, 2 * MIB, MAP_PRIVATE, -1);
	ASSERT_TRUE(writes(a, b, 5, LONG));
}

TEST(bad_advice_is_refused)
{
	const enum ibv_advise_mr_advice write = IBV_ADVISE_MR_ADVICE_PREFETCH_WRITE;
	struct endpoint ep;
	struct ibv_sge sge;

	ep_open(&ep, NULL);
	ASSERT_EQ(EINVAL, advise(ep.pd, write, 0, ep_sge(&ep, 0, 1)));
	ep_adopt(&ep, map_fresh(NULL, SIZE, MAP_PRIVATE, -1), SIZE, false);
	sge = ep_sge(&ep, 0, PAGE);
	ASSERT_EQ(EOPNOTSUPP, advise(ep.pd, 3, 0, sge));
	ASSERT_EQ(EPERM, advise(ibv_alloc_pd(ep.ctx), write, 0, sge));
	ASSERT_EQ(EFAULT, advise(ep.pd, write, 0, ep_sge(&ep, SIZE - 1, 2)));
	sge.lkey ^= 1;
	ASSERT_EQ(ENOENT, advise(ep.pd, write, 0, sge));
	sge.lkey = ep_register(&ep, ep.pd, IBV_ACCESS_ON_DEMAND)->lkey;
	ASSERT_EQ(EPERM, advise(ep.pd, write, 0, sge));
	ASSERT_FALSE(is_resident(ep.buf));

	ASSERT_EQ(0, mprotect(ep.buf, PAGE, PROT_NONE));
	ASSERT_EQ(EFAULT, advise(ep.pd, write, IBV_ADVISE_MR_FLAG_FLUSH, ep_sge(&ep, 0, PAGE)));
}

TEST(implicit_region_ends_at_the_kernel)
{
	struct endpoint a, b;

	pair_open(&a, &b, NULL);
	ep_adopt(&b, b.buf, b.size, true);
	for (int bit = 47; bit < 64; bit += 8) {
		pair_connect(&a, &b);
		post_at(&a, IBV_WR_RDMA_READ, 8, -(1ULL << bit), b.self.rkey);
		ASSERT_TRUE(meets_hole(&a, IBV_WC_REM_ACCESS_ERR));
	}
}

static long kernel_memory_kib(void)
{
	const char *text = read_file("/proc/meminfo");

	return atol(strstr(text, "SUnreclaim:") + strlen("SUnreclaim:")) +
	       atol(strstr(text, "VmallocUsed:") + strlen("VmallocUsed:"));
}

/* A table of the whole region would take 2 GiB. */
TEST(sparse_terabyte_needs_no_allowance_and_little_memory)
{
	const size_t size = 1024 * GIB;
	struct endpoint ep;
	long before;

	become(USER1);
	ep_open(&ep, NULL);
	ASSERT_EQ(0, setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){}));
	before = kernel_memory_kib();
	ep_adopt(&ep, map_fresh(NULL, size, MAP_PRIVATE, -1), size, false);
	use_small_pages(ep.buf, size);
	ep_connect(&ep, &ep.self);

	fill(ep.buf, 8, 1);
	for (size_t off = 16 * GIB; off <= size; off += 16 * GIB) {
		post_at(&ep, IBV_WR_RDMA_WRITE, 8, ep.self.addr + off - 8, ep.self.rkey);
		ASSERT_TRUE(send_ok(&ep, 1) && is_filled(ep.buf + off - 8, 8, 1));
		ASSERT_FALSE(is_resident(ep.buf + off - 2 * PAGE));
	}
	ASSERT_LT(kernel_memory_kib() - before, 32 * 1024);
}

TEST(capabilities_are_told)
{
	const __u32 ud = IBV_ODP_SUPPORT_SEND | IBV_ODP_SUPPORT_RECV | IBV_ODP_SUPPORT_SRQ_RECV;
	const __u32 uc = ud | IBV_ODP_SUPPORT_WRITE;
	const __u32 rc = uc | IBV_ODP_SUPPORT_READ | IBV_ODP_SUPPORT_ATOMIC;
	struct ibv_device_attr_ex attr;

	ASSERT_EQ(0, ibv_query_device_ex(open_device(NULL), NULL, &attr));
	ASSERT_EQ(IBV_ODP_SUPPORT | IBV_ODP_SUPPORT_IMPLICIT, attr.odp_caps.general_caps);
	ASSERT_EQ(rc, attr.odp_caps.per_transport_caps.rc_odp_caps & rc);
	ASSERT_EQ(uc, attr.odp_caps.per_transport_caps.uc_odp_caps);
	ASSERT_EQ(ud, attr.odp_caps.per_transport_caps.ud_odp_caps);
}

TEST_HARNESS_MAIN
