// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Posting receives, and the life of an SRQ. */

#include "loopback.h"

DECLARE_DRV_CMD(lb_create_srq_cmd, IB_USER_VERBS_CMD_CREATE_XSRQ, empty, lb_create_srq_resp);

struct lb_resize_srq_cmd {
	struct ibv_modify_srq ibv_cmd;
	struct lb_modify_srq_cmd own;
};

struct lb_srq {
	struct verbs_srq verbs;
	struct lb_rq rq;
};

static struct lb_srq *to_lb_srq(struct ibv_srq *srq)
{
	return container_of(srq, struct lb_srq, verbs.srq);
}

static int lb_put_receive(struct lb_rq *rq, uint32_t index, const struct ibv_recv_wr *wr)
{
	struct lb_recv_slot *slot = lb_ring_claim(&rq->ring, index);

	if (!slot)
		return ENOMEM;
	if ((uint32_t)wr->num_sge > rq->max_sge)
		return EINVAL;
	slot->wr_id = wr->wr_id;
	slot->num_sge = wr->num_sge;
	for (int i = 0; i < wr->num_sge; i++)
		memcpy(slot->sge + i, wr->sg_list + i, sizeof(*slot->sge));
	return 0;
}

static int lb_post_receives(struct ibv_context *context, struct lb_rq *rq, struct ibv_recv_wr *wr,
			    struct ibv_recv_wr **bad_wr)
{
	uint32_t index, wanted;
	int err = 0;

	lb_ring_lock(&rq->ring);
	index = lb_ring_producer(&rq->ring);
	for (; wr; wr = wr->next, index++) {
		err = lb_put_receive(rq, index, wr);
		if (err) {
			*bad_wr = wr;
			break;
		}
	}
	lb_ring_produce(&rq->ring, index);
	atomic_thread_fence(memory_order_seq_cst);
	wanted = __atomic_load_n(&rq->ring.header->wanted, __ATOMIC_RELAXED);
	lb_ring_unlock(&rq->ring);

	/* This fails only once the device is gone, and the receives are posted either way. */
	if (wanted)
		ioctl(to_lb_context(context)->doorbell, rq->command, (unsigned long)rq->number);
	return err;
}

static int lb_post_recv(struct ibv_qp *ibv, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr)
{
	struct lb_qp *qp = to_lb_qp(ibv);

	if (!qp->rq.ring.header || ibv->state == IBV_QPS_RESET) {
		*bad_wr = wr;
		return EINVAL;
	}
	return lb_post_receives(ibv->context, &qp->rq, wr, bad_wr);
}

static int lb_post_srq_recv(struct ibv_srq *srq, struct ibv_recv_wr *wr,
			    struct ibv_recv_wr **bad_wr)
{
	return lb_post_receives(srq->context, &to_lb_srq(srq)->rq, wr, bad_wr);
}

static int lb_destroy_srq(struct ibv_srq *ibv)
{
	struct lb_srq *srq = to_lb_srq(ibv);
	int err = ibv_cmd_destroy_srq(ibv);

	if (err)
		return err;
	lb_ring_destroy(&srq->rq.ring);
	lb_pd_release(ibv->pd);
	free(srq);
	return 0;
}

static struct ibv_srq *lb_create_srq_ex(struct ibv_context *context,
					struct ibv_srq_init_attr_ex *attr)
{
	struct lb_srq *srq = calloc(1, sizeof(*srq));
	struct lb_create_srq_cmd_resp resp = {};
	struct lb_create_srq_cmd cmd = {};
	int err;

	if (!srq)
		return NULL;
	err = ibv_cmd_create_srq_ex(context, &srq->verbs, attr, &cmd.ibv_cmd, sizeof(cmd),
				    &resp.ibv_resp, sizeof(resp));
	if (err)
		return lb_fail(srq, err);

	srq->verbs.srq.pd = attr->pd;
	srq->verbs.srq.srq_context = attr->srq_context;
	lb_pd_hold(attr->pd);
	lb_ring_init(&srq->rq.ring, lb_pd_is_shared(attr->pd));
	srq->rq.max_sge = attr->attr.max_sge;
	srq->rq.command = LB_DOORBELL_SRQ;
	srq->rq.number = resp.srq_num;
	err = lb_ring_map(&srq->rq.ring, context, &resp.ring);
	if (err) {
		lb_destroy_srq(&srq->verbs.srq);
		return lb_fail(NULL, err);
	}
	return &srq->verbs.srq;
}

static struct ibv_srq *lb_create_srq(struct ibv_pd *pd, struct ibv_srq_init_attr *attr)
{
	struct ibv_srq_init_attr_ex wide = {
		.srq_context = attr->srq_context,
		.attr = attr->attr,
		.comp_mask = IBV_SRQ_INIT_ATTR_PD,
		.pd = pd,
	};
	struct ibv_srq *srq = lb_create_srq_ex(pd->context, &wide);

	attr->attr = wide.attr;
	return srq;
}

/* For a new size the driver moves the receives to a new ring, and nobody may post meanwhile. */
static int lb_modify_srq(struct ibv_srq *srq, struct ibv_srq_attr *attr, int mask)
{
	struct lb_ring *ring = &to_lb_srq(srq)->rq.ring;
	struct lb_ring_location location = {};
	struct lb_resize_srq_cmd cmd = { .own.location_addr = (uintptr_t)&location };
	int err;

	lb_ring_lock(ring);
	err = ibv_cmd_modify_srq(srq, attr, mask, &cmd.ibv_cmd, sizeof(cmd)) ?:
	      lb_ring_map(ring, srq->context, &location);
	lb_ring_unlock(ring);
	return err;
}

static int lb_query_srq(struct ibv_srq *srq, struct ibv_srq_attr *attr)
{
	struct ibv_query_srq cmd;

	return ibv_cmd_query_srq(srq, attr, &cmd, sizeof(cmd));
}

static int lb_get_srq_num(struct ibv_srq *ibv, uint32_t *number)
{
	struct lb_srq *srq = to_lb_srq(ibv);

	if (srq->verbs.srq_type != IBV_SRQT_XRC)
		return EOPNOTSUPP;
	*number = srq->rq.number;
	return 0;
}

const struct verbs_context_ops lb_receive_ops = {
	.create_srq = lb_create_srq,
	.create_srq_ex = lb_create_srq_ex,
	.destroy_srq = lb_destroy_srq,
	.get_srq_num = lb_get_srq_num,
	.modify_srq = lb_modify_srq,
	.post_recv = lb_post_recv,
	.post_srq_recv = lb_post_srq_recv,
	.query_srq = lb_query_srq,
};
