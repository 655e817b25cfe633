// SPDX-License-Identifier: GPL-2.0
/* Writing work requests into the fuzzer's rings, and reading their completions. */
#include <string.h>

#include "fuzz.h"

/* Older headers lack these. */
#define WR_FLUSH 14
#define WR_ATOMIC_WRITE 15

/* The vendor_err of a request that names no usable SRQ. */
#define CAUSE_BAD_SRQ 40

struct flush_args {
	__u64 addr;
	__u32 length;
	__u32 rkey;
	__u8 type;
	__u8 level;
};

/* A request's ID names the window that it binds, uses or invalidates. */
#define ID_WINDOW 0x100

static const __u32 opcodes[] = {
	IBV_WR_SEND, IBV_WR_SEND_WITH_IMM,
#define UD_OPCODES 2
	IBV_WR_RDMA_WRITE, IBV_WR_RDMA_WRITE_WITH_IMM, IBV_WR_BIND_MW,
#define UC_OPCODES 5
	IBV_WR_RDMA_WRITE, IBV_WR_RDMA_READ, IBV_WR_RDMA_READ,
	IBV_WR_ATOMIC_CMP_AND_SWP, IBV_WR_ATOMIC_FETCH_AND_ADD, IBV_WR_BIND_MW,
	IBV_WR_LOCAL_INV, IBV_WR_SEND_WITH_INV, WR_FLUSH, WR_ATOMIC_WRITE,
};

static __u32 pick_opcode(enum ibv_qp_type type)
{
	if (type == IBV_QPT_RC || type == IBV_QPT_XRC_SEND || one_in(50))
		return *pick(opcodes);
	return opcodes[below(type == IBV_QPT_UD ? UD_OPCODES : UC_OPCODES)];
}

/* Mostly a region that allows the access, and rarely a bystander's. */
static struct target pick_target(bool writable)
{
	struct endpoint *other = pick(bystanders);

	if (one_in(150))
		return (struct target){ other->self.addr, other->size, other->self.rkey };
	if (writable && !one_in(100))
		return world.regions[1 + below(NR_REGIONS - 1)].target;
	return pick(world.regions)->target;
}

/* Up to @length bytes of @whole, often at its very ends and sometimes past. */
static struct target part_of(struct target whole, __u32 length)
{
	__u32 slack;

	length = length < whole.length ? length : whole.length;
	slack = whole.length - length;
	if (one_in(80))
		whole.addr += one_in(2) ? slack + 1LL : -1LL;
	else
		whole.addr += one_in(2) ? below(slack + 1) : slack * below(2);
	whole.length = length;
	return whole;
}

/* Spread up to @length bytes over SGEs, and return how many they hold. */
static __u32 put_sges(struct rxe_dma_info *dma, __u32 max_sge, __u32 length,
		      bool writable)
{
	int n = 1 + below(max_sge < MAX_SGE ? max_sge : MAX_SGE);
	struct ibv_sge sge[MAX_SGE];

	for (int i = 0; i < n; i++) {
		struct target whole = pick_target(writable);
		struct target part = part_of(whole, i == n - 1 ? length : below(length));

		sge[i] = (struct ibv_sge){ part.addr, part.length, part.key };
		length -= part.length;
	}
	wqe_set_sges(dma, sge, n);
	return dma->length;
}

static __u32 put_data(struct queue_pair *qp, struct rxe_send_wqe *wqe, __u32 length)
{
	bool read = wqe->wr.opcode == IBV_WR_RDMA_READ;

	if (read || length > qp->cap.max_inline_data || one_in(2))
		return put_sges(&wqe->dma, qp->cap.max_send_sge, length, read);
	wqe->wr.send_flags |= IBV_SEND_INLINE;
	wqe->dma.length = length;
	memset(wqe->dma.inline_data, below(BLANK), length);
	return length;
}

static void name_window(struct rxe_send_wqe *wqe, const struct window *window)
{
	wqe->wr.wr_id = ID_WINDOW + (window - world.windows);
	wqe->wr.send_flags |= IBV_SEND_SIGNALED;
}

/* A window that @qp bound, or failing that any window. */
static struct window *pick_window(const struct queue_pair *qp)
{
	struct window *window = pick(world.windows);

	for (int i = 0; i < NR_WINDOWS && window->bound_by != qp; i++)
		window = pick(world.windows);
	return window;
}

