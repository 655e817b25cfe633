// SPDX-License-Identifier: GPL-2.0
/*
 * bench_shapes DEVICE GID-INDEX SHAPE BYTES
 *
 * Prints the thousands of requests that complete in a second, for one way of using the verbs.
 * A thread has both ends of its QPs. It posts a burst, signals its last request, and polls.
 */
#include <pthread.h>
#include <string.h>
#include <sys/param.h>

#include "bench.h"
#include "lib/window.h"
#include "lib/xrc.h"

#define BURST 32
#define MOST_SGES 16
#define MOST_THREADS 4

static const struct shape {
	const char *name;
	enum ibv_wr_opcode opcode;	/* a WRITE, unless it is given */
	enum ibv_qp_type type;
	int flags, access;
	unsigned int sges, pairs, threads;
	bool list, extended, window, srq;
} shapes[] = {
	{ .name = "write" },
	{ "list", .list = true },
	{ "wr", .extended = true },
	{ "inline", .flags = IBV_SEND_INLINE },
	{ "sges", .sges = MOST_SGES },
	{ "window", .window = true },
	{ "paging", .access = ACCESS_ALL | IBV_ACCESS_ON_DEMAND },
	{ "uc", .type = IBV_QPT_UC },
	{ "xrc", .type = IBV_QPT_XRC_SEND },
	{ "read", IBV_WR_RDMA_READ, .type = IBV_QPT_RC },
	{ "atomic", IBV_WR_ATOMIC_FETCH_AND_ADD, .type = IBV_QPT_RC },
	{ "send", IBV_WR_SEND, .type = IBV_QPT_RC },
	{ "srq", IBV_WR_SEND, .srq = true },
	{ "ud", IBV_WR_SEND, .type = IBV_QPT_UD },
	{ "qps", .pairs = 5000 },
	{ "threads", .threads = MOST_THREADS },
}, *shape;

/* All QPs have the first pair's memory, so that only their own number varies. */
static struct pair {
	struct endpoint from, to;
	unsigned long bursts;		/* that have not completed */
	double rate;			/* of the thread that has started with this pair */
} *pairs;

static struct ep_opts opts;
static __u32 bytes, srq_num;
static __thread struct pair *own;

static void open_pair(struct pair *pair)
{
	struct ep_opts far = opts;

	if (shape->srq)
		far.srq = srq_open(opts.pd, BURST);
	if (shape->type == IBV_QPT_XRC_SEND) {
		far.type = IBV_QPT_XRC_RECV;
		far.xrcd = open_domain(opts.pd->context, -1);
		must(far.xrcd);
	}
	ep_open(&pair->from, &opts);
	ep_open(&pair->to, &far);
	pair_connect(&pair->from, &pair->to);

	if (far.xrcd) {
		struct ibv_srq *srq = create_xrc_srq(far.xrcd, &pair->to);

		must(srq && !ibv_get_srq_num(srq, &srq_num));
	}
	if (shape->window) {
		struct ibv_mw *window = window_alloc(opts.pd, IBV_MW_TYPE_2);

		must(binds(&pair->to, window, 0, bytes, ACCESS_REMOTE));
		pair->from.peer.rkey = window->rkey;
	}
}

static void post_extended(struct endpoint *ep, const struct ibv_send_wr *wr)
{
	struct ibv_qp_ex *qp = start_request(ep);

	qp->wr_id = wr->wr_id;
	qp->wr_flags = wr->send_flags;
	ibv_wr_rdma_write(qp, wr->wr.rdma.rkey, wr->wr.rdma.remote_addr);
	ibv_wr_set_sge_list(qp, wr->num_sge, wr->sg_list);
	must(!ibv_wr_complete(qp));
}

