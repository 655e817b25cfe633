// SPDX-License-Identifier: GPL-2.0
/* A fault in an on-demand region that lasts holds up only those who need its page. */
#include <sched.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "lib/selftest.h"
#include "lib/stall.h"
#include "lib/user.h"

#define LINK "stall0"
#define SIZE STALL_SIZE

/* The faults of @b's buffer last. */
FIXTURE(stalled) {
	struct endpoint a, b;
	struct stall stall;
};

FIXTURE_VARIANT(stalled) {
	bool by_fuse;
};

FIXTURE_VARIANT_ADD(stalled, userfaultfd) { false };
FIXTURE_VARIANT_ADD(stalled, fuse) { true };

FIXTURE_SETUP(stalled)
{
	if (!stall_start(&self->stall, variant->by_fuse))
		SKIP(return, "the kernel lacks %s", variant->by_fuse ? "FUSE" : "userfaultfd");
	link_add(LINK);
	ep_open(&self->a, OPTS(.device = LINK));
	ep_open(&self->b, OPTS(.device = LINK));
	ep_adopt(&self->b, self->stall.mem, SIZE, true);
	pair_connect(&self->a, &self->b);
}

FIXTURE_TEARDOWN_PARENT(stalled)
{
	must(run("rdma link del " LINK "; ip link del " LINK "; true"));
}

static bool read_stalls(FIXTURE_DATA(stalled) * self)
{
	post_op(&self->a, IBV_WR_RDMA_READ, 1, 0, SIZE);
	return stall_is_reached(&self->stall) && cq_stays_empty(self->a.scq);
}

TEST_F(stalled, others_go_on_and_so_does_the_request_in_the_end)
{
	__u8 *fresh = map_fresh(NULL, SIZE, MAP_SHARED, -1);
	struct endpoint c, d;

	ASSERT_TRUE(read_stalls(self));
	/* The same process, the same region, and a fault that needs a thread too. */
	ep_open(&c, OPTS(.device = LINK));
	ep_open(&d, OPTS(.pd = self->b.pd));
	pair_connect(&c, &d);
	fill(c.buf, SIZE, 1);
	post_at(&c, IBV_WR_RDMA_WRITE, SIZE, (uintptr_t)fresh, self->b.self.rkey);
	ASSERT_TRUE(send_ok(&c, 1) && is_filled(fresh, SIZE, 1));

	stall_end(&self->stall);
	ASSERT_TRUE(send_ok(&self->a, 1) && ep_holds(&self->a, 0, SIZE, STALL_SEED));
}

TEST_F(stalled, own_fault_does_not_hold_the_doorbell)
{
	post_op(&self->b, IBV_WR_RDMA_WRITE, 1, 0, SIZE);
	ASSERT_TRUE(stall_is_reached(&self->stall) && cq_stays_empty(self->b.scq));
	stall_end(&self->stall);
	ASSERT_TRUE(send_ok(&self->b, 1) && ep_holds(&self->a, 0, SIZE, STALL_SEED));
}

TEST_F(stalled, flush_ends_the_fault)
{
	ASSERT_TRUE(read_stalls(self));
	ASSERT_EQ(0, ep_move(&self->a, IBV_QPS_ERR));
	ASSERT_TRUE(send_ends(&self->a, 1, IBV_WC_WR_FLUSH_ERR));
	ASSERT_TRUE(eventually(!count_pagers()));
}

TEST_F(stalled, deregistration_ends_the_fault)
{
	ASSERT_TRUE(read_stalls(self));
	ASSERT_EQ(0, ibv_dereg_mr(self->b.mr));
	ASSERT_TRUE(fails_with(&self->a, IBV_WC_REM_ACCESS_ERR));
	ASSERT_TRUE(eventually(!count_pagers()));
}

TEST_F(stalled, removal_ends_a_prefetch)
{
	ASSERT_EQ(0, advise(self->b.pd, IBV_ADVISE_MR_ADVICE_PREFETCH, IBV_ADVISE_MR_FLAG_FLUSH,
			    ep_sge(&self->b, 0, SIZE)));
	ASSERT_TRUE(stall_is_reached(&self->stall));
	ASSERT_TRUE(read_stalls(self));
	ASSERT_TRUE(run("rdma link del " LINK));
	ASSERT_TRUE(eventually(!count_pagers()));
}

TEST_F(stalled, datagram_is_dropped_and_the_next_goes_out)
{
	struct endpoint sender, slow, quick;

	pair_open(&sender, &quick, OPTS(.type = IBV_QPT_UD));
	ep_open(&slow, OPTS(.type = IBV_QPT_UD));
	ep_adopt(&slow, self->stall.mem, SIZE, false);
	pair_connect(&sender, &slow);
	post_recv(&slow, 2, 0, SIZE);
	post_op(&sender, IBV_WR_SEND, 1, 0, 8);
	ASSERT_TRUE(send_ok(&sender, 1) && cq_stays_empty(slow.rcq));

	ep_aim(&sender, &quick.self);
	ASSERT_TRUE(can_send(&sender, &quick));
}

static __u32 receivers_number;

static bool sends_datagram(int socket)
{
	struct endpoint ep;
	struct address to;

	(void)socket;
	become(USER1);
	ep_open(&ep, OPTS(.type = IBV_QPT_UD));
	to = (struct address){ .gid = ep.self.gid, .qpn = receivers_number };
	ep_connect(&ep, &to);
	post_op(&ep, IBV_WR_SEND, 1, 0, 8);
	return poll_one(ep.scq) && !last_wc.status;
}