static struct target pick_remote(struct queue_pair *qp, struct rxe_send_wqe *wqe)
{
	struct window *window = pick_window(qp->peer);
	bool usable = window->bound_by == qp->peer || window->mw->type == IBV_MW_TYPE_1;

	if (!one_in(usable && window->target.length ? 2 : 100))
		return pick_target(wqe->wr.opcode != IBV_WR_RDMA_READ);
	name_window(wqe, window);
	return window->target;
}

static void put_rdma(struct queue_pair *qp, struct rxe_send_wqe *wqe)
{
	struct target remote = pick_remote(qp, wqe);
	__u32 length = one_in(8) ? remote.length : random_size(remote.length);

	remote = part_of(remote, put_data(qp, wqe, length));
	wqe->wr.wr.rdma.remote_addr = remote.addr;
	wqe->wr.wr.rdma.rkey = remote.key;
	wqe->iova = remote.addr;
}

static void put_atomic(struct queue_pair *qp, struct rxe_send_wqe *wqe)
{
	struct target remote = part_of(pick_remote(qp, wqe), 16);

	wqe->iova = (remote.addr + 7) & ~7ULL;
	wqe->wr.wr.atomic.remote_addr = wqe->iova;
	if (wqe->wr.opcode == WR_ATOMIC_WRITE) {
		wqe->wr.wr.rdma.rkey = remote.key;
		wqe->dma.length = 8;
		return;
	}
	wqe->wr.wr.atomic.rkey = remote.key;
	wqe->wr.wr.atomic.compare_add = below(2);
	wqe->wr.wr.atomic.swap = random_word();
	put_sges(&wqe->dma, 1, 8, true);
}

static void put_flush(struct queue_pair *qp, struct rxe_send_wqe *wqe)
{
	struct target remote = part_of(pick_remote(qp, wqe), 64);
	struct flush_args args = { remote.addr, remote.length, remote.key, 0, 0 };

	args.type = below(4);
	args.level = below(2);
	memcpy(&wqe->wr.wr, &args, sizeof(args));
	wqe->dma.length = remote.length;
}

static void put_bind(struct rxe_send_wqe *wqe)
{
	struct window *window = pick(world.windows);
	struct target whole = pick_target(true);
	struct target part = part_of(whole, random_size(whole.length));
	bool type2 = window->mw->type == IBV_MW_TYPE_2;

	if (type2 && window->target.length && !one_in(20))
		window = &world.windows[1];
	name_window(wqe, window);
	wqe->wr.wr.mw.addr = part.addr;
	wqe->wr.wr.mw.length = part.length;
	wqe->wr.wr.mw.mr_lkey = part.key;
	wqe->wr.wr.mw.mw_rkey = window->target.key;
	wqe->wr.wr.mw.rkey = ibv_inc_rkey(window->target.key);
	wqe->wr.wr.mw.access = ACCESS_REMOTE;
	if (window->mw->type == IBV_MW_TYPE_2 && one_in(3)) {
		wqe->wr.wr.mw.access |= IBV_ACCESS_ZERO_BASED;
		part.addr = 0;
	}
	part.key = wqe->wr.wr.mw.rkey;
	window->pending = part;
}

/* Say whether the request is likely to work. */
static bool put_invalidate(struct queue_pair *owner, struct rxe_send_wqe *wqe)
{
	struct window *window = pick_window(owner);

	name_window(wqe, window);
	wqe->wr.ex.invalidate_rkey = one_in(10) ? pick_target(true).key : window->target.key;
	return window->bound_by == owner && window->mw->type == IBV_MW_TYPE_2;
}

static void put_datagram(struct queue_pair *qp, struct rxe_send_wqe *wqe)
{
	int ah = below(NR_AHS);
	__u32 qpn = ah == GROUP_AH ? MULTICAST_QPN : qp->peer->qp->qp_num;

	if (one_in(10))
		qpn = one_in(2) ? pick_qp()->qp->qp_num : pick(bystanders)->self.qpn;
	wqe->wr.wr.ud.ah_num = ah_number(world.ahs[ah]);
	wqe->wr.wr.ud.remote_qpn = qpn;
	wqe->wr.wr.ud.remote_qkey = one_in(4) ? 1U << 31 : FUZZ_QKEY;
}

static bool can_invalidate(const struct queue_pair *qp)
{
	for (int i = 0; i < NR_WINDOWS; i++)
		if (world.windows[i].bound_by == qp && world.windows[i].mw->type == IBV_MW_TYPE_2)
			return true;
	return false;
}

