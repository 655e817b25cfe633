// SPDX-License-Identifier: GPL-2.0
/* Who is strict, what a report tells of whom, and the status of QPs. */
#include <errno.h>
#include <poll.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "lib/selftest.h"
#include "lib/config.h"
#include "lib/observe.h"
#include "lib/report.h"
#include "lib/user.h"

/* Strict mode gives exactly what is asked for. */
static bool is_strict(int socket)
{
	struct endpoint ep;

	ep_open(&ep, OPTS(.depth = 10));
	close(socket);
	return ep.attr.cap.max_send_wr == 10 && ep.attr.cap.max_recv_wr == 10 && ep.scq->cqe == 10;
}

static bool child_is(bool (*function)(int socket))
{
	struct child child;

	child_start(&child, function);
	return child_succeeds(&child);
}

static bool waits_and_is_strict(int socket)
{
	rendezvous(socket);
	return is_strict(socket);
}

static bool checks_itself(int socket)
{
	report_open();
	rendezvous(socket);
	rendezvous(socket);
	return true;
}

TEST(descendants_are_strict_and_nobody_else)
{
	struct child owner, sibling;
	int report;

	child_start(&owner, checks_itself);
	child_start(&sibling, waits_and_is_strict);
	rendezvous(owner.socket);
	rendezvous(sibling.socket);
	EXPECT_FALSE(child_succeeds(&sibling));
	EXPECT_FALSE(is_strict(-1));
	rendezvous(owner.socket);
	ASSERT_TRUE(child_succeeds(&owner));

	report = report_open();
	EXPECT_TRUE(child_is(is_strict));
	EXPECT_EQ(1U, report_totals(report).checked);
	close(report);
	EXPECT_FALSE(child_is(is_strict));
}

static bool is_strict_as_user(int socket)
{
	become(USER1);
	return is_strict(socket);
}

/* As sudo does. */
static bool is_strict_as_root(int socket)
{
	must(!seteuid(0));
	return is_strict(socket);
}

/* As a setgid program that sets its group aside. */
static bool is_strict_with_a_saved_group(int socket)
{
	must(!seteuid(0) && !setresgid(0, 0, USER2) && !setresuid(USER1, USER1, USER1));
	return is_strict(socket);
}

TEST(only_root_checks_another_user)
{
	int report = report_open();

	EXPECT_TRUE(child_is(is_strict_as_user));
	close(report);

	ASSERT_EQ(0, seteuid(USER1));
	report = report_open();
	EXPECT_FALSE(child_is(is_strict_as_root));
	EXPECT_FALSE(child_is(is_strict_with_a_saved_group));
	EXPECT_EQ(2U, report_totals(report).unchecked);
	EXPECT_EQ(0U, report_totals(report).checked);
}

/* As an agent that holds secrets does. */
static bool is_strict_though_not_dumpable(int socket)
{
	must(!prctl(PR_SET_DUMPABLE, 0));
	return is_strict(socket);
}

TEST(only_root_checks_a_process_that_no_debugger_may_see)
{
	int report = report_open();

	EXPECT_TRUE(child_is(is_strict_though_not_dumpable));
	close(report);

	become(USER1);
	ASSERT_EQ(0, prctl(PR_SET_DUMPABLE, 1));
	report = report_open();
	EXPECT_TRUE(child_is(is_strict));
	EXPECT_FALSE(child_is(is_strict_though_not_dumpable));
	EXPECT_EQ(1U, report_totals(report).unchecked);
}

#define UNREADABLE "/tmp/unreadable_devinfo"

static int shared_node;

static bool checks_itself_and_execs(int socket)
{
	close(socket);
	become(USER1);
	must(!ioctl(shared_node, LB_IOCTL_CHECK) && freopen("/dev/null", "w", stdout));
	execl(UNREADABLE, UNREADABLE, "-d", default_device(), NULL);
	return complain("cannot run " UNREADABLE);
}

