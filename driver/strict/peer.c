// SPDX-License-Identifier: GPL-2.0
/*
 * Checks that the two ends agree on PSNs, MTUs and the number of READs in flight. With no
 * packets, the driver would otherwise never notice that they differ.
 */

#include <linux/file.h>

#include "engine/retry.h"
#include "engine/route.h"
#include "engine/state.h"
#include "engine/transfer.h"
#include "strict/strict.h"

#define LB_PSN_MASK 0xffffff

static bool lb_needs_receive(const struct lb_qp *qp, const struct lb_wqe *wqe, u32 peer)
{
	return lb_op_takes_recv(wqe->op) && (!lb_qp_is_datagram(qp) || wqe->ud.qp_num == peer);
}

/* Whether @peer, which is locked, would grant the request's key, and has these @rights on it. */
static bool lb_grants(struct lb_qp *qp, const struct lb_wqe *wqe, struct lb_qp *peer, u32 rights)
{
	struct lb_access access = lb_remote_access(peer, qp, wqe);

	access.quiet = true;
	access.rights |= rights;
	if (!lb_qp_permits(peer, wqe))
		return false;
	/* An XRC target has no PD to check against yet. */
	if (lb_qp_is_target(peer) || !wqe->length)
		return !rights;
	return !lb_key_check(&access, wqe->remote.lkey, wqe->remote.addr, wqe->length);
}

/* Whether the requests up to @serial need more receives than @peer, which is locked, has. */
static bool lb_lacks_receives(struct lb_qp *qp, u64 serial, struct lb_qp *peer, int *budget)
{
	u32 receives = lb_rq_count(peer->rq) + peer->has_recv;
	u64 other;

	if (receives > serial - lb_head(qp))
		return false;
	*budget -= serial - lb_head(qp);
	for (other = lb_head(qp); other <= serial; other++)
		if (lb_needs_receive(qp, lb_request(qp, other), peer->ibqp.qp_num) && !receives--)
			return true;
	return false;
}

/*
 * The sender can observe a delay. So the answer must not depend on what the request's own
 * result would not tell: the receives behind a wrong Q_Key, and a remote key on UC.
 */
static bool lb_is_unready(struct lb_qp *qp, u64 serial, struct lb_qp *peer, int *budget,
			  struct file **trap)
{
	const struct lb_wqe *wqe = lb_request(qp, serial);
	bool reliable = lb_qp_is_reliable(qp);

	if (lb_qp_is_datagram(qp) ? lb_route_check_datagram(qp, &wqe->ud.av, peer) :
				    lb_route_check_connected(qp, peer))
		return true;
	if (lb_qp_is_datagram(qp) && lb_qkey(qp, wqe) != peer->attr.qkey)
		return false;
	if (reliable && wqe->remote_rights && !lb_grants(qp, wqe, peer, 0))
		return true;
	if (!lb_op_takes_recv(wqe->op))
		return false;
	/* Each request names an SRQ of its own, so neither its receives nor its CQ are known. */
	if (lb_qp_is_target(peer))
		return true;
	if ((!reliable || qp->attr.rnr_retry != LB_RNR_RETRY_ENDLESS) &&
	    lb_lacks_receives(qp, serial, peer, budget))
		return true;
	if (qp->user && peer->recv_cq->trap)
		*trap = get_file(peer->recv_cq->trap);
	return false;
}

/*
 * Whether the request, run now, might be lost or fail where a later one would not. If not,
 * and it completes a receive in a CQ that has a trap, the caller gets a reference in *@trap.
 */
bool lb_peer_is_unready(struct lb_qp *qp, u64 serial, int *budget, struct file **trap)
{
	const struct lb_wqe *wqe = lb_request(qp, serial);
	struct lb_qp *peer;
	bool unready;

	if (wqe->op->kind == LB_OP_LOCAL)
		return false;
	peer = lb_qp_get_peer(qp, lb_destination(qp, wqe));
	if (!peer)
		return true;
	spin_lock(&peer->lock);
	unready = lb_is_unready(qp, serial, peer, budget, trap);
	spin_unlock(&peer->lock);
	lb_qp_put(peer);
	return unready;
}

