// SPDX-License-Identifier: GPL-2.0
/* What a QP is doing, for "rdma-loopback status" and "rdma -dd resource show qp". */

#include <linux/cred.h>
#include <linux/pid_namespace.h>
#include <net/netlink.h>
#include <rdma/restrack.h>

#include "engine/retry.h"
#include "engine/route.h"
#include "strict/status.h"
#include "strict/strict.h"

#define lb_set_word(word, from) strscpy((word).text, from, sizeof(struct lb_word))

/*
 * Only its owner may see a QP, as a wr_id is often a pointer. A container's root can have
 * the uid of the host's root, so the QP's process must also be in the caller's PID
 * namespace.
 */
static bool lb_may_see(const struct lb_qp *qp, bool admin)
{
	return admin || (qp->user && uid_eq(qp->uid, current_euid()) && pid_vnr(qp->owner));
}

static bool lb_is_admin(void)
{
	return ns_capable_noaudit(&init_user_ns, CAP_SYS_PTRACE) &&
	       task_active_pid_ns(current) == &init_pid_ns;
}

/* This reveals nothing new: the core shows each QP's state and process to every user. */
static void lb_describe_peer(struct lb_qp *qp, struct lb_qp_status *status)
{
	struct lb_qp *peer;

	if (lb_qp_is_datagram(qp) || !qp->attr.dest_qp_num)
		return;
	status->peer_qp_num = qp->attr.dest_qp_num;
	peer = lb_qp_get(qp->attr.dest_qp_num);
	if (!peer)
		return;

	spin_lock(&peer->lock);
	if (lb_route_leads_to(qp, peer)) {
		status->peer_pid = pid_vnr(peer->owner);
		lb_set_word(status->peer_state, lb_name(&lb_state_names, peer->state));
	}
	spin_unlock(&peer->lock);
	lb_qp_put(peer);
}

static bool lb_waits_for_ever(const struct lb_qp *qp)
{
	if (qp->sq.wait.outcome == LB_RNR_NAK)
		return qp->attr.rnr_retry == LB_RNR_RETRY_ENDLESS;
	if (qp->sq.wait.outcome == LB_SILENCE)
		return lb_silence_limit_ns(qp) == KTIME_MAX;
	return qp->sq.wait.cause == LB_CAUSE_READ_DEPTH;
}

static void lb_describe_wait(const struct lb_qp *qp, struct lb_qp_status *status)
{
	const struct lb_sq *sq = &qp->sq;

	if (!sq->wqe || !sq->wait.cause)
		return;
	if (lb_waits_for_ever(qp))
		status->flags |= LB_QP_WAITS_FOR_EVER;
	status->wr_id = qp->user ? sq->wqe->label.wr_id : 0;
	status->waited_ms = ktime_ms_delta(ktime_get(), sq->wait.since);
	lb_set_word(status->opcode, lb_opcode_of(sq->wqe));
	lb_set_word(status->cause, lb_name(&lb_cause_names, sq->wait.cause));
}

/* For an XRC target, these are the receives of the SRQ that it used last. */
static void lb_describe_receives(struct lb_qp *qp, struct lb_qp_status *status)
{
	spin_lock(&qp->lock);
	status->receives = lb_rq_count(qp->rq);
	status->max_receives = qp->cap.max_recv_wr;
	if (lb_qp_shares_receives(qp)) {
		status->flags |= LB_QP_HAS_SRQ;
		/* A resize of the SRQ gives the old size or the new. */
		status->max_receives = data_race(qp->rq->ring.mask);
	}
	if (qp->recv_cq && qp->ibqp.qp_type != IB_QPT_XRC_INI)
		status->recv_cq_entries = lb_cq_backlog(qp->recv_cq);
	spin_unlock(&qp->lock);
}

/* If the caller may see @qp, fills all of a zeroed @status but its cursor. */
static bool lb_describe_qp(struct lb_qp *qp, bool admin, struct lb_qp_status *status)
{
	static const char * const types[] = {
		[IB_QPT_GSI] = "GSI", [IB_QPT_RC] = "RC", [IB_QPT_UC] = "UC", [IB_QPT_UD] = "UD",
		[IB_QPT_XRC_INI] = "XRC_SEND", [IB_QPT_XRC_TGT] = "XRC_RECV",
	};

	if (!lb_may_see(qp, admin))
		return false;
	status->flags = (qp->user ? 0 : LB_QP_OF_KERNEL) | (qp->strict ? LB_QP_IS_STRICT : 0);
	status->qp_num = qp->ibqp.qp_num;
	status->pid = pid_vnr(qp->owner);
	status->max_sends = qp->cap.max_send_wr;
	strscpy(status->device, qp->ibqp.device->name, sizeof(status->device));
	lb_set_word(status->type, types[qp->ibqp.qp_type]);

	spin_lock_irq(&qp->sq.lock);
	lb_set_word(status->state, lb_name(&lb_state_names, READ_ONCE(qp->state)));
	status->sends = lb_ring_peek_count(&qp->sq.ring);
	status->send_cq_entries = qp->send_cq ? lb_cq_backlog(qp->send_cq) : 0;
	lb_describe_receives(qp, status);
	lb_describe_wait(qp, status);
	lb_describe_peer(qp, status);
	spin_unlock_irq(&qp->sq.lock);
	return true;
}