TEST(an_owner_does_not_see_into_a_privileged_program_that_it_becomes)
{
	ASSERT_TRUE(run("install -m 711 $(command -v ibv_devinfo) " UNREADABLE));
	shared_node = node_open();
	EXPECT_TRUE(child_is(checks_itself_and_execs));
	EXPECT_EQ(0U, report_totals(shared_node).checked);
	EXPECT_EQ(1U, report_totals(shared_node).unchecked);
	unlink(UNREADABLE);
}

TEST(the_node_refuses_what_is_out_of_turn)
{
	struct lb_word word = { "no-such-finding" };
	int node = node_open(), report;
	char byte;

	EXPECT_TRUE(read(node, &last_entry, sizeof(last_entry)) < 0 && errno == EINVAL);
	EXPECT_TRUE(ioctl(node, LB_IOCTL_SUPPRESS, &word) && errno == EINVAL);
	report = report_open();
	EXPECT_TRUE(ioctl(node, LB_IOCTL_CHECK) && errno == EBUSY);
	EXPECT_TRUE(ioctl(report, LB_IOCTL_SUPPRESS, &word) && errno == ENOENT);
	EXPECT_TRUE(read(report, &byte, 1) < 0 && errno == EINVAL);
	EXPECT_EQ(0, pread(report, &last_entry, sizeof(last_entry), sizeof(last_entry) << 40));
}

static bool changes_its_buffer(struct endpoint *ep, __u64 id)
{
	post_op(ep, IBV_WR_RDMA_WRITE, id, 0, 8);
	ep->buf[0]++;
	return send_ok(ep, id);
}

TEST(repeats_are_counted)
{
	int report = report_open();
	struct pollfd ready = { .fd = report, .events = POLLIN };
	struct endpoint a, b;

	pair_open(&a, &b, NULL);
	EXPECT_EQ(0, poll(&ready, 1, 0));
	for (int i = 0; i < 3; i++)
		ASSERT_TRUE(changes_its_buffer(&a, 0x77 + i));
	EXPECT_EQ(1, poll(&ready, 1, 0));
	ASSERT_TRUE(reported(report, "buffer-changed", "QP %u (pid %d): *", a.self.qpn, getpid()));
	EXPECT_EQ(3U, last_entry.count);
	EXPECT_EQ(0x77U, last_entry.wr_id);
	EXPECT_STREQ("report_test", last_entry.comm);
	EXPECT_TRUE(report_ends(report));
	EXPECT_EQ(0, poll(&ready, 1, 0));
}

static bool errs_in_a_check_of_its_own(int socket)
{
	int report = report_open();
	struct endpoint a, b;

	report_suppress(report, "psn-mismatch");
	pair_open(&a, &b, NULL);
	must(changes_its_buffer(&a, 1) && !ibv_create_cq(a.ctx, 1 << 30, NULL, NULL, 0));
	a.attr.timeout = 8;
	a.attr.sq_psn = 77;
	pair_connect(&a, &b);
	post_op(&a, IBV_WR_RDMA_WRITE, 1, 0, 8);
	return eventually(poll_one(a.scq)) && found(report, "buffer-changed", "*") &&
	       finds_nothing(report) && !close(socket);
}

TEST(an_inner_check_hides_nothing_from_the_outer)
{
	int report = report_open();

	ASSERT_TRUE(child_is(errs_in_a_check_of_its_own));
	EXPECT_TRUE(reported(report, "buffer-changed", "*") && reported(report, "refused", "*"));
	EXPECT_TRUE(reported(report, "psn-mismatch", "*"));
	EXPECT_EQ(2U, report_totals(report).checked);
}

/* Each process has entries of its own. */
static bool errs_twice(int socket)
{
	struct endpoint ep;

	ep_open(&ep, OPTS(.depth = 1, .size = 64));
	ep_connect(&ep, &ep.self);
	must(!ibv_create_cq(ep.ctx, 1 << 30, NULL, NULL, 0));
	post_op(&ep, IBV_WR_RDMA_WRITE, 1, 0, 8);
	return !close(socket) && try_post(&ep, &(struct ibv_send_wr){}) == ENOMEM;
}

