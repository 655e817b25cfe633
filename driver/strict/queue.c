// SPDX-License-Identifier: GPL-2.0
/*
 * The queues of a strict QP. They are no larger than the program asked for, and a slot is
 * freed only when an adapter would free it.
 */

#include <linux/slab.h>

#include "strict/strict.h"

/* @qp->sq is set up. The PD says whether the QP is strict; QP1 never is. */
int lb_strict_create(struct lb_qp *qp, const struct ib_qp_cap *cap, struct ib_udata *udata)
{
	struct lb_strict *strict;

	strict = kvzalloc(struct_size(strict, records, qp->sq.ring.mask + 1), GFP_KERNEL_ACCOUNT);
	if (!strict)
		return -ENOMEM;
	strict->checker = lb_checker_of(qp->ibqp.pd);
	strict->ordinal = atomic_inc_return(&strict->checker->nr_qps);
	lb_delay_init(&strict->delay);
	qp->strict = strict;
	if (lb_relaxed_create(strict))
		return -ENOMEM;

	/* Add a spare slot, or the provider would refuse an overflow before we could report it. */
	return udata ? lb_sq_ring_init(&qp->sq, &strict->shared, cap->max_send_wr + 1, udata) : 0;
}

void lb_strict_destroy(struct lb_qp *qp)
{
	lb_ring_destroy(&qp->strict->shared);
	kfree(qp->strict->tail);
	kvfree(qp->strict);
}

struct lb_ring *lb_strict_user_ring(struct lb_qp *qp)
{
	return &qp->strict->shared;
}

/* The kernel's posts go straight to sq.ring. */
static void lb_count_posts(struct lb_qp *qp)
{
	qp->strict->posted += (qp->sq.ring.tail - qp->strict->posted) & qp->sq.ring.mask;
}

/* Call this before sq.ring is emptied. psn_heard stays, because the peer has not been reset. */
void lb_strict_reset(struct lb_qp *qp)
{
	struct lb_strict *strict = qp->strict;
	u64 serial;

	lb_count_posts(qp);
	for (serial = lb_head(qp); serial < strict->examined; serial++)
		lb_buffers_end_watch(qp, serial);
	if (strict->shared.offered)
		lb_sq_discard(&qp->sq, &strict->shared);
	strict->announced = 0;
	strict->first = strict->posted;
	strict->examined = strict->posted;
	strict->freed = strict->posted;
	strict->searched = strict->posted;
	strict->first_sum.offset = 0;
	strict->second_sum.offset = 0;
	strict->psn_sent = 0;
	strict->vetted_below = 0;
	lb_delay_end(qp, LB_RELEASE_MODIFY);
}

/* A slot is free once its own completion, or a later one, has been polled. */
static void lb_free_slots(struct lb_qp *qp)
{
	struct lb_strict *strict = qp->strict;
	u64 head = lb_head(qp), polled = lb_cq_polled(qp->send_cq);

	for (; strict->searched < head; strict->searched++) {
		u64 place = lb_record(qp, strict->searched)->cq_place;

		if (place > polled)
			break;
		if (place)
			strict->freed = strict->searched + 1;
	}
}

/*
 * The requests that an adapter would not have freed. Asking the CQ takes time, so the answer
 * may be too high, as long as @fresh more still fit and no READ would count as in flight.
 */
static u64 lb_outstanding(struct lb_qp *qp, u64 fresh)
{
	struct lb_strict *strict = qp->strict;

	lb_count_posts(qp);
	if (strict->posted - strict->freed + strict->announced + fresh > qp->cap.max_send_wr ||
	    (strict->nr_reads && lb_last_read(strict) >= strict->freed))
		lb_free_slots(qp);
	return strict->posted - strict->freed + strict->announced;
}

/* Whether @outstanding requests overflow the queue. @last is the latest of them. */
static bool lb_overflows(struct lb_qp *qp, u64 outstanding, const struct lb_label *last)
{
	struct lb_strict *strict = qp->strict;

	/* Users drain a failed QP by posting to it, however full it is. */
	if (outstanding <= qp->cap.max_send_wr || READ_ONCE(qp->state) == IB_QPS_ERR)
		return false;
	return lb_find(strict->checker, LB_SEND_QUEUE_OVERFLOW, qp->ibqp.qp_num, last,
		       "the send queue has %llu requests outstanding, but max_send_wr is %u; it still counts %llu that finished, because no completion was polled for them",
		       outstanding, qp->cap.max_send_wr, lb_head(qp) - strict->freed);
}

