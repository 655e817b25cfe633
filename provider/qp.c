// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The life of a queue pair. */

#include "loopback.h"

DECLARE_DRV_CMD(lb_create_qp_cmd, IB_USER_VERBS_EX_CMD_CREATE_QP, empty, lb_create_qp_resp);

#define LB_QP_ATTRS (IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_XRCD | \
		     IBV_QP_INIT_ATTR_CREATE_FLAGS | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS)

/* An XRC receiving QP has no rings. One from ibv_open_qp() has no other resources either. */
static void lb_qp_init(struct lb_qp *qp)
{
	struct ibv_qp *ibv = &qp->verbs.qp;

	if (ibv->qp_type == IBV_QPT_XRC_RECV)
		ibv->pd = NULL;
	qp->context = to_lb_context(ibv->context);
	lb_pd_hold(ibv->pd);
	lb_ring_init(&qp->sq, lb_pd_is_shared(ibv->pd));
	lb_ring_init(&qp->rq.ring, lb_pd_is_shared(ibv->pd));
	qp->rq.command = LB_DOORBELL_RECV;
	qp->rq.number = ibv->qp_num;
}

static void lb_qp_leave_cqs(struct ibv_qp *qp)
{
	if (qp->qp_type == IBV_QPT_XRC_RECV)
		return;
	lb_cq_forget(qp->send_cq, qp->qp_num);
	if (qp->qp_type != IBV_QPT_XRC_SEND && qp->recv_cq != qp->send_cq)
		lb_cq_forget(qp->recv_cq, qp->qp_num);
}

static int lb_destroy_qp(struct ibv_qp *ibv)
{
	struct lb_qp *qp = to_lb_qp(ibv);
	int err = ibv_cmd_destroy_qp(ibv);

	if (err)
		return err;
	lb_qp_leave_cqs(ibv);
	lb_ring_destroy(&qp->sq);
	lb_ring_destroy(&qp->rq.ring);
	lb_pd_release(ibv->pd);
	free(qp);
	return 0;
}

static struct ibv_qp *lb_create_qp_ex(struct ibv_context *context,
				      struct ibv_qp_init_attr_ex *attr)
{
	bool batches = attr->comp_mask & IBV_QP_INIT_ATTR_SEND_OPS_FLAGS;
	struct lb_create_qp_cmd_resp resp = {};
	struct lb_create_qp_cmd cmd = {};
	struct lb_qp *qp;
	int err;

	if (!check_comp_mask(attr->comp_mask, LB_QP_ATTRS))
		return lb_fail(NULL, EOPNOTSUPP);
	err = batches ? lb_batch_check_ops(attr->qp_type, attr->send_ops_flags) ?:
			lb_may(context, LB_ASK_CREATE_QP_EX, attr->send_ops_flags) : 0;
	if (err)
		return lb_fail(NULL, err);
	qp = calloc(1, sizeof(*qp));
	if (!qp)
		return NULL;
	err = ibv_cmd_create_qp_ex2(context, &qp->verbs, attr, &cmd.ibv_cmd, sizeof(cmd),
				    &resp.ibv_resp, sizeof(resp), NULL);
	if (err)
		return lb_fail(qp, err);

	lb_qp_init(qp);
	qp->max_sge = attr->cap.max_send_sge;
	qp->max_inline = attr->cap.max_inline_data;
	qp->rq.max_sge = attr->cap.max_recv_sge;
	err = lb_ring_map(&qp->rq.ring, context, &resp.recv_ring) ?:
	      lb_ring_map(&qp->sq, context, &resp.send_ring);
	if (err) {
		lb_destroy_qp(&qp->verbs.qp);
		return lb_fail(NULL, err);
	}
	if (batches && qp->sq.header)
		lb_batch_offer(qp);
	return &qp->verbs.qp;
}

static struct ibv_qp *lb_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *attr)
{
	struct ibv_qp_init_attr_ex wide = { .comp_mask = IBV_QP_INIT_ATTR_PD, .pd = pd };
	struct ibv_qp *qp;

	memcpy(&wide, attr, offsetof(struct ibv_qp_init_attr_ex, comp_mask));
	qp = lb_create_qp_ex(pd->context, &wide);
	attr->cap = wide.cap;
	return qp;
}

static struct ibv_qp *lb_open_qp(struct ibv_context *context, struct ibv_qp_open_attr *attr)
{
	struct lb_qp *qp = calloc(1, sizeof(*qp));
	struct ib_uverbs_create_qp_resp resp;
	struct ibv_open_qp cmd = {};
	int err;

	if (!qp)
		return NULL;
	err = ibv_cmd_open_qp(context, &qp->verbs, sizeof(qp->verbs), attr, &cmd, sizeof(cmd),
			      &resp, sizeof(resp));
	if (err)
		return lb_fail(qp, err);
	lb_qp_init(qp);
	return &qp->verbs.qp;
}

static int lb_modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask)
{
	struct ibv_modify_qp cmd = {};
	int err = ibv_cmd_modify_qp(qp, attr, mask, &cmd, sizeof(cmd));

	if (!err && mask & IBV_QP_STATE && attr->qp_state == IBV_QPS_RESET)
		lb_qp_leave_cqs(qp);
	return err;
}

static int lb_query_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask,
		       struct ibv_qp_init_attr *init)
{
	struct ibv_query_qp cmd = {};

	return ibv_cmd_query_qp(qp, attr, mask, init, &cmd, sizeof(cmd));
}

const struct verbs_context_ops lb_qp_ops = {
	.attach_mcast = ibv_cmd_attach_mcast,
	.create_qp = lb_create_qp,
	.create_qp_ex = lb_create_qp_ex,
	.destroy_qp = lb_destroy_qp,
	.detach_mcast = ibv_cmd_detach_mcast,
	.modify_qp = lb_modify_qp,
	.open_qp = lb_open_qp,
	.query_qp = lb_query_qp,
};
