// SPDX-License-Identifier: GPL-2.0
/* The life of a queue pair. */

#include <linux/cred.h>
#include <linux/slab.h>

#include "engine/route.h"
#include "engine/schedule.h"
#include "engine/sq.h"
#include "engine/state.h"
#include "fault/hooks.h"
#include "profile/hooks.h"
#include "strict/hooks.h"
#include "verbs/verbs.h"

static bool lb_is_xrc(enum ib_qp_type type)
{
	return type == IB_QPT_XRC_INI || type == IB_QPT_XRC_TGT;
}

static bool lb_qp_type_is_known(const struct ib_qp *ibqp, struct ib_udata *udata)
{
	switch (ibqp->qp_type) {
	case IB_QPT_RC:
	case IB_QPT_UC:
	case IB_QPT_UD:
	case IB_QPT_GSI:
		return true;
	case IB_QPT_XRC_INI:
		return lb_has_xrc(ibqp->device) && lb_abi_of(udata) == LB_ABI_OWN;
	case IB_QPT_XRC_TGT:
		/* A process's comes with no udata, and only the kernel's would have a PD. */
		return lb_has_xrc(ibqp->device) && !ibqp->pd;
	default:
		return false;
	}
}

/* This may grant more inline data than was asked for. */
static int lb_qp_check_init(const struct ib_qp *ibqp, struct ib_qp_init_attr *init,
			    struct ib_udata *udata)
{
	const struct ib_qp_cap *cap = &init->cap;
	struct ib_device *ibdev = ibqp->device;
	bool xrc = lb_is_xrc(init->qp_type);
	int err;

	if (!lb_qp_type_is_known(ibqp, udata))
		return lb_refuse(ibdev, -EOPNOTSUPP, "QP type %d is not supported",
				 init->qp_type);
	if (init->qp_type == IB_QPT_UC || xrc) {
		err = lb_check_feature(ibdev, xrc ? LB_HAS_XRC : LB_HAS_UC);
		if (err)
			return err;
	}
	if (init->create_flags)
		return lb_refuse(ibdev, -EOPNOTSUPP, "QP flags %#x are not supported",
				 init->create_flags);
	if (init->srq && (xrc || init->srq->srq_type != IB_SRQT_BASIC))
		return lb_refuse(ibdev, -EINVAL, "on XRC, each request names its SRQ");
	if (init->qp_type == IB_QPT_XRC_TGT)
		return 0;
	if (!init->send_cq || (!init->recv_cq && !xrc))
		return lb_refuse(ibdev, -EINVAL, "a QP needs a CQ for each queue");
	/* The core sizes QP1 by itself, and no device can do without one. */
	if (init->qp_type == IB_QPT_GSI)
		return 0;

	err = lb_check_limit(ibdev, "max_send_wr", cap->max_send_wr, LB_LIMIT_WR) ?:
	      lb_check_limit(ibdev, "max_send_sge", cap->max_send_sge, LB_LIMIT_SGE) ?:
	      lb_check_limit(ibdev, "max_inline_data", cap->max_inline_data,
			     LB_LIMIT_INLINE) ?:
	      lb_profile_size_qp(ibdev, init, udata);
	if (err || init->srq || xrc)
		return err;
	return lb_check_limit(ibdev, "max_recv_wr", cap->max_recv_wr, LB_LIMIT_WR) ?:
	       lb_check_limit(ibdev, "max_recv_sge", cap->max_recv_sge, LB_LIMIT_SGE);
}

static int lb_qp_init_queues(struct lb_qp *qp, const struct ib_qp_init_attr *init,
			     struct ib_udata *udata)
{
	const struct ib_pd *pd = qp->ibqp.pd;
	bool strict = pd && lb_checker_of(pd) && init->qp_type != IB_QPT_GSI;
	int err = lb_sq_init(qp, init, strict, udata);

	if (!err && strict)
		err = lb_strict_create(qp, &init->cap, udata);
	if (err)
		return err;

	qp->rq = init->srq ? &to_lb_srq(init->srq)->rq : &qp->own_rq;
	if (lb_is_xrc(init->qp_type))
		err = lb_rq_init(qp->rq, pd, 0, 0, NULL);
	else if (!init->srq)
		/* With room for one too many, an overflow shows. */
		err = lb_rq_init(qp->rq, pd, init->cap.max_recv_wr + strict,
				 init->cap.max_recv_sge, udata);
	if (err)
		return err;

