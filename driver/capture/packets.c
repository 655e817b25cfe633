// SPDX-License-Identifier: GPL-2.0
/*
 * A request is recorded after it has passed the responder's checks, but before its bytes
 * are copied, so that no reply can appear ahead of it. A request that is refused is
 * recorded at that moment, and again only if the reason changes. PSNs and MSNs count from
 * their QP's initial values, but advance only while a capture is running.
 */

/* On PREEMPT_RT, local_lock.h needs this before it. */
#include <linux/spinlock.h>
#include <linux/local_lock.h>
#include <rdma/ib_mad.h>
#include <rdma/ib_pack.h>

#include "capture/hooks.h"
#include "engine/transfer.h"

#define LB_24_BITS		0xffffff
#define LB_BTH_SOLICITED	BIT(23)
#define LB_BTH_MIGRATED		BIT(22)
#define LB_BTH_PAD_SHIFT	20
#define LB_BTH_ACK_REQUEST	BIT(31)

/* The syndromes of an AETH */
#define LB_AETH_ACK		0x1f
#define LB_AETH_RNR_NAK		0x20
#define LB_AETH_INVALID		0x61
#define LB_AETH_ACCESS		0x62
#define LB_AETH_OPERATION	0x63

/* Older kernels have no names for these. */
#define LB_OPCODE_XRC		0xa0
#define LB_OPCODE_FLUSH		0x1c
#define LB_OPCODE_ATOMIC_WRITE	0x1d

/* The first piece is small, as most captures need no more. A piece must fit in a trace event. */
#define LB_FIRST_PIECE		256U
#define LB_PIECE		2048U

struct lb_packet {
	struct lb_packet_route route;
	u16 pkey;
	u32 sender;
	u32 payload;
	u32 count;
	__be32 words[11];	/* a BTH, an XRCETH and an AtomicETH at most */
};

/* No other packet may come between a packet and its payload, on their CPU. */
static DEFINE_PER_CPU(local_lock_t, lb_capture_lock) = INIT_LOCAL_LOCK(lb_capture_lock);

static void lb_put(struct lb_packet *packet, u32 word)
{
	packet->words[packet->count++] = cpu_to_be32(word);
}

static void lb_put_long(struct lb_packet *packet, u64 words)
{
	lb_put(packet, upper_32_bits(words));
	lb_put(packet, lower_32_bits(words));
}

/* @flags may have LB_BTH_SOLICITED and LB_BTH_ACK_REQUEST. */
static void lb_put_bth(struct lb_packet *packet, u8 opcode, u32 flags, u32 receiver, u32 psn)
{
	lb_put(packet, opcode << 24 | (flags & LB_BTH_SOLICITED) | LB_BTH_MIGRATED |
		       (-packet->payload & 3) << LB_BTH_PAD_SHIFT | packet->pkey);
	lb_put(packet, receiver & LB_24_BITS);
	lb_put(packet, (flags & LB_BTH_ACK_REQUEST) | (psn & LB_24_BITS));
}

/* A cursor that has failed leaves the payload out. */
static void lb_emit(const struct lb_packet *packet, struct lb_cursor *cursor)
{
	unsigned long flags;
	const void *bytes;
	u32 offset, size;

	local_lock_irqsave(&lb_capture_lock, flags);
	trace_lb_packet(&packet->route, packet->sender, packet->words,
			packet->count * sizeof(*packet->words), packet->payload);
	for (offset = 0; offset < packet->payload && !cursor->cause; offset += size) {
		size = min(packet->payload - offset, offset ? LB_PIECE : LB_FIRST_PIECE);
		bytes = lb_cursor_take(cursor, size, &size);
		if (bytes)
			trace_lb_payload(packet->sender, offset, bytes, size);
	}
	local_unlock_irqrestore(&lb_capture_lock, flags);
}

static u32 lb_mtu(const struct lb_qp *qp)
{
	return ib_mtu_enum_to_int(lb_qp_is_datagram(qp) ? IB_MTU_4096 : qp->attr.path_mtu);
}

static u32 lb_psn(const struct lb_qp *qp, u32 offset)
{
	return qp->attr.sq_psn + qp->sq.capture.psn + offset / lb_mtu(qp);
}

/* Open a second cursor on the local buffer, because the copy is using the first. */
static void lb_open_local(struct lb_transfer *copy, const struct lb_transfer *xfer, u32 offset)
{
	*copy = *xfer;
	copy->offset = offset;
	lb_transfer_open(copy);
}

