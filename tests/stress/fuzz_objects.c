// SPDX-License-Identifier: GPL-2.0
/* Making, resizing and destroying the fuzzer's objects, whatever is in flight. */
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "fuzz.h"

/* Room for a region that takes the driver several turns to copy. */
#define SLOT_SIZE (320 * KIB)
#define ARENA_SIZE (NR_REGIONS * SLOT_SIZE)

static const union ibv_gid group = { .raw = { 0xff, 0x0e, [15] = 1 } };
static __u8 *arena;
static bool arena_is_shared;

static void register_region(struct region *region)
{
	int access = ACCESS_ALL;
	__u64 iova = (uintptr_t)region->mem;

	if (region == world.regions)
		access = IBV_ACCESS_REMOTE_READ | IBV_ACCESS_MW_BIND;
	else if (one_in(16))
		access &= random_word() | IBV_ACCESS_LOCAL_WRITE;
	region->on_demand = one_in(2);
	if (region->on_demand)
		access |= IBV_ACCESS_ON_DEMAND;
	/* The core wants the offset in the page kept. Try both ends of the space. */
	if (one_in(2))
		iova = iova % 0x10000 + (one_in(2) ? 0 : -2 * SLOT_SIZE);

	region->mr = ibv_reg_mr_iova2(world.pd, region->mem, region->target.length,
				      iova, access);
	must(region->mr);
	region->target.addr = iova;
	region->target.key = region->mr->lkey;
}

static void open_region(struct region *region, __u8 *slot)
{
	bool large = region == &world.regions[1];

	region->mem = slot + GUARD + below(4 * KIB);
	region->target.length = 64 + below(large ? SLOT_SIZE - 8 * KIB : 20 * KIB);
	memset(region->mem, region == world.regions ? READ_ONLY_BYTE : 0,
	       region->target.length);
	register_region(region);
}

void replace_mr(void)
{
	struct region *region = pick(world.regions);
	int err = ibv_dereg_mr(region->mr);

	must(!err || err == EBUSY);
	if (!err)
		register_region(region);
}

/* Take a range's pages away from the driver, and keep what they hold. */
void take_pages(__u8 *mem, size_t size, bool shared)
{
	size_t off = (uintptr_t)mem % getpagesize();

	mem -= off;
	size += off;
	/* The first kind comes back by a thread, and the second is a hole for a moment. */
	if (shared && one_in(2))
		must(!madvise(mem, size, MADV_DONTNEED));
	else
		must(!mprotect(mem, size, one_in(2) ? PROT_NONE : PROT_READ) &&
		     !mprotect(mem, size, PROT_READ | PROT_WRITE));
}

void disturb_pages(void)
{
	struct region *region = pick(world.regions);
	size_t off = below(region->target.length);

	take_pages(region->mem + off, 1 + below(region->target.length - off), arena_is_shared);
	if (region->on_demand)
		reach(PAGES_TAKEN);
}

void prefetch_pages(void)
{
	const struct region *region = pick(world.regions);
	struct ibv_sge sge = {
		region->target.addr, below(region->target.length), region->target.key,
	};

	if (one_in(4))
		spoil(&sge, sizeof(sge));
	if (!attempt(advise(world.pd, below(4), one_in(2), sge)))
		reach(PREFETCH);
}

static void open_window(struct window *window)
{
	bool odd = (window - world.windows) % 2;

	*window = (struct window){
		.mw = ibv_alloc_mw(world.pd, odd ? IBV_MW_TYPE_1 : IBV_MW_TYPE_2),
	};
	must(window->mw);
	window->target.key = window->mw->rkey;
}

void replace_window(void)
{
	struct window *window = pick(world.windows);

	must(!ibv_dealloc_mw(window->mw));
	open_window(window);
}

static void open_ah(int i)
{
	struct ibv_ah_attr attr = {
		.grh = { .dgid = i == GROUP_AH ? group : world.gid, .hop_limit = 1 },
		.is_global = 1,
		.port_num = PORT,
	};

	world.ahs[i] = ibv_create_ah(world.pd, &attr);
	must(world.ahs[i]);
}

void replace_ah(void)
{
	int i = below(NR_AHS);

	must(!ibv_destroy_ah(world.ahs[i]));
	open_ah(i);
}

