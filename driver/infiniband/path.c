// SPDX-License-Identifier: GPL-2.0
/* What a fabric and its ports check in a packet's local route header and P_Key. */

#include "device/gids.h"
#include "engine/qp.h"
#include "infiniband/subnet.h"

static bool lb_comes_to(const struct lb_av *av, const struct lb_device *dev)
{
	return lb_av_is_group(av) ? lb_lid_is_multicast(av->dlid) : av->dlid == dev->lid;
}

/*
 * @peer is locked, and ready to receive. The GIDs of a connection are left to the caller,
 * as they must match in the same way on every link layer.
 */
enum lb_cause lb_ib_check_path(const struct lb_qp *qp, const struct lb_av *av,
			       const struct lb_qp *peer)
{
	union ib_gid gid = lb_ib_port_gid(peer->dev);

	if (!lb_comes_to(av, peer->dev))
		return LB_CAUSE_PEER_WRONG_LID;
	if (qp->attr.pkey_index || peer->attr.pkey_index)
		return LB_CAUSE_PEER_WRONG_PKEY;
	if (!lb_qp_is_datagram(qp))
		return peer->attr.av.dlid == qp->dev->lid ? LB_CAUSE_NONE : LB_CAUSE_PEER_WRONG_LID;
	if (av->global && !lb_av_is_group(av) && !lb_gid_equal(&av->dgid, &gid))
		return LB_CAUSE_PEER_WRONG_GID;
	return LB_CAUSE_NONE;
}

static void lb_explain_lid(const struct lb_qp *qp, const struct lb_av *av, const struct lb_qp *peer)
{
	const enum lb_cause cause = LB_CAUSE_PEER_WRONG_LID;

	if (lb_av_is_group(av))
		lb_explain(&qp->ibqp, cause, "LID %u is not for multicast, which starts at %u",
			   av->dlid, LB_FIRST_MULTICAST_LID);
	else if (av->dlid != peer->dev->lid)
		lb_explain(&qp->ibqp, cause, "the address has LID %u, but QP %u is at LID %u",
			   av->dlid, peer->ibqp.qp_num, peer->dev->lid);
	else
		lb_explain(&qp->ibqp, cause,
			   "QP %u is connected to LID %u, but this port has LID %u",
			   peer->ibqp.qp_num, peer->attr.av.dlid, qp->dev->lid);
}

/* As a request is explained only once, it also counts only once as a violation. */
static void lb_explain_pkey(const struct lb_qp *qp, const struct lb_qp *peer)
{
	const struct lb_qp *wrong = qp->attr.pkey_index ? qp : peer;

	atomic_inc(&peer->dev->pkey_violations);
	lb_explain(&qp->ibqp, LB_CAUSE_PEER_WRONG_PKEY,
		   "QP %u has pkey_index %u, and only index 0 holds a valid P_Key",
		   wrong->ibqp.qp_num, wrong->attr.pkey_index);
}

/* Returns false, and says nothing, if the reason is not particular to InfiniBand. */
bool lb_ib_explain(const struct lb_qp *qp, const struct lb_av *av, const struct lb_qp *peer,
		   enum lb_cause cause)
{
	const struct ib_qp *ibqp = &qp->ibqp;

	if (cause == LB_CAUSE_PEER_WRONG_LID)
		lb_explain_lid(qp, av, peer);
	else if (cause == LB_CAUSE_PEER_WRONG_PKEY)
		lb_explain_pkey(qp, peer);
	else if (cause == LB_CAUSE_PEER_WRONG_GID && !lb_qp_is_datagram(qp) &&
		 av->global != peer->attr.av.global)
		lb_explain(ibqp, cause, "is_global is %u here, and %u at QP %u",
			   av->global, peer->attr.av.global, peer->ibqp.qp_num);
	else if (cause == LB_CAUSE_PEER_ABSENT && lb_lid_is_multicast(av->dlid) && !av->global)
		lb_explain(ibqp, cause, "a multicast to LID %u needs a GRH, which names the group",
			   av->dlid);
	else
		return false;
	return true;
}
