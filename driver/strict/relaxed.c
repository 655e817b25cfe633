// SPDX-License-Identifier: GPL-2.0
/*
 * WRITEs to a region that has relaxed ordering may reach memory in any order. Programs trip
 * over two such orders: a flag lands before the WRITE that it announces, or the end of a
 * message lands before its start. A pause then gives them time to look.
 *
 * The end goes ahead as a request of its own, and the WRITE is shortened until it completes.
 * So no byte is written twice, which could undo what the target's owner has written since.
 */

#include <linux/slab.h>

#include "strict/strict.h"
#include "trace/counters.h"

/* A bus carries an aligned piece of this size in one packet, and programs count on that. */
#define LB_RELAXED_PIECE 128

int lb_relaxed_create(struct lb_strict *strict)
{
	if (strict->checker->seed <= LB_SEED_EARLY)
		return 0;
	strict->tail = kzalloc(sizeof(*strict->tail) + LB_RELAXED_PIECE, GFP_KERNEL_ACCOUNT);
	return strict->tail ? 0 : -ENOMEM;
}

/* One with immediate data has a completion at the target, which is to be waited for. */
static bool lb_is_relaxed_write(struct lb_qp *qp, u64 serial)
{
	const struct lb_wqe *wqe = lb_request(qp, serial);

	return wqe->opcode == IB_WR_RDMA_WRITE && lb_is_done(lb_record(qp, serial)->flaw) &&
	       lb_peer_is_relaxed(qp, wqe);
}

/* Describe the last piece of @wqe in @tail. Returns false if it cannot go by itself. */
static bool lb_cut_tail(struct lb_wqe *tail, const struct lb_wqe *wqe)
{
	u32 length = (wqe->remote.addr + wqe->length - 1) % LB_RELAXED_PIECE + 1;

	if (length >= wqe->length)
		return false;
	*tail = *wqe;
	tail->length = length;
	tail->remote.length = length;
	tail->remote.addr += wqe->length - length;
	if (wqe->flags & IB_SEND_INLINE) {
		memcpy(tail->sge, (const void *)wqe->sge + wqe->length - length, length);
		return true;
	}
	tail->num_sge = 1;
	*tail->sge = wqe->sge[wqe->num_sge - 1];
	if (tail->sge->length < length)
		return false;
	tail->sge->addr += tail->sge->length - length;
	tail->sge->length = length;
	return true;
}

/* Decide what is to land before the request at the head. */
void lb_relaxed_decide(struct lb_qp *qp, u64 serial)
{
	struct lb_record *record = lb_record(qp, serial);
	struct lb_strict *strict = qp->strict;

	if (record->ordered)
		return;
	record->ordered = true;
	if (!lb_is_relaxed_write(qp, serial))
		return;
	if (serial + 1 < strict->released && lb_choose(qp, serial, LB_ASK_OVERTAKEN) &&
	    !(lb_request(qp, serial + 1)->flags & IB_SEND_FENCE) &&
	    lb_is_relaxed_write(qp, serial + 1))
		record->overtaker = serial + 1;
	else if (lb_choose(qp, serial, LB_ASK_TAIL_FIRST))
		record->tail_first = lb_cut_tail(strict->tail, lb_request(qp, serial));
}

/* What was to land before the WRITE at the head has landed. */
void lb_relaxed_note_lead(struct lb_qp *qp, u64 serial)
{
	struct lb_record *record = lb_record(qp, serial);

	if (record->tail_first) {
		record->tail_first = false;
		record->landed = qp->strict->tail->length;
		lb_request(qp, serial)->length -= record->landed;
		lb_count_bytes(qp->dev, qp->strict->tail->op->counter, record->landed);
	}
	/* The source has been compared, and the peer may now take the WRITE to be over. */
	record->summed = false;
	lb_delay_pause(qp);
}
