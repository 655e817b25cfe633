// SPDX-License-Identifier: GPL-2.0
/* The verbs and opcodes that only the kernel can use, on a real device. */

#include <kunit/test.h>
#include <linux/iopoll.h>
#include <rdma/ib_cache.h>

#include "engine/state.h"
#include "trace/trace.h"

#define BUF_SIZE	SZ_1M
#define DEPTH		7
#define PATIENCE_US	(20 * USEC_PER_SEC)
#define REMOTE		(IB_ACCESS_REMOTE_READ | IB_ACCESS_REMOTE_WRITE | \
			 IB_ACCESS_REMOTE_ATOMIC)

/* One QP that is its own peer, so both of its queues complete on @cq. */
struct fixture {
	struct kunit *test;
	struct ib_device *ibdev;
	struct ib_pd *pd;
	struct ib_cq *cq;
	struct ib_srq *srq;
	struct ib_qp *qp;
	struct ib_mr *mr;
	struct rdma_ah_attr address;
	u8 *local, *remote;
	struct ib_wc wc;
	struct completion notified;
	bool notified_in_irq;
	int notified_on;
};

static void on_completion(struct ib_cq *cq, void *context)
{
	struct fixture *f = context;

	f->notified_in_irq = in_hardirq();
	f->notified_on = raw_smp_processor_id();
	complete(&f->notified);
}

static void connect_to(struct fixture *f, struct ib_qp *qp, u32 peer)
{
	static const int masks[] = {
		[IB_QPS_INIT] = IB_QP_PKEY_INDEX | IB_QP_PORT | IB_QP_ACCESS_FLAGS,
		[IB_QPS_RTR] = IB_QP_AV | IB_QP_PATH_MTU | IB_QP_DEST_QPN | IB_QP_RQ_PSN |
			       IB_QP_MAX_DEST_RD_ATOMIC | IB_QP_MIN_RNR_TIMER,
		[IB_QPS_RTS] = IB_QP_SQ_PSN | IB_QP_TIMEOUT | IB_QP_RETRY_CNT |
			       IB_QP_RNR_RETRY | IB_QP_MAX_QP_RD_ATOMIC,
	};
	struct ib_qp_attr attr = {
		.port_num = LB_PORT,
		.qp_access_flags = REMOTE,
		.ah_attr = f->address,
		.path_mtu = IB_MTU_1024,
		.dest_qp_num = peer,
		.timeout = 1,
	};

	for (; attr.qp_state <= IB_QPS_RTS; attr.qp_state++)
		KUNIT_ASSERT_EQ(f->test, 0,
				ib_modify_qp(qp, &attr, IB_QP_STATE | masks[attr.qp_state]));
}

static void reconnect(struct fixture *f)
{
	connect_to(f, f->qp, f->qp->qp_num);
}

static struct ib_qp *make_qp(struct fixture *f)
{
	struct ib_qp_init_attr init = {
		.send_cq = f->cq,
		.recv_cq = f->cq,
		.srq = f->srq,
		.cap = { DEPTH, DEPTH, 2, 2, 64 },
		.sq_sig_type = IB_SIGNAL_ALL_WR,
		.qp_type = IB_QPT_RC,
	};
	struct ib_qp *qp = ib_create_qp(f->pd, &init);

	KUNIT_ASSERT_NOT_ERR_OR_NULL(f->test, qp);
	return qp;
}

static int verbs_init(struct kunit *test)
{
	struct fixture *f = kunit_kzalloc(test, sizeof(*f), GFP_KERNEL);
	struct ib_cq_init_attr cq_init = { .cqe = 4 * DEPTH };
	unsigned long id = 0;
	struct lb_qp *gsi;
	union ib_gid gid;

	KUNIT_ASSERT_NOT_NULL(test, f);
	test->priv = f;
	f->test = test;
	init_completion(&f->notified);

	gsi = lb_table_get_next(&lb_qps, &id);
	if (!gsi)
		kunit_skip(test, "the driver has no device");
	if (gsi->dev->port_up && ib_device_try_get(gsi->ibqp.device))
		f->ibdev = gsi->ibqp.device;
	lb_qp_put(gsi);
	if (!f->ibdev)
		kunit_skip(test, "the device's netdev is down");

	KUNIT_ASSERT_EQ(test, 0, rdma_query_gid(f->ibdev, LB_PORT, 0, &gid));
	f->address.type = RDMA_AH_ATTR_TYPE_ROCE;
	rdma_ah_set_port_num(&f->address, LB_PORT);
	rdma_ah_set_grh(&f->address, &gid, 0, 0, 1, 0);

	f->local = kunit_kzalloc(test, BUF_SIZE, GFP_KERNEL);
	f->remote = kunit_kmalloc(test, BUF_SIZE, GFP_KERNEL);
	KUNIT_ASSERT_TRUE(test, f->local && f->remote);
	get_random_bytes(f->remote, BUF_SIZE);

	f->pd = ib_alloc_pd(f->ibdev, 0);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, f->pd);
	f->cq = ib_create_cq(f->ibdev, on_completion, NULL, f, &cq_init);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, f->cq);
	f->mr = ib_alloc_mr(f->pd, IB_MR_TYPE_MEM_REG, BUF_SIZE / SZ_4K);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, f->mr);
	f->qp = make_qp(f);
	reconnect(f);
	return 0;
}