static void put_request(struct queue_pair *qp, struct rxe_send_wqe *wqe)
{
	wqe->wr.opcode = pick_opcode(qp->qp->qp_type);
	/* By chance alone, a whole round can pass without one that works. */
	if (one_in(6) && can_invalidate(qp))
		wqe->wr.opcode = IBV_WR_LOCAL_INV;
	wqe->wr.send_flags = below(IBV_SEND_INLINE) | (one_in(2) ? IBV_SEND_SIGNALED : 0);

	switch (wqe->wr.opcode) {
	case IBV_WR_RDMA_WRITE:
	case IBV_WR_RDMA_WRITE_WITH_IMM:
	case IBV_WR_RDMA_READ:
		put_rdma(qp, wqe);
		break;
	case IBV_WR_ATOMIC_CMP_AND_SWP:
	case IBV_WR_ATOMIC_FETCH_AND_ADD:
	case WR_ATOMIC_WRITE:
		put_atomic(qp, wqe);
		break;
	case WR_FLUSH:
		put_flush(qp, wqe);
		break;
	case IBV_WR_BIND_MW:
		put_bind(wqe);
		break;
	case IBV_WR_LOCAL_INV:
	case IBV_WR_SEND_WITH_INV:
		if (put_invalidate(wqe->wr.opcode == IBV_WR_LOCAL_INV ? qp : qp->peer, wqe) ||
		    one_in(10))
			break;
		wqe->wr.opcode = IBV_WR_SEND;
		wqe->wr.wr_id = 0;
		break;
	default:
		put_data(qp, wqe, random_size(one_in(10) ? 64 * KIB : KIB));
		if (qp->qp->qp_type == IBV_QPT_UD)
			put_datagram(qp, wqe);
	}
}

static bool is_full(const struct ring *ring)
{
	return !((ring_producer(ring) + 1 - ring_consumer(ring)) & ring->mask);
}

/* The first @size bytes of the entry are in use. */
static void publish(struct queue_pair *qp, struct ring *ring, void *wqe, size_t size)
{
	if (one_in(30))
		spoil(wqe, size);
	if (one_in(25))
		scribble_on(wqe, size, qp->qp->handle);
	ring_push(ring);
}

static void post_receive(struct queue_pair *qp)
{
	struct ring *ring = receive_ring(qp);
	__u32 max_sge = qp->srq ? qp->srq->max_sge : qp->cap.max_recv_sge;
	struct rxe_recv_wqe *wqe;

	if (is_full(ring))
		return;
	wqe = wqe_draft();
	put_sges(&wqe->dma, max_sge, one_in(20) ? random_size(KIB) : 64 * KIB, true);
	publish(qp, ring, ring_put_recv(ring, wqe),
		(provider_is_ours() ? sizeof(struct lb_recv_slot) : sizeof(*wqe)) +
		sizeof(struct ibv_sge));
}

static void publish_request(struct queue_pair *qp, const struct rxe_send_wqe *draft, __u32 srq_num)
{
	struct rxe_send_wqe *wqe = ring_put_send(&qp->sq, draft);

	if (provider_is_ours()) {
		struct lb_send_slot *slot = (void *)wqe;

		slot->srq_num = srq_num;
		return publish(qp, &qp->sq, slot, sizeof(*slot) + sizeof(struct ibv_sge));
	}

	/* Fields lie at both ends, with an address vector between them. */
	if (one_in(60))
		spoil(&wqe->dma, sizeof(wqe->dma) + sizeof(struct rxe_sge));
	if (one_in(50))
		scribble_on(&wqe->dma, sizeof(wqe->dma) + sizeof(struct rxe_sge), qp->qp->handle);
	publish(qp, &qp->sq, wqe, offsetof(struct rxe_send_wr, wr.ud.av));
}

void post_receives(void)
{
	struct queue_pair *qp = receiver_of(pick_qp());

	for (int i = random_size(MAX_DEPTH); i >= 0; i--)
		post_receive(qp);
}

