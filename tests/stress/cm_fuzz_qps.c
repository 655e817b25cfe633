// SPDX-License-Identifier: GPL-2.0
/*
 * A worker's QPs. IDs name them only by number, and hold no lock on them. So a
 * QP can be failed, reset or destroyed in the middle of any call on an ID.
 */
#include <pthread.h>
#include <stdatomic.h>

#include "cm_fuzz.h"

#define NR_QPS 8
#define MESSAGE_SIZE 64

static struct slot {
	pthread_mutex_t lock;
	struct ibv_qp *qp;
	struct ibv_cq *cq;
	bool sending, receiving;
	/* These two are used without the lock. */
	atomic_uint number;
	atomic_bool offered;
} slots[NR_QPS];

static __u8 inboxes[NR_QPS][MESSAGE_SIZE];
static struct ibv_context **contexts;
static struct ibv_pd *pd;
static struct ibv_mr *mr;

static void post_receive(struct slot *slot)
{
	struct ibv_sge sge = { (uintptr_t)inboxes[slot - slots], MESSAGE_SIZE, mr->lkey };
	struct ibv_recv_wr wr = { .sg_list = &sge, .num_sge = 1 }, *bad;

	slot->receiving = !ibv_post_recv(slot->qp, &wr, &bad);
}

static void post_send(struct slot *slot)
{
	__u8 message[MESSAGE_SIZE];
	struct ibv_sge sge = { (uintptr_t)message, sizeof(message), 0 };
	struct ibv_send_wr *bad, wr = {
		.wr_id = 1,
		.sg_list = &sge,
		.num_sge = 1,
		.opcode = IBV_WR_SEND,
		.send_flags = IBV_SEND_INLINE | IBV_SEND_SIGNALED,
	};

	pattern_fill(message, sizeof(message));
	slot->sending = !ibv_post_send(slot->qp, &wr, &bad);
}

static void reap(struct slot *slot)
{
	struct ibv_wc wc;

	while (ibv_poll_cq(slot->cq, 1, &wc) > 0) {
		if (wc.wr_id) {
			slot->sending = false;
			continue;
		}
		slot->receiving = false;
		if (wc.status != IBV_WC_SUCCESS)
			continue;
		must(wc.byte_len == MESSAGE_SIZE);
		must(pattern_holds(inboxes[slot - slots], MESSAGE_SIZE));
		reach(GOAL_MESSAGE);
	}
}

static bool is_connected(struct slot *slot)
{
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;

	must(!ibv_query_qp(slot->qp, &attr, IBV_QP_STATE, &init));
	return attr.qp_state == IBV_QPS_RTS;
}

/* This fails if another thread has connected the QP first. */
static void make_ready(struct slot *slot)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_INIT, .port_num = 1 };

	reap(slot);
	slot->sending = false;
	slot->receiving = false;
	if (!ibv_modify_qp(slot->qp, &attr, IBV_QP_STATE | IBV_QP_PKEY_INDEX |
			   IBV_QP_PORT | IBV_QP_ACCESS_FLAGS))
		post_receive(slot);
	slot->number = slot->qp->qp_num;
	slot->offered = false;
}

static void create_qp(struct slot *slot)
{
	struct ibv_qp_init_attr init = {
		.qp_type = IBV_QPT_RC,
		.send_cq = slot->cq,
		.recv_cq = slot->cq,
		.cap = { 1, 1, 1, 1, MESSAGE_SIZE },
	};

	slot->qp = ibv_create_qp(pd, &init);
	must(slot->qp);
	make_ready(slot);
}

static void destroy_qp(struct slot *slot)
{
	if (is_connected(slot))
		reach(GOAL_DESTROYED_QP);
	must(!ibv_destroy_qp(slot->qp));
}

static void renew_qp(struct slot *slot)
{
	pthread_mutex_lock(&slot->lock);
	destroy_qp(slot);
	create_qp(slot);
	pthread_mutex_unlock(&slot->lock);
}

void replace_qp(void)
{
	renew_qp(pick(slots));
}

/* A number to connect or accept with: mostly a fresh QP's, at times any, or no QP's. */
__u32 qp_offer(void)
{
	struct slot *slot = pick(slots);

	if (one_in(16))
		return one_in(4) ? 0 : slot->number;
	for (int i = 0; i < NR_QPS && slot->offered; i++)
		slot = &slots[(slot - slots + 1) % NR_QPS];
	if (slot->offered)
		renew_qp(slot);
	slot->offered = true;
	return slot->number;
}

void disturb_qp(void)
{
	static const enum ibv_qp_state states[] = { IBV_QPS_RESET, IBV_QPS_SQD, IBV_QPS_ERR };
	struct ibv_qp_attr attr = { .qp_state = *pick(states) };
	struct slot *slot = pick(slots);

	pthread_mutex_lock(&slot->lock);
	if (!ibv_modify_qp(slot->qp, &attr, IBV_QP_STATE) && attr.qp_state == IBV_QPS_RESET)
		make_ready(slot);
	pthread_mutex_unlock(&slot->lock);
}

void move_data(void)
{
	for (struct slot *slot = slots; slot < slots + NR_QPS; slot++) {
		pthread_mutex_lock(&slot->lock);
		reap(slot);
		if (slot->offered && is_connected(slot)) {
			if (!slot->receiving)
				post_receive(slot);
			if (!slot->sending)
				post_send(slot);
		}
		pthread_mutex_unlock(&slot->lock);
	}
}

void qps_open(void)
{
	contexts = rdma_get_devices(NULL);
	for (int i = 0; contexts && contexts[i]; i++)
		if (is_ours(contexts[i]))
			pd = ibv_alloc_pd(contexts[i]);
	must(pd);
	mr = ibv_reg_mr(pd, inboxes, sizeof(inboxes), IBV_ACCESS_LOCAL_WRITE);
	must(mr);

	for (struct slot *slot = slots; slot < slots + NR_QPS; slot++) {
		pthread_mutex_init(&slot->lock, NULL);
		slot->cq = ibv_create_cq(pd->context, 4, NULL, NULL, 0);
		must(slot->cq);
		create_qp(slot);
	}
}

void qps_close(void)
{
	for (struct slot *slot = slots; slot < slots + NR_QPS; slot++) {
		destroy_qp(slot);
		must(!ibv_destroy_cq(slot->cq));
	}
	must(!ibv_dereg_mr(mr) && !ibv_dealloc_pd(pd));
	rdma_free_devices(contexts);
}