TEST(a_full_report_counts_what_it_loses)
{
	int report = report_open(), entries = 0;

	for (int i = 0; i < 258; i++)
		ASSERT_TRUE(child_is(errs_twice));
	while (read(report, &last_entry, sizeof(last_entry)) > 0)
		entries++;
	EXPECT_EQ(512, entries);
	EXPECT_EQ(2U, report_totals(report).lost_findings);
	EXPECT_EQ(2U, report_totals(report).lost_errors);
}

TEST(a_suppressed_mistake_does_no_harm)
{
	int report = report_open();
	struct endpoint a, b;
	struct request req;

	report_suppress(report, "psn-mismatch");
	report_suppress(report, "send-queue-overflow");
	ep_open(&a, OPTS(.depth = 3));
	ep_open(&b, NULL);
	a.attr.sq_psn = 7;
	pair_connect(&a, &b);
	fill(a.buf, 800, 1);
	for (int i = 0; i < 100; i++) {
		request_init(&req, &a, IBV_WR_RDMA_WRITE, i, 8 * i, 8);
		req.wr.send_flags = i == 99 ? IBV_SEND_SIGNALED : 0;
		ASSERT_EQ(0, try_post(&a, &req.wr));
	}
	EXPECT_TRUE(send_ok(&a, 99) && ep_holds(&b, 0, 800, 1) && report_ends(report));
}

TEST(errors_and_refusals_come_with_their_reasons)
{
	int report = report_open();
	struct endpoint a, b;

	pair_open(&a, &b, NULL);
	EXPECT_EQ(EINVAL, ep_modify(&a, IBV_QPS_INIT, 0));
	EXPECT_TRUE(reported(report, "refused", "QP %u: RTS to INIT is not allowed*", a.self.qpn));
	post_recv(&b, 2, 0, 10);
	post_op(&a, IBV_WR_SEND, 1, 0, 20);
	ASSERT_TRUE(send_ends(&a, 1, IBV_WC_REM_INV_REQ_ERR));
	EXPECT_TRUE(reported(report, "receive_too_small",
			     "QP %u *: receive: loc_len_err: a message of 20 bytes does not fit*",
			     b.self.qpn));
	EXPECT_EQ(39U, last_entry.vendor_err);
	EXPECT_EQ((__u32)LB_ENTRY_HAS_WR_ID, last_entry.flags);
}

static bool serves_with(int socket, enum ibv_qp_type type)
{
	struct endpoint ep;

	become(USER2);
	rendezvous(socket);
	ep_open(&ep, OPTS(.type = type));
	ep.attr.qkey = 0x5ec4e7;
	ep_meet(&ep, socket);
	rendezvous(socket);
	return true;
}

static bool serves_rc(int socket)
{
	return serves_with(socket, IBV_QPT_RC);
}

static bool serves_ud(int socket)
{
	return serves_with(socket, IBV_QPT_UD);
}

/* The log would have the right key, and the right Q_Key. */
TEST(a_report_keeps_a_strangers_secrets)
{
	struct endpoint rc, ud;
	struct child servers[2];
	int report;

	child_start(&servers[0], serves_rc);
	child_start(&servers[1], serves_ud);
	become(USER1);
	report = report_open();
	ep_open(&rc, NULL);
	ep_open(&ud, OPTS(.type = IBV_QPT_UD));
	for (int i = 0; i < 2; i++) {
		rendezvous(servers[i].socket);
		ep_meet(i ? &ud : &rc, servers[i].socket);
	}

	post_at(&rc, IBV_WR_RDMA_WRITE, 8, rc.peer.addr, rc.peer.rkey ^ 1);
	ASSERT_TRUE(send_ends(&rc, 1, IBV_WC_REM_ACCESS_ERR));
	EXPECT_TRUE(reported(report, "key_stale", "*: rdma_write: rem_access_err"));
	post_op(&ud, IBV_WR_SEND, 1, 0, 8);
	ASSERT_TRUE(send_ok(&ud, 1));
	EXPECT_TRUE(reported(report, "peer_wrong_qkey", "*: send: lost"));
	EXPECT_TRUE(report_ends(report));
	for (int i = 0; i < 2; i++) {
		rendezvous(servers[i].socket);
		EXPECT_TRUE(child_succeeds(&servers[i]));
	}
}

