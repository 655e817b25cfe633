// SPDX-License-Identifier: GPL-2.0
/* modify_qp(): check everything, then apply everything. */

#include "engine/reset.h"
#include "engine/route.h"
#include "engine/runner.h"
#include "engine/schedule.h"
#include "engine/state.h"
#include "infiniband/hooks.h"
#include "trace/names.h"
#include "verbs/verbs.h"

#define LB_MAX_TIMER_CODE	31
#define LB_MAX_RETRIES		7
#define LB_MAX_QP_NUM		0xffffff
#define LB_READ_DEPTHS		(IB_QP_MAX_QP_RD_ATOMIC | IB_QP_MAX_DEST_RD_ATOMIC)

/* By their bits in the mask, as libibverbs calls them after IBV_QP_. */
static const char * const lb_attr_words[] = {
	"STATE", "CUR_STATE", "EN_SQD_ASYNC_NOTIFY", "ACCESS_FLAGS",
	"PKEY_INDEX", "PORT", "QKEY", "AV", "PATH_MTU", "TIMEOUT", "RETRY_CNT",
	"RNR_RETRY", "RQ_PSN", "MAX_QP_RD_ATOMIC", "ALT_PATH", "MIN_RNR_TIMER",
	"SQ_PSN", "MAX_DEST_RD_ATOMIC", "PATH_MIG_STATE", "CAP", "DEST_QPN",
};

static int lb_check_values(struct lb_qp *qp, const struct ib_qp_attr *attr,
			   int mask)
{
	const u32 *limits = qp->dev->limits;
	const struct {
		int bit;
		u32 value, min, max;
	} ranges[] = {
		{ IB_QP_STATE, attr->qp_state, IB_QPS_RESET, IB_QPS_ERR },
		{ IB_QP_PKEY_INDEX, attr->pkey_index, 0, lb_pkeys(qp->dev) - 1 },
		{ IB_QP_PORT, attr->port_num, LB_PORT, LB_PORT },
		{ IB_QP_PATH_MTU, attr->path_mtu, IB_MTU_256, IB_MTU_4096 },
		{ IB_QP_TIMEOUT, attr->timeout, 0, LB_MAX_TIMER_CODE },
		{ IB_QP_MIN_RNR_TIMER, attr->min_rnr_timer, 0, LB_MAX_TIMER_CODE },
		{ IB_QP_RETRY_CNT, attr->retry_cnt, 0, LB_MAX_RETRIES },
		{ IB_QP_RNR_RETRY, attr->rnr_retry, 0, LB_MAX_RETRIES },
		{ IB_QP_MAX_QP_RD_ATOMIC, attr->max_rd_atomic, 0, limits[LB_LIMIT_READS_OUT] },
		{ IB_QP_MAX_DEST_RD_ATOMIC, attr->max_dest_rd_atomic, 0,
		  limits[LB_LIMIT_READS_IN] },
		{ IB_QP_DEST_QPN, attr->dest_qp_num, 0, LB_MAX_QP_NUM },
		/* There is no other path to migrate to. */
		{ IB_QP_PATH_MIG_STATE, attr->path_mig_state, IB_MIG_MIGRATED, IB_MIG_MIGRATED },
	};
	int i;

	if (mask & ~IB_QP_ATTR_STANDARD_BITS)
		return lb_refuse(qp->ibqp.device, -EOPNOTSUPP,
				 "QP attributes %#x are not supported",
				 mask & ~IB_QP_ATTR_STANDARD_BITS);

	for (i = 0; i < ARRAY_SIZE(ranges); i++)
		if (mask & ranges[i].bit && (ranges[i].value < ranges[i].min ||
					     ranges[i].value > ranges[i].max))
			return lb_refuse(qp->ibqp.device, -EINVAL,
					 "QP %u: IBV_QP_%s is %u, and must be from %u to %u%s",
					 qp->ibqp.qp_num,
					 lb_attr_words[__ffs(ranges[i].bit)],
					 ranges[i].value, ranges[i].min,
					 ranges[i].max,
					 ranges[i].bit & LB_READ_DEPTHS ? qp->dev->like : "");
	return 0;
}

/*
 * The core only says yes or no to a mask. To tell what is wrong with it, try
 * the masks that differ from it in one attribute, and then those in two.
 */
static int lb_nearest_mask(struct lb_qp *qp, enum ib_qp_state to, int mask)
{
	int i, j, count = ARRAY_SIZE(lb_attr_words);

	/* Bit 0 is the state's own, and stands for no second attribute. */
	for (j = 0; j < count; j++)
		for (i = j + 1; i < count; i++) {
			int change = (BIT(i) | BIT(j)) & ~IB_QP_STATE;

			if (ib_modify_qp_is_ok(qp->state, to, qp->ibqp.qp_type,
					       mask ^ change))
				return mask ^ change;
		}
	return mask;
}

