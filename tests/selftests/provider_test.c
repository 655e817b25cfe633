// SPDX-License-Identifier: GPL-2.0
/* What our provider does and rxe's does not, but for XRC, dma-buf and re-registration. */
#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdarg.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <time.h>

#include "lib/paged.h"
#include "lib/report.h"
#include "lib/ring.h"
#include "lib/selftest.h"
#include "lib/user.h"

#define LEN 60
#define OPS (IBV_QP_EX_WITH_SEND | IBV_QP_EX_WITH_RDMA_WRITE | IBV_QP_EX_WITH_ATOMIC_FETCH_AND_ADD)

static int receive_doorbells, last_doorbell;

/* The provider resolves ioctl() to this. */
int ioctl(int fd, unsigned long command, ...)
{
	typeof(ioctl) *libc_ioctl = dlsym(RTLD_NEXT, "ioctl");
	va_list args;
	void *arg;

	va_start(args, command);
	arg = va_arg(args, void *);
	va_end(args);
	receive_doorbells += command == LB_DOORBELL_RECV || command == LB_DOORBELL_SRQ;
	if (command == LB_DOORBELL_SEND)
		last_doorbell = fd;
	return libc_ioctl(fd, command, arg);
}

FIXTURE(own) {
	struct endpoint a, b;
};

FIXTURE_SETUP(own)
{
	if (!provider_is_ours())
		SKIP(return, "rxe's provider lacks this");
	pair_open(&self->a, &self->b, OPTS(.send_ops = OPS));
}

FIXTURE_TEARDOWN(own)
{
}

static __u64 device_clock(struct ibv_context *ctx)
{
	struct ibv_values_ex values = { .comp_mask = IBV_VALUES_MASK_RAW_CLOCK };

	must(!ibv_query_rt_values_ex(ctx, &values));
	return values.raw_clock.tv_sec * 1000000000ULL + values.raw_clock.tv_nsec;
}