/* Whether the WRITE would be accepted, by a region that has relaxed ordering. */
bool lb_peer_is_relaxed(struct lb_qp *qp, const struct lb_wqe *wqe)
{
	struct lb_qp *peer = lb_qp_get_peer(qp, qp->attr.dest_qp_num);
	bool relaxed;

	if (!peer)
		return false;
	spin_lock(&peer->lock);
	relaxed = !lb_route_check_connected(qp, peer) &&
		  lb_grants(qp, wqe, peer, IB_ACCESS_RELAXED_ORDERING);
	spin_unlock(&peer->lock);
	lb_qp_put(peer);
	return relaxed;
}

/* A waiting request is checked again at each retry, but reported only the first time. */
#define lb_find_once(qp, wqe, cause_, finding, ...) ({				\
	const struct lb_qp *__waiter = (qp);					\
										\
	lb_is_waiting_for(__waiter, cause_) ||					\
		lb_find_in(__waiter, wqe, finding, __VA_ARGS__);		\
})

/*
 * Return true if @peer, which is locked and connected, is the same QP as last time and has
 * not been reset since. Otherwise it expects its first PSN again, and a request that has
 * not begun must be checked again.
 */
bool lb_strict_meet(struct lb_qp *qp, const struct lb_qp *peer)
{
	struct lb_strict *strict = qp->strict;

	if (strict->peer_serial == peer->serial && strict->peer_resets == peer->resets)
		return true;
	strict->peer_serial = peer->serial;
	strict->peer_resets = peer->resets;
	strict->psn_heard = 0;
	strict->vetted_below = 0;
	return false;
}

static struct lb_result lb_vet_psn(struct lb_qp *qp, const struct lb_wqe *wqe,
				   const struct lb_qp *peer)
{
	struct lb_strict *strict = qp->strict;
	u32 sent, expected;

	lb_strict_meet(qp, peer);
	sent = (qp->attr.sq_psn + strict->psn_sent) & LB_PSN_MASK;
	expected = (peer->attr.rq_psn + strict->psn_heard) & LB_PSN_MASK;

	/* On UC, a responder accepts any PSN at the start of a message. */
	if (sent != expected && lb_qp_is_reliable(qp) &&
	    lb_find_once(qp, wqe, LB_CAUSE_PSN_MISMATCH, LB_PSN_MISMATCH,
			 "a request starts at PSN %u, but the peer, QP %u, expects PSN %u",
			 sent, peer->ibqp.qp_num, expected))
		return lb_silence(LB_CAUSE_PSN_MISMATCH);
	return lb_done();
}

static bool lb_is_iwarp(const struct lb_qp *qp)
{
	return rdma_protocol_iwarp(qp->ibqp.device, LB_PORT);
}

/* Only a message that is longer than the lower MTU shows the difference. */
static struct lb_result lb_vet_mtu(struct lb_qp *qp, const struct lb_wqe *wqe, struct lb_qp *peer)
{
	u32 own = ib_mtu_enum_to_int(qp->attr.path_mtu);
	u32 other = ib_mtu_enum_to_int(peer->attr.path_mtu);
	u32 port = ib_mtu_enum_to_int(min(READ_ONCE(qp->dev->mtu), READ_ONCE(peer->dev->mtu)));
	bool reads = wqe->op->flags & LB_OP_SCATTERS;

	/* iWARP's QPs have no MTU of their own. */
	if (min(wqe->length, reads ? other : own) > port && !lb_is_iwarp(qp) &&
	    lb_find_once(qp, wqe, LB_CAUSE_MTU_MISMATCH, LB_MTU_OVER_PORT,
			 "the %s request (%u bytes) uses a path MTU of %u, but one of the two ports has an MTU of only %u",
			 lb_opcode_of(wqe), wqe->length, reads ? other : own, port))
		return lb_silence(LB_CAUSE_MTU_MISMATCH);

	if (own == other || wqe->length <= min(own, other) ||
	    !lb_find_in(qp, wqe, LB_MTU_MISMATCH,
			"the %s request (%u bytes) uses a path MTU of %u, but the peer, QP %u, has a path MTU of %u",
			lb_opcode_of(wqe), wqe->length, own, peer->ibqp.qp_num, other))
		return lb_done();
	if (reads)
		return lb_failed(IB_WC_BAD_RESP_ERR, LB_CAUSE_MTU_MISMATCH);
	return lb_nak(peer, qp, IB_WC_REM_INV_REQ_ERR, LB_CAUSE_MTU_MISMATCH);
}

static struct lb_result lb_vet_reads(struct lb_qp *qp, u64 serial, struct lb_qp *peer)
{
	u32 own = qp->attr.max_rd_atomic, allowed = peer->attr.max_dest_rd_atomic;
	const struct lb_wqe *wqe = lb_request(qp, serial);
	u32 reads = lb_record(qp, serial)->reads;