static void verbs_exit(struct kunit *test)
{
	struct fixture *f = test->priv;

	if (!f || !f->ibdev)
		return;
	if (f->qp)
		ib_destroy_qp(f->qp);
	if (!IS_ERR_OR_NULL(f->srq))
		ib_destroy_srq(f->srq);
	if (!IS_ERR_OR_NULL(f->mr))
		ib_dereg_mr(f->mr);
	if (!IS_ERR_OR_NULL(f->cq))
		ib_destroy_cq(f->cq);
	if (!IS_ERR_OR_NULL(f->pd))
		ib_dealloc_pd(f->pd);
	ib_device_put(f->ibdev);
}

static struct ib_sge dma_sge(struct fixture *f, void *addr, u32 length)
{
	return (struct ib_sge) { (uintptr_t)addr, length, f->pd->local_dma_lkey };
}

/* Returns the next completion's vendor_err, which is 0 for a success. */
static u32 next_cause(struct fixture *f)
{
	int n;

	KUNIT_ASSERT_EQ(f->test, 0, read_poll_timeout(ib_poll_cq, n, n, 100, PATIENCE_US,
						      false, f->cq, 1, &f->wc));
	KUNIT_EXPECT_EQ(f->test, !f->wc.status, !f->wc.vendor_err);
	return f->wc.vendor_err;
}

/* As some of the kernel's users do, post with interrupts off. */
static void post(struct fixture *f, const struct ib_send_wr *wr)
{
	unsigned long flags;
	int err;

	local_irq_save(flags);
	err = ib_post_send(f->qp, wr, NULL);
	local_irq_restore(flags);
	KUNIT_ASSERT_EQ(f->test, err, 0);
}

static u32 run(struct fixture *f, const struct ib_send_wr *wr)
{
	post(f, wr);
	return next_cause(f);
}

static u32 rdma(struct fixture *f, enum ib_wr_opcode opcode, struct ib_sge sge,
		u64 addr, u32 rkey)
{
	struct ib_rdma_wr wr = {
		.wr = { .opcode = opcode, .sg_list = &sge, .num_sge = 1 },
		.remote_addr = addr,
		.rkey = rkey,
	};

	return run(f, &wr.wr);
}

static u32 read_mr(struct fixture *f, u64 addr, u32 length, u32 rkey)
{
	return rdma(f, IB_WR_RDMA_READ, dma_sge(f, f->local, length), addr, rkey);
}

static void map_mr(struct fixture *f, void *addr, u32 length, u32 page_size)
{
	struct scatterlist sg;

	sg_init_one(&sg, addr, length);
	KUNIT_ASSERT_EQ(f->test, 1, ib_dma_map_sg(f->ibdev, &sg, 1, DMA_BIDIRECTIONAL));
	KUNIT_ASSERT_EQ(f->test, 1, ib_map_mr_sg(f->mr, &sg, 1, NULL, page_size));
}

static u32 register_mr(struct fixture *f)
{
	struct ib_reg_wr wr = {
		.wr.opcode = IB_WR_REG_MR,
		.mr = f->mr,
		.access = IB_ACCESS_LOCAL_WRITE | REMOTE,
	};

	ib_update_fast_reg_key(f->mr, ib_inc_rkey(f->mr->rkey));
	wr.key = f->mr->rkey;
	return run(f, &wr.wr);
}

static u32 invalidate(struct fixture *f, u32 key)
{
	struct ib_send_wr wr = { .opcode = IB_WR_LOCAL_INV, .ex.invalidate_rkey = key };

	return run(f, &wr);
}

