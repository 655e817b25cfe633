// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "endpoint.h"

/* Load the providers once, before the harness forks a process for each test. */
static void __attribute__((constructor)) load_providers(void)
{
	struct ibv_device **list = ibv_get_device_list(NULL);

	if (list)
		ibv_free_device_list(list);
}

const char *default_device(void)
{
	return getenv("RDMA_DEVICE") ?: "lo";
}

struct ibv_context *open_device(const char *name)
{
	struct ibv_device **list = ibv_get_device_list(NULL), **dev;
	struct ibv_context *ctx;

	must(list);
	name = name ?: default_device();
	for (dev = list; *dev; dev++)
		if (!strcmp(ibv_get_device_name(*dev), name))
			break;
	must(*dev || complain("there is no RDMA device named %s", name));

	ctx = ibv_open_device(*dev);
	must(ctx);
	must(!fcntl(ctx->async_fd, F_SETFL, O_NONBLOCK));
	ibv_free_device_list(list);
	return ctx;
}

struct ibv_pd *open_pd(const char *device)
{
	struct ibv_pd *pd = ibv_alloc_pd(open_device(device));

	must(pd);
	return pd;
}

static void apply_defaults(struct ep_opts *opts)
{
	opts->type = opts->type ?: IBV_QPT_RC;
	opts->size = opts->size ?: 16 * KIB;
	opts->depth = opts->depth ?: 16;
	opts->sge = opts->sge ?: 4;
	opts->max_inline = opts->max_inline ?: 64;
	opts->access = opts->access ?: ACCESS_ALL;
}

static struct ibv_cq *get_cq(struct endpoint *ep)
{
	struct ibv_cq *cq = ep->opts.cq;

	cq = cq ?: ibv_create_cq(ep->ctx, ep->opts.depth, NULL, NULL, 0);
	must(cq);
	return cq;
}

static void create_qp(struct endpoint *ep)
{
	const struct ep_opts *opts = &ep->opts;
	struct ibv_qp_init_attr_ex init = {
		.send_cq = ep->scq,
		.recv_cq = ep->rcq,
		.srq = opts->srq,
		.cap = {
			.max_send_wr = opts->depth,
			.max_recv_wr = opts->depth,
			.max_send_sge = opts->sge,
			.max_recv_sge = opts->sge,
			.max_inline_data = opts->max_inline,
		},
		.qp_type = opts->type,
		.sq_sig_all = opts->signal_all,
		.comp_mask = opts->xrcd ? IBV_QP_INIT_ATTR_XRCD : IBV_QP_INIT_ATTR_PD,
		.pd = ep->pd,
		.xrcd = opts->xrcd,
		.send_ops_flags = opts->send_ops,
	};

	if (opts->send_ops)
		init.comp_mask |= IBV_QP_INIT_ATTR_SEND_OPS_FLAGS;
	ep->qp = ibv_create_qp_ex(ep->ctx, &init);
	must(ep->qp);
	ep->attr.cap = init.cap;
}

/* A sender waits endlessly for a receive, and half a minute for its peer. */
static const struct ibv_qp_attr default_attr = {
	.port_num = PORT,
	.qkey = QKEY,
	.qp_access_flags = ACCESS_REMOTE,
	.path_mtu = IBV_MTU_1024,
	.ah_attr = { .is_global = 1, .port_num = PORT, .grh.hop_limit = 64 },
	.max_rd_atomic = 4,
	.max_dest_rd_atomic = 4,
	.min_rnr_timer = 12,
	.rnr_retry = 7,
	.timeout = 20,
	.retry_cnt = 7,
};

void ep_open(struct endpoint *ep, const struct ep_opts *opts)
{
	struct ibv_port_attr port;

	*ep = (struct endpoint){ .attr = default_attr };
	if (opts)
		ep->opts = *opts;
	apply_defaults(&ep->opts);

	ep->pd = ep->opts.pd ?: open_pd(ep->opts.device);
	ep->ctx = ep->pd->context;
	ep->scq = get_cq(ep);
	ep->rcq = get_cq(ep);
	create_qp(ep);

	ep->size = ep->opts.size;
	ep->buf = buffer_alloc(ep->size);
	ep->mr = ep_register(ep, ep->pd, ep->opts.access);

	ep->attr.ah_attr.grh.sgid_index = ep->opts.gid_index;
	must(!ibv_query_gid(ep->ctx, PORT, ep->opts.gid_index, &ep->self.gid));
	ep->attr.ah_attr.is_global = !ep->opts.no_grh;
	must(!ibv_query_port(ep->ctx, PORT, &port));
	ep->self.lid = port.lid;
	ep->self.qpn = ep->qp->qp_num;
	ep->self.rkey = ep->mr->rkey;
	ep->self.addr = (uintptr_t)ep->buf;
}

