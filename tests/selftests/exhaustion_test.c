// SPDX-License-Identifier: GPL-2.0
/* One user cannot take more memory, objects or CPU time than it is allowed. */
#include <fcntl.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "lib/observe.h"
#include "lib/paged.h"
#include "lib/ring.h"
#include "lib/selftest.h"
#include "lib/user.h"

#define CGROUPS "/sys/fs/cgroup/"
#define CGROUP CGROUPS "rdma_loopback_test/"

static void *map(size_t size, int prot, int flags)
{
	void *mem = mmap(NULL, size, prot, flags | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);

	must(mem != MAP_FAILED);
	return mem;
}

static long charged(void)
{
	return read_number(CGROUP "memory.current");
}

FIXTURE(cgroup) {
};

FIXTURE_SETUP(cgroup)
{
	ASSERT_EQ(0, write_file(CGROUPS "cgroup.subtree_control", "+memory +rdma"));
	ASSERT_EQ(0, mkdir(CGROUP, 0755));
	ASSERT_EQ(0, write_file(CGROUP "cgroup.procs", "0"));
}

FIXTURE_TEARDOWN_PARENT(cgroup)
{
	EXPECT_TRUE(eventually(!rmdir(CGROUP)));
}

/* Charges are made in batches, so the figure is only near the truth. */
#define SLACK MIB

TEST_F(cgroup, rings_are_charged_while_mapped)
{
	struct endpoint ep;
	long before, size;
	struct ring sq;
	void *again;

	become(USER1);
	before = charged();
	ep_open(&ep, OPTS(.depth = 4096, .sge = 32));
	sq = ep_rings().sq;
	size = sq.size + ep_rings().rq.size;
	ASSERT_GE(sq.size, 4 * SLACK);
	ASSERT_GE(charged(), before + size - SLACK);

	again = ring_map(&sq, NULL);
	ep_close(&ep);
	ASSERT_GE(charged(), before + sq.size - SLACK);
	ASSERT_EQ(0, munmap(again, sq.size));
	ASSERT_TRUE(eventually(charged() < before + 2 * (long)SLACK));
}

/* The memory is charged already, and its one gap makes the index list each page. */
TEST_F(cgroup, page_tables_are_charged)
{
	size_t page = getpagesize(), size = 4096 * page, table = 4096 * sizeof(long);
	void *mem = map(size, PROT_READ | PROT_WRITE, MAP_PRIVATE);
	struct ibv_pd *pd = open_pd(NULL);
	long before;

	ASSERT_NE(MAP_FAILED, mremap(map(page, PROT_READ | PROT_WRITE, MAP_SHARED), page, page,
				     MREMAP_MAYMOVE | MREMAP_FIXED, mem + page));
	ASSERT_NE(NULL, ibv_reg_mr(pd, mem, size, IBV_ACCESS_LOCAL_WRITE));
	before = charged();
	for (size_t total = 0; total < 3 * SLACK; total += table)
		ASSERT_NE(NULL, ibv_reg_mr(pd, mem, size, IBV_ACCESS_LOCAL_WRITE));
	ASSERT_GE(charged(), before + 2 * SLACK);
	ASSERT_LE(charged(), before + 5 * SLACK);
}

/* Each such step takes a page table, of 4 KiB or more. */
#define STRIDE (2 * MIB)
#define STRIDES (3 * SLACK / (4 * KIB))

static uid_t reader;

static bool reads_from_outside(int socket)
{
	struct endpoint ep;

	must(!write_file(CGROUPS "cgroup.procs", "0"));
	become(reader);
	ep_open(&ep, NULL);
	ep_meet(&ep, socket);
	rendezvous(socket);
	for (size_t i = 0; i < STRIDES; i++) {
		post_at(&ep, IBV_WR_RDMA_READ, 1, ep.peer.addr + i * STRIDE, ep.peer.rkey);
		must(send_ok(&ep, 1));
	}
	return true;
}

/* The same user's doorbell takes the faults itself, and another's leaves them to a thread. */
TEST_F(cgroup, faults_are_charged_to_the_regions_process)
{
	NEEDS_PART(paging);
	for (reader = 0; reader <= USER1; reader += USER1) {
		struct endpoint ep;
		struct child child;
		long before;

		child_start(&child, reads_from_outside);
		ep_open(&ep, NULL);
		ep_adopt(&ep, map_fresh(NULL, STRIDES * STRIDE, MAP_PRIVATE, -1),
			 STRIDES * STRIDE, false);
		use_small_pages(ep.buf, ep.size);
		ep_meet(&ep, child.socket);
		before = charged();
		rendezvous(child.socket);
		ASSERT_TRUE(child_succeeds(&child));
		ASSERT_GE(charged(), before + 2 * SLACK);
	}
}