static __u64 wall_clock(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

static struct ibv_cq_ex *open_with_cq_ex(struct endpoint *ep, __u64 fields, __u32 depth)
{
	struct ibv_cq_init_attr_ex init = { .cqe = 16, .wc_flags = fields };
	struct ibv_pd *pd = open_pd(NULL);
	struct ibv_cq_ex *cq = ibv_create_cq_ex(pd->context, &init);

	must(cq);
	ep_open(ep, OPTS(.pd = pd, .cq = ibv_cq_ex_to_cq(cq), .depth = depth));
	ep_connect(ep, &ep->self);
	return cq;
}

TEST(timestamps_are_offered_where_they_work)
{
	struct ibv_device_attr_ex attr;

	ASSERT_EQ(0, ibv_query_device_ex(open_device(NULL), NULL, &attr));
	ASSERT_EQ(provider_is_ours() ? UINT64_MAX : 0, attr.completion_timestamp_mask);
	ASSERT_EQ(provider_is_ours() ? 1000000UL : 0, attr.hca_core_clock);
}

TEST_F(own, completion_has_the_time_at_which_it_was_made)
{
	struct ibv_poll_cq_attr attr = {};
	__u64 clock[2], wall[2];
	struct ibv_cq_ex *cq;
	struct endpoint ep;

	cq = open_with_cq_ex(&ep, IBV_WC_EX_WITH_COMPLETION_TIMESTAMP |
				  IBV_WC_EX_WITH_COMPLETION_TIMESTAMP_WALLCLOCK, 0);
	clock[0] = device_clock(ep.ctx);
	wall[0] = wall_clock();
	post_op(&ep, IBV_WR_RDMA_WRITE, 1, 0, 8);
	clock[1] = device_clock(ep.ctx);
	wall[1] = wall_clock();

	ASSERT_EQ(0, ibv_start_poll(cq, &attr));
	EXPECT_LT(clock[0], ibv_wc_read_completion_ts(cq));
	EXPECT_GT(clock[1], ibv_wc_read_completion_ts(cq));
	EXPECT_LT(wall[0], ibv_wc_read_completion_wallclock_ns(cq));
	EXPECT_GT(wall[1], ibv_wc_read_completion_wallclock_ns(cq));
}

TEST_F(own, polling_stops_at_the_last_completion)
{
	struct ibv_poll_cq_attr attr = {};
	struct endpoint ep;
	struct ibv_cq_ex *cq = open_with_cq_ex(&ep, 0, 0);

	for (__u64 id = 0; id < 3; id++)
		post_op(&ep, IBV_WR_RDMA_WRITE, id, 0, 8);
	for (__u64 id = 0; id < 3; id++) {
		ASSERT_EQ(0, id ? ibv_next_poll(cq) : ibv_start_poll(cq, &attr));
		ASSERT_EQ(id, cq->wr_id);
	}
	ASSERT_EQ(ENOENT, ibv_next_poll(cq));
	ibv_end_poll(cq);
	ASSERT_EQ(ENOENT, ibv_start_poll(cq, &attr));
}

TEST_F(own, completions_go_with_their_qp)
{
	struct ibv_cq *cq = self->a.scq;
	struct endpoint ep[3];

	for (int i = 0; i < 3; i++) {
		ep_open(&ep[i], OPTS(.pd = self->a.pd, .cq = cq));
		ep_connect(&ep[i], &ep[i].self);
	}
	for (int i = 0; i < 9; i++)
		post_op(&ep[i % 3], IBV_WR_RDMA_WRITE, i, 0, 0);
	ASSERT_EQ(0, ep_move(&ep[0], IBV_QPS_RESET));
	ASSERT_EQ(0, ibv_destroy_qp(ep[2].qp));
	for (int i = 1; i < 9; i += 3)
		ASSERT_TRUE(send_ok(&ep[1], i));
	ASSERT_TRUE(cq_stays_empty(cq));
}

TEST_F(own, inline_list)
{
	struct ibv_qp_ex *qp = start_request(&self->a);
	__u8 data[LEN];
	struct ibv_data_buf list[] = { { data, 7 }, { NULL, 0 }, { data + 7, LEN - 7 } };

	fill(data, LEN, 1);
	post_recv(&self->b, 2, 0, LEN);
	ibv_wr_send(qp);
	/* The last data that are given count. */
	ibv_wr_set_sge(qp, 0, 0, 1);
	ibv_wr_set_inline_data_list(qp, ARRAY_SIZE(list), list);
	ASSERT_EQ(0, ibv_wr_complete(qp));
	ASSERT_TRUE(completes_exactly(&self->a, &self->b, IBV_WR_SEND, LEN));
	ASSERT_TRUE(ep_holds(&self->b, 0, LEN, 1));
}

TEST_F(own, batch_with_an_error_posts_nothing)
{
	struct endpoint *a = &self->a;
	struct ibv_sge sges[8] = {};

	for (int flaw = 0; flaw < 3; flaw++) {
		struct ibv_qp_ex *qp = start_request(a);

		for (__u32 i = 0; i < (flaw ? 2 : a->attr.cap.max_send_wr + 1); i++)
			ibv_wr_rdma_write(qp, a->peer.rkey, a->peer.addr);
		if (flaw == 1)
			ibv_wr_set_inline_data(qp, a->buf, a->attr.cap.max_inline_data + 1);
		else
			ibv_wr_set_sge_list(qp, flaw ? a->attr.cap.max_send_sge + 1 : 1, sges);
		ASSERT_EQ(flaw ? EINVAL : ENOMEM, ibv_wr_complete(qp));
	}
	ASSERT_TRUE(can_send(a, &self->b) && cq_stays_empty(a->scq));
}

TEST_F(own, misaligned_atomic_completes_with_its_error)
{
	post_op(&self->a, IBV_WR_ATOMIC_FETCH_AND_ADD, 1, 4, 8);
	ASSERT_TRUE(fails_with(&self->a, IBV_WC_REM_INV_REQ_ERR));
}

TEST_F(own, window_is_unbound_with_no_mr)
{
	struct ibv_mw_bind unbind = { .wr_id = BIND_ID, .send_flags = IBV_SEND_SIGNALED };
	struct endpoint *b = &self->b;
	struct ibv_mw *mw = window_alloc(b->pd, IBV_MW_TYPE_1);

	ASSERT_TRUE(binds(b, mw, 0, LEN, ACCESS_REMOTE));
	ASSERT_EQ(0, ibv_bind_mw(b->qp, mw, &unbind));
	ASSERT_TRUE(send_ok(b, BIND_ID));
	ASSERT_EQ(0, ibv_dereg_mr(b->mr));
}

TEST_F(own, advice_fetches_pages)
{
	__u8 *mem = map_fresh(NULL, 16 * KIB, MAP_PRIVATE, -1);
	struct ibv_sge sge = { (uintptr_t)mem, 16 * KIB, 0 };

	NEEDS_PART(paging);
	sge.lkey = ibv_reg_mr(self->a.pd, mem, 16 * KIB, ACCESS_PAGED)->lkey;
	ASSERT_FALSE(is_resident(mem));
	ASSERT_EQ(0, ibv_advise_mr(self->a.pd, IBV_ADVISE_MR_ADVICE_PREFETCH_WRITE,
				   IBV_ADVISE_MR_FLAG_FLUSH, &sge, 1));
	ASSERT_TRUE(is_resident(mem));
}

TEST_F(own, parent_domain_stands_for_its_pd)
{
	struct ibv_td *td = ibv_alloc_td(self->b.ctx, &(struct ibv_td_init_attr){});
	struct ibv_parent_domain_init_attr init = { .pd = ibv_alloc_pd(self->b.ctx), .td = td };
	struct ibv_pd *parent = ibv_alloc_parent_domain(self->b.ctx, &init);
	struct endpoint ep;

	ASSERT_TRUE(td && parent);
	ASSERT_EQ(EBUSY, ibv_dealloc_pd(init.pd));
	ASSERT_EQ(EBUSY, ibv_dealloc_td(td));
	ep_open(&ep, OPTS(.pd = parent));
	ASSERT_EQ(0, ibv_dereg_mr(ep.mr));
	ep.mr = ep_register(&ep, init.pd, ACCESS_ALL);
	pair_connect(&ep, &self->a);
	ASSERT_TRUE(can_send(&ep, &self->a) && can_send(&self->a, &ep));

	ASSERT_EQ(EBUSY, ibv_dealloc_pd(parent));
	ep_close(&ep);
	ASSERT_EQ(0, ibv_dealloc_pd(parent));
	ASSERT_EQ(0, ibv_dealloc_td(td));
	ASSERT_EQ(0, ibv_dealloc_pd(init.pd));
}

TEST_F(own, posts_after_setuid)
{
	become(USER1);
	ASSERT_TRUE(can_send(&self->a, &self->b));
}

TEST_F(own, receive_rings_only_for_a_sender_that_waits)
{
	struct endpoint *a = &self->a, *b = &self->b;

	for (int round = 1; round <= 2; round++) {
		ASSERT_TRUE(can_send(a, b));
		ASSERT_EQ(round - 1, receive_doorbells);
		post_op(a, IBV_WR_SEND, 1, 0, LEN);
		post_recv(b, 2, 0, LEN);
		ASSERT_EQ(round, receive_doorbells);
		ASSERT_TRUE(send_ok(a, 1) && recv_ok(b, 2));
	}
}

TEST_F(own, srq_rings_for_as_long_as_senders_wait)
{
	struct ibv_srq_attr larger = { .max_wr = 100 };
	struct ibv_srq *srq = srq_open(self->b.pd, 4);
	struct endpoint from[2], to[2];

	for (int i = 0; i < 2; i++) {
		ep_open(&from[i], NULL);
		ep_open(&to[i], OPTS(.pd = self->b.pd, .srq = srq));
		pair_connect(&from[i], &to[i]);
		post_op(&from[i], IBV_WR_SEND, 1, 0, 0);
	}
	for (int i = 0; i < 2; i++) {
		ASSERT_EQ(0, i ? ibv_modify_srq(srq, &larger, IBV_SRQ_MAX_WR) : 0);
		post_recv(&to[i], 2, 0, 0);
		ASSERT_EQ(i + 1, receive_doorbells);
		ASSERT_TRUE(send_ok(&from[i], 1) && recv_ok(&to[i], 2));
	}
	post_recv(&to[0], 2, 0, 0);
	ASSERT_EQ(2, receive_doorbells);
}

/* Without the file, no command can reach the driver. */
TEST_F(own, arming_needs_no_system_call)
{
	struct ibv_comp_channel *channel = ibv_create_comp_channel(self->a.ctx);
	struct ibv_cq *cq = ibv_create_cq(self->a.ctx, 4, NULL, channel, 0);
	struct pollfd event = { .fd = channel->fd, .events = POLLIN };
	int command_fd = self->a.ctx->cmd_fd;
	struct endpoint ep;
	void *context;

	ep_open(&ep, OPTS(.pd = self->a.pd, .cq = cq));
	ep_connect(&ep, &ep.self);
	for (int round = 0; round < 3; round++) {
		ASSERT_EQ(0, round == 2 ? ibv_resize_cq(cq, 100) : 0);
		ep.ctx->cmd_fd = -1;
		ASSERT_EQ(0, ibv_req_notify_cq(cq, 0));
		ep.ctx->cmd_fd = command_fd;
		ASSERT_EQ(0, poll(&event, 1, 0));
		post_op(&ep, IBV_WR_RDMA_WRITE, 1, 0, 8);
		ASSERT_EQ(1, poll(&event, 1, 0));
		ASSERT_EQ(0, ibv_get_cq_event(channel, &cq, &context));
		ASSERT_TRUE(send_ok(&ep, 1));
	}
}

TEST_F(own, receive_on_a_failed_qp_is_flushed_within_its_post)
{
	ASSERT_EQ(0, ep_move(&self->b, IBV_QPS_ERR));
	for (__u64 id = 0; id < 3; id++) {
		post_recv(&self->b, id, 0, LEN);
		ASSERT_TRUE(poll_one(self->b.rcq));
		ASSERT_EQ(id, last_wc.wr_id);
	}
}

TEST_F(own, doorbell_knows_only_its_own_context)
{
	static const unsigned long commands[] = {
		LB_DOORBELL_SEND, LB_DOORBELL_SEND_ALL, LB_DOORBELL_RECV
	};
	int of_a;

	ASSERT_TRUE(can_send(&self->a, &self->b));
	of_a = dup(last_doorbell);
	for (unsigned int i = 0; i < ARRAY_SIZE(commands); i++) {
		ASSERT_EQ(0, ioctl(of_a, commands[i], (unsigned long)self->a.self.qpn));
		ASSERT_EQ(-1, ioctl(of_a, commands[i], (unsigned long)self->b.self.qpn));
		ASSERT_EQ(EIO, errno);
	}
	ep_close(&self->a);
	ASSERT_EQ(-1, ioctl(of_a, LB_DOORBELL_SEND, (unsigned long)self->a.self.qpn));
}

/* Returns the version that the driver answers with, or minus an errno. */
static int negotiate(struct ibv_context *like, struct lb_alloc_context_cmd own)
{
	struct {
		struct ib_uverbs_get_context_resp core;
		struct lb_alloc_context_resp own;
	} resp = {};
	struct {
		struct ib_uverbs_cmd_hdr hdr;
		struct ib_uverbs_get_context core;
		struct lb_alloc_context_cmd own;
	} cmd = {
		{ IB_USER_VERBS_CMD_GET_CONTEXT, sizeof(cmd) / 4, sizeof(resp) / 4 },
		{ .response = (uintptr_t)&resp },
		own,
	};
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "/dev/infiniband/%s", like->device->dev_name);
	return write(open(path, O_RDWR), &cmd, sizeof(cmd)) < 0 ? -errno : (int)resp.own.version;
}

