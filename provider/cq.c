// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Completion queues. */

#include "loopback.h"

DECLARE_DRV_CMD(lb_create_cq_cmd, IB_USER_VERBS_EX_CMD_CREATE_CQ, empty, lb_cq_resp);
DECLARE_DRV_CMD(lb_resize_cq_cmd, IB_USER_VERBS_CMD_RESIZE_CQ, empty, lb_cq_resp);

#define LB_WC_FIELDS (IBV_WC_STANDARD_FLAGS | IBV_WC_EX_WITH_COMPLETION_TIMESTAMP | \
		      IBV_WC_EX_WITH_COMPLETION_TIMESTAMP_WALLCLOCK)
#define LB_CQ_FLAGS (IBV_CREATE_CQ_ATTR_SINGLE_THREADED | IBV_CREATE_CQ_ATTR_IGNORE_OVERRUN)

static_assert(sizeof(struct ibv_wc) == sizeof(struct ib_uverbs_wc), "a slot is copied as it is");

struct lb_cq {
	struct verbs_cq verbs;
	struct lb_ring ring;
	struct ibv_pd *domain;
	/* Keeps the ring's header mapped. A program may arm within a poll, so this is apart. */
	pthread_spinlock_t arming;
	/* A copy, so that its slot can be freed, and the driver sees the poll at once. */
	struct lb_completion_slot current;
};

static struct lb_cq *to_lb_cq(struct ibv_cq *cq)
{
	return container_of(cq, struct lb_cq, verbs.cq);
}

static struct lb_cq *to_lb_cq_ex(struct ibv_cq_ex *cq)
{
	return container_of(cq, struct lb_cq, verbs.cq_ex);
}

static int lb_poll_cq(struct ibv_cq *ibv, int most, struct ibv_wc *wc)
{
	struct lb_ring *ring = &to_lb_cq(ibv)->ring;
	uint32_t index, ready;
	int count;

	lb_ring_lock(ring);
	index = lb_ring_consumer(ring);
	ready = (lb_ring_producer(ring) - index) & ring->mask;
	for (count = 0; count < most && count < (int)ready; count++)
		memcpy(wc + count, lb_ring_slot(ring, index + count), sizeof(*wc));
	if (count)
		lb_ring_consume(ring, index + count);
	lb_ring_unlock(ring);
	return count;
}

static int lb_req_notify_cq(struct ibv_cq *ibv, int solicited_only)
{
	uint32_t wanted = LB_ARM_OPEN | (solicited_only ? LB_ARM_SOLICITED : LB_ARM_NEXT);
	struct lb_cq *cq = to_lb_cq(ibv);
	uint32_t found = LB_ARM_OPEN;

	if (!pthread_spin_trylock(&cq->arming)) {
		uint32_t *word = &cq->ring.header->arming;

		while (found & LB_ARM_OPEN &&
		       !__atomic_compare_exchange_n(word, &found, found | wanted, false,
						    __ATOMIC_SEQ_CST, __ATOMIC_RELAXED))
			;
		pthread_spin_unlock(&cq->arming);
		if (found & LB_ARM_OPEN)
			return 0;
	}
	return ibv_cmd_req_notify_cq(ibv, solicited_only);
}

/*
 * As adapters do, drop the completions of a QP that has been reset or destroyed. The driver
 * may be adding to the ring meanwhile, so close the gaps by moving the older entries.
 */
void lb_cq_forget(struct ibv_cq *cq, uint32_t qp_num)
{
	struct lb_ring *ring = &to_lb_cq(cq)->ring;
	uint32_t first, dropped = 0;

	lb_ring_lock(ring);
	first = lb_ring_consumer(ring);
	for (uint32_t i = (lb_ring_producer(ring) - first) & ring->mask; i--;) {
		struct lb_completion_slot *slot = lb_ring_slot(ring, first + i);

		if (slot->wc.qp_num == qp_num)
			dropped++;
		else if (dropped)
			memcpy(lb_ring_slot(ring, first + i + dropped), slot, sizeof(*slot));
	}
	if (dropped)
		lb_ring_consume(ring, first + dropped);
	lb_ring_unlock(ring);
}