TEST_F(cgroup, ring_past_the_memory_limit_is_refused)
{
	struct ibv_qp_init_attr init = { .qp_type = IBV_QPT_RC, .cap.max_send_sge = 32 };
	struct endpoint a, b;
	int max = open(CGROUP "memory.max", O_WRONLY);
	long limit;

	pair_open(&a, &b, NULL);
	limit = charged() + 4 * MIB;
	ASSERT_EQ(0, write_file(CGROUP "memory.max", "%ld", limit));
	init.send_cq = a.scq;
	init.recv_cq = a.rcq;
	init.cap.max_send_wr = query_device(a.ctx).max_qp_wr;
	ASSERT_EQ(NULL, ibv_create_qp(a.pd, &init));
	ASSERT_EQ(ENOMEM, errno);

	/* Linux 7.3 frees a failed vmalloc() a moment later. Looking takes memory too. */
	ASSERT_EQ(3, write(max, "max", 3));
	ASSERT_TRUE(eventually(charged() < limit - 2 * (long)MIB));
	ASSERT_EQ(0, write_file(CGROUP "memory.max", "%ld", limit));
	init.cap.max_send_wr = 16;
	ASSERT_NE(NULL, ibv_create_qp(a.pd, &init));
	ASSERT_TRUE(can_send(&a, &b));
}

TEST_F(cgroup, rdma_limits_hold)
{
	struct ibv_srq_init_attr srq = { .attr = { .max_wr = 1, .max_sge = 1 } };
	struct ibv_qp_init_attr qp = { .qp_type = IBV_QPT_RC };
	struct endpoint ep;

	/* An endpoint is a PD, two CQs, a QP and an MR. */
	ASSERT_EQ(0, write_file(CGROUP "rdma.max", "lo hca_handle=1 hca_object=5"));
	become(USER1);
	ep_open(&ep, OPTS(.device = "lo"));
	qp.send_cq = ep.scq;
	qp.recv_cq = ep.rcq;
	ep_aim(&ep, &ep.self);

	ASSERT_EQ(NULL, ibv_open_device(ep.ctx->device));
	ASSERT_TRUE(!ibv_alloc_pd(ep.ctx) && errno == EAGAIN);
	ASSERT_TRUE(!ibv_create_cq(ep.ctx, 1, NULL, NULL, 0) && errno == EAGAIN);
	ASSERT_TRUE(!ibv_create_qp(ep.pd, &qp) && errno == EAGAIN);
	ASSERT_TRUE(!ibv_create_srq(ep.pd, &srq) && errno == EAGAIN);
	ASSERT_TRUE(!ibv_create_ah(ep.pd, &ep.attr.ah_attr) && errno == EAGAIN);
	ASSERT_TRUE(!ibv_alloc_mw(ep.pd, IBV_MW_TYPE_1) && errno == EAGAIN);
	ASSERT_TRUE(!ibv_reg_mr(ep.pd, ep.buf, 1, 0) && errno == EAGAIN);
	ASSERT_EQ(0, ibv_dereg_mr(ep.mr));
	ASSERT_NE(NULL, ibv_create_qp(ep.pd, &qp));
}

TEST(pinning_obeys_rlimit_memlock)
{
	struct rlimit limit = { MIB, MIB };
	__u8 *buf = buffer_alloc(2 * MIB);
	struct ibv_mr *mr;
	struct ibv_pd *pd;

	ASSERT_EQ(0, setrlimit(RLIMIT_MEMLOCK, &limit));
	become(USER1);
	pd = open_pd(NULL);
	ASSERT_TRUE(!ibv_reg_mr(pd, buf, MIB + 1, 0) && errno == ENOMEM);
	ASSERT_TRUE(!ibv_reg_mr(pd, buf + 1, MIB, 0) && errno == ENOMEM);
	/* A page table for this would take gigabytes. */
	ASSERT_TRUE(!ibv_reg_mr(pd, buf, 1024 * GIB, 0));

	mr = ibv_reg_mr(pd, buf, MIB, 0);
	ASSERT_NE(NULL, mr);
	ASSERT_TRUE(!ibv_reg_mr(open_pd(NULL), buf, 1, 0) && errno == ENOMEM);
	ASSERT_EQ(0, ibv_dereg_mr(mr));
	ASSERT_NE(NULL, ibv_reg_mr(pd, buf + MIB, MIB, 0));
}

/* The test shares one CPU with its child, so it runs only if the driver yields. */
FIXTURE(one_cpu) {
	struct child child;
};

FIXTURE_SETUP(one_cpu)
{
	cpu_set_t cpus = {};

	CPU_SET(sched_getcpu(), &cpus);
	ASSERT_EQ(0, sched_setaffinity(0, sizeof(cpus), &cpus));
}

FIXTURE_TEARDOWN(one_cpu)
{
}

#define PIECES 32
#define PIECE (2 * GIB / PIECES)
#define MESSAGES 255

static __u8 *target;