TEST(a_held_request_runs_though_nobody_polls)
{
	int report = report_open();
	struct endpoint a, b;

	pair_open(&a, &b, NULL);
	fill(a.buf, 8, 1);
	post_op(&a, IBV_WR_RDMA_WRITE, 1, 0, 8);
	EXPECT_TRUE(eventually(__atomic_load_n(&b.buf[7], __ATOMIC_ACQUIRE) == a.buf[7]));
	EXPECT_TRUE(ep_holds(&b, 0, 8, 1) && report_ends(report));
}

static bool sends_and_exits(int socket)
{
	struct endpoint ep;

	ep_open(&ep, NULL);
	ep_meet(&ep, socket);
	fill(ep.buf, 8, 1);
	post_op(&ep, IBV_WR_RDMA_WRITE, 1, 0, 8);
	return true;
}

TEST(the_last_request_of_a_process_goes_out)
{
	int report = report_open();
	struct endpoint ep;
	struct child child;

	child_start(&child, sends_and_exits);
	ep_open(&ep, NULL);
	ep_meet(&ep, child.socket);
	ASSERT_TRUE(child_succeeds(&child));
	EXPECT_TRUE(ep_holds(&ep, 0, 8, 1) && report_ends(report));
}

static bool exits_on_a_word(int socket)
{
	rendezvous(socket);
	return true;
}

/* The socket closes after the child's mappings have gone. */
static int sees_off(void *child)
{
	int socket = ((struct child *)child)->socket;
	char byte;

	rendezvous(socket);
	return read(socket, &byte, 1);
}

/* A poster that waits for a vfork has no chance to err, so its hold does not run out. */
TEST(a_childs_exit_leaves_its_parents_requests_held)
{
	int report = report_open();
	static char stack[64 * KIB];
	struct endpoint a, b;
	struct child child;

	pair_open(&a, &b, NULL);
	child_start(&child, exits_on_a_word);
	post_op(&a, IBV_WR_RDMA_WRITE, 1, 0, 8);
	ASSERT_LT(0, clone(sees_off, stack + sizeof(stack), CLONE_VM | CLONE_VFORK, &child));
	a.buf[0]++;
	EXPECT_TRUE(send_ok(&a, 1) && found(report, "buffer-changed", "*"));
	EXPECT_TRUE(child_succeeds(&child));
}

/* The SEND, which lacks a receive, ends the WRITE's hold while the READ is under way. */
TEST(a_read_that_has_begun_is_not_overtaken)
{
	struct endpoint a, b;
	struct request req;

	report_open();
	ep_open(&a, OPTS(.size = 64 * MIB));
	ep_open(&b, OPTS(.size = a.size));
	a.attr.rnr_retry = 0;
	pair_connect(&a, &b);
	fill(b.buf, 128, 1);
	ep_blank(&a);
	post_op(&a, IBV_WR_RDMA_READ, 1, 0, a.size - 8);
	fill(a.buf + a.size - 8, 8, 2);
	ASSERT_TRUE(eventually(__atomic_load_n(&a.buf[64], __ATOMIC_ACQUIRE) == b.buf[64]));

	request_init(&req, &a, IBV_WR_RDMA_WRITE, 2, a.size - 8, 8);
	request_target(&req, b.self.addr, b.self.rkey);
	req.wr.next = &(struct ibv_send_wr){ .wr_id = 3, .opcode = IBV_WR_SEND };
	post(&a, &req);
	EXPECT_TRUE(send_ok(&a, 1) && send_ok(&a, 2) && is_filled(b.buf, 8, 2));
	EXPECT_TRUE(is_filled(a.buf, 128, 1));
}

TEST(a_resized_cq_still_shows_its_polls)
{
	int report = report_open();
	struct endpoint a, b;

	pair_open(&a, &b, NULL);
	ASSERT_EQ(0, ibv_resize_cq(a.scq, 100));
	EXPECT_EQ(100, a.scq->cqe);
	post_op(&a, IBV_WR_RDMA_WRITE, 1, 0, 8);
	EXPECT_TRUE(poll_one(a.scq) && report_ends(report));
}