	qp->recv = kzalloc(lb_recv_size(lb_qp_is_target(qp) ? LB_MAX_SGE : qp->rq->max_sge),
			   GFP_KERNEL_ACCOUNT);
	return qp->recv ? 0 : -ENOMEM;
}

/* This frees as much as lb_create_qp() has got to make. */
static void lb_qp_free(struct lb_qp *qp)
{
	kfree(qp->recv);
	lb_ring_destroy(&qp->own_rq.ring);
	if (lb_qp_is_strict(qp))
		lb_strict_destroy(qp);
	lb_sq_destroy(&qp->sq);
	put_pid(qp->owner);
	lb_quota_return(qp->ibqp.device, LB_LIMIT_QP, qp->user);
}

/* A strict QP has no more room than was asked for. */
static struct ib_qp_cap lb_qp_cap(const struct lb_qp *qp, const struct ib_qp_cap *asked)
{
	struct ib_qp_cap cap = {};

	if (!lb_qp_is_target(qp)) {
		cap.max_send_wr = lb_qp_is_strict(qp) ? asked->max_send_wr : qp->sq.ring.mask;
		cap.max_send_sge = qp->sq.rules.max_sge;
		cap.max_inline_data = qp->sq.rules.max_inline;
	}
	if (!qp->ibqp.srq && !lb_is_xrc(qp->ibqp.qp_type)) {
		cap.max_recv_wr = lb_qp_is_strict(qp) ? asked->max_recv_wr : qp->own_rq.ring.mask;
		cap.max_recv_sge = qp->own_rq.max_sge;
	}
	return cap;
}

static int lb_qp_respond(struct lb_qp *qp, struct ib_udata *udata)
{
	if (!udata)
		return 0;
	return lb_tell_qp(udata, lb_ring_locate(lb_qp_user_ring(qp)),
			  lb_ring_locate(&qp->own_rq.ring));
}

static void lb_qp_join_cqs(struct lb_qp *qp, const struct ib_qp_init_attr *init)
{
	if (lb_qp_is_target(qp))
		return;
	qp->send_cq = to_lb_cq(init->send_cq);
	/* The sender of XRC never receives. */
	qp->recv_cq = lb_is_xrc(init->qp_type) ? qp->send_cq : to_lb_cq(init->recv_cq);

	spin_lock(&qp->send_cq->qps_lock);
	list_add(&qp->send_cq_node, &qp->send_cq->senders);
	spin_unlock(&qp->send_cq->qps_lock);

	spin_lock(&qp->recv_cq->qps_lock);
	list_add(&qp->recv_cq_node, &qp->recv_cq->receivers);
	spin_unlock(&qp->recv_cq->qps_lock);
}

static void lb_qp_leave_cqs(struct lb_qp *qp)
{
	if (lb_qp_is_target(qp))
		return;
	spin_lock(&qp->send_cq->qps_lock);
	list_del(&qp->send_cq_node);
	spin_unlock(&qp->send_cq->qps_lock);

	spin_lock(&qp->recv_cq->qps_lock);
	list_del(&qp->recv_cq_node);
	spin_unlock(&qp->recv_cq->qps_lock);
}

int lb_create_qp(struct ib_qp *ibqp, struct ib_qp_init_attr *init,
		 struct ib_udata *udata)
{
	u32 max_rdma_ctxs = init->cap.max_rdma_ctxs;
	struct lb_qp *qp = to_lb_qp(ibqp);
	int err;

	qp->user = udata || lb_qp_is_target(qp);
	err = lb_qp_check_init(ibqp, init, udata) ?:
	      lb_fault_on_create(ibqp->device, LB_LIMIT_QP, qp->user) ?:
	      lb_quota_take(ibqp->device, LB_LIMIT_QP, qp->user);
	if (err)
		return err;