static u8 lb_data_opcode(const struct lb_wqe *wqe, bool first, bool last)
{
	u8 base = wqe->op->kind == LB_OP_SEND ? IB_OPCODE_SEND_FIRST : IB_OPCODE_RDMA_WRITE_FIRST;

	if (!last)
		return base + (first ? IB_OPCODE_SEND_FIRST : IB_OPCODE_SEND_MIDDLE);
	if (wqe->op->flags & LB_OP_INV)
		return first ? IB_OPCODE_SEND_ONLY_WITH_INVALIDATE :
			       IB_OPCODE_SEND_LAST_WITH_INVALIDATE;
	return base + (first ? IB_OPCODE_SEND_ONLY : IB_OPCODE_SEND_LAST) +
	       !!(wqe->op->flags & LB_OP_IMM);
}

static void lb_put_reth(struct lb_packet *packet, const struct lb_wqe *wqe)
{
	lb_put_long(packet, wqe->remote.addr);
	lb_put(packet, wqe->remote.lkey);
	lb_put(packet, wqe->remote.length);
}

static struct lb_packet lb_request_packet(const struct lb_qp *qp, const struct lb_wqe *wqe)
{
	const struct lb_av *av = lb_address(qp, wqe);

	return (struct lb_packet) {
		.route = { &av->sgid, &av->dgid, qp->dev->lid, av->dlid, av->sl },
		.pkey = qp->attr.pkey_index ? 0 : IB_DEFAULT_PKEY_FULL,
		.sender = qp->ibqp.qp_num,
	};
}

static u8 lb_transport(const struct lb_qp *qp)
{
	if (qp->ibqp.qp_type == IB_QPT_XRC_INI)
		return LB_OPCODE_XRC;
	return lb_qp_is_reliable(qp) ? IB_OPCODE_RC : IB_OPCODE_UC;
}

/* What every packet of a connected QP's request starts with. */
static void lb_put_start(struct lb_packet *packet, const struct lb_qp *qp,
			 const struct lb_wqe *wqe, u8 opcode, u32 flags, u32 offset)
{
	lb_put_bth(packet, lb_transport(qp) | opcode, flags, qp->attr.dest_qp_num,
		   lb_psn(qp, offset));
	if (lb_transport(qp) == LB_OPCODE_XRC)
		lb_put(packet, wqe->srq_num & LB_24_BITS);
}

static void lb_emit_data(const struct lb_qp *qp, const struct lb_wqe *wqe, u32 offset,
			 struct lb_cursor *cursor)
{
	struct lb_packet packet = lb_request_packet(qp, wqe);
	bool last = wqe->length - offset <= lb_mtu(qp);
	u8 opcode = lb_data_opcode(wqe, !offset, last);
	u32 flags = last && wqe->flags & IB_SEND_SOLICITED ? LB_BTH_SOLICITED : 0;

	packet.payload = min(wqe->length - offset, lb_mtu(qp));
	if (lb_qp_is_datagram(qp)) {
		lb_put_bth(&packet, IB_OPCODE_UD | opcode, flags, wqe->ud.qp_num, lb_psn(qp, 0));
		lb_put(&packet, lb_qkey(qp, wqe));
		lb_put(&packet, qp->ibqp.qp_num);
	} else {
		flags |= last && lb_qp_is_reliable(qp) ? LB_BTH_ACK_REQUEST : 0;
		lb_put_start(&packet, qp, wqe, opcode, flags, offset);
	}

	if (wqe->op->kind == LB_OP_WRITE && !offset)
		lb_put_reth(&packet, wqe);
	if (last && wqe->op->flags & LB_OP_IMM)
		lb_put(&packet, be32_to_cpu(wqe->imm_data));
	else if (last && wqe->op->flags & LB_OP_INV)
		lb_put(&packet, wqe->invalidate_rkey);
	lb_emit(&packet, cursor);
}

/*
 * Emit a request that is always one packet. RoCE has no masked atomics, so they appear as
 * plain ones.
 */