	/* Nothing makes the two limits agree on iWARP, as RoCE's CM does. Check only for 0. */
	if (!(wqe->op->flags & LB_OP_SCATTERS) || (lb_is_iwarp(qp) && (own || allowed)))
		return lb_done();

	if (!own && lb_find_once(qp, wqe, LB_CAUSE_READ_DEPTH, LB_READS_DISABLED,
				 "the %s request can never start, because this QP's max_rd_atomic is 0",
				 lb_opcode_of(wqe)))
		return lb_result(LB_BUSY, IB_WC_SUCCESS, LB_CAUSE_READ_DEPTH);
	if (!allowed ?
	    lb_find_in(qp, wqe, LB_READS_DISABLED,
		       "the %s request was refused, because the peer, QP %u, has a max_dest_rd_atomic of 0",
		       lb_opcode_of(wqe), peer->ibqp.qp_num) :
	    reads > allowed &&
	    lb_find_in(qp, wqe, LB_TOO_MANY_READS,
		       "%u READs or atomics are in flight; this QP's max_rd_atomic is %u, but the peer, QP %u, has a max_dest_rd_atomic of only %u",
		       reads, own, peer->ibqp.qp_num, allowed))
		return lb_nak(peer, qp, IB_WC_REM_INV_REQ_ERR, LB_CAUSE_READ_DEPTH);
	return lb_done();
}

static struct lb_result lb_vet_connection(struct lb_qp *qp, u64 serial, struct lb_qp *peer)
{
	const struct lb_wqe *wqe = lb_request(qp, serial);
	struct lb_result result = lb_vet_psn(qp, wqe, peer);

	if (lb_is_done(result))
		result = lb_vet_mtu(qp, wqe, peer);
	if (lb_is_done(result))
		result = lb_vet_reads(qp, serial, peer);
	if (lb_is_done(result) && wqe->op->flags & LB_OP_GATHERS)
		qp->strict->vetted_below = max(qp->strict->vetted_below, wqe->length + 1);
	/* A real responder checks a request's key before it accepts later ones. */
	if (lb_record(qp, serial)->overtaker && !lb_grants(qp, wqe, peer, 0))
		lb_record(qp, serial)->overtaker = 0;
	return result;
}

/* Returns LB_DONE if the request may be tried. Any other fault is found when it is. */
struct lb_result lb_peer_vet(struct lb_qp *qp, u64 serial)
{
	const struct lb_wqe *wqe = lb_request(qp, serial);
	struct lb_result result = lb_done();
	struct lb_qp *peer;

	/* The request copied its address when it was posted, so look for the AH itself. */
	if (lb_qp_is_datagram(qp))
		return lb_record(qp, serial)->existed & BIT(LB_AH_IN_USE) &&
		       lb_checks(qp->strict->checker, LB_AH_IN_USE) &&
		       !xa_load(&lb_ahs.entries, wqe->ud.ah_num) &&
		       !lb_pd_is_orphaned(qp->ibqp.pd) ?
		       lb_failed(IB_WC_LOC_QP_OP_ERR, LB_CAUSE_BAD_AH) : result;

	/* Only a change of an MTU could fail it now, and a request in the sample will find that. */
	if (lb_record(qp, serial)->spared && wqe->op->flags & LB_OP_GATHERS &&
	    wqe->length < qp->strict->vetted_below)
		return result;

	peer = wqe->op->kind == LB_OP_LOCAL ? NULL : lb_qp_get_peer(qp, qp->attr.dest_qp_num);
	if (!peer)
		return result;
	spin_lock(&peer->lock);
	if (!lb_route_check_connected(qp, peer) && !lb_fault_cuts(qp->dev, peer->dev))
		result = lb_vet_connection(qp, serial, peer);
	spin_unlock(&peer->lock);
	lb_qp_put(peer);
	return result;
}

/* A request has succeeded, and both ends' PSNs have moved on. */
void lb_peer_count(struct lb_qp *qp, const struct lb_wqe *wqe)
{
	u32 packets;

	if (!lb_qp_is_reliable(qp) || wqe->op->kind == LB_OP_LOCAL)
		return;
	packets = lb_packets(qp, wqe->length);
	qp->strict->psn_sent += packets;
	qp->strict->psn_heard += packets;
}
