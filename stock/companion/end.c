// SPDX-License-Identifier: GPL-2.0
/*
 * The life of an end of lo_cm, and the events that it gives the core's iWARP
 * CM. That has rules, most of which it enforces with BUG():
 *
 * - A connect that we take gets exactly one CONNECT_REPLY, and its ID cannot be
 *   destroyed until then. An accept that we take gets ESTABLISHED.
 * - After that each ID gets exactly one CLOSE.
 * - Its only way to tell us of a disconnect is to modify the QP.
 */

#include <linux/cred.h>

#include "companion/companion.h"
#include "companion/end.h"
#include "companion/wire.h"
#include "verbs/verbs.h"

#define LB_CM_TIMEOUT		(30 * HZ)

/* What rdma_cm sets where it would set a path on RoCE. */
#define LB_CM_LOOSE_MASK	(IB_QP_STATE | IB_QP_ACCESS_FLAGS | IB_QP_PORT)

/* companion_end.h says what it guards. */
DEFINE_MUTEX(lb_cm_mutex);
DEFINE_XARRAY(lb_requests);
/*
 * Ends by QP number. The core looks a QP up before it calls us, and we must find
 * the same end. So a number stays taken for as long as its end has users.
 */
static DEFINE_XARRAY_FLAGS(lb_ends, XA_FLAGS_LOCK_IRQ);
/* A list of spare ends for each user ID. Taking one needs lb_cm_mutex. */
static DEFINE_XARRAY(lb_spares);

static struct lb_end *to_lb_end(struct ib_qp *handle)
{
	return container_of(handle, struct lb_end, handle);
}

static void lb_iw_add_ref(struct ib_qp *handle)
{
	/* lb_iw_get_qp(), which the core always calls first, has taken it. */
}

static void lb_iw_rem_ref(struct ib_qp *handle)
{
	struct lb_end *end = to_lb_end(handle);
	unsigned long flags;

	xa_lock_irqsave(&lb_ends, flags);
	if (refcount_dec_and_test(&end->users)) {
		/* After a failed creation, the number may be another end's. */
		__xa_cmpxchg(&lb_ends, handle->qp_num, end, NULL, 0);
		llist_add(&end->spare, end->spares);
	}
	xa_unlock_irqrestore(&lb_ends, flags);
}

static struct ib_qp *lb_iw_get_qp(struct ib_device *ibdev, int qp_num)
{
	unsigned long flags;
	struct lb_end *end;

	xa_lock_irqsave(&lb_ends, flags);
	end = xa_load(&lb_ends, qp_num);
	if (end)
		refcount_inc(&end->users);
	xa_unlock_irqrestore(&lb_ends, flags);
	return end ? &end->handle : NULL;
}

struct lb_end *lb_end_find(u32 qp_num)
{
	return xa_load(&lb_ends, qp_num);
}

int lb_end_notify(struct lb_end *end, enum iw_cm_event_type type, int status,
		  const struct iw_cm_conn_param *param)
{
	struct iw_cm_id *id = end->id;
	struct iw_cm_event event = {
		.event = type,
		.status = status,
		.local_addr = id->m_local_addr,
		.remote_addr = id->m_remote_addr,
	};

	if (param) {
		event.private_data = (void *)param->private_data;
		event.private_data_len = param->private_data_len;
		event.ird = param->ird;
		event.ord = param->ord;
	}
	return lb_guard_take(&end->guard, &event) ? 0 : id->event_handler(id, &event);
}

void lb_end_hold_id(struct lb_end *end, struct iw_cm_id *id)
{
	id->add_ref(id);
	end->id = id;
	end->closed = false;
}

static void lb_end_drop_id(struct lb_end *end)
{
	end->id->rem_ref(end->id);
	end->id = NULL;
}

/* The QP is charged, and has one request at most. So the request need not be. */
int lb_end_make_request(struct lb_end *end, const struct iw_cm_conn_param *param)
{
	static unsigned long last_id;
	struct lb_request request = {
		.id = ++last_id,
		.deadline = jiffies + LB_CM_TIMEOUT,
		.length = param->private_data_len,
		.ird = param->ird,
		.ord = param->ord,
	};

	request.ticket.event = kzalloc_obj(*request.ticket.event, GFP_KERNEL);
	if (request.length)
		request.data = kmemdup(param->private_data, request.length, GFP_KERNEL);
	if (!request.ticket.event || (request.length && !request.data) ||
	    xa_insert(&lb_requests, request.id, end, GFP_KERNEL)) {
		kfree(request.ticket.event);
		kfree(request.data);
		return -ENOMEM;
	}
	end->request = request;
	mod_delayed_work(system_long_wq, &end->timeout, LB_CM_TIMEOUT);
	return 0;
}

void lb_end_forget_request(struct lb_end *end)
{
	xa_erase(&lb_requests, end->request.id);
	lb_ticket_leave(&end->request.ticket);
	kfree(end->request.ticket.event);
	kfree(end->request.data);
	end->request = (struct lb_request) {};
	cancel_delayed_work(&end->timeout);
}

