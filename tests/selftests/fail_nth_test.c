// SPDX-License-Identifier: GPL-2.0
/*
 * Fail each allocation and each copy to or from user space of a verb in turn.
 * The test looks for pinned pages that stay behind, and kmemleak for memory.
 */
#include <fcntl.h>
#include <sys/mman.h>

#include "lib/ring.h"
#include "lib/selftest.h"
#include "lib/xrc.h"

#define FAIL_NTH "/proc/thread-self/fail-nth"
#define DEBUGFS "/sys/kernel/debug/"
#define MAX_STEPS 2000
/*
 * A verb does not allocate equally often in each call, so the number of a step
 * moves. One sweep misses a given step about one time in three.
 */
#define SWEEPS 8

static struct endpoint a, b;
static int control, step, error;
static bool injected;

static void arm(int nth)
{
	char text[16];

	must(pwrite(control, text, sprintf(text, "%d", nth), 0) > 0);
}

/*
 * The count is 0 once the fault has happened. If it has not, it may strike
 * either of the calls here instead.
 */
static void disarm(void)
{
	char text[16] = "";

	error = errno;
	injected = pread(control, text, sizeof(text) - 1, 0) > 0 && !atoi(text);
	while (pwrite(control, "0", 1, 0) < 0)
		must(errno == EFAULT || errno == ENOMEM);
}

#define faulty(call) ({		\
	typeof(call) __result;	\
				\
	arm(step);		\
	errno = 0;		\
	__result = (call);	\
	disarm();		\
	__result;		\
})

/* Each of these tries one verb, undoes it, and says whether it worked. */
static bool try_open_device(void)
{
	struct ibv_context *ctx = faulty(ibv_open_device(a.ctx->device));

	must(!ctx || !ibv_close_device(ctx));
	return ctx;
}

static bool try_alloc_pd(void)
{
	struct ibv_pd *pd = faulty(ibv_alloc_pd(a.ctx));

	must(!pd || !ibv_dealloc_pd(pd));
	return pd;
}

static bool register_pages(int pages)
{
	struct ibv_mr *mr = faulty(ibv_reg_mr(a.pd, a.buf, pages * getpagesize(), ACCESS_ALL));

	must(!mr || !ibv_dereg_mr(mr));
	return mr;
}

static bool try_reg_mr(void)
{
	return register_pages(3);
}

/* Its table does not fit in a page. */
static bool try_reg_large_mr(void)
{
	return register_pages(a.size / getpagesize());
}

static bool try_alloc_mw(void)
{
	struct ibv_mw *mw = faulty(ibv_alloc_mw(a.pd, IBV_MW_TYPE_2));

	must(!mw || !ibv_dealloc_mw(mw));
	return mw;
}

static bool try_create_ah(void)
{
	struct ibv_ah *ah = faulty(ibv_create_ah(a.pd, &a.attr.ah_attr));

	must(!ah || !ibv_destroy_ah(ah));
	return ah;
}

static bool try_create_cq(void)
{
	struct ibv_cq *cq = faulty(ibv_create_cq(a.ctx, 100, NULL, NULL, 0));

	must(!cq || !ibv_destroy_cq(cq));
	return cq;
}

static bool try_resize_cq(void)
{
	struct ibv_cq *cq = ibv_create_cq(a.ctx, 1, NULL, NULL, 0);
	int err;

	must(cq);
	err = faulty(ibv_resize_cq(cq, 100));
	must(!ibv_destroy_cq(cq));
	return !err;
}

static bool try_create_srq(void)
{
	struct ibv_srq_init_attr init = { .attr = { .max_wr = 16, .max_sge = 1 } };
	struct ibv_srq *srq = faulty(ibv_create_srq(a.pd, &init));

	must(!srq || !ibv_destroy_srq(srq));
	return srq;
}

static bool try_modify_srq(void)
{
	struct ibv_srq_attr attr = { .max_wr = 32 };
	struct ibv_srq *srq = srq_open(a.pd, 1);
	int err = faulty(ibv_modify_srq(srq, &attr, IBV_SRQ_MAX_WR));

	must(!ibv_destroy_srq(srq));
	return !err;
}

static struct ibv_qp *create_qp(enum ibv_qp_type type)
{
	struct ibv_qp_init_attr init = {
		.send_cq = a.scq, .recv_cq = a.rcq, .qp_type = type, .cap = { 1, 1, 1, 1 },
	};

