// SPDX-License-Identifier: GPL-2.0
/* Moving the fuzzer's QPs through their states, by the rules and against them. */
#include "fuzz.h"

/* Waits are short, so that they run out while other steps are under way. */
static struct ibv_qp_attr good_attr(const struct queue_pair *qp)
{
	struct ibv_qp_attr attr = {
		.port_num = PORT,
		.qkey = FUZZ_QKEY,
		.qp_access_flags = ACCESS_REMOTE,
		.dest_qp_num = qp->peer->qp->qp_num,
		.ah_attr = { .is_global = 1, .port_num = PORT, .grh.hop_limit = 1 },
		.max_rd_atomic = 4,
		.max_dest_rd_atomic = 4,
	};

	attr.ah_attr.grh.dgid = world.gid;
	attr.path_mtu = IBV_MTU_256 + below(5);
	attr.min_rnr_timer = 1 + below(14);
	attr.rnr_retry = below(8);
	attr.timeout = below(10);
	attr.retry_cnt = below(8);
	attr.en_sqd_async_notify = one_in(2);
	return attr;
}

/* The second thread can make the QP fail at any step, so errors are ignored. */
void connect_qp(struct queue_pair *qp)
{
	struct ibv_qp_attr attr = good_attr(qp);

	if (one_in(30))
		attr.dest_qp_num = pick(bystanders)->self.qpn;
	for (; attr.qp_state <= IBV_QPS_RTS; attr.qp_state++)
		attempt(ibv_modify_qp(qp->qp, &attr, IBV_QP_STATE |
				      required_attrs(qp->qp->qp_type, attr.qp_state)));
}

void modify_qp(void)
{
	struct pair *pair = pick(world.pairs);
	struct queue_pair *qp = pick(pair->end);
	struct ibv_qp_attr attr = good_attr(qp);

	/* Some attributes can change only while the send queue is drained. */
	if (one_in(2)) {
		attr.qp_state = IBV_QPS_SQD;
		attempt(ibv_modify_qp(qp->qp, &attr, IBV_QP_STATE | IBV_QP_EN_SQD_ASYNC_NOTIFY));
	}
	for (int i = below(4); i >= 0; i--) {
		int mask = one_in(4) ? 0 : IBV_QP_STATE;

		attr = good_attr(qp);
		attr.qp_state = below(IBV_QPS_ERR + 2);
		if (one_in(2))
			mask |= required_attrs(qp->qp->qp_type, attr.qp_state);
		if (one_in(2))
			mask |= 1 << below(21);
		if (one_in(2))
			spoil(&attr, sizeof(attr));
		/* The core routes to this address, so it stays one of our own. */
		attr.ah_attr.grh.dgid = world.gid;
		attempt(ibv_modify_qp(qp->qp, &attr, mask));
	}
	pair->needs_reconnect = true;
}

void query_qp(void)
{
	struct queue_pair *qp = pick_qp();
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;

	must(!ibv_query_qp(qp->qp, &attr, IBV_QP_STATE | IBV_QP_CAP, &init));
	must(attr.qp_state <= IBV_QPS_ERR);
	must(init.cap.max_send_wr == qp->cap.max_send_wr);
}