static void lb_emit_order(const struct lb_qp *qp, const struct lb_wqe *wqe)
{
	struct lb_packet packet = lb_request_packet(qp, wqe);
	bool swaps = wqe->opcode == IB_WR_ATOMIC_CMP_AND_SWP ||
		     wqe->opcode == IB_WR_MASKED_ATOMIC_CMP_AND_SWP;
	u8 opcode = wqe->op->kind == LB_OP_READ ? IB_OPCODE_RDMA_READ_REQUEST :
		    wqe->op->kind == LB_OP_FLUSH ? LB_OPCODE_FLUSH :
		    wqe->opcode == IB_WR_ATOMIC_WRITE ? LB_OPCODE_ATOMIC_WRITE :
		    swaps ? IB_OPCODE_COMPARE_SWAP : IB_OPCODE_FETCH_ADD;

	lb_put_start(&packet, qp, wqe, opcode, LB_BTH_ACK_REQUEST, 0);
	if (wqe->remote_rights & IB_ACCESS_REMOTE_ATOMIC) {
		lb_put_long(&packet, wqe->remote.addr);
		lb_put(&packet, wqe->remote.lkey);
		lb_put_long(&packet, swaps ? wqe->atomic.swap : wqe->atomic.compare_add);
		lb_put_long(&packet, swaps ? wqe->atomic.compare_add : 0);
	} else {
		/* The driver supports only the flush for global visibility. */
		if (opcode == LB_OPCODE_FLUSH)
			lb_put(&packet, !wqe->remote.length << 4 | 1);
		lb_put_reth(&packet, wqe);
		if (opcode == LB_OPCODE_ATOMIC_WRITE)
			lb_put_long(&packet, be64_to_cpup((__force __be64 *)&wqe->atomic.swap));
	}
	lb_emit(&packet, NULL);
}

static void lb_emit_request(const struct lb_transfer *xfer)
{
	const struct lb_qp *qp = xfer->qp;
	u32 offset = xfer->offset;
	struct lb_transfer copy;

	if (!(xfer->wqe->op->flags & LB_OP_GATHERS)) {
		if (!offset)
			lb_emit_order(qp, xfer->wqe);
		return;
	}
	/* The data has been shown already if only an invalidation is left to do. */
	if (offset && !xfer->length)
		return;

	lb_open_local(&copy, xfer, offset);
	do {
		lb_emit_data(qp, xfer->wqe, offset, &copy.local);
		offset += lb_mtu(qp);
	} while (offset - xfer->offset < xfer->length);
	lb_cursor_close(&copy.local);
}

static bool lb_source_is_absent(const struct lb_transfer *xfer)
{
	struct lb_transfer copy;
	u32 left, size;

	if (!(xfer->wqe->op->flags & LB_OP_GATHERS))
		return false;
	lb_open_local(&copy, xfer, xfer->offset);
	for (left = xfer->length; left && !copy.local.cause; left -= size)
		if (!lb_cursor_take(&copy.local, left, &size))
			break;
	lb_cursor_close(&copy.local);
	return copy.local.cause == LB_CAUSE_PAGE_ABSENT;
}

/*
 * Record the slice that is about to be copied, only once however often it is tried. A
 * datagram is recorded when it is sent, whether or not it arrives.
 */
void lb_capture_slice(const struct lb_transfer *xfer)
{
	struct lb_sq *sq = &xfer->qp->sq;

	if (sq->progress.shown || lb_source_is_absent(xfer))
		return;
	sq->progress.shown = true;
	lb_emit_request(xfer);
	sq->capture.psn += lb_qp_is_datagram(xfer->qp);
}

static struct lb_packet lb_answer_packet(const struct lb_qp *qp, u8 opcode, u8 syndrome,
					 u32 offset, u32 payload)
{
	const struct lb_av *av = &qp->attr.av;
	struct lb_packet packet = {
		.route = { &av->dgid, &av->sgid, av->dlid, qp->dev->lid, av->sl },
		.pkey = IB_DEFAULT_PKEY_FULL,
		.sender = qp->attr.dest_qp_num,
		.payload = payload,
	};

	lb_put_bth(&packet, lb_transport(qp) | opcode, 0, qp->ibqp.qp_num, lb_psn(qp, offset));
	if (opcode != IB_OPCODE_RDMA_READ_RESPONSE_MIDDLE)
		lb_put(&packet, syndrome << 24 |
				((qp->sq.capture.msn + (syndrome == LB_AETH_ACK)) & LB_24_BITS));
	return packet;
}

/* The slice of a READ that has just landed, or the empty answer to a flush or atomic write. */
static void lb_emit_response(const struct lb_transfer *xfer, u32 total, u32 length)
{
	const struct lb_qp *qp = xfer->qp;
	u32 mtu = lb_mtu(qp), offset = xfer->offset - length;
	struct lb_transfer copy;

	lb_open_local(&copy, xfer, offset);
	do {
		u8 opcode = total <= mtu ? IB_OPCODE_RDMA_READ_RESPONSE_ONLY :
			    !offset ? IB_OPCODE_RDMA_READ_RESPONSE_FIRST :
			    total - offset <= mtu ? IB_OPCODE_RDMA_READ_RESPONSE_LAST :
			    IB_OPCODE_RDMA_READ_RESPONSE_MIDDLE;
		struct lb_packet packet = lb_answer_packet(qp, opcode, LB_AETH_ACK, offset,
							   min(total - offset, mtu));

		lb_emit(&packet, &copy.local);
		offset += mtu;
	} while (offset < xfer->offset);
	lb_cursor_close(&copy.local);
}