/* Answer a pending connect with a failure. */
void lb_end_refuse(struct lb_end *end, int status,
		   const struct iw_cm_conn_param *param)
{
	if (status == -ECONNREFUSED)
		lb_wire_reject(end, param);
	lb_end_forget_request(end);
	/* Only the copy of the private data can fail. */
	if (lb_end_notify(end, IW_CM_EVENT_CONNECT_REPLY, status, param))
		lb_end_notify(end, IW_CM_EVENT_CONNECT_REPLY, status, NULL);
	lb_end_drop_id(end);
}

void lb_end_fail_qp(struct lb_end *end)
{
	struct ib_qp_attr attr = { .qp_state = IB_QPS_ERR };

	lb_modify_qp(&end->qp->ibqp, &attr, IB_QP_STATE, NULL);
}

static void lb_end_close(struct lb_end *end)
{
	lb_end_fail_qp(end);
	lb_end_notify(end, IW_CM_EVENT_CLOSE, 0, NULL);
	lb_end_drop_id(end);
	end->peer = NULL;
	end->closed = true;
}

/* End whatever the QP has going with another. */
static void lb_end_hang_up(struct lb_end *end)
{
	if (end->request.id) {
		lb_end_refuse(end, -ECONNABORTED, NULL);
	} else if (end->peer) {
		lb_wire_disconnect(end);
		lb_end_close(end->peer);
		lb_end_close(end);
	}
}

static void lb_end_timeout(struct work_struct *work)
{
	struct lb_end *end = container_of(work, struct lb_end, timeout.work);

	mutex_lock(&lb_cm_mutex);
	if (end->request.id && time_after_eq(jiffies, end->request.deadline))
		lb_end_refuse(end, -ETIMEDOUT, NULL);
	mutex_unlock(&lb_cm_mutex);
}

static int lb_cm_init_qp(struct lb_qp *qp, int access)
{
	struct ib_qp_attr attr = {
		.qp_state = IB_QPS_INIT,
		.qp_access_flags = access,
		.port_num = LB_PORT,
	};

	return lb_modify_qp(&qp->ibqp, &attr, LB_CM_LOOSE_MASK | IB_QP_PKEY_INDEX, NULL);
}

/* iWARP has no retries to ask for. It waits as TCP would, and so do these. */
int lb_end_connect_qp(struct lb_end *end, const struct lb_end *peer, u32 ird,
		      u32 ord)
{
	const u32 *limits = end->qp->dev->limits;
	struct ib_qp_attr attr = {
		.qp_state = IB_QPS_RTR,
		.dest_qp_num = peer->qp->ibqp.qp_num,
		.path_mtu = IB_MTU_4096,
		.max_dest_rd_atomic = min(ird, limits[LB_LIMIT_READS_IN]),
		.max_rd_atomic = min(ord, limits[LB_LIMIT_READS_OUT]),
		.timeout = 14,
		.retry_cnt = 7,
		.rnr_retry = 7,
	};
	struct lb_qp *qp = end->qp;
	int err;

	err = lb_cm_init_qp(qp, IB_ACCESS_REMOTE_READ | IB_ACCESS_REMOTE_WRITE |
			    IB_ACCESS_REMOTE_ATOMIC) ?:
	      lb_modify_qp(&qp->ibqp, &attr, IB_QP_STATE | IB_QP_AV | IB_QP_PATH_MTU |
			   IB_QP_DEST_QPN | IB_QP_RQ_PSN | IB_QP_MIN_RNR_TIMER |
			   IB_QP_MAX_DEST_RD_ATOMIC, NULL);
	attr.qp_state = IB_QPS_RTS;
	return err ?: lb_modify_qp(&qp->ibqp, &attr, IB_QP_STATE | IB_QP_SQ_PSN |
				   IB_QP_TIMEOUT | IB_QP_RETRY_CNT | IB_QP_RNR_RETRY |
				   IB_QP_MAX_QP_RD_ATOMIC, NULL);
}

static struct llist_head *lb_spares_of(kuid_t uid)
{
	struct llist_head *spares = xa_load(&lb_spares, __kuid_val(uid));

	if (spares)
		return spares;
	spares = kzalloc_obj(*spares, GFP_KERNEL);
	if (spares && !xa_insert(&lb_spares, __kuid_val(uid), spares, GFP_KERNEL))
		return spares;
	kfree(spares);
	return NULL;
}

static struct lb_end *lb_end_alloc(kuid_t uid)
{
	struct llist_head *spares;
	struct llist_node *spare;
	struct lb_end *end;

	mutex_lock(&lb_cm_mutex);
	spares = lb_spares_of(uid);
	spare = spares ? llist_del_first(spares) : NULL;
	mutex_unlock(&lb_cm_mutex);
	if (spare)
		return llist_entry(spare, struct lb_end, spare);

