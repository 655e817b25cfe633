// SPDX-License-Identifier: GPL-2.0

#include <linux/nsproxy.h>

#include "device/gids.h"
#include "device/segment.h"
#include "engine/route.h"
#include "infiniband/hooks.h"
#include "trace/names.h"

static atomic64_t lb_last_serial;

/*
 * Record where and when a new QP comes into being.
 *
 * Every namespace has the same loopback addresses, so a QP on those is confined to its
 * own. In shared mode a container can open any device, and a QP that it makes on another
 * container's is confined too. The host and a container may borrow from each other.
 */
void lb_route_enrol(struct lb_qp *qp)
{
	u64 home = qp->dev->net_cookie, host = init_net.net_cookie;

	qp->serial = atomic64_inc_return(&lb_last_serial);
	qp->net_cookie = qp->user ? current->nsproxy->net_ns->net_cookie : home;
	qp->confined = qp->dev->on_loopback ||
		       (qp->net_cookie != home && qp->net_cookie != host && home != host);
}

u64 lb_route_newest(void)
{
	return atomic64_read(&lb_last_serial);
}

/* A container that borrows a device of the host's does not get the host's segments with it. */
static bool lb_may_leave(const struct lb_qp *qp)
{
	return qp->net_cookie == qp->dev->net_cookie || qp->net_cookie == init_net.net_cookie;
}

static noinline bool lb_can_reach_afar(const struct lb_qp *qp, const struct lb_av *av,
				       const struct lb_qp *peer)
{
	const struct lb_device *from = qp->dev, *to = peer->dev;
	bool same_net = from->net_cookie == to->net_cookie;

	if (lb_is_infiniband(from) != lb_is_infiniband(to))
		return false;
	if (qp->confined || peer->confined || av->loopback)
		return qp->net_cookie == peer->net_cookie &&
		       (same_net || (from->on_loopback && to->on_loopback));
	return same_net ||
	       (lb_may_leave(qp) && lb_may_leave(peer) && lb_devices_are_joined(from, to));
}

static bool lb_can_reach(const struct lb_qp *qp, const struct lb_av *av, const struct lb_qp *peer)
{
	return likely(qp->dev == peer->dev && qp->net_cookie == peer->net_cookie) ||
	       lb_can_reach_afar(qp, av, peer);
}

static bool lb_has_address(const struct lb_qp *qp, const struct lb_av *av,
			   const struct lb_device *dev)
{
	const struct lb_gid *entry = NULL;

	if (dev == qp->dev && lb_gid_equal(&av->dgid, &av->sgid))
		return true;
	/* Only a group's members are asked. */
	if (lb_av_is_group(av))
		return true;

	while ((entry = lb_gid_next(&av->dgid, av->gid_type, entry)))
		if (entry->dev == dev)
			return true;
	return false;
}

/*
 * The VLAN in which a datagram comes to @dev. A bridge may have added or removed a tag, and
 * the core takes a message only in the VLAN of the GID that it is for.
 */
u16 lb_route_vlan(const struct lb_av *av, const struct lb_device *dev)
{
	const struct lb_gid *entry = NULL;
	u16 vlan_id = av->vlan_id;

	while ((entry = lb_gid_next(&av->dgid, av->gid_type, entry))) {
		if (entry->dev != dev)
			continue;
		vlan_id = entry->vlan_id;
		/* A netdev and its VLANs have the same link-local address. */
		if (vlan_id == av->vlan_id)
			break;
	}
	return vlan_id;
}

static struct lb_qp *lb_get_gsi(const struct lb_device *dev)
{
	struct lb_qp *gsi = lb_qp_get(READ_ONCE(dev->gsi));

	/* The number outlasts the QP. */
	if (!gsi || (gsi->dev == dev && gsi->ibqp.qp_type == IB_QPT_GSI))
		return gsi;
	lb_qp_put(gsi);
	return NULL;
}

/*
 * Of several devices that have one address, the sender's own is first, then those of its
 * namespace, and then the rest. That of lo is last, as a stock kernel leaves deleted
 * addresses in its table.
 */
static int lb_rank(const struct lb_device *from, const struct lb_device *to)
{
	if (to == from)
		return 3;
	return to->on_loopback ? 0 : 1 + (to->net_cookie == from->net_cookie);
}

static struct lb_qp *lb_find_gsi_by_lid(const struct lb_qp *qp, const struct lb_av *av)
{
	const struct lb_device *dev = lb_ib_port_find(av->dlid);
	struct lb_qp *gsi = dev ? lb_get_gsi(dev) : NULL;

	if (!gsi || lb_can_reach(qp, av, gsi))
		return gsi;
	lb_qp_put(gsi);
	return NULL;
}

/* Get QP1 of the device in reach that has @av's destination. */
struct lb_qp *lb_route_find_gsi(const struct lb_qp *qp, const struct lb_av *av)
{
	const struct lb_gid *entry = NULL;
	struct lb_qp *gsi, *found = NULL;

	if (lb_is_infiniband(qp->dev))
		return lb_find_gsi_by_lid(qp, av);
	/* This spares a search through the 127.0.0.1 of every namespace. */
	if (lb_gid_equal(&av->dgid, &av->sgid))
		return lb_get_gsi(qp->dev);

	while ((entry = lb_gid_next(&av->dgid, av->gid_type, entry))) {
		/* The entries come newest first, and the older of two equals keeps the address. */
		if (found && lb_rank(qp->dev, entry->dev) < lb_rank(qp->dev, found->dev))
			continue;
		gsi = lb_get_gsi(entry->dev);
		if (gsi && lb_can_reach(qp, av, gsi))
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

	if (lb_is_infiniband(qp->dev)) {
		enum lb_cause cause = lb_ib_check_path(qp, av, peer);

		if (cause || datagram)
			return cause;
	}
	if (!datagram)
		return lb_check_connection(qp, peer);
	return lb_has_address(qp, av, peer->dev) ? LB_CAUSE_NONE : LB_CAUSE_PEER_WRONG_GID;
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

/* This says the same whether or not the QP exists, which is not the sender's to know. */
static enum lb_cause lb_explain_absence(const struct lb_qp *qp, const struct lb_av *av, u32 qp_num)
{
	const char *end = lb_path_end(qp->dev);
	bool at_home = lb_is_infiniband(qp->dev) ? av->dlid == qp->dev->lid :
		       av->loopback || lb_gid_equal(&av->dgid, &av->sgid);

	if (!end || at_home)
		return lb_explain(&qp->ibqp, LB_CAUSE_PEER_ABSENT,
				  "QP %u does not exist, or is out of reach", qp_num);
	if (!lb_may_leave(qp))
		end = "the device, which is another namespace's";
	if (qp_num == 1 && !qp->user && !lb_is_infiniband(qp->dev))
		return lb_explain(&qp->ibqp, LB_CAUSE_PEER_ABSENT,
				  "no device in reach has GID %pI6c: the path ends at %s",
				  av->dgid.raw, end);
	return lb_explain(&qp->ibqp, LB_CAUSE_PEER_ABSENT,
			  "QP %u does not exist, or is out of reach: the path ends at %s",
			  qp_num, end);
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
	if (lb_is_infiniband(qp->dev) && lb_ib_explain(qp, av, peer, cause))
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
		return lb_explain(ibqp, cause, "GID %u is for RoCE v%d, but QP %u uses one for v%d",
				  av->sgid_index, lb_roce_version(av), qp_num,
				  lb_roce_version(&peer->attr.av));
	default:
		return lb_explain_absence(qp, av, qp_num);
	}
}