static void fast_registration(struct kunit *test)
{
	const u32 length = BUF_SIZE - 1000;
	struct fixture *f = test->priv;
	u32 page_size, key;

	for (page_size = SZ_4K; page_size <= SZ_128K; page_size *= 32) {
		map_mr(f, f->remote + 123, length, page_size);
		/* As the NFS client does. */
		f->mr->iova = 7ULL << 32 | lower_32_bits(f->mr->iova);
		KUNIT_ASSERT_EQ(test, register_mr(f), 0);
		key = f->mr->rkey;

		memset(f->local, 0, BUF_SIZE);
		KUNIT_ASSERT_EQ(test, read_mr(f, f->mr->iova, length, key), 0);
		KUNIT_EXPECT_EQ(test, memcmp(f->local, f->remote + 123, length), 0);
		KUNIT_ASSERT_EQ(test, invalidate(f, key), 0);
	}
	KUNIT_EXPECT_EQ(test, read_mr(f, f->mr->iova, 1, key), LB_CAUSE_KEY_NOT_VALID);
}

static void registration_stays_until_invalidated(struct kunit *test)
{
	struct fixture *f = test->priv;
	u64 iova = (uintptr_t)f->remote;
	u32 key;

	map_mr(f, f->remote, 100, SZ_4K);
	KUNIT_ASSERT_EQ(test, register_mr(f), 0);
	key = f->mr->rkey;
	map_mr(f, f->remote + SZ_64K, 100, SZ_4K);
	KUNIT_EXPECT_EQ(test, register_mr(f), LB_CAUSE_KEY_STILL_VALID);
	KUNIT_EXPECT_EQ(test, f->wc.status, IB_WC_MW_BIND_ERR);

	reconnect(f);
	KUNIT_EXPECT_EQ(test, invalidate(f, f->mr->rkey), LB_CAUSE_KEY_STALE);
	reconnect(f);
	KUNIT_EXPECT_EQ(test, read_mr(f, iova, 100, key), 0);
	KUNIT_EXPECT_EQ(test, memcmp(f->local, f->remote, 100), 0);

	KUNIT_ASSERT_EQ(test, invalidate(f, key), 0);
	f->mr->length = SZ_4K + 1;
	KUNIT_EXPECT_EQ(test, register_mr(f), LB_CAUSE_BAD_BIND);
}

/* The source is behind a DMA key, which a kernel QP may use remotely. */
static void read_with_invalidate(struct kunit *test)
{
	struct fixture *f = test->priv;
	struct ib_mr *dma = f->ibdev->ops.get_dma_mr(f->pd, REMOTE);
	struct ib_sge sge;

	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, dma);
	map_mr(f, f->local, 5000, SZ_4K);
	KUNIT_EXPECT_EQ(test, register_mr(f), 0);
	sge = (struct ib_sge) { f->mr->iova, 5000, f->mr->lkey };
	KUNIT_EXPECT_EQ(test, rdma(f, IB_WR_RDMA_READ_WITH_INV, sge,
				   (uintptr_t)f->remote, dma->rkey), 0);
	KUNIT_EXPECT_EQ(test, memcmp(f->local, f->remote, 5000), 0);
	KUNIT_EXPECT_EQ(test, read_mr(f, sge.addr, 1, sge.lkey), LB_CAUSE_KEY_NOT_VALID);
	f->ibdev->ops.dereg_mr(dma, NULL);
}

static void local_dma_key_is_no_remote_key(struct kunit *test)
{
	struct fixture *f = test->priv;

	KUNIT_EXPECT_EQ(test, read_mr(f, (uintptr_t)f->remote, 1, f->pd->local_dma_lkey),
			LB_CAUSE_KEY_UNKNOWN);
}