/* Every piece lands on the same memory. A message's last is of 2s, the others of 1s. */
static bool send_2_gib_messages(int socket)
{
	struct ibv_sge from[PIECES], to[PIECES];
	struct request req[MESSAGES];
	__u8 *source = map(2 * PIECE, PROT_READ | PROT_WRITE, MAP_PRIVATE);
	struct ibv_mr *source_mr, *target_mr;
	struct endpoint ep;
	struct ibv_pd *pd;

	become(USER1);
	memset(source, 1, PIECE);
	memset(source + PIECE, 2, PIECE);
	/* The newest object goes first at the exit. The QP must not rely on its MRs' end. */
	pd = open_pd(NULL);
	source_mr = ibv_reg_mr(pd, source, 2 * PIECE, 0);
	target_mr = ibv_reg_mr(pd, target, PIECE, IBV_ACCESS_LOCAL_WRITE);
	must(source_mr && target_mr);
	ep_open(&ep, OPTS(.pd = pd, .sge = PIECES, .depth = MESSAGES));
	ep_connect(&ep, &ep.self);
	for (int i = 0; i < PIECES; i++) {
		from[i] = (struct ibv_sge){ (uintptr_t)source, PIECE, source_mr->lkey };
		to[i] = (struct ibv_sge){ (uintptr_t)target, PIECE, target_mr->lkey };
	}
	from[PIECES - 1].addr += PIECE;
	for (int i = 0; i < MESSAGES; i++) {
		must(!try_post_recv(&ep, 2, to, PIECES));
		request_init(&req[i], &ep, IBV_WR_SEND, 1, 0, 0);
		req[i].wr.sg_list = from;
		req[i].wr.num_sge = PIECES;
		req[i].wr.next = i + 1 < MESSAGES ? &req[i + 1].wr : NULL;
	}
	rendezvous(socket);
	post(&ep, req);
	rendezvous(socket);
	return false;
}

/* There are many messages, so that one is under way however late the kill comes. */
TEST_F(one_cpu, killed_within_a_2_gib_message)
{
	target = map(PIECE, PROT_READ | PROT_WRITE, MAP_SHARED);
	child_start(&self->child, send_2_gib_messages);
	rendezvous(self->child.socket);
	ASSERT_TRUE(eventually(__atomic_load_n(&target[PIECE - 1], __ATOMIC_RELAXED)));
	ASSERT_EQ(0, kill(self->child.pid, SIGKILL));
	ASSERT_FALSE(child_succeeds(&self->child));

	/* A message that ran to its end would have left only 2s. */
	ASSERT_NE(NULL, memchr(target, 1, PIECE));
	memset(target, 0, PIECE);
	ASSERT_FALSE(within(QUIET_US, memchr(target, 1, PIECE) || memchr(target, 2, PIECE)));
}

/* Each request writes the ring's own producer index, to make the ring full again. */
static bool run_endless_ring(int socket)
{
	struct rxe_send_wqe *wqe = wqe_draft();
	struct endpoint ep;
	struct request req;
	struct ibv_mr *mr;
	struct ring sq;

	become(USER1);
	ep_open(&ep, OPTS(.device = "lo"));
	sq = ep_rings().sq;
	ep_connect(&ep, &ep.self);
	mr = ibv_reg_mr(ep.pd, sq.buf, sq.size, ACCESS_ALL);
	must(mr);
	for (__u32 i = 0; i <= sq.mask; i++) {
		((__u32 *)ep.buf)[i] = i;
		request_init(&req, &ep, IBV_WR_RDMA_WRITE, 1, i * sizeof(i), sizeof(i));
		request_target(&req, (uintptr_t)&sq.buf->producer_index, mr->rkey);
		req.wr.send_flags = 0;
		/* In a slot that it has freed, the driver may overwrite the first SGE's address. */
		req.wr.sg_list = (struct ibv_sge[]){ {}, req.sge };
		req.wr.num_sge = 2;
		wqe_init(wqe, &req);
		ring_put_send(&sq, wqe);
		ring_push(&sq);
	}
	ring_set_producer(&sq, sq.mask);
	rendezvous(socket);
	must(!doorbell(ep.ctx, ep.qp->handle));
	rendezvous(socket);
	return false;
}

TEST_F(one_cpu, killed_with_an_endlessly_full_ring)
{
	long writes = fresh_counter("lo", "write_requests");
	struct endpoint a, b;

	child_start(&self->child, run_endless_ring);
	rendezvous(self->child.socket);
	ASSERT_TRUE(eventually(fresh_counter("lo", "write_requests") > writes + 10000));
	pair_open(&a, &b, NULL);
	ASSERT_TRUE(can_send(&a, &b));
	writes = fresh_counter("lo", "write_requests");
	ASSERT_TRUE(eventually(fresh_counter("lo", "write_requests") > writes));

	ASSERT_EQ(0, kill(self->child.pid, SIGKILL));
	ASSERT_FALSE(child_succeeds(&self->child));
	writes = fresh_counter("lo", "write_requests");
	ASSERT_FALSE(within(QUIET_US, fresh_counter("lo", "write_requests") != writes));
}

TEST_HARNESS_MAIN
