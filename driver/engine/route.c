// SPDX-License-Identifier: GPL-2.0

#include <linux/nsproxy.h>
#include <rdma/ib_addr.h>
#include <rdma/ib_cache.h>

#include "engine/route.h"
#include "trace/names.h"

static atomic64_t lb_last_serial;

static bool lb_gid_equal(const union ib_gid *a, const union ib_gid *b)
{
	return a->global.subnet_prefix == b->global.subnet_prefix &&
	       a->global.interface_id == b->global.interface_id;
}

/* Record where and when a new QP comes into being. */
void lb_route_enrol(struct lb_qp *qp)
{
	qp->serial = atomic64_inc_return(&lb_last_serial);
	qp->net_cookie = qp->user ? current->nsproxy->net_ns->net_cookie :
				    qp->dev->net_cookie;
}

u64 lb_route_newest(void)
{
	return atomic64_read(&lb_last_serial);
}

static noinline bool lb_are_veth_peers(const struct lb_device *from, const struct lb_device *to)
{
	struct net_device *a, *b;
	bool peers;

	rcu_read_lock();
	a = READ_ONCE(from->ndev);
	b = READ_ONCE(to->ndev);
	peers = a && b && a->netdev_ops->ndo_get_peer_dev &&
		a->netdev_ops->ndo_get_peer_dev(a) == b;
	rcu_read_unlock();
	return peers;
}

/*
 * Every namespace has the same loopback addresses, and in shared mode sees
 * every device. So on those it is the QPs' own namespaces that count.
 */
static inline bool lb_can_reach(const struct lb_qp *qp, const struct lb_av *av,
				const struct lb_qp *peer)
{
	const struct lb_device *from = qp->dev, *to = peer->dev;
	bool same_net = from->net_cookie == to->net_cookie;

	if (from->on_loopback || to->on_loopback || av->loopback)
		return qp->net_cookie == peer->net_cookie &&
		       (same_net || (from->on_loopback && to->on_loopback));
	return same_net || lb_are_veth_peers(from, to);
}

static bool lb_has_address(const struct lb_qp *qp, const struct lb_av *av,
			   const struct lb_qp *peer)
{
	const struct ib_gid_attr *gid;

	if (peer->dev == qp->dev && lb_gid_equal(&av->dgid, &av->sgid))
		return true;
	/* Only a group's members are asked. */
	if (rdma_is_multicast_addr((struct in6_addr *)av->dgid.raw))
		return true;

	gid = rdma_find_gid_by_port(peer->ibqp.device, &av->dgid, av->gid_type,
				    LB_PORT, NULL);
	if (IS_ERR(gid))
		return false;
	rdma_put_gid_attr(gid);
	return true;
}

/*
 * Get QP1 of the device that has @av's destination. The sender's own is first.
 * That of lo is last, as a stock kernel leaves deleted addresses in its table.
 */
struct lb_qp *lb_route_find_gsi(const struct lb_qp *qp, const struct lb_av *av)
{
	struct lb_qp *gsi, *found = NULL;
	unsigned long id = 0;

	while ((gsi = lb_table_get_next(&lb_qps, &id, LB_QP_IS_GSI))) {
		if ((!found || gsi->dev == qp->dev ||
		     (found->dev != qp->dev && found->dev->on_loopback)) &&
		    lb_can_reach(qp, av, gsi) && lb_has_address(qp, av, gsi))
			swap(found, gsi);
		if (gsi)
			lb_qp_put(gsi);
	}
	return found;
}

/*
 * A QP cannot have learnt the number of one that was made after it was
 * connected. Such a QP has inherited the number, and is a stranger.
 */
static enum lb_cause lb_check_connection(const struct lb_qp *qp, const struct lb_qp *peer)
{
	if (peer->serial > qp->attr.newest_peer)
		return LB_CAUSE_PEER_ABSENT;
	if (peer->attr.dest_qp_num != qp->ibqp.qp_num ||
	    qp->serial > peer->attr.newest_peer)
		return LB_CAUSE_PEER_ELSEWHERE;
	if (!lb_gid_equal(&qp->attr.av.dgid, &peer->attr.av.sgid) ||
	    !lb_gid_equal(&qp->attr.av.sgid, &peer->attr.av.dgid))
		return LB_CAUSE_PEER_WRONG_GID;
	if (qp->attr.av.gid_type != peer->attr.av.gid_type)
		return LB_CAUSE_PEER_GID_TYPE;
	return LB_CAUSE_NONE;
}