void post_requests(void)
{
	struct pair *pair = pick(world.pairs);
	struct queue_pair *qp = sender_of(pick(pair->end));

	if (one_in(10))
		attempt(ibv_req_notify_cq(pair->cq, one_in(2)));
	for (int i = random_size(4); i >= 0; i--) {
		__u32 srq_num = pair->xrcd ? xrc_aim(pair) : 0;
		struct rxe_send_wqe *wqe;

		if (is_full(&qp->sq)) {
			pair->needs_reconnect |= one_in(2);
			break;
		}
		if (!one_in(4))
			post_receive(qp->peer);
		wqe = wqe_draft();
		put_request(qp, wqe);
		publish_request(qp, wqe, srq_num);
	}
	attempt(doorbell(world.ctx, qp->qp->handle));
	/* A target has no send queue to run. */
	if (pair->xrcd && one_in(20))
		attempt(doorbell(world.ctx, qp->peer->qp->handle));
	if (one_in(2))
		scribble_nowhere();
}

void post_command(void)
{
	struct target local = part_of(pick_target(false), 64);
	struct target remote = part_of(pick_target(true), 64);
	struct request req = { .sge = { local.addr, local.length, local.key } };

	req.wr.opcode = *pick(opcodes);
	req.wr.send_flags = below(2 * IBV_SEND_INLINE);
	request_target(&req, remote.addr, remote.key);
	attempt(post_in_command(pick_qp()->qp, &req));
}

static void note_window(struct queue_pair *qp, const struct ibv_wc *wc)
{
	struct window *window = &world.windows[wc->wr_id - ID_WINDOW];

	switch (wc->opcode) {
	case IBV_WC_BIND_MW:
		window->target = window->pending;
		window->bound_by = qp;
		reach(WINDOW_BIND);
		break;
	case IBV_WC_LOCAL_INV:
	case IBV_WC_SEND:
		window->target.length = 0;
		window->bound_by = NULL;
		reach(WINDOW_INVALIDATE);
		break;
	default:
		/* UC reports success whatever became of the request. */
		if (qp->qp->qp_type == IBV_QPT_RC)
			reach(WINDOW_ACCESS);
	}
}

static void note_success(struct queue_pair *qp, const struct ibv_wc *wc)
{
	enum ibv_qp_type type = qp->qp->qp_type;
	bool xrc = type == IBV_QPT_XRC_SEND;

	if (type == IBV_QPT_XRC_RECV)
		return reach(XRC_RECEIVE);
	if (wc->opcode & IBV_WC_RECV) {
		if (qp->srq)
			reach(SRQ_RECEIVE);
		if (type == IBV_QPT_UD)
			reach(UD_RECEIVE);
		else if (wc->opcode == IBV_WC_RECV)
			reach(type == IBV_QPT_RC ? RC_SEND : UC_SEND);
		else if (type == IBV_QPT_UC)
			reach(UC_WRITE);
		return;
	}
	if (wc->wr_id - ID_WINDOW < NR_WINDOWS)
		note_window(qp, wc);
	if (wc->opcode == IBV_WC_RDMA_WRITE && (xrc || type == IBV_QPT_RC))
		reach(xrc ? XRC_WRITE : RC_WRITE);
	if (wc->opcode == IBV_WC_RDMA_READ)
		reach(xrc ? XRC_READ : RC_READ);
	if (wc->opcode == IBV_WC_COMP_SWAP || wc->opcode == IBV_WC_FETCH_ADD)
		reach(xrc ? XRC_ATOMIC : RC_ATOMIC);
}

static void note_error(const struct ibv_wc *wc)
{
	if (wc->status == IBV_WC_WR_FLUSH_ERR)
		reach(FLUSH);
	else if (wc->vendor_err == CAUSE_BAD_SRQ)
		reach(XRC_SRQ_REFUSED);
	else if (wc->status == IBV_WC_LOC_PROT_ERR)
		reach(LOCAL_ERROR);
	else if (wc->status == IBV_WC_REM_ACCESS_ERR)
		reach(REMOTE_ERROR);
}

/* Spoiled indices bring up old entries, so each is cleared once it is read. */
void reap(struct pair *pair)
{
	const struct ring *ring = &pair->ring;
	__u32 index = ring_consumer(ring), end = ring_producer(ring);

	for (; (end - index) & ring->mask; index++) {
		struct ibv_wc *wc = ring_slot(ring, index);
		struct queue_pair *qp = &pair->end[wc->qp_num == pair->end[1].qp->qp_num];

		if (wc->qp_num != qp->qp->qp_num)
			continue;
		if (wc->status == IBV_WC_SUCCESS) {
			note_success(qp, wc);
		} else {
			note_error(wc);
			pair->needs_reconnect = true;
		}
		wc->qp_num = 0;
	}
	ring_set_consumer(ring, index & ring->mask);
}