static void describe_burst(struct request *burst, struct ibv_sge *sges)
{
	unsigned int count = shape->sges ?: 1;

	for (unsigned int i = 0; i < count; i++)
		sges[i] = ep_sge(&pairs->from, i * (bytes / count), bytes / count);
	for (int i = 0; i < BURST; i++) {
		struct ibv_send_wr *wr = &burst[i].wr;

		request_init(&burst[i], &pairs->from, shape->opcode, own - pairs, 0, bytes);
		wr->sg_list = sges;
		wr->num_sge = count;
		wr->send_flags = shape->flags | (i == BURST - 1 ? IBV_SEND_SIGNALED : 0);
		wr->qp_type.xrc.remote_srqn = srq_num;
		if (shape->list && i < BURST - 1)
			wr->next = &burst[i + 1].wr;
	}
}

/* Any thread may poll another's completion. */
static void await_burst(int receives)
{
	struct ibv_wc wc[BURST + 1];

	while (receives || __atomic_load_n(&own->bursts, __ATOMIC_RELAXED)) {
		for (int i = ibv_poll_cq(opts.cq, BURST + 1, wc); i-- > 0;) {
			must(!wc[i].status);
			if (wc[i].opcode & IBV_WC_RECV)
				receives--;
			else
				__atomic_sub_fetch(&pairs[wc[i].wr_id].bursts, 1, __ATOMIC_RELAXED);
		}
	}
}

static void run_burst(void)
{
	static __thread struct ibv_sge sges[MOST_SGES];
	static __thread struct request burst[BURST];
	int receives = takes_recv(shape->opcode) ? BURST : 0;

	if (!burst->wr.sg_list)
		describe_burst(burst, sges);
	if (shape->pairs) {
		own = &pairs[(own - pairs + 1) % shape->pairs];
		burst[BURST - 1].wr.wr_id = own - pairs;
	}
	for (int i = 0; i < receives; i++)
		post_recv(&own->to, 0, 0, GRH_SIZE + bytes);
	own->bursts = 1;
	for (int i = 0; i < (shape->list ? 1 : BURST); i++)
		if (shape->extended)
			post_extended(&own->from, &burst[i].wr);
		else
			post(&own->from, &burst[i]);
	await_burst(receives);
}

static void *run_thread(void *pair)
{
	own = pair;
	((struct pair *)pair)->rate = calls_per_second(run_burst) * BURST;
	return NULL;
}

int main(int argc, char **argv)
{
	const struct shape *end = shapes + sizeof(shapes) / sizeof(*shapes);
	pthread_t threads[MOST_THREADS];
	unsigned int count;
	double total = 0;

	if (argc != 5)
		errx(2, "usage: bench_shapes DEVICE GID-INDEX SHAPE BYTES");
	for (shape = shapes; strcmp(shape->name, argv[3]);)
		if (++shape == end)
			errx(2, "there is no shape '%s'", argv[3]);
	bytes = number(argv[4], 1);
	opts = (struct ep_opts) {
		.gid_index = number(argv[2], 0),
		.pd = open_pd(argv[1]),
		.type = shape->type,
		.size = GRH_SIZE + bytes,
		.depth = BURST,
		.sge = shape->sges ?: 1,
		.max_inline = shape->flags & IBV_SEND_INLINE ? bytes : 1,
		.access = shape->access,
		.send_ops = shape->extended ? IBV_QP_EX_WITH_RDMA_WRITE : 0,
	};
	opts.cq = ibv_create_cq(opts.pd->context, 2 * BURST, NULL, NULL, 0);

	count = MAX(shape->pairs ?: shape->threads, 1);
	pairs = calloc(count, sizeof(*pairs));
	must(opts.cq && pairs);
	for (unsigned int i = 0; i < count; i++) {
		open_pair(&pairs[i]);
		opts.size = 1;
	}

	count = shape->threads ?: 1;
	for (unsigned int i = 0; i < count; i++)
		must(!pthread_create(&threads[i], NULL, run_thread, &pairs[i]));
	for (unsigned int i = 0; i < count; i++) {
		must(!pthread_join(threads[i], NULL));
		total += pairs[i].rate;
	}
	printf("%f\n", total / 1000);
	return 0;
}
