// SPDX-License-Identifier: GPL-2.0
/*
 * The fuzzer's XRC objects. An XRC pair is a sending QP, its target, a handle on a
 * domain, and SRQs in that domain which complete on the pair's CQ. Pairs that open
 * the same file share a domain, and so can reach each other's SRQs.
 */
#include <sys/mman.h>
#include <unistd.h>

#include "fuzz.h"
#include "lib/xrc.h"

static int domain_file;
static __u32 bystander_srq_number;
static bool may_open_targets;

/* No request of ours may use this SRQ, whose buffer and CQ are the first bystander's. */
static void open_bystander_srq(struct endpoint *ep)
{
	struct ibv_sge sge = ep_sge(ep, 0, ep->size);
	struct ibv_recv_wr wr = { .sg_list = &sge, .num_sge = 1 }, *bad;
	struct ibv_xrcd *xrcd = open_domain(ep->ctx, -1);
	struct ibv_srq *srq;

	must(xrcd);
	srq = create_xrc_srq(xrcd, ep);
	must(srq && !ibv_get_srq_num(srq, &bystander_srq_number));
	must(!ibv_post_srq_recv(srq, &wr, &bad));
}

void xrc_init(void)
{
	const char *parameter = "/sys/module/rdma_loopback/parameters/xrc_open";

	if (provider_is_ours()) {
		domain_file = memfd_create("domain", 0);
		must(domain_file >= 0);
		open_bystander_srq(&bystanders[0]);
		may_open_targets = access(parameter, F_OK) || *read_file(parameter) == 'Y';
	} else {
		for (enum goal goal = FIRST_XRC_GOAL; goal < NR_GOALS; goal++)
			waive(goal);
	}
	if (!may_open_targets)
		waive(XRC_TARGET_OPENED);
}

static void open_xrc_srq(struct pair *pair, struct shared_queue *srq)
{
	struct ibv_srq_init_attr_ex init = {
		.comp_mask = IBV_SRQ_INIT_ATTR_TYPE | IBV_SRQ_INIT_ATTR_PD |
			     IBV_SRQ_INIT_ATTR_XRCD | IBV_SRQ_INIT_ATTR_CQ,
		.srq_type = IBV_SRQT_XRC,
		.pd = world.pd,
		.xrcd = pair->xrcd,
		.cq = pair->cq,
	};

	init.attr.max_wr = 1 + below(MAX_DEPTH);
	init.attr.max_sge = 1 + below(MAX_SGE);
	srq->srq = ibv_create_srq_ex(world.ctx, &init);
	must(srq->srq && !ibv_get_srq_num(srq->srq, &srq->number));
	srq->max_sge = init.attr.max_sge;
	scribbler_adopt(&srq->ring, 0);
}

/* Everything but the CQ and the sender. */
void xrc_open_receiver(struct pair *pair)
{
	struct ibv_qp_init_attr_ex init = {
		.qp_type = IBV_QPT_XRC_RECV,
		.comp_mask = IBV_QP_INIT_ATTR_XRCD,
	};
	struct queue_pair *target = &pair->end[1];

	pair->shares_domain = !one_in(4);
	pair->xrcd = open_domain(world.ctx, pair->shares_domain ? domain_file : -1);
	must(pair->xrcd);
	for (int i = 0; i < NR_SRQS; i++)
		open_xrc_srq(pair, &pair->srqs[i]);

	init.xrcd = pair->xrcd;
	target->qp = ibv_create_qp_ex(world.ctx, &init);
	must(target->qp);
	target->srq = pair->srqs;
}

/* The target has gone, so the SRQs are all that holds the domain. */
void xrc_close_receiver(struct pair *pair)
{
	for (int i = 0; i < NR_SRQS; i++) {
		must(ibv_close_xrcd(pair->xrcd) == EBUSY);
		must(!ibv_destroy_srq(pair->srqs[i].srq));
	}
	must(!ibv_close_xrcd(pair->xrcd));
}

static struct pair *pick_xrc_pair(void)
{
	return &world.pairs[NR_PAIRS - 1 - below(NR_XRC_PAIRS)];
}

/* Choose the SRQ of the next request. Mostly the target's @srq says which. */
__u32 xrc_aim(struct pair *pair)
{
	struct pair *other = pick_xrc_pair();
	struct queue_pair *target = &pair->end[1];
	bool shared = pair->shares_domain && other->shares_domain;

	if (one_in(3))
		target->srq = pick(pair->srqs);
	if (one_in(60))
		return bystander_srq_number;
	if (one_in(shared ? 10 : 60))
		return pick(other->srqs)->number;
	return target->srq->number;
}

/* Unlike any other SRQ, it can go while a QP takes receives from it. */
void replace_xrc_srq(void)
{
	struct pair *pair = pick_xrc_pair();
	struct shared_queue *srq = pick(pair->srqs);

	if (!pair->xrcd)
		return;
	must(!ibv_destroy_srq(srq->srq));
	open_xrc_srq(pair, srq);
	reach(XRC_SRQ_REPLACED);
}

/* The target lives on through its new handle. */
void reopen_xrc_target(void)
{
	struct pair *pair = pick_xrc_pair();
	struct queue_pair *target = &pair->end[1];
	struct ibv_qp *handle;

	if (!pair->xrcd)
		return;
	handle = open_target(pair->xrcd, target->qp->qp_num);
	must(may_open_targets ? !!handle : !handle && errno != EINTR);
	if (!handle)
		return;
	destroy_qp(target->qp);
	target->qp = handle;
	reach(XRC_TARGET_OPENED);
}