static int lb_next_poll(struct ibv_cq_ex *ibv)
{
	struct lb_cq *cq = to_lb_cq_ex(ibv);
	uint32_t index = lb_ring_consumer(&cq->ring);

	if (index == lb_ring_producer(&cq->ring))
		return ENOENT;
	memcpy(&cq->current, lb_ring_slot(&cq->ring, index), sizeof(cq->current));
	lb_ring_consume(&cq->ring, index + 1);
	ibv->wr_id = cq->current.wc.wr_id;
	ibv->status = cq->current.wc.status;
	return 0;
}

static void lb_end_poll(struct ibv_cq_ex *cq)
{
	lb_ring_unlock(&to_lb_cq_ex(cq)->ring);
}

static int lb_start_poll(struct ibv_cq_ex *cq, struct ibv_poll_cq_attr *attr)
{
	int err;

	if (attr && attr->comp_mask)
		return EINVAL;
	lb_ring_lock(&to_lb_cq_ex(cq)->ring);
	err = lb_next_poll(cq);
	if (err)
		lb_end_poll(cq);
	return err;
}

static const struct lb_completion_slot *lb_current(struct ibv_cq_ex *cq)
{
	return &to_lb_cq_ex(cq)->current;
}

static enum ibv_wc_opcode lb_read_opcode(struct ibv_cq_ex *cq)
{
	return lb_current(cq)->wc.opcode;
}

static uint32_t lb_read_vendor_err(struct ibv_cq_ex *cq)
{
	return lb_current(cq)->wc.vendor_err;
}

static uint32_t lb_read_byte_len(struct ibv_cq_ex *cq)
{
	return lb_current(cq)->wc.byte_len;
}

static __be32 lb_read_imm_data(struct ibv_cq_ex *cq)
{
	return lb_current(cq)->wc.ex.imm_data;
}

static uint32_t lb_read_qp_num(struct ibv_cq_ex *cq)
{
	return lb_current(cq)->wc.qp_num;
}

static uint32_t lb_read_src_qp(struct ibv_cq_ex *cq)
{
	return lb_current(cq)->wc.src_qp;
}

static unsigned int lb_read_wc_flags(struct ibv_cq_ex *cq)
{
	return lb_current(cq)->wc.wc_flags;
}

static uint32_t lb_read_slid(struct ibv_cq_ex *cq)
{
	return lb_current(cq)->wc.slid;
}

static uint8_t lb_read_sl(struct ibv_cq_ex *cq)
{
	return lb_current(cq)->wc.sl;
}

static uint8_t lb_read_dlid_path_bits(struct ibv_cq_ex *cq)
{
	return lb_current(cq)->wc.dlid_path_bits;
}

static uint64_t lb_read_clock(struct ibv_cq_ex *cq)
{
	return lb_current(cq)->clock_ns;
}

static uint64_t lb_read_wall_clock(struct ibv_cq_ex *cq)
{
	return lb_current(cq)->wall_ns;
}

static void lb_offer_polling(struct ibv_cq_ex *cq)
{
	cq->start_poll = lb_start_poll;
	cq->next_poll = lb_next_poll;
	cq->end_poll = lb_end_poll;
	cq->read_opcode = lb_read_opcode;
	cq->read_vendor_err = lb_read_vendor_err;
	cq->read_byte_len = lb_read_byte_len;
	cq->read_imm_data = lb_read_imm_data;
	cq->read_qp_num = lb_read_qp_num;
	cq->read_src_qp = lb_read_src_qp;
	cq->read_wc_flags = lb_read_wc_flags;
	cq->read_slid = lb_read_slid;
	cq->read_sl = lb_read_sl;
	cq->read_dlid_path_bits = lb_read_dlid_path_bits;
	cq->read_completion_ts = lb_read_clock;
	cq->read_completion_wallclock_ns = lb_read_wall_clock;
}

