// SPDX-License-Identifier: GPL-2.0
/*
 * try_verb DEVICE WHAT [NUMBER...]: does one thing that adapters differ in, and prints "ok", an
 * errno's name or a completion's status. The table at the end says what the numbers mean.
 */
#include <errno.h>
#include <poll.h>
#include <stdalign.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <infiniband/verbs.h>

#include "must.h"

#define need(condition) must(!(condition), #condition)

#define PORT		1
#define BUFFER_SIZE	65536
#define MOST_SGES	32
#define ACCESS		(IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | \
			 IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC)

static struct ibv_context *context;
static struct ibv_comp_channel *channel;
static struct ibv_pd *pd;
static struct ibv_cq *cq;
static struct ibv_mr *mr;
static alignas(BUFFER_SIZE) char buffer[BUFFER_SIZE];
static long a, b;

static void tell(int err)
{
	puts(err ? strerrorname_np(err) : "ok");
}

static void tell_made(const void *object)
{
	tell(object ? 0 : errno);
}

static struct ibv_qp *make_qp(enum ibv_qp_type type, struct ibv_qp_cap cap)
{
	struct ibv_qp_init_attr attr = {
		.send_cq = cq, .recv_cq = cq, .qp_type = type, .cap = cap, .sq_sig_all = 1,
	};

	return ibv_create_qp(pd, &attr);
}

/* To itself. Returns an errno. */
static int connect_qp(struct ibv_qp *qp, int reads_out, int reads_in)
{
	struct ibv_qp_attr attr = {
		.qp_state = IBV_QPS_INIT, .port_num = PORT, .qp_access_flags = ACCESS,
		.path_mtu = IBV_MTU_1024, .dest_qp_num = qp->qp_num, .timeout = 14,
		.max_rd_atomic = reads_out, .max_dest_rd_atomic = reads_in,
		.ah_attr = { .is_global = 1, .port_num = PORT, .grh.hop_limit = 1 },
	};
	struct ibv_port_attr port;
	int err;

	need(!ibv_query_port(context, PORT, &port));
	attr.ah_attr.dlid = port.lid;
	need(!ibv_query_gid(context, PORT, 0, &attr.ah_attr.grh.dgid));
	need(!ibv_modify_qp(qp, &attr, IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT |
				       IBV_QP_ACCESS_FLAGS));
	attr.qp_state = IBV_QPS_RTR;
	err = ibv_modify_qp(qp, &attr, IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU |
				       IBV_QP_DEST_QPN | IBV_QP_RQ_PSN | IBV_QP_MIN_RNR_TIMER |
				       IBV_QP_MAX_DEST_RD_ATOMIC);
	attr.qp_state = IBV_QPS_RTS;
	return err ?: ibv_modify_qp(qp, &attr, IBV_QP_STATE | IBV_QP_SQ_PSN | IBV_QP_TIMEOUT |
					       IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
					       IBV_QP_MAX_QP_RD_ATOMIC);
}

static struct ibv_qp *connected_qp(int sges, int inline_bytes)
{
	struct ibv_qp_cap cap = { 16, 1, sges, 1, inline_bytes };
	struct ibv_qp *qp = make_qp(IBV_QPT_RC, cap);

	need(qp && !connect_qp(qp, 1, 1));
	return qp;
}

static struct ibv_wc next_completion(void)
{
	struct ibv_wc wc;

	while (!ibv_poll_cq(cq, 1, &wc))
		;
	return wc;
}

/* Each SGE has the buffer's first @length bytes. The remote ones are its second half. */
static void post(struct ibv_qp *qp, enum ibv_wr_opcode opcode, int sges, long length, int flags)
{
	struct ibv_sge sge[MOST_SGES];
	struct ibv_send_wr *bad, wr = {
		.opcode = opcode, .sg_list = sge, .num_sge = sges, .send_flags = flags,
		.wr.rdma = { (uintptr_t)buffer + BUFFER_SIZE / 2, mr->rkey },
	};

	for (int i = 0; i < sges; i++)
		sge[i] = (struct ibv_sge){ (uintptr_t)buffer, length, mr->lkey };
	need(!ibv_post_send(qp, &wr, &bad));
}

static void tell_completion(void)
{
	puts(ibv_wc_status_str(next_completion().status));
}

static void try_qp(void)
{
	tell_made(make_qp(a, (struct ibv_qp_cap){ b, 1, 1, 1, 0 }));
}

static void try_sges(void)
{
	tell_made(make_qp(IBV_QPT_RC, (struct ibv_qp_cap){ 1, 1, a, b, 0 }));
}