TEST_F(stalled, another_users_datagram_does_not_wait_at_all)
{
	struct endpoint slow;
	struct child child;

	ep_open(&slow, OPTS(.type = IBV_QPT_UD));
	ep_adopt(&slow, self->stall.mem, SIZE, false);
	ep_connect(&slow, &slow.self);
	post_recv(&slow, 2, 0, SIZE);
	receivers_number = slow.self.qpn;
	/* Or each fork would take the page away again. */
	ASSERT_EQ(0, madvise(slow.buf, SIZE, MADV_DONTFORK));
	child_start(&child, sends_datagram);
	ASSERT_TRUE(child_succeeds(&child) && stall_is_reached(&self->stall));

	stall_end(&self->stall);
	ASSERT_TRUE(eventually(!count_pagers()) && cq_stays_empty(slow.rcq));
	child_start(&child, sends_datagram);
	ASSERT_TRUE(child_succeeds(&child) && recv_ok(&slow, 2));
}

TEST(hole_that_a_lost_datagram_met_fails_the_receive)
{
	struct endpoint ep;
	struct child child;

	ep_open(&ep, OPTS(.type = IBV_QPT_UD));
	ep_adopt(&ep, map_fresh(NULL, SIZE, MAP_PRIVATE, -1), SIZE, false);
	ep_connect(&ep, &ep.self);
	post_recv(&ep, 2, 0, SIZE);
	ASSERT_EQ(0, mprotect(ep.buf, SIZE, PROT_READ));
	receivers_number = ep.self.qpn;
	ASSERT_TRUE(eventually((child_start(&child, sends_datagram),
				child_succeeds(&child) && poll_one(ep.rcq))));
	ASSERT_EQ(IBV_WC_LOC_PROT_ERR, last_wc.status);
}

static struct stall inherited;

/* With several QPs, a new fault could always begin before the last had ended. */
static bool stalls_itself(int socket)
{
	struct ibv_pd *pd = open_pd(LINK);
	struct stall stall = inherited;
	struct endpoint ep;

	/* A userfaultfd's ranges are not inherited. */
	must(stall.by_fuse || stall_start(&stall, false));
	for (int i = 0; i < 16; i++) {
		ep_open(&ep, OPTS(.pd = pd));
		ep_adopt(&ep, stall.mem, SIZE, false);
		ep_connect(&ep, &ep.self);
		post_op(&ep, IBV_WR_RDMA_WRITE, 1, 0, SIZE);
		must(stall_is_reached(&stall));
	}
	must(write(socket, &stall.fd, sizeof(stall.fd)) > 0);
	pause();
	return false;
}

static bool has_contexts(int count)
{
	return run("test $(rdma resource show ctx dev " LINK " | wc -l) = %d", count);
}

/* The fault would keep the address space, and that the context with all its objects. */
TEST_F(stalled, killed_process_leaves_nothing)
{
	struct child child;
	int fd;

	inherited = self->stall;
	child_start(&child, stalls_itself);
	ASSERT_EQ(sizeof(fd), read(child.socket, &fd, sizeof(fd)));
	/* With this copy of the descriptor, the fault outlives the process. */
	ASSERT_LE(0, syscall(SYS_pidfd_getfd, syscall(SYS_pidfd_open, child.pid, 0), fd, 0));
	ASSERT_TRUE(has_contexts(3));

	ASSERT_EQ(0, kill(child.pid, SIGKILL));
	ASSERT_FALSE(child_succeeds(&child));
	ASSERT_TRUE(eventually(!count_pagers() && has_contexts(2)));
}

#define PAGERS_PER_USER 64

static bool stalls_as_two_users(int socket)
{
	struct endpoint ep;
	struct stall stall;

	must(stall_start(&stall, false));
	become(USER1);
	must(!unshare(CLONE_NEWUSER));
	rendezvous(socket);
	rendezvous(socket);
	for (int i = 0; i < PAGERS_PER_USER + 16; i++) {
		must(!seteuid(0) && !setresuid(0, 1 + i % 2, 0));
		ep_open(&ep, OPTS(.depth = 1));
		ep_adopt(&ep, stall.mem, SIZE, false);
		ep_connect(&ep, &ep.self);
		post_op(&ep, IBV_WR_RDMA_WRITE, 1, 0, SIZE);
	}
	rendezvous(socket);
	rendezvous(socket);
	return true;
}

TEST(subordinate_uids_share_their_users_threads)
{
	struct child child;

	if (access("/proc/sys/vm/unprivileged_userfaultfd", F_OK))
		SKIP(return, "the kernel lacks userfaultfd");
	child_start(&child, stalls_as_two_users);
	rendezvous(child.socket);
	ASSERT_TRUE(run("echo 0 100000 3 >/proc/%d/uid_map", child.pid));
	rendezvous(child.socket);
	rendezvous(child.socket);
	EXPECT_TRUE(eventually(count_pagers() >= PAGERS_PER_USER));
	EXPECT_FALSE(within(10 * QUIET_US, count_pagers() > PAGERS_PER_USER));
	rendezvous(child.socket);
	ASSERT_TRUE(child_succeeds(&child) && eventually(!count_pagers()));
}

TEST_HARNESS_MAIN
