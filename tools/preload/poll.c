// SPDX-License-Identifier: GPL-2.0
/* The polls of a checked context. One that finds nothing takes no lock. */
#include "objects.h"
#include "waits.h"

/* Any of its QPs names the CQ. */
static void release_held(struct cq *cq)
{
	__u32 qp_num = 0;

	if (!PEEK(cq->poll_is_awaited) ||
	    !__atomic_exchange_n(&cq->poll_is_awaited, false, __ATOMIC_ACQ_REL))
		return;
	enter();
	if (!LIST_EMPTY(&cq->senders))
		qp_num = LIST_FIRST(&cq->senders)->object.number;
	leave();
	if (qp_num)
		observer_tell_poll(qp_num);
}

static void before_poll(struct cq *cq)
{
	if (contents_want_a_look()) {
		const struct stack *stack = stack_here();

		enter();
		contents_look(stack);
		leave();
	}
	if (cq)
		release_held(cq);
}

/* The driver tells of a finding before the request completes, so enter() still finds that. */
static void after_poll(struct cq *cq, const struct ibv_wc *wc, int count, bool is_empty)
{
	bool settles = cq && is_empty && PEEK(cq->armed);

	waits_note_poll(count > 0);
	if (count <= 0 && !settles && !observer_has_news())
		return;
	enter();
	for (int i = 0; i < count; i++)
		requests_complete(cq, &wc[i]);
	if (settles)
		events_settle(cq);
	leave();
}

static int poll_cq(struct ibv_cq *ibv, int most, struct ibv_wc *wc)
{
	struct cq *cq = OBJECT_OF(ibv);
	int count;

	before_poll(cq);
	count = context_find(ibv->context)->ops.poll_cq(ibv, most, wc);
	after_poll(cq, wc, count, count < most);
	return count;
}

/* Our provider, and the mend of rxe's, offer these fields whether or not they were asked for. */
static int after_step(struct cq *cq, struct ibv_cq_ex *ibv, int result)
{
	struct ibv_wc wc;

	if (!result) {
		wc.wr_id = ibv->wr_id;
		wc.status = ibv->status;
		wc.opcode = ibv->read_opcode(ibv);
		wc.qp_num = ibv->read_qp_num(ibv);
		wc.byte_len = ibv->read_byte_len(ibv);
	}
	after_poll(cq, &wc, !result, result == ENOENT);
	return result;
}

static int start_poll(struct ibv_cq_ex *ibv, struct ibv_poll_cq_attr *attr)
{
	struct cq *cq = OBJECT_OF(ibv);

	before_poll(cq);
	return after_step(cq, ibv, cq->start_poll(ibv, attr));
}

static int next_poll(struct ibv_cq_ex *ibv)
{
	struct cq *cq = OBJECT_OF(ibv);

	release_held(cq);
	return after_step(cq, ibv, cq->next_poll(ibv));
}

void poll_take_over_cq(struct cq *cq)
{
	struct ibv_cq_ex *ibv = cq->object.ibv;

	cq->start_poll = ibv->start_poll;
	cq->next_poll = ibv->next_poll;
	ibv->start_poll = start_poll;
	ibv->next_poll = next_poll;
}

void poll_take_over(struct ibv_context *ibv)
{
	ibv->ops.poll_cq = poll_cq;
	ibv->ops.req_notify_cq = events_arm;
}