static void open_qp(struct pair *pair, struct queue_pair *qp, enum ibv_qp_type type)
{
	struct ibv_qp_init_attr init = {
		.send_cq = pair->cq,
		.recv_cq = pair->cq,
		.qp_type = type,
	};
	bool receives = type != IBV_QPT_XRC_SEND;

	init.cap.max_send_wr = 1 + below(MAX_DEPTH);
	init.cap.max_recv_wr = 1 + below(MAX_DEPTH);
	init.cap.max_send_sge = 1 + below(MAX_SGE);
	init.cap.max_recv_sge = 1 + below(MAX_SGE);
	init.cap.max_inline_data = random_size(512);
	init.sq_sig_all = one_in(4);
	qp->srq = receives && one_in(3) ? pick(world.srqs) : NULL;
	init.srq = qp->srq ? qp->srq->srq : NULL;

	qp->qp = ibv_create_qp(world.pd, &init);
	must(qp->qp);
	qp->cap = init.cap;
	scribbler_adopt(&qp->sq, 0);
	if (receives && !qp->srq)
		scribbler_adopt(&qp->rq, 1);
}

static void reconnect(struct pair *pair)
{
	connect_qp(&pair->end[0]);
	connect_qp(&pair->end[1]);
	pair->needs_reconnect = false;
}

static void open_pair(struct pair *pair)
{
	static const enum ibv_qp_type types[NR_PAIRS] = {
		IBV_QPT_RC, IBV_QPT_UD, IBV_QPT_RC, IBV_QPT_UC, IBV_QPT_RC, IBV_QPT_UD,
		IBV_QPT_RC, IBV_QPT_RC,
	};
	enum ibv_qp_type type = types[pair - world.pairs];
	bool xrc = provider_is_ours() && pair >= &world.pairs[NR_PAIRS - NR_XRC_PAIRS];
	bool own_peer = !xrc && one_in(5);

	pair->cq = ibv_create_cq(world.ctx, one_in(8) ? 2 : 4 * MAX_DEPTH, pair,
				 world.channel, 0);
	must(pair->cq);
	scribbler_adopt(&pair->ring, 0);
	open_qp(pair, &pair->end[0], xrc ? IBV_QPT_XRC_SEND : type);
	if (xrc)
		xrc_open_receiver(pair);
	else
		open_qp(pair, &pair->end[1], type);
	for (int i = 0; i < 2; i++)
		pair->end[i].peer = &pair->end[own_peer ? i : !i];
	reconnect(pair);
	pair->needs_rebuild = false;
}

static void set_attached(struct queue_pair *qp, bool attach)
{
	if (attach == qp->attached)
		return;
	must(!(attach ? ibv_attach_mcast : ibv_detach_mcast)(qp->qp, &group, 0));
	qp->attached = attach;
	if (attach)
		reach(MULTICAST);
}

void toggle_multicast(void)
{
	struct queue_pair *qp = pick_qp();

	if (qp->qp->qp_type == IBV_QPT_UD)
		set_attached(qp, !qp->attached);
	else
		must(attempt(ibv_attach_mcast(qp->qp, &group, 0)));
}

/* The core says EBUSY while the second thread is in a doorbell. */
void destroy_qp(struct ibv_qp *qp)
{
	must(eventually(!attempt(ibv_destroy_qp(qp))));
}

static void close_pair(struct pair *pair)
{
	for (int i = 0; i < 2; i++) {
		set_attached(&pair->end[i], false);
		destroy_qp(pair->end[i].qp);
	}
	if (pair->xrcd)
		xrc_close_receiver(pair);
	must(!ibv_destroy_cq(pair->cq));
}

static void rebuild(struct pair *pair)
{
	close_pair(pair);
	open_pair(pair);
}

void replace_pair(void)
{
	rebuild(pick(world.pairs));
}

void resize_cq(void)
{
	struct pair *pair = pick(world.pairs);

	if (attempt(ibv_resize_cq(pair->cq, below(8 * MAX_DEPTH))))
		return;
	scribbler_adopt(&pair->ring, 0);
	reach(CQ_RESIZE);
}