/* Describe the first QP after @cursor that the caller may see. */
int lb_next_qp_status(u32 cursor, struct lb_qp_status *status)
{
	bool admin = lb_is_admin(), found = false;
	unsigned long id = cursor;
	struct lb_qp *qp;

	memset(status, 0, sizeof(*status));
	do {
		lb_keep_cpu();
		qp = lb_table_get_next(&lb_qps, &id);
		if (qp) {
			found = lb_describe_qp(qp, admin, status);
			lb_qp_put(qp);
		}
		lb_release_cpu();
		cond_resched();
	} while (qp && !found);
	status->cursor = id;
	return found ? 0 : -ENOENT;
}

static void lb_describe_cq(struct lb_cq *cq, struct lb_cq_status *status)
{
	/* The core keeps this type to itself. Like every such object, it begins with that. */
	const struct ib_uobject *object = (const void *)cq->ibcq.uobject;

	status->user_handle = object ? object->user_handle : 0;
	status->cq_num = cq->entry->id;
	status->size = READ_ONCE(cq->ibcq.cqe);
	spin_lock_irq(&cq->lock);
	lb_cq_collect_arming(cq);
	if (cq->armed)
		status->flags = LB_CQ_IS_ARMED |
				(cq->armed & IB_CQ_NEXT_COMP ? 0 : LB_CQ_ONLY_SOLICITED);
	/* A process's CQ has a context only if it has a channel. */
	if (object && cq->ibcq.cq_context)
		status->events = cq->notified;
	spin_unlock_irq(&cq->lock);
}

int lb_tell_cqs(struct lb_qp_cqs __user *user)
{
	bool admin = lb_is_admin(), found;
	struct lb_qp_cqs cqs = {};
	struct lb_qp *qp;

	if (get_user(cqs.qp_num, &user->qp_num))
		return -EFAULT;
	lb_keep_cpu();
	qp = lb_qp_get(cqs.qp_num);
	found = qp && lb_may_see(qp, admin);
	/* An XRC target only borrows the CQs of others. */
	if (found && !lb_qp_is_target(qp)) {
		lb_describe_cq(qp->send_cq, &cqs.send);
		if (qp->ibqp.qp_type != IB_QPT_XRC_INI)
			lb_describe_cq(qp->recv_cq, &cqs.recv);
	}
	if (qp)
		lb_qp_put(qp);
	lb_release_cpu();
	if (!found)
		return -ENOENT;
	return copy_to_user(user, &cqs, sizeof(cqs)) ? -EFAULT : 0;
}

static bool lb_put_status(struct sk_buff *msg, const struct lb_qp_status *status)
{
	if (rdma_nl_put_driver_u32(msg, "sends", status->sends) ||
	    rdma_nl_put_driver_u32(msg, "max-sends", status->max_sends) ||
	    rdma_nl_put_driver_u32(msg, "receives", status->receives) ||
	    rdma_nl_put_driver_u32(msg, "max-receives", status->max_receives) ||
	    rdma_nl_put_driver_u32(msg, "send-cq-entries", status->send_cq_entries) ||
	    rdma_nl_put_driver_u32(msg, "recv-cq-entries", status->recv_cq_entries))
		return false;
	if (*status->peer_state.text &&
	    (rdma_nl_put_driver_string(msg, "peer-state", status->peer_state.text) ||
	     rdma_nl_put_driver_u32(msg, "peer-pid", status->peer_pid)))
		return false;
	return !*status->cause.text ||
	       !(rdma_nl_put_driver_string(msg, "waiting", status->opcode.text) ||
		 rdma_nl_put_driver_u64_hex(msg, "wr-id", status->wr_id) ||
		 rdma_nl_put_driver_string(msg, "cause", status->cause.text) ||
		 rdma_nl_put_driver_u64(msg, "waited-ms", status->waited_ms));
}

/* Netlink runs this in the task that asks, and on older kernels even for a destroyed QP. */
static int lb_fill_res_qp_entry(struct sk_buff *msg, struct ib_qp *ibqp)
{
	bool admin = lb_is_admin(), found = false;
	struct lb_qp_status status = {};
	struct nlattr *table;
	struct lb_qp *qp;

	lb_keep_cpu();
	qp = lb_qp_get(ibqp->qp_num);
	if (qp) {
		found = &qp->ibqp == ibqp && lb_describe_qp(qp, admin, &status);
		lb_qp_put(qp);
	}
	lb_release_cpu();
	if (!found)
		return 0;

	table = nla_nest_start(msg, RDMA_NLDEV_ATTR_DRIVER);
	if (!table)
		return -EMSGSIZE;
	if (!lb_put_status(msg, &status)) {
		nla_nest_cancel(msg, table);
		return -EMSGSIZE;
	}
	nla_nest_end(msg, table);
	return 0;
}

void lb_strict_setup(struct ib_device *ibdev)
{
	static const struct ib_device_ops ops = { .fill_res_qp_entry = lb_fill_res_qp_entry };

	ib_set_device_ops(ibdev, &ops);
}
