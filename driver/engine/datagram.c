// SPDX-License-Identifier: GPL-2.0

#include <linux/if_vlan.h>
#include <linux/udp.h>
#include <net/ip.h>
#include <net/ipv6.h>
#include <rdma/ib_pack.h>

#include "capture/hooks.h"
#include "engine/datagram.h"
#include "engine/mcast.h"
#include "engine/route.h"
#include "infiniband/hooks.h"
#include "strict/hooks.h"
#include "trace/trace.h"

#define LB_NEXT_HEADER_IBA	0x1b

/* An unreliable message has been lost. Its sender does not get to know. */
void lb_note_drop(struct lb_qp *qp, enum lb_cause cause)
{
	lb_count(qp->dev, LB_DROPS);
	trace_lb_drop(&qp->ibqp, qp->sq.wqe->label.wr_id, cause);
	if (lb_qp_is_strict(qp))
		lb_strict_note_drop(qp, cause);
}

static enum rdma_network_type lb_network_type(const struct lb_av *av)
{
	if (av->gid_type != IB_GID_TYPE_ROCE_UDP_ENCAP)
		return av->gid_type == IB_GID_TYPE_IB ? RDMA_NETWORK_IB : RDMA_NETWORK_ROCE_V1;
	return ipv6_addr_v4mapped((const struct in6_addr *)av->sgid.raw) ?
	       RDMA_NETWORK_IPV4 : RDMA_NETWORK_IPV6;
}

/* The network header that the packet would have had. Replies are made from it. */
static void lb_make_header(union rdma_network_hdr *header,
			   const struct lb_wqe *wqe, enum rdma_network_type type)
{
	const struct lb_av *av = &wqe->ud.av;
	struct ib_grh *grh = &header->ibgrh;
	struct iphdr *ip = &header->roce4grh;
	u16 length = IB_BTH_BYTES + IB_DETH_BYTES + ALIGN(wqe->length, 4) +
		     IB_ICRC_BYTES;

	if (wqe->op->flags & LB_OP_IMM)
		length += sizeof(wqe->imm_data);
	if (type == RDMA_NETWORK_IPV4 || type == RDMA_NETWORK_IPV6)
		length += sizeof(struct udphdr);

	memset(header, 0, sizeof(*header));
	if (type == RDMA_NETWORK_IPV4) {
		ip->version = IPVERSION;
		ip->ihl = sizeof(*ip) / 4;
		ip->tos = av->traffic_class;
		ip->tot_len = htons(sizeof(*ip) + length);
		ip->frag_off = htons(IP_DF);
		ip->ttl = av->hop_limit;
		ip->protocol = IPPROTO_UDP;
		memcpy(&ip->saddr, av->sgid.raw + 12, sizeof(ip->saddr));
		memcpy(&ip->daddr, av->dgid.raw + 12, sizeof(ip->daddr));
		ip_send_check(ip);
		return;
	}

	grh->version_tclass_flow = htonl(6 << 28 | av->traffic_class << 20 |
					 av->flow_label);
	grh->paylen = htons(length);
	grh->next_hdr = type == RDMA_NETWORK_IPV6 ? IPPROTO_UDP : LB_NEXT_HEADER_IBA;
	grh->hop_limit = av->hop_limit;
	grh->sgid = av->sgid;
	grh->dgid = av->dgid;
}

/* A port counts a datagram once, however many of its QPs are in the group. */
static void lb_count_datagram(struct lb_transfer *xfer, struct lb_device *to)
{
	bool multicast = xfer->wqe->ud.qp_num == IB_MULTICAST_QPN;
	struct lb_progress *progress = &xfer->qp->sq.progress;

	if (!progress->reached)
		lb_count_traffic(&xfer->qp->dev->counters->xmit, xfer->length, 1, multicast);
	if (progress->reached != to)
		lb_count_traffic(&to->counters->rcv, xfer->length, 1, multicast);
	progress->reached = to;
}

static struct lb_result lb_receive_datagram(struct lb_qp *peer,
					    struct lb_transfer *xfer)
{
	const struct lb_wqe *wqe = xfer->wqe;
	const struct lb_av *av = &wqe->ud.av;
	const struct lb_qp *qp = xfer->qp;
	u32 qkey = lb_qkey(qp, wqe);
	union rdma_network_hdr header;
	struct ib_wc wc = {
		.byte_len = sizeof(header),
		.wc_flags = av->global ? IB_WC_GRH | IB_WC_WITH_NETWORK_HDR_TYPE : 0,
		.network_hdr_type = lb_network_type(av),
		.vlan_id = av->vlan_id,
	};
	struct lb_result result;
	enum lb_cause cause;