static void open_srq(struct shared_queue *srq)
{
	struct ibv_srq_init_attr init = { .attr.max_wr = 1 + below(MAX_DEPTH) };

	init.attr.max_sge = 1 + below(MAX_SGE);
	srq->srq = ibv_create_srq(world.pd, &init);
	must(srq->srq);
	srq->max_sge = init.attr.max_sge;
	scribbler_adopt(&srq->ring, 0);
}

void replace_srq(void)
{
	struct shared_queue *srq = pick(world.srqs);
	bool uses[NR_PAIRS];

	for (int i = 0; i < NR_PAIRS; i++) {
		struct pair *pair = &world.pairs[i];

		uses[i] = pair->end[0].srq == srq || pair->end[1].srq == srq;
		if (uses[i])
			close_pair(pair);
	}
	must(!ibv_destroy_srq(srq->srq));
	open_srq(srq);
	for (int i = 0; i < NR_PAIRS; i++)
		if (uses[i])
			open_pair(&world.pairs[i]);
}

void modify_srq(void)
{
	struct pair *pair = pick(world.pairs);
	struct shared_queue *srq = pair->xrcd ? pick(pair->srqs) : pick(world.srqs);
	struct ibv_srq_attr attr = { .max_wr = below(2 * MAX_DEPTH) };
	int mask = 1 + below(IBV_SRQ_MAX_WR | IBV_SRQ_LIMIT);

	attr.srq_limit = random_size(MAX_DEPTH);
	if (!attempt(ibv_modify_srq(srq->srq, &attr, mask)) && (mask & IBV_SRQ_MAX_WR)) {
		scribbler_adopt(&srq->ring, 0);
		reach(SRQ_RESIZE);
	}
	must(!ibv_query_srq(srq->srq, &attr));
}

static void take_events(void)
{
	struct ibv_async_event event;
	struct ibv_cq *cq;
	void *context;

	while (!ibv_get_cq_event(world.channel, &cq, &context))
		ibv_ack_cq_events(cq, 1);
	must(errno == EAGAIN);
	while (!ibv_get_async_event(world.ctx, &event)) {
		if (event.event_type == IBV_EVENT_CQ_ERR) {
			struct pair *pair = event.element.cq->cq_context;

			pair->needs_rebuild = true;
		}
		ibv_ack_async_event(&event);
	}
	must(errno == EAGAIN);
}

/* A broken pair is used for a few more steps, until its turn here comes. */
void repair(struct pair *pair)
{
	if (pair == world.pairs)
		take_events();
	if (pair->needs_rebuild)
		rebuild(pair);
	else if (pair->needs_reconnect)
		reconnect(pair);
}

void world_open(void)
{
	world = (struct world){ .pd = open_pd(NULL) };
	world.ctx = world.pd->context;
	world.channel = ibv_create_comp_channel(world.ctx);
	must(world.channel && !fcntl(world.channel->fd, F_SETFL, O_NONBLOCK));
	must(!ibv_query_gid(world.ctx, PORT, 0, &world.gid));

	arena_is_shared = one_in(2);
	arena = map_fresh(NULL, ARENA_SIZE, arena_is_shared ? MAP_SHARED : MAP_PRIVATE, -1);
	memset(arena, BLANK, ARENA_SIZE);
	for (int i = 0; i < NR_REGIONS; i++)
		open_region(&world.regions[i], arena + i * SLOT_SIZE);
	for (int i = 0; i < NR_WINDOWS; i++)
		open_window(&world.windows[i]);
	for (int i = 0; i < NR_AHS; i++)
		open_ah(i);
	for (int i = 0; i < NR_SRQS; i++)
		open_srq(&world.srqs[i]);
	for (int i = 0; i < NR_PAIRS; i++)
		open_pair(&world.pairs[i]);
}

/* The regions and windows are left for the kernel to take down. */
void world_close(void)
{
	for (int i = 0; i < NR_PAIRS; i++)
		close_pair(&world.pairs[i]);
	for (int i = 0; i < NR_SRQS; i++)
		must(!ibv_destroy_srq(world.srqs[i].srq));
	must(!ibv_destroy_comp_channel(world.channel));
	must(!ibv_close_device(world.ctx));
	must(!munmap(arena, ARENA_SIZE));
}