static void lb_emit_atomic_ack(const struct lb_transfer *xfer)
{
	struct lb_packet packet;

	packet = lb_answer_packet(xfer->qp, IB_OPCODE_ATOMIC_ACKNOWLEDGE, LB_AETH_ACK, 0, 0);
	lb_put_long(&packet, xfer->qp->sq.progress.found);
	lb_emit(&packet, NULL);
}

static void lb_emit_ack(const struct lb_qp *qp, u8 syndrome, u32 offset)
{
	struct lb_packet packet = lb_answer_packet(qp, IB_OPCODE_ACKNOWLEDGE, syndrome, offset, 0);

	lb_emit(&packet, NULL);
}

/* Show a request that has not got past the responder's checks, and its NAK if it has one. */
void lb_capture_refusal(struct lb_qp *qp, const struct lb_wqe *wqe, struct lb_result result)
{
	struct lb_transfer first = {
		.qp = qp,
		.wqe = wqe,
		.offset = qp->sq.progress.offset,
		.length = min(wqe->length - qp->sq.progress.offset, lb_mtu(qp)),
		.local.access = { .qp = &qp->ibqp, .pd = qp->ibqp.pd, .hint = &qp->sq.local_key },
	};

	if (result.outcome < LB_SILENCE || lb_is_waiting_for(qp, result.cause))
		return;
	lb_emit_request(&first);
	if (!lb_qp_is_reliable(qp))
		qp->sq.capture.psn += lb_qp_is_datagram(qp) ? 1 : lb_packets(qp, wqe->length);
	else if (result.outcome == LB_RNR_NAK)
		lb_emit_ack(qp, LB_AETH_RNR_NAK | result.rnr_timer, first.offset);
	else if (result.outcome == LB_NAK)
		lb_emit_ack(qp, result.status == IB_WC_REM_INV_REQ_ERR ? LB_AETH_INVALID :
				result.status == IB_WC_REM_ACCESS_ERR ? LB_AETH_ACCESS :
				LB_AETH_OPERATION, first.offset);
}

/* Show what has come of an attempt at a slice. */
void lb_capture_answer(const struct lb_transfer *xfer, struct lb_result result)
	__must_hold(&xfer->qp->sq.lock)
{
	const struct lb_wqe *wqe = xfer->wqe;
	bool done = lb_is_done(result);
	struct lb_qp *qp = xfer->qp;

	if (lb_qp_is_datagram(qp)) {
		/* A message that a fault rule has dropped leaves a gap in the PSNs. */
		qp->sq.capture.psn += lb_fault_loses(&qp->sq.fault);
		return;
	}
	if (!done && result.outcome != LB_PARTLY_DONE)
		return lb_capture_refusal(qp, wqe, result);

	qp->sq.progress.shown = false;
	if (wqe->op->kind == LB_OP_READ) {
		lb_runner_unlock(qp, xfer->runner);
		if (xfer->length || !wqe->length)
			lb_emit_response(xfer, wqe->length, xfer->length);
		lb_runner_lock(qp, xfer->runner);
	} else if (wqe->op->flags & LB_OP_SCATTERS) {
		lb_emit_atomic_ack(xfer);
	} else if (!(wqe->op->flags & LB_OP_GATHERS)) {
		lb_emit_response(xfer, 0, 0);
	} else if (done && lb_qp_is_reliable(qp)) {
		lb_emit_ack(qp, LB_AETH_ACK, max(wqe->length, 1U) - 1);
	}
	if (done) {
		qp->sq.capture.psn += lb_packets(qp, wqe->length);
		qp->sq.capture.msn++;
	}
}

/* Show a management datagram that no QP has sent. */
void lb_capture_mad(const union ib_gid *from, const union ib_gid *to, const struct ib_mad *mad)
{
	struct lb_packet packet = {
		.route = { from, to },
		.pkey = IB_DEFAULT_PKEY_FULL,
		.sender = 1,
		.payload = sizeof(*mad),
	};
	struct lb_cursor cursor;

	lb_put_bth(&packet, IB_OPCODE_UD_SEND_ONLY, 0, 1, 0);
	lb_put(&packet, IB_QP1_QKEY);
	lb_put(&packet, 1);
	lb_cursor_open_buffer(&cursor, (void *)mad, sizeof(*mad));
	lb_emit(&packet, &cursor);
}
