// SPDX-License-Identifier: GPL-2.0
/* XRC: one sender, its target, and the SRQs of the target's domain. */
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/mount.h>

#include "lib/report.h"
#include "lib/selftest.h"
#include "lib/user.h"
#include "lib/xrc.h"

#define LEN 300
#define BAD_SRQ 40

/* An SRQ, with an endpoint for its PD, its CQ and its buffer. */
struct box {
	struct endpoint ep;
	struct ibv_srq *srq;
	__u32 number;
};

static void box_make_srq(struct box *box, struct ibv_xrcd *xrcd)
{
	box->srq = create_xrc_srq(xrcd, &box->ep);
	must(box->srq && !ibv_get_srq_num(box->srq, &box->number));
}

static void box_open(struct box *box, struct ibv_xrcd *xrcd, size_t size)
{
	must(xrcd);
	ep_open(&box->ep, OPTS(.pd = ibv_alloc_pd(xrcd->context), .size = size));
	box_make_srq(box, xrcd);
}

static void box_post(struct box *box, __u64 id, __u32 len)
{
	struct ibv_sge sge = ep_sge(&box->ep, 0, len);
	struct ibv_recv_wr wr = { .wr_id = id, .sg_list = &sge, .num_sge = 1 }, *bad;

	must(!ibv_post_srq_recv(box->srq, &wr, &bad));
}

static bool box_gets(struct box *box, __u64 id, __u32 target)
{
	if (!eventually(poll_one(box->ep.rcq)))
		return complain("SRQ %u gets nothing", box->number);
	if (last_wc.status || last_wc.wr_id != id || last_wc.qp_num != target)
		return complain("receive %lu ends with status %d on QP %u", last_wc.wr_id,
				last_wc.status, last_wc.qp_num);
	return true;
}

static void aim_at(struct request *req, struct endpoint *sender, enum ibv_wr_opcode opcode,
		   __u32 len, const struct box *box)
{
	request_init(req, sender, opcode, 1, 0, len);
	request_target(req, box->ep.self.addr, box->ep.self.rkey);
	req->wr.qp_type.xrc.remote_srqn = box->number;
}

static void post_to(struct endpoint *sender, enum ibv_wr_opcode opcode, __u32 len,
		    const struct box *box)
{
	struct request req;

	aim_at(&req, sender, opcode, len, box);
	post(sender, &req);
}

FIXTURE(xrc) {
	struct endpoint sender, target;
	struct ibv_xrcd *xrcd;
	struct box box[2];
	int file;
};

FIXTURE_SETUP(xrc)
{
	struct ibv_pd *pd = open_pd(NULL);

	if (!provider_is_ours())
		SKIP(return, "rxe's provider lacks XRC");
	self->file = memfd_create("domain", 0);
	self->xrcd = open_domain(pd->context, self->file);
	for (int i = 0; i < 2; i++)
		box_open(&self->box[i], self->xrcd, MIB);
	ep_open(&self->sender, OPTS(.type = IBV_QPT_XRC_SEND, .size = MIB,
				    .send_ops = IBV_QP_EX_WITH_SEND));
	ep_open(&self->target, OPTS(.type = IBV_QPT_XRC_RECV, .pd = pd, .xrcd = self->xrcd));
	pair_connect(&self->sender, &self->target);
}

FIXTURE_TEARDOWN(xrc)
{
}

TEST(is_offered_where_it_works)
{
	struct ibv_context *ctx = open_device(NULL);

	ASSERT_EQ(provider_is_ours(), !!(query_device(ctx).device_cap_flags & IBV_DEVICE_XRC));
	ASSERT_EQ(provider_is_ours(), !!open_domain(ctx, -1));
	if (access("/sys/class/infiniband/lo_cm", F_OK))
		return;
	ctx = open_device("lo_cm");
	ASSERT_FALSE(query_device(ctx).device_cap_flags & IBV_DEVICE_XRC);
	ASSERT_EQ(NULL, open_domain(ctx, -1));
}

TEST_F(xrc, each_send_goes_to_the_srq_that_it_names)
{
	for (int i = 0; i < 4; i++) {
		struct box *box = &self->box[i % 2];
		__u32 len = i < 2 ? LEN : MIB;

		fill(self->sender.buf, len, i);
		box_post(box, i, MIB);
		post_to(&self->sender, IBV_WR_SEND, len, box);
		ASSERT_TRUE(send_ok(&self->sender, 1) && box_gets(box, i, self->target.self.qpn));
		ASSERT_EQ(len, last_wc.byte_len);
		ASSERT_TRUE(ep_holds(&box->ep, 0, len, i));
	}
}

TEST_F(xrc, batch_names_its_srq)
{
	struct ibv_qp_ex *qp = start_request(&self->sender);

	box_post(&self->box[1], 2, LEN);
	ibv_wr_send(qp);
	ibv_wr_set_xrc_srqn(qp, self->box[1].number);
	ASSERT_EQ(0, ibv_wr_complete(qp));
	ASSERT_TRUE(box_gets(&self->box[1], 2, self->target.self.qpn));
}