static void try_inline(void)
{
	if (!make_qp(IBV_QPT_RC, (struct ibv_qp_cap){ 1, 1, 1, 1, a }))
		return tell(errno);
	for (int i = 0; i < a; i++)
		buffer[i] = i % 251 + 1;
	post(connected_qp(1, a), IBV_WR_RDMA_WRITE, 1, a, IBV_SEND_INLINE);
	need(!next_completion().status && !memcmp(buffer, buffer + BUFFER_SIZE / 2, a + 1));
	tell(0);
}

static void try_spare_inline(void)
{
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;

	need(!ibv_query_qp(connected_qp(1, 0), &attr, IBV_QP_CAP, &init));
	printf("%u\n", attr.cap.max_inline_data);
}

static void try_reads(void)
{
	tell(connect_qp(make_qp(IBV_QPT_RC, (struct ibv_qp_cap){ 1, 1, 1, 1, 0 }), a, b));
}

/* The length is looked at before the keys, so no such buffer is needed. */
static void try_message(void)
{
	post(connected_qp(1, 0), IBV_WR_RDMA_WRITE, 1, a, 0);
	tell_completion();
}

static void try_read_sges(void)
{
	post(connected_qp(a, 0), IBV_WR_RDMA_READ, a, 8, 0);
	tell_completion();
}

/* It follows a WRITE in one list, and that runs even if the rest is refused. */
static void try_atomic(void)
{
	struct ibv_sge sge = { (uintptr_t)buffer, 8, mr->lkey };
	struct ibv_send_wr *bad, add = {
		.opcode = IBV_WR_ATOMIC_FETCH_AND_ADD, .sg_list = &sge, .num_sge = 1,
		.wr.atomic = { .remote_addr = sge.addr + 8, .compare_add = 1, .rkey = mr->rkey },
	};
	struct ibv_send_wr write = { .opcode = IBV_WR_RDMA_WRITE, .next = &add };
	int err = ibv_post_send(connected_qp(1, 0), &write, &bad);

	need(!next_completion().status && (!err || bad == &add));
	if (err)
		tell(err);
	else
		tell_completion();
}

/* A request with a bad key fails, and the receive is flushed. */
static void try_failure(void)
{
	struct ibv_qp *qp = connected_qp(1, 0);
	struct ibv_recv_wr wr = { .wr_id = 1 }, *bad;

	need(!ibv_post_recv(qp, &wr, &bad));
	post(qp, IBV_WR_RDMA_WRITE, 1, 2 * BUFFER_SIZE, 0);
	for (int i = 0; i < 2; i++) {
		struct ibv_wc wc = next_completion();

		need(wc.status && wc.qp_num == qp->qp_num);
		printf("%s %#x %#x%s", wc.wr_id ? "recv" : "send", wc.opcode, wc.byte_len,
		       i ? "\n" : " ");
	}
}

static void try_mr(void)
{
	tell_made(ibv_reg_mr(pd, buffer + a, b, 0));
}

static void try_paging(void)
{
	tell_made(ibv_reg_mr(pd, buffer, BUFFER_SIZE, IBV_ACCESS_ON_DEMAND));
}

static void try_window(void)
{
	tell_made(ibv_alloc_mw(pd, IBV_MW_TYPE_2));
}

static void try_srq(void)
{
	struct ibv_srq_init_attr attr = { .attr = { .max_wr = a, .max_sge = b } };

	tell_made(ibv_create_srq(pd, &attr));
}

static void try_srq_resize(void)
{
	struct ibv_srq_init_attr attr = { .attr = { .max_wr = 1, .max_sge = 1 } };
	struct ibv_srq *srq = ibv_create_srq(pd, &attr);

	need(srq);
	tell(ibv_modify_srq(srq, &(struct ibv_srq_attr){ .max_wr = 100 }, IBV_SRQ_MAX_WR));
}

static void try_group(void)
{
	union ibv_gid gid = { .raw = { 0xff, 0x12, [15] = 1 } };
	int err = 0;

	for (int i = 0; i < a && !err; i++)
		err = ibv_attach_mcast(make_qp(IBV_QPT_UD, (struct ibv_qp_cap){ 1, 1, 1, 1, 0 }),
				       &gid, 0xc001);
	tell(err);
}

static void try_cq(void)
{
	tell_made(ibv_create_cq(context, a, NULL, NULL, 0));
}

static void try_cq_ex(void)
{
	struct ibv_cq_init_attr_ex attr = { .cqe = 1, .wc_flags = a };

	tell_made(ibv_create_cq_ex(context, &attr));
}