static void masked_atomics(struct kunit *test)
{
	static const struct {
		enum ib_wr_opcode opcode;
		u64 operand, operand_mask, after;
	} cases[] = {
		{ IB_WR_MASKED_ATOMIC_CMP_AND_SWP, 0x9934, 0x00ff, 0x12cd34 },
		{ IB_WR_MASKED_ATOMIC_CMP_AND_SWP, 0x9934, 0x0fff, 0x12ff34 },
		{ IB_WR_MASKED_ATOMIC_FETCH_AND_ADD, 0x0201, 0x0000, 0x130135 },
		{ IB_WR_MASKED_ATOMIC_FETCH_AND_ADD, 0x0201, 0x8000, 0x120135 },
	};
	struct fixture *f = test->priv;
	struct ib_sge sge = dma_sge(f, f->local, 8);
	int i;

	map_mr(f, f->remote, 8, SZ_4K);
	KUNIT_ASSERT_EQ(test, register_mr(f), 0);
	for (i = 0; i < ARRAY_SIZE(cases); i++) {
		struct ib_atomic_wr wr = {
			.wr = { .opcode = cases[i].opcode, .sg_list = &sge, .num_sge = 1 },
			.remote_addr = f->mr->iova,
			.rkey = f->mr->rkey,
			.compare_add = cases[i].operand,
			.compare_add_mask = cases[i].operand_mask,
			.swap = 0xabcdef,
			.swap_mask = 0xff00,
		};

		*(u64 *)f->remote = 0x12ff34;
		KUNIT_ASSERT_EQ(test, run(f, &wr.wr), 0);
		KUNIT_EXPECT_EQ(test, *(u64 *)f->local, 0x12ff34);
		KUNIT_EXPECT_EQ(test, *(u64 *)f->remote, cases[i].after);
	}
}

/* The QP has an RNR count of 0, and the sender's buffer is gone by the end. */
static void inline_send_waits_for_its_receive(struct kunit *test)
{
	struct fixture *f = test->priv;
	char text[] = "sent from the stack";
	struct ib_sge from[] = { { (uintptr_t)text, 5 }, { (uintptr_t)text + 5, 15 } };
	struct ib_sge to = dma_sge(f, f->local, 100);
	struct ib_recv_wr recv = { .sg_list = &to, .num_sge = 1 };
	struct ib_send_wr send = {
		.opcode = IB_WR_SEND,
		.send_flags = IB_SEND_INLINE,
		.sg_list = from,
		.num_sge = ARRAY_SIZE(from),
	};

	post(f, &send);
	memzero_explicit(text, sizeof(text));
	KUNIT_ASSERT_EQ(test, ib_req_notify_cq(f->cq, IB_CQ_NEXT_COMP |
					       IB_CQ_REPORT_MISSED_EVENTS), 0);
	KUNIT_ASSERT_EQ(test, ib_post_recv(f->qp, &recv, NULL), 0);

	KUNIT_ASSERT_TRUE(test, wait_for_completion_timeout(&f->notified, 20 * HZ));
	KUNIT_EXPECT_EQ(test, f->notified_in_irq, !IS_ENABLED(CONFIG_PREEMPT_RT));
	KUNIT_EXPECT_GT(test, ib_req_notify_cq(f->cq, IB_CQ_REPORT_MISSED_EVENTS), 0);
	KUNIT_EXPECT_EQ(test, next_cause(f), 0);
	KUNIT_EXPECT_EQ(test, f->wc.opcode, IB_WC_RECV);
	KUNIT_EXPECT_STREQ(test, (char *)f->local, "sent from the stack");
}

struct tally {
	struct task_struct *task;
	u32 bytes;
};

static void count_slice(void *data, const struct ib_qp *qp, u64 wr_id, u32 opcode, u32 peer,
			u32 offset, u32 length)
{
	struct tally *tally = data;

	if (current == tally->task && in_task())
		tally->bytes += length;
}

static void caller_with_interrupts_off_copies_little(struct kunit *test)
{
	struct tally tally = { .task = current };
	struct fixture *f = test->priv;

	map_mr(f, f->remote, BUF_SIZE, SZ_4K);
	KUNIT_ASSERT_EQ(test, register_mr(f), 0);
	if (register_trace_lb_execute(count_slice, &tally))
		kunit_skip(test, "the kernel has no tracepoints");
	KUNIT_EXPECT_EQ(test, read_mr(f, f->mr->iova, BUF_SIZE, f->mr->rkey), 0);
	unregister_trace_lb_execute(count_slice, &tally);
	tracepoint_synchronize_unregister();

	KUNIT_EXPECT_EQ(test, tally.bytes, SZ_16K);
	KUNIT_EXPECT_EQ(test, memcmp(f->local, f->remote, BUF_SIZE), 0);
}

static void destroy_qp(struct fixture *f)
{
	ib_destroy_qp(f->qp);
	f->qp = NULL;
}