/* For the kernel's requests, before they are queued. */
bool lb_strict_overflows(struct lb_qp *qp, const struct ib_send_wr *wr)
{
	u64 fresh = 0;

	for (; wr; wr = wr->next)
		fresh++;
	return lb_overflows(qp, lb_outstanding(qp, fresh) + fresh, &(struct lb_label) {});
}

/*
 * For a doorbell: accept the requests that the process has posted since the last one. If
 * they overflow the queue, drop them all. With @partly, accept those that fit, and return
 * how many the provider must take back.
 */
int lb_strict_announce(struct lb_qp *qp, bool partly)
{
	struct lb_strict *strict = qp->strict;
	struct lb_ring *shared = &strict->shared;
	u32 count = lb_ring_count(shared), fresh = count - strict->announced, judged = fresh;
	struct lb_wqe last;
	u64 before;

	if (READ_ONCE(qp->state) < IB_QPS_RTS || count <= strict->announced)
		return 0;
	before = lb_outstanding(qp, fresh);
	if (before + fresh <= qp->cap.max_send_wr) {
		strict->announced = count;
		return 0;
	}
	if (partly)
		judged = max_t(u64, qp->cap.max_send_wr, before) - before + 1;
	lb_slot_read_header(&qp->sq.rules, &last,
			    lb_ring_slot(shared, shared->head + strict->announced + judged - 1));

	if (lb_overflows(qp, before + judged, &last.label)) {
		if (partly) {
			strict->announced += judged - 1;
			return fresh - (judged - 1);
		}
		/* They cannot be dropped while accepted requests are ahead of them in the ring. */
		if (!strict->announced) {
			lb_sq_pop(&qp->sq, shared, count);
			return -ENOMEM;
		}
	}
	strict->announced = count;
	return 0;
}

/* Copy a process's next request to sq.ring. Returns false if there is no room. */
static bool lb_import(struct lb_qp *qp)
{
	struct lb_strict *strict = qp->strict;
	struct lb_wqe *wqe = lb_ring_claim(&qp->sq.ring, 0);
	const void *slot = lb_ring_slot(&strict->shared, strict->shared.head);

	if (!wqe)
		return false;
	lb_slot_read_header(&qp->sq.rules, wqe, slot);
	lb_record(qp, strict->posted)->flaw = lb_wqe_prepare(qp, wqe, slot);
	lb_sq_pop(&qp->sq, &strict->shared, 1);
	lb_ring_push(&qp->sq.ring, 1);
	strict->announced--;
	strict->posted++;
	return true;
}

/* Examine the next request. If the slice runs out first, the next call goes on with it. */
static void lb_examine(struct lb_qp *qp, struct lb_runner *runner)
{
	struct lb_strict *strict = qp->strict;
	u64 serial = strict->examined;
	struct lb_record *record = lb_record(qp, serial);
	struct file *trap = NULL;
	bool sound, late;

	if (!strict->first_sum.offset) {
		*record = (struct lb_record) {
			.flaw = strict->shared.offered ? record->flaw :
				lb_wqe_prepare(qp, lb_request(qp, serial), NULL),
		};
		lb_choose_pace(qp, serial);
	}
	lb_request(qp, serial)->label.place = serial - strict->first + 1;
	sound = lb_is_done(record->flaw) && READ_ONCE(qp->state) != IB_QPS_ERR;
	if (sound && !strict->first_sum.offset)
		lb_buffers_examine(qp, serial, &runner->budget);
	record->summed &= record->pace != LB_AT_ONCE;
	if (sound && !lb_buffers_sum(qp, serial, runner))
		return;

	/* Running late would give a late peer time, and hide its mistake. */
	late = record->pace != LB_AT_ONCE && READ_ONCE(qp->state) == IB_QPS_RTS &&
	       !(sound && lb_peer_is_unready(qp, serial, &runner->budget, &trap));
	if (trap)
		lb_delay_aim(qp, trap);
	strict->first_sum.offset = 0;
	strict->examined++;
	if (late)
		lb_delay_begin(qp, serial);
	else if (strict->delay.began)
		lb_delay_end(qp, LB_RELEASE_POST);
	else
		strict->released = strict->examined;
}