	return ibv_create_qp(a.pd, &init);
}

static bool try_create_qp(void)
{
	struct ibv_qp *qp = faulty(create_qp(IBV_QPT_RC));

	must(!qp || !ibv_destroy_qp(qp));
	return qp;
}

static bool try_modify_qp(void)
{
	int err = faulty(ep_move(&a, IBV_QPS_RESET) ?: ep_move(&a, IBV_QPS_INIT) ?:
			 ep_move(&a, IBV_QPS_RTR) ?: ep_move(&a, IBV_QPS_RTS));

	pair_connect(&a, &b);
	return !err;
}

static bool try_query_qp(void)
{
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;

	return !faulty(ibv_query_qp(a.qp, &attr, IBV_QP_STATE, &init));
}

static bool try_attach_mcast(void)
{
	struct ibv_qp *qp = create_qp(IBV_QPT_UD);
	union ibv_gid group = gid_of("ff0e::1");
	int err;

	must(qp);
	err = faulty(ibv_attach_mcast(qp, &group, 0));
	must(err || !ibv_detach_mcast(qp, &group, 0));
	must(!ibv_destroy_qp(qp));
	return !err;
}

/* The request is in the ring even if the doorbell fails, and runs just once. */
static bool try_post_send(void)
{
	struct request req;
	int err;

	request_init(&req, &a, IBV_WR_RDMA_WRITE, 1, 0, KIB);
	err = faulty(try_post(&a, &req.wr));
	must(!doorbell(a.ctx, a.qp->handle));
	must(send_ok(&a, 1) && !poll_one(a.scq));
	return !err;
}

static bool try_rereg_mr(void)
{
	int err = faulty(ibv_rereg_mr(b.mr, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0, ACCESS_ALL));

	return !err;
}

static bool try_open_domain(void)
{
	struct ibv_xrcd_init_attr existing = {
		.comp_mask = IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS,
		.fd = memfd_create("domain", 0),
	};
	struct ibv_xrcd *xrcd;

	must(existing.fd >= 0);
	xrcd = faulty(open_domain(a.ctx, existing.fd));
	must(!xrcd || !ibv_close_xrcd(xrcd));
	/* Closing a file's domain succeeds even if a leaked count keeps it. */
	must(!ibv_open_xrcd(a.ctx, &existing) && errno == EAGAIN);
	close(existing.fd);
	return xrcd;
}

static struct ibv_xrcd *new_domain(void)
{
	struct ibv_xrcd *xrcd = open_domain(a.ctx, -1);

	must(xrcd);
	return xrcd;
}

static bool try_create_xrc_srq(void)
{
	struct ibv_xrcd *xrcd = new_domain();
	struct ibv_srq *srq = faulty(create_xrc_srq(xrcd, &a));

	must((!srq || !ibv_destroy_srq(srq)) && !ibv_close_xrcd(xrcd));
	return srq;
}

static struct ibv_qp *create_target(struct ibv_xrcd *xrcd)
{
	struct ibv_qp_init_attr_ex init = {
		.qp_type = IBV_QPT_XRC_RECV, .comp_mask = IBV_QP_INIT_ATTR_XRCD, .xrcd = xrcd,
	};

	return ibv_create_qp_ex(a.ctx, &init);
}

/* Without patch 16, a failure can leave the domain busy for good. */
static bool try_create_target(void)
{
	struct ibv_xrcd *xrcd = new_domain();
	struct ibv_qp *qp = faulty(create_target(xrcd));

	must((!qp || !ibv_destroy_qp(qp)) && !ibv_close_xrcd(xrcd));
	return qp;
}

static bool try_open_target(void)
{
	struct ibv_xrcd *xrcd = new_domain();
	struct ibv_qp *target = create_target(xrcd), *qp;

	must(target);
	qp = faulty(open_target(xrcd, target->qp_num));
	must((!qp || !ibv_destroy_qp(qp)) && !ibv_destroy_qp(target) && !ibv_close_xrcd(xrcd));
	return qp;
}

static long pinned_kib(void)
{
	return atol(strstr(read_file("/proc/self/status"), "VmPin:") + strlen("VmPin:"));
}

/* Without this the kernel spares every allocation that may sleep. */
static void spare_sleepers(bool spare)
{
	must(!write_file(DEBUGFS "failslab/ignore-gfp-wait", "%d", spare));
	must(!write_file(DEBUGFS "fail_page_alloc/ignore-gfp-wait", "%d", spare));
	must(!write_file(DEBUGFS "fail_page_alloc/ignore-gfp-highmem", "%d", spare));
}