static void pooled_cq_follows_its_vector(struct kunit *test)
{
	struct ib_rdma_wr empty = { .wr.opcode = IB_WR_RDMA_WRITE };
	struct ib_cq_init_attr init = { .cqe = DEPTH };
	struct fixture *f = test->priv;

	if (IS_ENABLED(CONFIG_PREEMPT_RT) || !cpu_online(0) || !cpu_online(1))
		kunit_skip(test, "needs two CPUs, and handlers that run in interrupts");
	destroy_qp(f);
	for (; init.comp_vector < 2; init.comp_vector++) {
		ib_destroy_cq(f->cq);
		f->cq = ib_create_cq(f->ibdev, on_completion, NULL, f, &init);
		KUNIT_ASSERT_NOT_ERR_OR_NULL(test, f->cq);
		f->qp = make_qp(f);
		reconnect(f);

		/* A CQ from the real pool has the core's handler, which tells no CPU. */
		f->cq->shared = true;
		KUNIT_ASSERT_EQ(test, ib_req_notify_cq(f->cq, IB_CQ_NEXT_COMP), 0);
		post(f, &empty.wr);
		/* This must see the handler out. */
		destroy_qp(f);
		f->cq->shared = false;
		KUNIT_EXPECT_TRUE(test, try_wait_for_completion(&f->notified));
		KUNIT_EXPECT_EQ(test, f->notified_on, init.comp_vector);
	}
}

static void on_event(struct ib_event *event, void *context)
{
	complete(context);
}

static void set_running(struct lb_qp *qp, bool running)
{
	spin_lock_irq(&qp->sq.lock);
	WRITE_ONCE(qp->sq.running, running);
	spin_unlock_irq(&qp->sq.lock);
}

/* The owner may take the event to mean that its buffers are left alone. */
static void event_waits_for_the_runner(struct kunit *test)
{
	struct fixture *f = test->priv;
	struct lb_qp *qp = to_lb_qp(f->qp);

	f->qp->qp_context = &f->notified;
	f->qp->event_handler = on_event;
	set_running(qp, true);
	lb_qp_break(qp, IB_EVENT_QP_FATAL);
	KUNIT_EXPECT_EQ(test, wait_for_completion_timeout(&f->notified, HZ / 10), 0);
	set_running(qp, false);
	KUNIT_EXPECT_GT(test, wait_for_completion_timeout(&f->notified,
							  usecs_to_jiffies(PATIENCE_US)), 0);
}

static void bad_list_posts_nothing(struct kunit *test)
{
	struct fixture *f = test->priv;
	struct ib_sge sge = dma_sge(f, f->local, 65);
	struct ib_send_wr last = { .opcode = IB_WR_SEND, .sg_list = &sge, .num_sge = 3 };
	struct ib_rdma_wr first = { .wr = { .opcode = IB_WR_RDMA_WRITE, .next = &last } };
	struct ib_recv_wr recv = { .sg_list = &sge, .num_sge = 3 };
	const struct ib_send_wr *bad;

	KUNIT_EXPECT_EQ(test, ib_post_send(f->qp, &first.wr, &bad), -EINVAL);
	KUNIT_EXPECT_PTR_EQ(test, bad, &first.wr);
	last.num_sge = 1;
	last.send_flags = IB_SEND_INLINE;
	KUNIT_EXPECT_EQ(test, ib_post_send(f->qp, &first.wr, NULL), -EINVAL);
	/* A list with no end is longer than any queue. */
	first.wr.next = &first.wr;
	KUNIT_EXPECT_EQ(test, ib_post_send(f->qp, &first.wr, NULL), -ENOMEM);
	KUNIT_EXPECT_EQ(test, ib_poll_cq(f->cq, 1, &f->wc), 0);

	KUNIT_EXPECT_EQ(test, ib_post_recv(f->qp, &recv, NULL), -EINVAL);
	recv = (struct ib_recv_wr) { .next = &recv };
	KUNIT_EXPECT_EQ(test, ib_post_recv(f->qp, &recv, NULL), -ENOMEM);
}

static void destroyed_qp_leaves_no_completion(struct kunit *test)
{
	struct ib_rdma_wr empty = { .wr.opcode = IB_WR_RDMA_WRITE };
	struct fixture *f = test->priv;
	struct ib_qp *other = make_qp(f);

	connect_to(f, other, other->qp_num);
	for (empty.wr.wr_id = 0; empty.wr.wr_id < 4; empty.wr.wr_id++)
		KUNIT_EXPECT_EQ(test, 0, ib_post_send(empty.wr.wr_id % 2 ? other : f->qp,
						      &empty.wr, NULL));
	ib_destroy_qp(other);

	KUNIT_EXPECT_TRUE(test, !next_cause(f) && f->wc.wr_id == 0);
	KUNIT_EXPECT_TRUE(test, !next_cause(f) && f->wc.wr_id == 2);
	KUNIT_EXPECT_EQ(test, ib_poll_cq(f->cq, 1, &f->wc), 0);
}

