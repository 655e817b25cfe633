// SPDX-License-Identifier: GPL-2.0
/* The life of a completion queue, and its end by overrun. */

#include "engine/state.h"
#include "fault/hooks.h"
#include "profile/hooks.h"
#include "strict/hooks.h"
#include "trace/counters.h"
#include "verbs/verbs.h"

static void lb_cq_overrun_work(struct work_struct *work)
{
	struct lb_cq *cq = container_of(work, struct lb_cq, overrun_work);
	struct ib_event event = {
		.device = cq->ibcq.device,
		.element.cq = &cq->ibcq,
		.event = IB_EVENT_CQ_ERR,
	};
	struct lb_qp *qp;

	if (!cq->overrun_reported) {
		cq->overrun_reported = true;
		lb_count(to_lb_device(event.device), LB_ERRORS);
		ibdev_dbg_ratelimited(event.device,
				      "CQ %u: a completion finds all %d entries in use\n",
				      cq->entry->id, READ_ONCE(cq->ibcq.cqe));
		if (cq->ibcq.event_handler)
			cq->ibcq.event_handler(&event, cq->ibcq.cq_context);
	}

	spin_lock(&cq->qps_lock);
	list_for_each_entry(qp, &cq->senders, send_cq_node)
		lb_qp_break(qp, IB_EVENT_QP_FATAL);
	list_for_each_entry(qp, &cq->receivers, recv_cq_node)
		lb_qp_break(qp, IB_EVENT_QP_FATAL);
	spin_unlock(&cq->qps_lock);
}

/* Make a ring for the CQ, and tell the provider where to map it. */
static int lb_cq_make_ring(struct lb_cq *cq, struct lb_ring *ring, u32 entries,
			   struct ib_udata *udata)
{
	int err;

	if (!entries)
		return lb_refuse(cq->ibcq.device, -EINVAL, "cqe is 0");
	err = lb_check_limit(cq->ibcq.device, "cqe", entries, LB_LIMIT_CQE) ?:
	      lb_cq_ring_init(ring, entries, udata);
	if (err || !udata)
		return err;

	if (cq->trap)
		lb_ring_use_trap(ring, cq->trap);
	lb_cq_open_arming(cq, ring);
	err = lb_tell_cq(udata, lb_ring_locate(ring));
	if (err)
		lb_ring_destroy(ring);
	return err;
}

static int lb_cq_size(const struct lb_cq *cq, u32 entries)
{
	return cq->exact ? entries : cq->ring.mask;
}

int lb_create_cq(struct ib_cq *ibcq, const struct ib_cq_init_attr *init,
		 struct uverbs_attr_bundle *attrs)
{
	struct ib_udata *udata = attrs ? &attrs->driver_udata : NULL;
	struct lb_cq *cq = to_lb_cq(ibcq);
	u32 known = IB_UVERBS_CQ_FLAGS_IGNORE_OVERRUN;
	int err;

	if (lb_abi_of(udata) == LB_ABI_OWN)
		known |= IB_UVERBS_CQ_FLAGS_TIMESTAMP_COMPLETION;
	if (init->flags & ~known)
		return lb_refuse(ibcq->device, -EOPNOTSUPP,
				 "CQ flags %#x are not supported", init->flags);

	cq->user = udata;
	cq->ignore_overrun = init->flags & IB_UVERBS_CQ_FLAGS_IGNORE_OVERRUN;
	cq->stamped = init->flags & IB_UVERBS_CQ_FLAGS_TIMESTAMP_COMPLETION;
	err = lb_fault_on_create(ibcq->device, LB_LIMIT_CQ, cq->user) ?:
	      lb_quota_take(ibcq->device, LB_LIMIT_CQ, cq->user);
	if (err)
		return err;

	cq->entry = lb_table_reserve(&lb_cqs, cq);
	if (!cq->entry) {
		err = -ENOMEM;
		goto err_quota;
	}
	err = lb_strict_create_cq(cq, udata);
	if (err)
		goto err_entry;
	/* Only a CQ with a channel has a context. Strict mode must hear of each arming. */
	cq->arms_by_word = lb_abi_of(udata) == LB_ABI_OWN && ibcq->cq_context && !cq->trap;
	err = lb_cq_make_ring(cq, &cq->ring, init->cqe, udata);
	if (err)
		goto err_entry;

	ibcq->cqe = lb_cq_size(cq, init->cqe);
	lb_cq_init(cq, init->comp_vector, lb_cq_overrun_work);
	lb_entry_publish(cq->entry);
	return 0;

err_entry:
	lb_strict_destroy_cq(cq);
	lb_table_remove(&lb_cqs, cq->entry);
err_quota:
	lb_quota_return(ibcq->device, LB_LIMIT_CQ, cq->user);
	return err;
}

int lb_resize_cq(struct ib_cq *ibcq, unsigned int entries, struct ib_udata *udata)
{
	struct lb_cq *cq = to_lb_cq(ibcq);
	struct lb_ring other;
	int err;

	err = lb_cq_make_ring(cq, &other, entries, udata);
	if (err)
		return err;

	mutex_lock(&cq->resize_mutex);
	spin_lock_irq(&cq->lock);
	lb_cq_collect_arming(cq);
	spin_unlock_irq(&cq->lock);
	err = lb_ring_replace(&cq->ring, &other, &cq->lock, entries);
	if (!err)
		WRITE_ONCE(ibcq->cqe, lb_cq_size(cq, entries));
	mutex_unlock(&cq->resize_mutex);
	lb_ring_destroy(&other);

	if (err)
		return lb_refuse(ibcq->device, err,
				 "CQ %u holds more than %u completions",
				 cq->entry->id, entries);
	return 0;
}

/* The CQ has no QP left, and so gets no more entries or notifications. */
int lb_destroy_cq(struct ib_cq *ibcq, struct ib_udata *udata)
{
	struct lb_cq *cq = to_lb_cq(ibcq);

	lb_moderation_destroy(cq);
	cancel_work_sync(&cq->overrun_work);
	lb_table_remove(&lb_cqs, cq->entry);
	lb_ring_destroy(&cq->ring);
	lb_strict_destroy_cq(cq);
	lb_quota_return(ibcq->device, LB_LIMIT_CQ, cq->user);
	return 0;
}