FIXTURE(verb) {
};

FIXTURE_VARIANT(verb) {
	bool (*try)(void);
	bool needs_ours;
};

FIXTURE_VARIANT_ADD(verb, open_device) { .try = try_open_device };
FIXTURE_VARIANT_ADD(verb, alloc_pd) { .try = try_alloc_pd };
FIXTURE_VARIANT_ADD(verb, reg_mr) { .try = try_reg_mr };
FIXTURE_VARIANT_ADD(verb, reg_large_mr) { .try = try_reg_large_mr };
FIXTURE_VARIANT_ADD(verb, alloc_mw) { .try = try_alloc_mw };
FIXTURE_VARIANT_ADD(verb, create_ah) { .try = try_create_ah };
FIXTURE_VARIANT_ADD(verb, create_cq) { .try = try_create_cq };
FIXTURE_VARIANT_ADD(verb, resize_cq) { .try = try_resize_cq };
FIXTURE_VARIANT_ADD(verb, create_srq) { .try = try_create_srq };
FIXTURE_VARIANT_ADD(verb, modify_srq) { .try = try_modify_srq };
FIXTURE_VARIANT_ADD(verb, create_qp) { .try = try_create_qp };
FIXTURE_VARIANT_ADD(verb, modify_qp) { .try = try_modify_qp };
FIXTURE_VARIANT_ADD(verb, query_qp) { .try = try_query_qp };
FIXTURE_VARIANT_ADD(verb, attach_mcast) { .try = try_attach_mcast };
FIXTURE_VARIANT_ADD(verb, post_send) { .try = try_post_send };
FIXTURE_VARIANT_ADD(verb, rereg_mr) { try_rereg_mr, true };
FIXTURE_VARIANT_ADD(verb, open_domain) { try_open_domain, true };
FIXTURE_VARIANT_ADD(verb, create_xrc_srq) { try_create_xrc_srq, true };
FIXTURE_VARIANT_ADD(verb, create_target) { try_create_target, true };
FIXTURE_VARIANT_ADD(verb, open_target) { try_open_target, true };

FIXTURE_SETUP(verb)
{
	control = open(FAIL_NTH, O_RDWR);
	if (control < 0)
		SKIP(return, "the kernel lacks CONFIG_FAULT_INJECTION");
	if (variant->needs_ours && !provider_is_ours())
		SKIP(return, "rxe's provider lacks this verb");
	spare_sleepers(false);
	ASSERT_EQ(0, write_file(DEBUGFS "failslab/verbose", "0"));
	ASSERT_EQ(0, write_file(DEBUGFS "fail_page_alloc/verbose", "0"));
	ASSERT_EQ(0, write_file(DEBUGFS "fail_page_alloc/min-order", "0"));
	ASSERT_EQ(0, write_file(DEBUGFS "fail_usercopy/verbose", "0"));
}

FIXTURE_TEARDOWN(verb)
{
	spare_sleepers(true);
}

TEST_F(verb, fails_cleanly_at_each_step)
{
	size_t page = getpagesize();
	int faults = 0, failures = 0;
	bool worked;

	ep_open(&a, OPTS(.size = (page / sizeof(long) + 1) * page));
	ep_open(&b, NULL);
	pair_connect(&a, &b);
	for (int sweep = 0; sweep < SWEEPS; sweep++) {
		step = 0;
		do {
			ASSERT_LT(step++, MAX_STEPS);
			worked = variant->try();
			faults += injected;
			failures += !worked;
			ASSERT_TRUE(worked || (injected && error))
				TH_LOG("at step %d", step);
		} while (injected);
	}
	TH_LOG("%d faults, of which %d made the verb fail", faults, failures);
	/* Our provider's doorbell allocates and copies nothing. */
	ASSERT_EQ(variant->try == try_post_send && provider_is_ours(), !failures);
	ASSERT_TRUE(can_send(&a, &b));

	ASSERT_EQ(0, ibv_destroy_qp(a.qp) ?: ibv_dereg_mr(a.mr));
	ASSERT_EQ(0, ibv_close_device(a.ctx));
	ep_close(&b);
	ASSERT_EQ(0, pinned_kib());
}

TEST_HARNESS_MAIN