	cause = lb_route_check_datagram(qp, av, peer);
	if (cause)
		return lb_silence(lb_route_explain(qp, av, peer->ibqp.qp_num,
						   peer, cause));
	result = lb_fault_cross(xfer, peer->dev);
	if (!lb_is_done(result))
		return result;
	lb_count_datagram(xfer, peer->dev);
	if (qkey != peer->attr.qkey) {
		atomic_inc(&peer->dev->qkey_violations);
		cause = lb_explain_to(&peer->ibqp, &qp->ibqp, LB_CAUSE_PEER_WRONG_QKEY,
				      "QP %u has Q_Key %#x, not %#x",
				      peer->ibqp.qp_num, peer->attr.qkey, qkey);
		return lb_silence(cause);
	}

	if (unlikely(lb_qp_is_engaged(peer)))
		return lb_busy();

	if (!av->global)
		return lb_respond_to_datagram(peer, xfer, NULL, &wc);

	/* A process's completion has no field for it. */
	if (!peer->user && peer->dev->net_cookie != qp->dev->net_cookie)
		wc.vlan_id = lb_route_vlan(av, peer->dev);
	if (wc.vlan_id < VLAN_N_VID)
		wc.wc_flags |= IB_WC_WITH_VLAN;
	lb_make_header(&header, wqe, wc.network_hdr_type);
	return lb_respond_to_datagram(peer, xfer, &header, &wc);
}

/* @peer is held, and is put here. It is NULL if there is no QP @qp_num. */
static struct lb_result lb_send_to(struct lb_transfer *xfer, u32 qp_num,
				   struct lb_qp *peer)
{
	struct lb_result result;

	if (!peer)
		return lb_silence(lb_route_explain(xfer->qp, &xfer->wqe->ud.av,
						   qp_num, NULL,
						   LB_CAUSE_PEER_ABSENT));

	spin_lock(&peer->lock);
	result = lb_receive_datagram(peer, xfer);
	spin_unlock(&peer->lock);
	lb_qp_put(peer);
	return result;
}

/* Each member gets the message from its start, or misses it on its own. */
static struct lb_result lb_send_to_member(struct lb_transfer *xfer, u32 qp_num)
{
	struct lb_result result;

	lb_cursor_close(&xfer->local);
	if (!lb_transfer_open(xfer))
		return lb_failed(IB_WC_LOC_PROT_ERR, xfer->local.cause);

	result = lb_send_to(xfer, qp_num, lb_qp_get(qp_num));
	xfer->offset = 0;
	if (result.outcome < LB_SILENCE)
		return result;
	xfer->qp->sq.progress.landed = 0;
	lb_note_drop(xfer->qp, result.cause);
	return lb_done();
}

/* Go on through one device's members. Each but a slice's first costs what a request does. */
static struct lb_result lb_send_to_members(struct lb_transfer *xfer,
					   const struct lb_group *group, bool *paid)
{
	struct lb_progress *progress = &xfer->qp->sq.progress;
	int cost = xfer->length + LB_REQUEST_COST;
	struct lb_result result;

	for (; progress->member < LB_MAX_GROUP_QPS; progress->member++) {
		u32 qp_num = READ_ONCE(group->members[progress->member].qp_num);

		if (!qp_num)
			continue;
		if (!*paid)
			xfer->runner->budget -= cost;
		if (!*paid && xfer->runner->budget < 0)
			return lb_partly_done();
		*paid = false;
		result = lb_send_to_member(xfer, qp_num);
		if (!lb_is_done(result))
			return result;
		xfer->qp->sq.wait.cause = LB_CAUSE_NONE;
	}
	return lb_done();
}

static struct lb_result lb_send_to_group(struct lb_transfer *xfer)
{
	struct lb_progress *progress = &xfer->qp->sq.progress;
	const union ib_gid *gid = &xfer->wqe->ud.av.dgid;
	struct lb_result result = lb_done();
	const struct lb_group *group = NULL;
	bool paid = true;

	rcu_read_lock();
	while (lb_is_done(result) && (group = lb_group_next(gid, group))) {
		if (progress->group && group->serial > progress->group)
			continue;
		if (group->serial != progress->group)
			progress->member = 0;
		progress->group = group->serial;
		result = lb_send_to_members(xfer, group, &paid);
	}
	rcu_read_unlock();

	if (progress->group)
		return result;
	/* IPoIB keeps sending to groups such as that of all routers, which is no mistake. */
	if (!xfer->qp->user)
		return lb_silence(LB_CAUSE_PEER_ABSENT);
	return lb_silence(lb_explain(&xfer->qp->ibqp, LB_CAUSE_PEER_ABSENT,
				     "group %pI6c has no member", gid->raw));
}

struct lb_result lb_send_datagram(struct lb_transfer *xfer)
{
	const struct lb_av *av = &xfer->wqe->ud.av;
	u32 qp_num = xfer->wqe->ud.qp_num;

	if (lb_capture_is_on())
		lb_capture_slice(xfer);
	/* A multicast address reaches only the QPs that have attached to it. */
	if (lb_av_is_group(av))
		return qp_num == IB_MULTICAST_QPN ? lb_send_to_group(xfer) :
						    lb_send_to(xfer, qp_num, NULL);
	return lb_send_to(xfer, qp_num, lb_route_find_addressee(xfer->qp, av, qp_num));
}