static void try_qp_ex(void)
{
	struct ibv_qp_init_attr_ex attr = {
		.send_cq = cq, .recv_cq = cq, .qp_type = IBV_QPT_RC, .cap = { 1, 1, 1, 1, 0 },
		.comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
		.pd = pd, .send_ops_flags = IBV_QP_EX_WITH_SEND | a,
	};

	tell_made(ibv_create_qp_ex(context, &attr));
}

static long now_us(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static bool takes_event(int wait_ms)
{
	struct ibv_cq *from;
	void *unused;

	if (!poll(&(struct pollfd){ channel->fd, POLLIN, 0 }, 1, wait_ms))
		return false;
	need(!ibv_get_cq_event(channel, &from, &unused));
	ibv_ack_cq_events(cq, 1);
	return true;
}

/*
 * Returns whether an event has followed @count completions before the period was over. One
 * that comes by the count is there when the post returns.
 */
static bool event_is_early(struct ibv_qp *qp, int count)
{
	long start = now_us();
	bool early;

	need(!ibv_req_notify_cq(cq, 0));
	for (int i = 0; i < count; i++)
		post(qp, IBV_WR_RDMA_WRITE, 1, 8, 0);
	need(takes_event(20000));
	early = now_us() - start < b;
	for (int i = 0; i < count; i++)
		need(!next_completion().status);
	need(!takes_event(0));
	return early;
}

/* A slow machine can make any event late, but none early. */
static void try_moderation(void)
{
	struct ibv_modify_cq_attr attr = { IBV_CQ_ATTR_MODERATE, { a, b } };
	struct ibv_qp *qp = connected_qp(1, 0);
	int err = ibv_modify_cq(cq, &attr), tries = 0;
	struct ibv_device_attr_ex device;

	if (err)
		return tell(err);
	need(!ibv_query_device_ex(context, NULL, &device));
	need(device.cq_mod_caps.max_cq_count >= a && device.cq_mod_caps.max_cq_period >= b);
	while (!event_is_early(qp, a))
		need(++tries < 2000);
	for (int i = 0; i < 20; i++)
		need(!event_is_early(qp, a - 1));

	/* A CQ may go while it holds an event back. */
	need(!ibv_req_notify_cq(cq, 0));
	post(qp, IBV_WR_RDMA_WRITE, 1, 8, 0);
	need(!ibv_destroy_qp(qp) && !ibv_destroy_cq(cq));
	tell(0);
}

static const struct {
	const char *name;
	void (*try)(void);
} tries[] = {
	{ "atomic", try_atomic },
	{ "cq", try_cq },			/* entries */
	{ "cq_ex", try_cq_ex },			/* wc_flags */
	{ "failure", try_failure },
	{ "group", try_group },			/* QPs */
	{ "inline", try_inline },		/* bytes */
	{ "message", try_message },		/* bytes */
	{ "moderation", try_moderation },	/* count, period */
	{ "mr", try_mr },			/* offset in a page, bytes */
	{ "paging", try_paging },
	{ "qp", try_qp },			/* type, depth */
	{ "qp_ex", try_qp_ex },			/* further send_ops_flags */
	{ "read_sges", try_read_sges },		/* SGEs */
	{ "reads", try_reads },			/* max_rd_atomic, max_dest_rd_atomic */
	{ "sges", try_sges },			/* of a request, of a receive */
	{ "spare_inline", try_spare_inline },
	{ "srq", try_srq },			/* depth, SGEs */
	{ "srq_resize", try_srq_resize },
	{ "window", try_window },
};

int main(int argc, char **argv)
{
	struct ibv_device **device = ibv_get_device_list(NULL);
	size_t i = 0;

	need(argc >= 3 && device);
	while (*device && strcmp(ibv_get_device_name(*device), argv[1]))
		device++;
	while (i < sizeof(tries) / sizeof(*tries) && strcmp(tries[i].name, argv[2]))
		i++;
	need(*device && i < sizeof(tries) / sizeof(*tries));
	a = argc > 3 ? strtol(argv[3], NULL, 0) : 0;
	b = argc > 4 ? strtol(argv[4], NULL, 0) : 0;

	context = ibv_open_device(*device);
	need(context);
	pd = ibv_alloc_pd(context);
	channel = ibv_create_comp_channel(context);
	cq = ibv_create_cq(context, 64, NULL, channel, 0);
	mr = pd ? ibv_reg_mr(pd, buffer, BUFFER_SIZE, ACCESS) : NULL;
	need(channel && cq && mr);
	tries[i].try();
}