	if (lb_qp_is_target(qp))
		init->cap = (struct ib_qp_cap) {};
	qp->dev = to_lb_device(ibqp->device);
	qp->remote_pd = ibqp->pd;
	qp->reliable = init->qp_type == IB_QPT_RC || lb_is_xrc(init->qp_type);
	qp->datagram = init->qp_type == IB_QPT_UD || init->qp_type == IB_QPT_GSI;
	qp->peer_type = init->qp_type == IB_QPT_XRC_INI ? IB_QPT_XRC_TGT :
			init->qp_type == IB_QPT_XRC_TGT ? IB_QPT_XRC_INI : init->qp_type;
	qp->pid = qp->user ? task_tgid_nr(current) : 0;
	qp->owner = qp->user ? get_pid(task_tgid(current)) : NULL;
	qp->uid = current_euid();
	spin_lock_init(&qp->lock);

	err = lb_qp_schedule_init(qp) ?: lb_qp_init_queues(qp, init, udata) ?:
	      lb_qp_respond(qp, udata);
	if (!err) {
		qp->entry = lb_table_reserve(&lb_qps, qp);
		err = qp->entry ? 0 : -ENOMEM;
	}
	if (err) {
		lb_qp_schedule_stop(qp);
		lb_qp_free(qp);
		return err;
	}

	ibqp->qp_num = qp->entry->id;
	if (init->qp_type == IB_QPT_GSI) {
		ibqp->qp_num = 1;
		WRITE_ONCE(qp->dev->gsi, qp->entry->id);
	}
	qp->cap = lb_qp_cap(qp, &init->cap);
	init->cap = qp->cap;
	init->cap.max_rdma_ctxs = max_rdma_ctxs;
	if (udata)
		WRITE_ONCE(qp->entry->doorbell, lb_context_of(udata)->token);
	lb_qp_join_cqs(qp, init);
	lb_route_enrol(qp);
	lb_entry_publish(qp->entry);
	return 0;
}

int lb_query_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask,
		struct ib_qp_init_attr *init)
{
	struct lb_qp *qp = to_lb_qp(ibqp);
	const struct lb_qp_attr *from = &qp->attr;

	spin_lock_irq(&qp->sq.lock);
	*attr = (struct ib_qp_attr) {
		.qp_state = READ_ONCE(qp->state),
		.sq_draining = qp->sq.draining,
		.cap = qp->cap,
		.port_num = LB_PORT,
		.dest_qp_num = from->dest_qp_num,
		.pkey_index = from->pkey_index,
		.qkey = from->qkey,
		.rq_psn = from->rq_psn,
		.sq_psn = from->sq_psn,
		.qp_access_flags = from->qp_access_flags,
		.path_mtu = from->path_mtu,
		.timeout = from->timeout,
		.retry_cnt = from->retry_cnt,
		.rnr_retry = from->rnr_retry,
		.min_rnr_timer = from->min_rnr_timer,
		.max_rd_atomic = from->max_rd_atomic,
		.max_dest_rd_atomic = from->max_dest_rd_atomic,
		.en_sqd_async_notify = from->en_sqd_async_notify,
	};
	lb_av_query(&from->av, ibqp->device, &attr->ah_attr);
	spin_unlock_irq(&qp->sq.lock);
	attr->cur_qp_state = attr->qp_state;

	*init = (struct ib_qp_init_attr) {
		.qp_context = ibqp->qp_context,
		.send_cq = ibqp->send_cq,
		.recv_cq = ibqp->recv_cq,
		.srq = ibqp->srq,
		.cap = attr->cap,
		.sq_sig_type = qp->sq.rules.forced_flags ? IB_SIGNAL_ALL_WR : IB_SIGNAL_REQ_WR,
		.qp_type = ibqp->qp_type,
		.port_num = LB_PORT,
	};
	return 0;
}

int lb_destroy_qp(struct ib_qp *ibqp, struct ib_udata *udata)
{
	struct ib_qp_attr reset = { .qp_state = IB_QPS_RESET };
	struct lb_qp *qp = to_lb_qp(ibqp);

	/* Silence, unpublish, wait, free. Any state can go to RESET. */
	lb_modify_qp(ibqp, &reset, IB_QP_STATE, NULL);
	lb_qp_leave_cqs(qp);
	lb_table_remove(&lb_qps, qp->entry);
	lb_qp_schedule_stop(qp);
	/*
	 * The CQ may be freed next. Its handler has started by now, but
	 * irq_work_sync() misses one that started while another was running.
	 */
	if (!qp->user)
		synchronize_rcu_expedited();
	lb_qp_free(qp);
	return 0;
}