static int lb_refuse_transition(struct lb_qp *qp, enum ib_qp_state to, int mask)
{
	unsigned long wrong = mask ^ lb_nearest_mask(qp, to, mask);
	const char *from_name = lb_name(&lb_state_names, qp->state);
	const char *to_name = lb_name(&lb_state_names, to);
	unsigned int bit;

	for_each_set_bit(bit, &wrong, ARRAY_SIZE(lb_attr_words))
		lb_refuse(qp->ibqp.device, -EINVAL, "QP %u: %s to %s %s IBV_QP_%s",
			  qp->ibqp.qp_num, from_name, to_name,
			  mask & BIT(bit) ? "does not take" : "needs",
			  lb_attr_words[bit]);
	if (wrong)
		return -EINVAL;
	return lb_refuse(qp->ibqp.device, -EINVAL,
			 "QP %u: %s to %s is not allowed, or not with attr_mask %#x",
			 qp->ibqp.qp_num, from_name, to_name, mask);
}

static int lb_check_transition(struct lb_qp *qp, const struct ib_qp_attr *attr,
			       enum ib_qp_state to, int mask)
{
	if (mask & IB_QP_CUR_STATE && attr->cur_qp_state != qp->state)
		return lb_refuse(qp->ibqp.device, -EINVAL,
				 "QP %u is in state %s, not in cur_qp_state %d",
				 qp->ibqp.qp_num,
				 lb_name(&lb_state_names, qp->state),
				 attr->cur_qp_state);
	/* ib_drain_qp() warns if it cannot fail a QP, even one in RESET. */
	if (!qp->user && to == IB_QPS_ERR && mask == IB_QP_STATE)
		return 0;
	if (ib_modify_qp_is_ok(qp->state, to, qp->ibqp.qp_type, mask))
		return 0;
	return lb_refuse_transition(qp, to, mask);
}

static void lb_apply_attrs(struct lb_qp_attr *to, const struct ib_qp_attr *attr,
			   int mask)
{
	if (mask & IB_QP_AV)
		lb_av_init(&to->av, &attr->ah_attr);
	if (mask & IB_QP_DEST_QPN) {
		to->dest_qp_num = attr->dest_qp_num;
		to->newest_peer = lb_route_newest();
	}
	if (mask & IB_QP_PKEY_INDEX)
		to->pkey_index = attr->pkey_index;
	if (mask & IB_QP_QKEY)
		to->qkey = attr->qkey;
	if (mask & IB_QP_RQ_PSN)
		to->rq_psn = attr->rq_psn;
	if (mask & IB_QP_SQ_PSN)
		to->sq_psn = attr->sq_psn;
	if (mask & IB_QP_ACCESS_FLAGS)
		to->qp_access_flags = attr->qp_access_flags;
	if (mask & IB_QP_PATH_MTU)
		to->path_mtu = attr->path_mtu;
	if (mask & IB_QP_TIMEOUT)
		to->timeout = attr->timeout;
	if (mask & IB_QP_RETRY_CNT)
		to->retry_cnt = attr->retry_cnt;
	if (mask & IB_QP_RNR_RETRY)
		to->rnr_retry = attr->rnr_retry;
	if (mask & IB_QP_MIN_RNR_TIMER)
		to->min_rnr_timer = attr->min_rnr_timer;
	if (mask & IB_QP_MAX_QP_RD_ATOMIC)
		to->max_rd_atomic = attr->max_rd_atomic;
	if (mask & IB_QP_MAX_DEST_RD_ATOMIC)
		to->max_dest_rd_atomic = attr->max_dest_rd_atomic;
}

static void lb_apply_state(struct lb_qp *qp, const struct ib_qp_attr *attr,
			   enum ib_qp_state to, int mask)
{
	if (to == IB_QPS_RESET)
		return lb_qp_reset(qp);

	if (to != qp->state) {
		qp->sq.draining = to == IB_QPS_SQD;
		qp->attr.en_sqd_async_notify = mask & IB_QP_EN_SQD_ASYNC_NOTIFY &&
					       attr->en_sqd_async_notify;
	}
	lb_qp_set_state(qp, to);
}

int lb_modify_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask,
		 struct ib_udata *udata)
{
	struct lb_qp *qp = to_lb_qp(ibqp);
	enum ib_qp_state to;
	int err;

	err = lb_check_values(qp, attr, mask);
	if (err)
		return err;

	if (lb_qp_is_strict(qp))
		lb_strict_modify(qp);

	lb_qp_lock_idle(qp);
	to = mask & IB_QP_STATE ? attr->qp_state : qp->state;
	err = lb_check_transition(qp, attr, to, mask);
	if (!err) {
		lb_apply_attrs(&qp->attr, attr, mask);
		lb_apply_state(qp, attr, to, mask);
	}
	lb_qp_unlock_idle(qp);
	if (err)
		return err;

	if (to == IB_QPS_RTR) {
		lb_qp_wake_peer(qp);
	} else if (to != IB_QPS_RESET) {
		lb_qp_run(qp, LB_BY_VERB);
	} else if (!qp->user) {
		lb_cq_forget(qp->send_cq, ibqp);
		lb_cq_forget(qp->recv_cq, ibqp);
	}
	return 0;
}