static int lb_destroy_cq(struct ibv_cq *ibv)
{
	struct lb_cq *cq = to_lb_cq(ibv);
	int err = ibv_cmd_destroy_cq(ibv);

	if (err)
		return err;
	lb_ring_destroy(&cq->ring);
	pthread_spin_destroy(&cq->arming);
	lb_pd_release(cq->domain);
	free(cq);
	return 0;
}

static struct ibv_cq_ex *lb_make_cq(struct ibv_context *context, struct ibv_cq_init_attr_ex *attr)
{
	uint32_t flags = attr->comp_mask & IBV_CQ_INIT_ATTR_MASK_FLAGS ? attr->flags : 0;
	struct lb_create_cq_cmd_resp resp = {};
	struct lb_create_cq_cmd cmd = {};
	struct lb_cq *cq;
	int err;

	if (attr->wc_flags & ~LB_WC_FIELDS || flags & ~LB_CQ_FLAGS)
		return lb_fail(NULL, EOPNOTSUPP);
	cq = calloc(1, sizeof(*cq));
	if (!cq)
		return NULL;
	err = ibv_cmd_create_cq_ex(context, attr, NULL, &cq->verbs, &cmd.ibv_cmd, sizeof(cmd),
				   &resp.ibv_resp, sizeof(resp), 0);
	if (err)
		return lb_fail(cq, err);

	if (attr->comp_mask & IBV_CQ_INIT_ATTR_MASK_PD)
		cq->domain = attr->parent_domain;
	lb_pd_hold(cq->domain);
	pthread_spin_init(&cq->arming, PTHREAD_PROCESS_PRIVATE);
	lb_ring_init(&cq->ring,
		     lb_pd_is_shared(cq->domain) && !(flags & IBV_CREATE_CQ_ATTR_SINGLE_THREADED));
	err = lb_ring_map(&cq->ring, context, &resp.ring);
	if (err) {
		lb_destroy_cq(&cq->verbs.cq);
		return lb_fail(NULL, err);
	}
	lb_offer_polling(&cq->verbs.cq_ex);
	return &cq->verbs.cq_ex;
}

static struct ibv_cq_ex *lb_create_cq_ex(struct ibv_context *context,
					 struct ibv_cq_init_attr_ex *attr)
{
	int err = lb_may(context, LB_ASK_CREATE_CQ_EX, attr->wc_flags);

	return err ? lb_fail(NULL, err) : lb_make_cq(context, attr);
}

static struct ibv_cq *lb_create_cq(struct ibv_context *context, int cqe,
				   struct ibv_comp_channel *channel, int vector)
{
	struct ibv_cq_init_attr_ex attr = { .cqe = cqe, .channel = channel, .comp_vector = vector };

	return ibv_cq_ex_to_cq(lb_make_cq(context, &attr));
}

static int lb_modify_cq(struct ibv_cq *cq, struct ibv_modify_cq_attr *attr)
{
	struct ibv_modify_cq cmd = {};

	return ibv_cmd_modify_cq(cq, attr, &cmd, sizeof(cmd));
}

/* The driver moves the entries to a new ring, and nobody may poll meanwhile. */
static int lb_resize_cq(struct ibv_cq *ibv, int cqe)
{
	struct lb_resize_cq_cmd_resp resp = {};
	struct lb_cq *cq = to_lb_cq(ibv);
	struct lb_resize_cq_cmd cmd;
	int err;

	lb_ring_lock(&cq->ring);
	pthread_spin_lock(&cq->arming);
	err = ibv_cmd_resize_cq(ibv, cqe, &cmd.ibv_cmd, sizeof(cmd), &resp.ibv_resp, sizeof(resp));
	if (!err)
		err = lb_ring_map(&cq->ring, ibv->context, &resp.ring);
	pthread_spin_unlock(&cq->arming);
	lb_ring_unlock(&cq->ring);
	return err;
}

const struct verbs_context_ops lb_cq_ops = {
	.create_cq = lb_create_cq,
	.create_cq_ex = lb_create_cq_ex,
	.destroy_cq = lb_destroy_cq,
	.modify_cq = lb_modify_cq,
	.poll_cq = lb_poll_cq,
	.req_notify_cq = lb_req_notify_cq,
	.resize_cq = lb_resize_cq,
};
