// SPDX-License-Identifier: GPL-2.0
/* The life of a shared receive queue. */

#include "engine/line.h"
#include "verbs/verbs.h"
#include "xrc/hooks.h"

static void lb_srq_limit_work(struct work_struct *work)
{
	struct ib_srq *ibsrq = &container_of(work, struct lb_srq, limit_work)->ibsrq;
	struct ib_event event = {
		.device = ibsrq->device,
		.element.srq = ibsrq,
		.event = IB_EVENT_SRQ_LIMIT_REACHED,
	};

	if (ibsrq->event_handler)
		ibsrq->event_handler(&event, ibsrq->srq_context);
}

static int lb_srq_check_size(struct ib_device *ibdev, u32 max_wr)
{
	if (!max_wr)
		return lb_refuse(ibdev, -EINVAL, "max_wr is 0");
	return lb_check_limit(ibdev, "max_wr", max_wr, LB_LIMIT_SRQ_WR);
}

/* The rules have srq_limit ignored here: only modify_srq() arms an SRQ. */
int lb_create_srq(struct ib_srq *ibsrq, struct ib_srq_init_attr *init,
		  struct ib_udata *udata)
{
	struct ib_device *ibdev = ibsrq->device;
	struct lb_srq *srq = to_lb_srq(ibsrq);
	struct ib_srq_attr *attr = &init->attr;
	int err;

	if (init->srq_type != IB_SRQT_BASIC &&
	    (init->srq_type != IB_SRQT_XRC || lb_abi_of(udata) != LB_ABI_OWN))
		return lb_refuse(ibdev, -EOPNOTSUPP, "SRQ type %d is not supported",
				 init->srq_type);

	err = lb_check_feature(ibdev, LB_HAS_SRQ) ?:
	      lb_srq_check_size(ibdev, attr->max_wr) ?:
	      lb_check_limit(ibdev, "max_sge", attr->max_sge, LB_LIMIT_SRQ_SGE) ?:
	      lb_quota_take(ibdev, LB_LIMIT_SRQ, udata);
	if (err)
		return err;

	INIT_WORK(&srq->limit_work, lb_srq_limit_work);
	INIT_LIST_HEAD(&srq->targets);
	mutex_init(&srq->modify_mutex);
	srq->entry = lb_table_reserve(&lb_srqs, srq);
	if (!srq->entry) {
		lb_quota_return(ibdev, LB_LIMIT_SRQ, udata);
		return -ENOMEM;
	}
	err = lb_rq_init(&srq->rq, ibsrq->pd, attr->max_wr, attr->max_sge, udata);
	if (!err && udata)
		err = lb_tell_srq(udata, lb_ring_locate(&srq->rq.ring), srq->entry->id);
	if (err) {
		lb_destroy_srq(ibsrq, udata);
		return err;
	}

	attr->max_wr = srq->rq.ring.mask;
	attr->max_sge = srq->rq.max_sge;
	if (init->srq_type == IB_SRQT_XRC)
		ibsrq->ext.xrc.srq_num = srq->entry->id;
	if (udata)
		WRITE_ONCE(srq->entry->doorbell, lb_context_of(udata)->token);
	lb_entry_publish(srq->entry);
	return 0;
}

static int lb_srq_resize(struct lb_srq *srq, u32 max_wr, struct ib_udata *udata)
{
	struct ib_device *ibdev = srq->ibsrq.device;
	struct lb_ring other;
	int err;

	if (!to_lb_device(ibdev)->limits[LB_HAS_SRQ_RESIZE])
		return lb_refuse(ibdev, -EINVAL, "the device cannot resize an SRQ%s",
				 to_lb_device(ibdev)->like);
	/* lb_ring_replace() needs the producer to pause, as the provider does. */
	if (!udata)
		return -EOPNOTSUPP;
	err = lb_srq_check_size(ibdev, max_wr) ?:
	      lb_rq_ring_init(&srq->rq, &other, max_wr, udata);
	if (err)
		return err;

	err = lb_tell_resized_srq(udata, lb_ring_locate(&other));
	if (!err && lb_ring_replace(&srq->rq.ring, &other, &srq->rq.lock, max_wr))
		err = lb_refuse(ibdev, -EINVAL,
				"the SRQ holds more than %u receives", max_wr);
	lb_ring_destroy(&other);
	/* The new ring does not say yet that senders wait. */
	if (srq->rq.abi == LB_ABI_OWN)
		lb_line_answer(&srq->rq);
	return err;
}

static int lb_srq_apply(struct lb_srq *srq, const struct ib_srq_attr *attr,
			enum ib_srq_attr_mask mask, struct ib_udata *udata)
{
	u32 max_wr = mask & IB_SRQ_MAX_WR ? attr->max_wr : srq->rq.ring.mask;
	u32 limit = mask & IB_SRQ_LIMIT ? attr->srq_limit : READ_ONCE(srq->rq.limit);
	int err;

	if (limit > max_wr)
		return lb_refuse(srq->ibsrq.device, -EINVAL,
				 "srq_limit %u is above max_wr %u", limit, max_wr);

	err = mask & IB_SRQ_MAX_WR ? lb_srq_resize(srq, max_wr, udata) : 0;
	if (!err && mask & IB_SRQ_LIMIT) {
		spin_lock_irq(&srq->rq.lock);
		srq->rq.limit = limit;
		spin_unlock_irq(&srq->rq.lock);
	}
	return err;
}

int lb_modify_srq(struct ib_srq *ibsrq, struct ib_srq_attr *attr,
		  enum ib_srq_attr_mask mask, struct ib_udata *udata)
{
	struct lb_srq *srq = to_lb_srq(ibsrq);
	int err;

	if (mask & ~(IB_SRQ_MAX_WR | IB_SRQ_LIMIT))
		return -EOPNOTSUPP;

	mutex_lock(&srq->modify_mutex);
	err = lb_srq_apply(srq, attr, mask, udata);
	mutex_unlock(&srq->modify_mutex);
	return err;
}

int lb_query_srq(struct ib_srq *ibsrq, struct ib_srq_attr *attr)
{
	struct lb_rq *rq = &to_lb_srq(ibsrq)->rq;

	spin_lock_irq(&rq->lock);
	attr->max_wr = rq->ring.mask;
	attr->max_sge = rq->max_sge;
	attr->srq_limit = rq->limit;
	spin_unlock_irq(&rq->lock);
	return 0;
}

int lb_destroy_srq(struct ib_srq *ibsrq, struct ib_udata *udata)
{
	struct lb_srq *srq = to_lb_srq(ibsrq);

	lb_table_remove(&lb_srqs, srq->entry);
	lb_xrc_dismiss(srq);
	cancel_work_sync(&srq->limit_work);
	lb_ring_destroy(&srq->rq.ring);
	lb_quota_return(ibsrq->device, LB_LIMIT_SRQ, ibsrq->pd->uobject);
	return 0;
}