/* Whether @peer, which is locked and has the number that @qp sends to, is its other end. */
bool lb_route_leads_to(const struct lb_qp *qp, const struct lb_qp *peer)
{
	return peer->serial <= qp->attr.newest_peer && lb_can_reach(qp, &qp->attr.av, peer);
}

static __always_inline enum lb_cause lb_check_route(const struct lb_qp *qp, const struct lb_av *av,
						    const struct lb_qp *peer, bool datagram)
{
	lockdep_assert_held(&peer->lock);

	if (!lb_can_reach(qp, av, peer))
		return LB_CAUSE_PEER_ABSENT;
	if (!READ_ONCE(qp->dev->port_up) || !READ_ONCE(peer->dev->port_up))
		return LB_CAUSE_PORT_DOWN;
	if (datagram ? !lb_qp_is_datagram(peer) : peer->ibqp.qp_type != qp->peer_type)
		return LB_CAUSE_PEER_WRONG_TYPE;
	/* The connection manager believes what arrives on QP1. */
	if (datagram && peer->ibqp.qp_type == IB_QPT_GSI && qp->user)
		return LB_CAUSE_PEER_ABSENT;
	if (peer->state < IB_QPS_RTR || peer->state == IB_QPS_ERR)
		return LB_CAUSE_PEER_WRONG_STATE;

	if (!datagram)
		return lb_check_connection(qp, peer);
	return lb_has_address(qp, av, peer) ? LB_CAUSE_NONE :
					      LB_CAUSE_PEER_WRONG_GID;
}

/* Why @peer does not hear a datagram that @qp sends to @av, if it does not. */
enum lb_cause lb_route_check_datagram(const struct lb_qp *qp, const struct lb_av *av,
				      const struct lb_qp *peer)
{
	return lb_check_route(qp, av, peer, true);
}

/* The same for what a connected @qp sends. */
enum lb_cause lb_route_check_connected(const struct lb_qp *qp, const struct lb_qp *peer)
{
	return lb_check_route(qp, &qp->attr.av, peer, false);
}

static int lb_roce_version(const struct lb_av *av)
{
	return av->gid_type == IB_GID_TYPE_ROCE_UDP_ENCAP ? 2 : 1;
}

/*
 * Say what a check of the route found, once for each wait and not for each try.
 * @peer is locked, or is NULL if there is no QP @qp_num.
 */
enum lb_cause lb_route_explain(const struct lb_qp *qp, const struct lb_av *av,
			       u32 qp_num, const struct lb_qp *peer,
			       enum lb_cause cause)
{
	const struct ib_qp *ibqp = &qp->ibqp;

	if (lb_is_waiting_for(qp, cause))
		return cause;

	switch (cause) {
	case LB_CAUSE_PORT_DOWN:
		return lb_explain(ibqp, cause, "the port of %s is down",
				  (READ_ONCE(qp->dev->port_up) ? peer : qp)->dev->ibdev.name);
	case LB_CAUSE_PEER_WRONG_TYPE:
		return lb_explain(ibqp, cause, "QP %u is of another type", qp_num);
	case LB_CAUSE_PEER_WRONG_STATE:
		return lb_explain(ibqp, cause, "QP %u is in state %s", qp_num,
				  lb_name(&lb_state_names, peer->state));
	case LB_CAUSE_PEER_ELSEWHERE:
		return lb_explain(ibqp, cause, "QP %u is connected to QP %u",
				  qp_num, peer->attr.dest_qp_num);
	case LB_CAUSE_PEER_WRONG_GID:
		return lb_explain(ibqp, cause,
				  "QP %u takes nothing from GID %pI6c to GID %pI6c",
				  qp_num, av->sgid.raw, av->dgid.raw);
	case LB_CAUSE_PEER_GID_TYPE:
		return lb_explain(ibqp, cause, "GID %u is of RoCE v%d, but that of QP %u is of v%d",
				  av->sgid_index, lb_roce_version(av), qp_num,
				  lb_roce_version(&peer->attr.av));
	default:
		return lb_explain(ibqp, cause,
				  "QP %u does not exist, or is out of reach",
				  qp_num);
	}
}