TEST(version_is_the_newest_that_both_know)
{
	struct ibv_context *ctx = open_device(NULL);

	ASSERT_EQ(1, negotiate(ctx, (struct lb_alloc_context_cmd){ 1, 0 }));
	ASSERT_EQ(LB_ABI_VERSION, negotiate(ctx, (struct lb_alloc_context_cmd){ 1000, 1 }));
	ASSERT_EQ(-EINVAL, negotiate(ctx, (struct lb_alloc_context_cmd){ 0, 0 }));
	ASSERT_EQ(-EINVAL, negotiate(ctx, (struct lb_alloc_context_cmd){ 1, 1 }));
}

TEST_F(own, strict_queue_takes_what_fits_and_names_the_rest)
{
	struct ibv_send_wr *bad;
	struct request req[6];
	struct endpoint a, b;
	int report;

	NEEDS_PART(strict);
	report = report_open();
	pair_open(&a, &b, OPTS(.depth = 4));
	for (int i = 0; i < 6; i++) {
		request_init(&req[i], &a, IBV_WR_RDMA_WRITE, i, 0, 8);
		req[i].wr.next = i && i < 5 ? &req[i + 1].wr : NULL;
	}
	post(&a, &req[0]);
	ASSERT_EQ(ENOMEM, ibv_post_send(a.qp, &req[1].wr, &bad));
	ASSERT_EQ(&req[4].wr, bad);
	ASSERT_TRUE(found(report, "send-queue-overflow", "*has 5 requests outstanding*"));
	ASSERT_EQ(4U, last_entry.wr_id);

	for (int i = 0; i < 4; i++)
		ASSERT_TRUE(send_ok(&a, i));
	ASSERT_TRUE(cq_stays_empty(a.scq));
	ASSERT_EQ(0, ibv_post_send(a.qp, bad, &bad));
	ASSERT_TRUE(send_ok(&a, 4) && send_ok(&a, 5));
}

TEST_F(own, strict_slot_is_free_once_its_completion_is_taken)
{
	struct ibv_poll_cq_attr attr = {};
	struct ibv_cq_ex *cq;
	struct endpoint ep;
	int report;

	NEEDS_PART(strict);
	report = report_open();
	cq = open_with_cq_ex(&ep, 0, 1);
	post_op(&ep, IBV_WR_RDMA_WRITE, 1, 0, 0);
	ASSERT_TRUE(eventually(!ibv_start_poll(cq, &attr)));
	post_op(&ep, IBV_WR_RDMA_WRITE, 2, 0, 0);
	ibv_end_poll(cq);
	ASSERT_TRUE(report_ends(report));
}

TEST_HARNESS_MAIN