TEST_F(xrc, remote_keys_are_those_of_the_srqs_pd)
{
	struct endpoint *sender = &self->sender;
	struct box *box = self->box;
	struct request req;

	fill(sender->buf, LEN, 1);
	post_to(sender, IBV_WR_RDMA_WRITE, LEN, &box[0]);
	ASSERT_TRUE(send_ok(sender, 1) && ep_holds(&box[0].ep, 0, LEN, 1));
	fill(box[1].ep.buf, LEN, 2);
	post_to(sender, IBV_WR_RDMA_READ, LEN, &box[1]);
	ASSERT_TRUE(send_ok(sender, 1) && ep_holds(sender, 0, LEN, 2));
	post_to(sender, IBV_WR_ATOMIC_FETCH_AND_ADD, 8, &box[0]);
	ASSERT_TRUE(send_ok(sender, 1) && is_filled(sender->buf, 8, 1));

	aim_at(&req, sender, IBV_WR_RDMA_WRITE, LEN, &box[1]);
	req.wr.qp_type.xrc.remote_srqn = box[0].number;
	post(sender, &req);
	ASSERT_TRUE(fails_with(sender, IBV_WC_REM_ACCESS_ERR));
	ASSERT_TRUE(event_comes(self->target.ctx, IBV_EVENT_QP_ACCESS_ERR, self->target.qp));
	ASSERT_TRUE(ep_holds(&box[1].ep, 0, LEN, 2));
}

TEST_F(xrc, srq_outside_the_domain_is_refused)
{
	struct box other, plain = self->box[0], gone = self->box[0];
	struct box *boxes[] = { &other, &plain, &gone };

	box_open(&other, open_domain(self->target.ctx, -1), 0);
	box_post(&other, 2, LEN);
	/* Numbers are given out in turn. */
	srq_open(plain.ep.pd, 1);
	plain.number = other.number + 1;
	ASSERT_EQ(0, ibv_destroy_srq(gone.srq));

	for (unsigned int i = 0; i < ARRAY_SIZE(boxes); i++) {
		pair_connect(&self->sender, &self->target);
		post_to(&self->sender, IBV_WR_RDMA_WRITE, LEN, boxes[i]);
		ASSERT_TRUE(fails_with(&self->sender, IBV_WC_REM_INV_REQ_ERR));
		ASSERT_EQ(BAD_SRQ, last_wc.vendor_err);
		ASSERT_TRUE(event_comes(self->target.ctx, IBV_EVENT_QP_ACCESS_ERR,
					self->target.qp));
	}
}

static bool waits_for(const struct endpoint *ep, const char *cause)
{
	struct lb_qp_status status;

	return qp_status(ep->self.qpn, &status) && !strcmp(status.cause.text, cause);
}

TEST_F(xrc, send_waits_for_its_own_srq)
{
	box_post(&self->box[0], 2, LEN);
	post_to(&self->sender, IBV_WR_SEND, LEN, &self->box[1]);
	ASSERT_TRUE(waits_for(&self->sender, "no_receive"));
	box_post(&self->box[1], 3, LEN);
	ASSERT_TRUE(send_ok(&self->sender, 1) && box_gets(&self->box[1], 3, self->target.self.qpn));
	ASSERT_TRUE(cq_stays_empty(self->box[0].ep.rcq));
}

TEST_F(xrc, srq_goes_while_a_send_waits_for_it)
{
	struct lb_qp_status status;

	post_to(&self->sender, IBV_WR_SEND, LEN, &self->box[0]);
	ASSERT_TRUE(qp_status(self->target.self.qpn, &status) && status.flags & LB_QP_HAS_SRQ);
	ASSERT_STREQ("XRC_RECV", status.type.text);
	ASSERT_EQ(0, ibv_destroy_srq(self->box[0].srq));
	ASSERT_TRUE(qp_status(self->target.self.qpn, &status) && !(status.flags & LB_QP_HAS_SRQ));
	ASSERT_TRUE(fails_with(&self->sender, IBV_WC_REM_INV_REQ_ERR));
}

static void *destroy_srq(void *box)
{
	must(!ibv_destroy_srq(((struct box *)box)->srq));
	return NULL;
}

TEST_F(xrc, srq_goes_under_traffic)
{
	struct box *box = &self->box[0];
	pthread_t thread;

	for (int round = 0; round < 20; round++) {
		for (int i = 0; i < 8; i++)
			box_post(box, 2, MIB);
		must(!pthread_create(&thread, NULL, destroy_srq, box));
		do {
			post_to(&self->sender, IBV_WR_SEND, MIB, box);
			ASSERT_TRUE(eventually(poll_one(self->sender.scq)));
		} while (!last_wc.status);
		ASSERT_EQ(BAD_SRQ, last_wc.vendor_err);
		must(!pthread_join(thread, NULL));

		/* The last may be of a message that was cut short. */
		while (poll_one(box->ep.rcq))
			ASSERT_TRUE(last_wc.status ? !poll_one(box->ep.rcq) :
						     last_wc.byte_len == MIB);
		box_make_srq(box, self->xrcd);
		pair_connect(&self->sender, &self->target);
	}
}