/* A test that destroys the QP or the MR itself sets its pointer to NULL. */
void ep_close(struct endpoint *ep)
{
	must(!ep->qp || !ibv_destroy_qp(ep->qp));
	must(!ep->ah || !ibv_destroy_ah(ep->ah));
	must(!ep->mr || !ibv_dereg_mr(ep->mr));
	if (!ep->opts.cq) {
		must(!ibv_destroy_cq(ep->scq));
		must(!ibv_destroy_cq(ep->rcq));
	}
	/* Closing the context also frees whatever else the test made in it. */
	if (!ep->opts.pd)
		must(!ibv_close_device(ep->ctx));
	buffer_free(ep->buf, ep->size);
}

struct ibv_mr *ep_register(struct endpoint *ep, struct ibv_pd *pd, int access)
{
	struct ibv_mr *mr = ibv_reg_mr(pd, ep->buf, ep->size, access);

	must(mr);
	return mr;
}

struct ibv_srq *srq_open(struct ibv_pd *pd, __u32 depth)
{
	struct ibv_srq_init_attr init = { .attr = { .max_wr = depth, .max_sge = 4 } };
	struct ibv_srq *srq = ibv_create_srq(pd, &init);

	must(srq);
	return srq;
}

int required_attrs(enum ibv_qp_type type, enum ibv_qp_state to)
{
	bool ud = type == IBV_QPT_UD, rc = type == IBV_QPT_RC, target = type == IBV_QPT_XRC_RECV;

	switch (to) {
	case IBV_QPS_INIT:
		return IBV_QP_PKEY_INDEX | IBV_QP_PORT |
		       (ud ? IBV_QP_QKEY : IBV_QP_ACCESS_FLAGS);
	case IBV_QPS_RTR:
		if (ud)
			return 0;
		return IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
		       (rc || target ? IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER : 0);
	case IBV_QPS_RTS:
		if (!rc && type != IBV_QPT_XRC_SEND)
			return IBV_QP_SQ_PSN | (target ? IBV_QP_TIMEOUT : 0);
		return IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT |
		       IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC;
	default:
		return 0;
	}
}

int ep_modify(struct endpoint *ep, enum ibv_qp_state to, int mask)
{
	ep->attr.qp_state = to;
	return ibv_modify_qp(ep->qp, &ep->attr, IBV_QP_STATE | mask);
}

int ep_move(struct endpoint *ep, enum ibv_qp_state to)
{
	return ep_modify(ep, to, required_attrs(ep->qp->qp_type, to));
}

enum ibv_qp_state ep_state(struct endpoint *ep)
{
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;

	must(!ibv_query_qp(ep->qp, &attr, IBV_QP_STATE, &init));
	return attr.qp_state;
}

void ep_aim(struct endpoint *ep, const struct address *peer)
{
	ep->peer = *peer;
	ep->attr.dest_qp_num = peer->qpn;
	ep->attr.ah_attr.grh.dgid = peer->gid;
	ep->attr.ah_attr.dlid = peer->lid;
	if (ep->qp->qp_type != IBV_QPT_UD)
		return;

	must(!ep->ah || !ibv_destroy_ah(ep->ah));
	ep->ah = ibv_create_ah(ep->pd, &ep->attr.ah_attr);
	must(ep->ah);
}

void ep_bring_up(struct endpoint *ep, enum ibv_qp_state to)
{
	for (enum ibv_qp_state state = IBV_QPS_RESET; state <= to; state++)
		must(!ep_move(ep, state));
}

void ep_connect(struct endpoint *ep, const struct address *peer)
{
	ep_aim(ep, peer);
	ep_bring_up(ep, IBV_QPS_RTS);
}

void pair_connect(struct endpoint *a, struct endpoint *b)
{
	ep_connect(a, &b->self);
	ep_connect(b, &a->self);
}

void pair_open(struct endpoint *a, struct endpoint *b,
	       const struct ep_opts *opts)
{
	ep_open(a, opts);
	ep_open(b, opts);
	pair_connect(a, b);
}

void pair_close(struct endpoint *a, struct endpoint *b)
{
	/* In reverse, because b may have borrowed a's PD. */
	ep_close(b);
	ep_close(a);
}

void ep_blank(struct endpoint *ep)
{
	memset(ep->buf, BLANK, ep->size);
}