/* Going round all numbers takes too long, so this turns the table's hand back. */
static void heir_of_a_number_is_a_stranger(struct kunit *test)
{
	struct ib_rdma_wr empty = { .wr.opcode = IB_WR_RDMA_WRITE };
	struct fixture *f = test->priv;
	struct ib_qp *heir = make_qp(f);
	u32 number = heir->qp_num;

	connect_to(f, f->qp, number);
	ib_destroy_qp(heir);
	lb_qps.next_id = number;
	heir = make_qp(f);
	KUNIT_EXPECT_EQ(test, heir->qp_num, number);
	connect_to(f, heir, f->qp->qp_num);

	KUNIT_EXPECT_EQ(test, ib_post_send(heir, &empty.wr, NULL), 0);
	KUNIT_EXPECT_EQ(test, next_cause(f), LB_CAUSE_PEER_ELSEWHERE);
	connect_to(f, heir, f->qp->qp_num);
	KUNIT_EXPECT_EQ(test, run(f, &empty.wr), LB_CAUSE_PEER_ABSENT);
	ib_destroy_qp(heir);
}

static void shared_receive_queue(struct kunit *test)
{
	struct ib_srq_init_attr init = { .attr = { .max_wr = DEPTH, .max_sge = 1 } };
	struct ib_send_wr send = { .opcode = IB_WR_SEND };
	struct ib_recv_wr recv = { .wr_id = 9 };
	struct fixture *f = test->priv;

	f->srq = ib_create_srq(f->pd, &init);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, f->srq);
	ib_destroy_qp(f->qp);
	f->qp = NULL;
	f->qp = make_qp(f);
	reconnect(f);

	KUNIT_EXPECT_EQ(test, ib_post_recv(f->qp, &recv, NULL), -EINVAL);
	KUNIT_EXPECT_EQ(test, ib_post_srq_recv(f->srq, &recv, NULL), 0);
	KUNIT_EXPECT_EQ(test, run(f, &send), 0);
	KUNIT_EXPECT_EQ(test, f->wc.wr_id, 9);
}

static void modify_and_query_ah(struct kunit *test)
{
	struct fixture *f = test->priv;
	struct ib_ah *ah = rdma_create_ah(f->pd, &f->address, 0);
	struct rdma_ah_attr got;

	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, ah);
	f->address.grh.dgid.raw[15] ^= 1;
	f->address.grh.flow_label = 0x12345;
	KUNIT_EXPECT_EQ(test, rdma_modify_ah(ah, &f->address), 0);
	KUNIT_EXPECT_EQ(test, rdma_query_ah(ah, &got), 0);
	KUNIT_EXPECT_MEMEQ(test, &got.grh.dgid, &f->address.grh.dgid, sizeof(union ib_gid));
	KUNIT_EXPECT_EQ(test, got.grh.flow_label, 0x12345);
	rdma_destroy_ah(ah, 0);
}

static struct kunit_case verbs_cases[] = {
	KUNIT_CASE(fast_registration),
	KUNIT_CASE(registration_stays_until_invalidated),
	KUNIT_CASE(read_with_invalidate),
	KUNIT_CASE(local_dma_key_is_no_remote_key),
	KUNIT_CASE(masked_atomics),
	KUNIT_CASE(inline_send_waits_for_its_receive),
	KUNIT_CASE(caller_with_interrupts_off_copies_little),
	KUNIT_CASE(pooled_cq_follows_its_vector),
	KUNIT_CASE(event_waits_for_the_runner),
	KUNIT_CASE(bad_list_posts_nothing),
	KUNIT_CASE(destroyed_qp_leaves_no_completion),
	KUNIT_CASE(heir_of_a_number_is_a_stranger),
	KUNIT_CASE(shared_receive_queue),
	KUNIT_CASE(modify_and_query_ah),
	{}
};

static struct kunit_suite verbs_suite = {
	.name = "rdma_loopback_verbs",
	.init = verbs_init,
	.exit = verbs_exit,
	.test_cases = verbs_cases,
};

kunit_test_suite(verbs_suite);