TEST_F(xrc, overrun_fails_the_next_request)
{
	struct box *box = &self->box[0];

	for (int i = 0; i <= box->ep.rcq->cqe; i++) {
		box_post(box, 2, LEN);
		post_to(&self->sender, IBV_WR_SEND, LEN, box);
		ASSERT_TRUE(send_ok(&self->sender, 1));
	}
	post_to(&self->sender, IBV_WR_RDMA_WRITE, LEN, box);
	ASSERT_TRUE(fails_with(&self->sender, IBV_WC_REM_OP_ERR));
}

TEST_F(xrc, only_a_target_hears_a_sender)
{
	struct endpoint *rc = &self->box[0].ep;

	self->sender.attr.timeout = 1;
	rc->attr.timeout = 1;
	pair_connect(&self->sender, rc);
	post_to(&self->sender, IBV_WR_RDMA_WRITE, LEN, &self->box[0]);
	ASSERT_TRUE(fails_with(&self->sender, IBV_WC_RETRY_EXC_ERR));
	pair_connect(rc, &self->target);
	post_op(rc, IBV_WR_RDMA_WRITE, 1, 0, LEN);
	ASSERT_TRUE(fails_with(rc, IBV_WC_RETRY_EXC_ERR));
}

TEST_F(xrc, neither_end_has_the_others_queue)
{
	struct request req;

	aim_at(&req, &self->target, IBV_WR_SEND, 0, &self->box[0]);
	ASSERT_EQ(EINVAL, try_post(&self->target, &req.wr));
	ASSERT_EQ(EINVAL, try_post_recv(&self->target, 1, NULL, 0));
	ASSERT_EQ(EINVAL, try_post_recv(&self->sender, 1, NULL, 0));
}

/* The kernel warns, or crashes, if the domain's inode outlives the file system. */
TEST_F(xrc, domain_survives_the_unmount_of_its_file)
{
	struct ibv_context *ctx = open_device(NULL);
	struct ibv_xrcd *xrcd;
	int file;

	must(!unshare(CLONE_NEWNS) && !mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL));
	for (int round = 0; round < 3; round++) {
		must(!mount("none", "/tmp", "tmpfs", 0, NULL));
		file = creat("/tmp/domain", 0600);
		xrcd = open_domain(ctx, file);
		ASSERT_NE(NULL, xrcd);
		must(!close(file) && !umount2("/tmp", MNT_DETACH));
		if (round < 2)
			ASSERT_EQ(0, ibv_close_xrcd(xrcd));
	}
	ASSERT_EQ(0, ibv_close_device(ctx));
}

static bool opening_is_allowed(void)
{
	const char *parameter = "/sys/module/rdma_loopback/parameters/xrc_open";

	return access(parameter, F_OK) || *read_file(parameter) == 'Y';
}

static void *join_groups(void *qp)
{
	union ibv_gid group = gid_of("ff02::1");

	for (int i = 0; i < 1000; i++)
		must(ibv_attach_mcast(qp, &group, 0));
	return NULL;
}

/* Without patch 13, the threads wait on a mutex that was never initialised. */
TEST_F(xrc, target_is_opened_only_where_that_is_safe)
{
	struct ibv_qp *qp = open_target(self->xrcd, self->target.self.qpn);
	pthread_t threads[16];

	ASSERT_EQ(opening_is_allowed(), !!qp);
	if (!qp)
		return;
	for (unsigned int i = 0; i < ARRAY_SIZE(threads); i++)
		must(!pthread_create(&threads[i], NULL, join_groups, qp));
	for (unsigned int i = 0; i < ARRAY_SIZE(threads); i++)
		must(!pthread_join(threads[i], NULL));
}

static int domain_file;
static __u32 target_number;

static bool join_the_domain(int socket)
{
	struct ibv_xrcd *xrcd;
	struct box box;

	become(USER1);
	xrcd = open_domain(open_device(NULL), domain_file);
	box_open(&box, xrcd, 0);
	must(!opening_is_allowed() || open_target(xrcd, target_number));
	box_post(&box, 2, LEN);
	must(write(socket, &box, sizeof(box)) == sizeof(box));
	return box_gets(&box, 2, target_number) && ep_holds(&box.ep, 0, LEN, 1);
}

/* Once opened there, it outlives its maker's handle. */
TEST_F(xrc, target_serves_another_process)
{
	struct lb_qp_status status;
	struct child child;
	struct box its;

	domain_file = self->file;
	target_number = self->target.self.qpn;
	child_start(&child, join_the_domain);
	ASSERT_EQ((ssize_t)sizeof(its), read(child.socket, &its, sizeof(its)));
	ASSERT_TRUE(!opening_is_allowed() || !ibv_destroy_qp(self->target.qp));

	fill(self->sender.buf, LEN, 1);
	post_to(&self->sender, IBV_WR_SEND, LEN, &its);
	ASSERT_TRUE(send_ok(&self->sender, 1));
	ASSERT_TRUE(child_succeeds(&child));
	ASSERT_TRUE(eventually(qp_status(target_number, &status) != opening_is_allowed()));
}

TEST_HARNESS_MAIN