FIXTURE(device) {};

FIXTURE_SETUP(device)
{
	device_set(NULL, "strict=1");
	log_start();
}

FIXTURE_TEARDOWN_PARENT(device)
{
	log_stop();
	config_clear();
}

TEST_F(device, that_is_strict_tells_the_log_once)
{
	struct endpoint a, b;

	pair_open(&a, &b, NULL);
	ASSERT_TRUE(changes_its_buffer(&a, 1) && changes_its_buffer(&a, 2));
	EXPECT_EQ(1, log_count("buffer-changed: QP %u (pid %d): *Leave the buffer alone*",
			       a.self.qpn, getpid()));
	device_restore(NULL);
	EXPECT_FALSE(is_strict(-1));
}

TEST(status_shows_a_wait_that_has_begun)
{
	struct lb_qp_status status;
	struct endpoint a, b;

	become(USER1);
	pair_open(&a, &b, NULL);
	post_recv(&a, 1, 0, 8);
	post_op(&a, IBV_WR_RDMA_WRITE, 2, 0, 8);
	post_op(&a, IBV_WR_SEND, 3, 0, 8);
	post_op(&a, IBV_WR_SEND, 4, 0, 8);
	ASSERT_TRUE(eventually(qp_status(a.self.qpn, &status) && status.waited_ms >= 20));
	EXPECT_STREQ("send", status.opcode.text);
	EXPECT_STREQ("no_receive", status.cause.text);
	EXPECT_STREQ("RTS", status.peer_state.text);
	EXPECT_EQ(3U, status.wr_id);
	EXPECT_TRUE(status.pid == getpid() && status.peer_pid == getpid());
	EXPECT_EQ(b.self.qpn, status.peer_qp_num);
	EXPECT_TRUE(status.sends == 2 && status.receives == 1);
	EXPECT_TRUE(status.send_cq_entries == 1 && !status.recv_cq_entries);

	ASSERT_EQ(0, ibv_destroy_qp(b.qp));
	ASSERT_TRUE(qp_status(a.self.qpn, &status));
	EXPECT_STREQ("", status.peer_state.text);
}

TEST(status_hides_the_qps_of_others)
{
	struct lb_qp_status status;
	struct endpoint ep;
	struct child child;

	child_start(&child, serves_rc);
	rendezvous(child.socket);
	ep_open(&ep, NULL);
	ep_meet(&ep, child.socket);
	EXPECT_TRUE(qp_status(ep.peer.qpn, &status));
	EXPECT_TRUE(run("rdma -dd resource show qp lqpn %u | grep -q 'peer-pid %d'", ep.peer.qpn,
			getpid()));
	become(USER1);
	EXPECT_FALSE(qp_status(ep.peer.qpn, &status));
	EXPECT_TRUE(run("rdma -dd resource show qp lqpn %u | grep -v sends | grep -q lqpn",
			ep.peer.qpn));
	EXPECT_FALSE(run("rdma -dd resource show qp | grep -q sends"));
	rendezvous(child.socket);
	EXPECT_TRUE(child_succeeds(&child));
}

static struct lb_message message;
static int observer;

TEST(an_observer_hears_each_occurrence)
{
	int report = report_open();
	struct lb_observation observation;
	struct lb_observer_page *page;
	struct endpoint a, b;

	observer = ioctl(report, LB_IOCTL_OBSERVE);
	page = mmap(NULL, sizeof(*page), PROT_READ, MAP_SHARED, observer, 0);
	ASSERT_NE(MAP_FAILED, page);
	pair_open(&a, &b, NULL);
	EXPECT_EQ(2U, page->openings);
	ASSERT_TRUE(changes_its_buffer(&a, 7) && changes_its_buffer(&a, 7));
	EXPECT_TRUE(page->writes == 2 && page->writer == a.self.qpn && !page->last_of_others);
	for (__u32 place = 1; place <= 2; place++) {
		EXPECT_EQ(3 - place, page->unread);
		ASSERT_LT(0, read(observer, &observation, sizeof(observation)));
		EXPECT_STREQ("buffer-changed", observation.entry.name.text);
		EXPECT_EQ(place, observation.place);
	}
	EXPECT_EQ(0, read(observer, &observation, sizeof(observation)));
	EXPECT_TRUE(found(report, "buffer-changed", "*"));
	EXPECT_TRUE(last_entry.flags & LB_ENTRY_IS_OBSERVED);
	EXPECT_TRUE(ioctl(report, LB_IOCTL_NEXT_MESSAGE, &message) && errno == ENOENT);
}