	end = spares ? kzalloc_obj(*end, GFP_KERNEL_ACCOUNT) : NULL;
	if (!end)
		return NULL;
	end->uid = uid;
	end->spares = spares;
	end->handle.real_qp = &end->handle;
	end->handle.qp_type = IB_QPT_RC;
	end->handle.port = LB_PORT;
	INIT_DELAYED_WORK(&end->timeout, lb_end_timeout);
	lb_guard_init(&end->guard);
	return end;
}

static int lb_cm_create_qp(struct ib_qp *ibqp, struct ib_qp_init_attr *init,
			   struct ib_udata *udata)
{
	struct lb_end *end = lb_end_alloc(udata ? current_euid() : INVALID_UID);
	int err;

	if (!end)
		return -ENOMEM;
	refcount_set(&end->users, 1);
	end->handle.device = ibqp->device;

	err = lb_create_qp(ibqp, init, udata);
	if (err)
		goto err_end;

	end->handle.qp_num = ibqp->qp_num;
	mutex_lock(&lb_cm_mutex);
	err = xa_insert_irq(&lb_ends, ibqp->qp_num, end, GFP_KERNEL);
	end->qp = err ? NULL : to_lb_qp(ibqp);
	end->closed = false;
	mutex_unlock(&lb_cm_mutex);
	if (!err)
		return 0;

	lb_destroy_qp(ibqp, udata);
err_end:
	lb_iw_rem_ref(&end->handle);
	return err;
}

static int lb_cm_destroy_qp(struct ib_qp *ibqp, struct ib_udata *udata)
{
	struct lb_end *end;

	mutex_lock(&lb_cm_mutex);
	end = lb_end_find(ibqp->qp_num);
	lb_end_hang_up(end);
	end->qp = NULL;
	mutex_unlock(&lb_cm_mutex);

	lb_iw_rem_ref(&end->handle);
	return lb_destroy_qp(ibqp, udata);
}

static int lb_end_modify(struct lb_end *end, struct ib_qp_attr *attr, int mask,
			 struct ib_udata *udata)
{
	enum ib_qp_state to = attr->qp_state;

	/* rdma_cm's steps towards RTS. The QP stays in INIT until it has a peer. */
	if (mask == IB_QP_PORT)
		return 0;
	if (mask == LB_CM_LOOSE_MASK && lb_qp_is_reliable(end->qp) &&
	    (to == IB_QPS_INIT || to == IB_QPS_RTR))
		return lb_cm_init_qp(end->qp, attr->qp_access_flags);
	/* From RESET, the mask would be refused anyway, and take the blame. */
	if (mask == LB_CM_LOOSE_MASK && to == IB_QPS_INIT &&
	    READ_ONCE(end->qp->state) == IB_QPS_RESET)
		return lb_refuse(end->handle.device, -EINVAL,
				 "QP %u is %s, but rdma_cm sets up only RC QPs on an iWARP device; use a link's address",
				 end->handle.qp_num,
				 end->qp->ibqp.qp_type == IB_QPT_UD ? "UD" : "UC");

	if (mask == IB_QP_STATE &&
	    (to == IB_QPS_SQD || to == IB_QPS_ERR || to == IB_QPS_RESET)) {
		lb_end_hang_up(end);
		/* On iWARP, SQD is how librdmacm disconnects. */
		if (to == IB_QPS_SQD && end->closed)
			return 0;
		if (to == IB_QPS_RESET)
			end->closed = false;
	}
	return lb_modify_qp(&end->qp->ibqp, attr, mask, udata);
}

/*
 * The core does not say which ID is asking. So an old ID that is destroyed while
 * another thread connects its QP anew can end the new connection.
 */
static void lb_end_disconnect(struct lb_end *end)
{
	unsigned long connects;

	mutex_lock(&lb_cm_mutex);
	lb_end_hang_up(end);
	connects = end->guard.connects;
	mutex_unlock(&lb_cm_mutex);
	lb_guard_wait(&end->guard, connects);
}

static int lb_cm_modify_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask,
			   struct ib_udata *udata)
{
	int err;

	/* A handle has no PD, and is modified only to disconnect. */
	if (!ibqp->pd) {
		lb_end_disconnect(to_lb_end(ibqp));
		return 0;
	}

	mutex_lock(&lb_cm_mutex);
	err = lb_end_modify(lb_end_find(ibqp->qp_num), attr, mask, udata);
	mutex_unlock(&lb_cm_mutex);
	return err;
}

const struct ib_device_ops lb_end_ops = {
	.create_qp = lb_cm_create_qp,
	.destroy_qp = lb_cm_destroy_qp,
	.modify_qp = lb_cm_modify_qp,
	.iw_add_ref = lb_iw_add_ref,
	.iw_get_qp = lb_iw_get_qp,
	.iw_rem_ref = lb_iw_rem_ref,
};

void lb_ends_exit(void)
{
	struct lb_end *end, *next;
	struct llist_head *spares;
	unsigned long uid;

	xa_for_each(&lb_spares, uid, spares) {
		llist_for_each_entry_safe(end, next, spares->first, spare) {
			cancel_delayed_work_sync(&end->timeout);
			kfree(end);
		}
		kfree(spares);
	}
	xa_destroy(&lb_spares);
}