/* Take in and examine what has been posted. Returns false if that takes the whole slice. */
bool lb_strict_admit(struct lb_qp *qp, struct lb_runner *runner)
{
	struct lb_strict *strict = qp->strict;

	for (; runner->budget > 0; runner->budget -= LB_REQUEST_COST) {
		lb_count_posts(qp);
		if (strict->examined == strict->posted) {
			if (!strict->announced)
				break;
			/* The ring can be full only if an overflow is suppressed. */
			if (!lb_import(qp)) {
				lb_delay_end(qp, LB_RELEASE_POST);
				break;
			}
		}
		/*
		 * Such an overflow also reuses slots that were not freed, so count them as
		 * freed.
		 */
		if (strict->posted - strict->freed > qp->sq.ring.mask) {
			strict->freed = strict->posted - qp->sq.ring.mask;
			strict->searched = max(strict->searched, strict->freed);
		}
		lb_examine(qp, runner);
	}
	return runner->budget > 0;
}

/* Flushes are not checked, as a program that is closing often leaves no room for them. */
static void lb_check_cq(struct lb_qp *qp, struct lb_cq *cq, const struct lb_label *post,
			enum ib_wc_status status)
{
	int size = READ_ONCE(cq->ibcq.cqe);

	if (status == IB_WC_WR_FLUSH_ERR || cq->ignore_overrun || !lb_cq_holds(cq, size))
		return;
	if (lb_find(qp->strict->checker, LB_CQ_OVERRUN, qp->ibqp.qp_num, post,
		    "a request completed while all %d entries of CQ %u were still waiting to be polled",
		    size, cq->entry->id))
		lb_cq_fail(cq);
}

/* The request at the head is about to complete. */
void lb_strict_complete_send(struct lb_qp *qp, enum ib_wc_status status, enum lb_cause cause)
{
	struct lb_wqe *wqe = qp->sq.wqe;
	u64 serial = lb_head(qp);

	if (serial < qp->strict->examined)
		wqe->length += lb_record(qp, serial)->landed;
	lb_buffers_end_watch(qp, serial);
	qp->strict->second_sum.offset = 0;
	if (qp->strict->announced)
		lb_qp_schedule(qp);

	if (!status)
		lb_peer_count(qp, wqe);
	else if (cause != LB_CAUSE_FLUSHED && !lb_buffers_blame(qp, serial, cause))
		lb_tell_error(&qp->ibqp, qp->attr.dest_qp_num, &wqe->label, lb_opcode_of(wqe),
			      lb_name(&lb_status_names, status), cause);

	if (status || wqe->flags & IB_SEND_SIGNALED) {
		lb_check_cq(qp, qp->send_cq, &wqe->label, status);
		/* If another QP's completion gets in first, the slot is freed early, never late. */
		lb_record(qp, serial)->cq_place = READ_ONCE(qp->send_cq->pushed) + 1;
	}
}

/* The receive that the QP has taken is about to complete. */
void lb_strict_complete_recv(struct lb_qp *qp, const struct ib_wc *wc)
{
	u32 posted = lb_qp_shares_receives(qp) || wc->status ? 0 : lb_rq_count(qp->rq) + 1;

	if (posted > qp->cap.max_recv_wr)
		lb_find_in(qp, qp->recv, LB_RECV_QUEUE_OVERFLOW,
			   "%u receives were posted at once, but max_recv_wr is %u",
			   posted, qp->cap.max_recv_wr);
	if (wc->status && wc->vendor_err != LB_CAUSE_FLUSHED &&
	    !lb_buffers_blame_recv(qp, wc->vendor_err))
		lb_tell_error(&qp->ibqp, 0, &qp->recv->label, "receive",
			      lb_name(&lb_status_names, wc->status), wc->vendor_err);
	lb_check_cq(qp, qp->recv_cq, &qp->recv->label, wc->status);
}