static __u32 observed_qp;

static bool cannot_tell_of_its_parents_poll(int socket)
{
	return ioctl(node_open(), LB_IOCTL_POLL, &observed_qp) && errno == ENOENT &&
	       is_strict(socket);
}

TEST(an_observer_tells_of_polls)
{
	int report = report_open();
	struct lb_observer_page *page;
	struct endpoint a, b;

	ep_open(&b, NULL);
	observer = ioctl(report, LB_IOCTL_OBSERVE);
	page = mmap(NULL, sizeof(*page), PROT_READ, MAP_SHARED, observer, 0);
	ASSERT_NE(MAP_FAILED, page);
	ep_open(&a, NULL);
	pair_connect(&a, &b);
	observed_qp = a.self.qpn;
	EXPECT_TRUE(ioctl(report, LB_IOCTL_POLL, &b.self.qpn) && errno == ENOENT);
	EXPECT_TRUE(child_is(cannot_tell_of_its_parents_poll));
	EXPECT_EQ(0, ioctl(report, LB_IOCTL_POLL, &observed_qp));

	/* A stalled post may find that the hold has ended already. */
	for (int i = 0; i < 100 && !page->holds; i++) {
		post_op(&a, IBV_WR_RDMA_WRITE, 1, 0, 8);
		EXPECT_EQ(0, ioctl(report, LB_IOCTL_POLL, &observed_qp));
		ASSERT_TRUE(send_ok(&a, 1));
	}
	EXPECT_EQ(1U, page->holds);
}

static bool cannot_use_its_parents_observer(int socket)
{
	return write(observer, "x", 1) < 0 && errno == EPERM && is_strict(socket);
}

TEST(an_observer_belongs_to_one_checked_process)
{
	int node = node_open(), report;

	EXPECT_TRUE(ioctl(node, LB_IOCTL_OBSERVE) < 0 && errno == ENOENT);
	report = report_open();
	observer = ioctl(node, LB_IOCTL_OBSERVE);
	EXPECT_EQ(0, close(ioctl(node, LB_IOCTL_OBSERVE)));
	EXPECT_TRUE(write(observer, &message, LB_MESSAGE_SIZE + 1) < 0 && errno == EINVAL);
	EXPECT_TRUE(child_is(cannot_use_its_parents_observer));
	ASSERT_EQ(0, ioctl(report, LB_IOCTL_NEXT_MESSAGE, &message));
	EXPECT_TRUE(!message.size && message.pid != getpid());
	EXPECT_EQ(1, write(observer, "x", 1));
	close(report);
	EXPECT_TRUE(write(observer, "x", 1) < 0 && errno == EPIPE);
}

#define MESSAGES 100

static bool sends_messages(int socket)
{
	observer = ioctl(node_open(), LB_IOCTL_OBSERVE);
	for (__u8 i = 0; i < MESSAGES; i++) {
		must(write(observer, &i, 1) == 1);
		if (i == 31)
			rendezvous(socket);
	}
	return true;
}

TEST(a_sender_waits_for_room_and_loses_nothing)
{
	struct pollfd report = { .fd = report_open(), .events = POLLPRI };
	struct child child;

	child_start(&child, sends_messages);
	rendezvous(child.socket);
	for (int i = 0; i < MESSAGES; i++) {
		ASSERT_EQ(1, poll(&report, 1, PATIENCE_US / 1000));
		ASSERT_EQ(0, ioctl(report.fd, LB_IOCTL_NEXT_MESSAGE, &message));
		ASSERT_TRUE(message.pid == child.pid && message.size == 1 && *message.data == i);
	}
	EXPECT_TRUE(child_succeeds(&child));
}

TEST_HARNESS_MAIN
