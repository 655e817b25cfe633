// SPDX-License-Identifier: GPL-2.0
/*
 * What strict mode adds to the running of a request. The request at the head was prepared
 * when it was posted. Before it runs, its source is checksummed again, and its attributes
 * are checked against the peer's. Later requests that have no fence may then overtake it.
 */

#include "capture/hooks.h"
#include "strict/strict.h"

/* What lb_wqe_prepare() has made of the request at the head. */
struct lb_result lb_strict_flaw(const struct lb_qp *qp)
{
	return lb_record(qp, lb_head(qp))->flaw;
}

/* Whether the request at the head has overtaken another, and needs only its completion. */
bool lb_strict_has_run(const struct lb_qp *qp)
{
	return lb_record(qp, lb_head(qp))->ran;
}

static bool lb_has_begun(const struct lb_progress *progress)
{
	return progress->offset || progress->landed || progress->applied;
}

/* Returns false if this needs another slice. */
bool lb_strict_compare(struct lb_qp *qp, struct lb_runner *runner)
{
	return lb_has_begun(&qp->sq.progress) || lb_buffers_compare(qp, lb_head(qp), runner);
}

/* Return the next request that is to overtake @serial, the head, or @serial if there is none. */
static u64 lb_next_to_run(struct lb_qp *qp, u64 serial, int *budget)
{
	struct lb_record *read = lb_record(qp, serial);
	u64 last = min(read->overtaker, qp->strict->released - 1), next;

	for (next = max(serial, read->overtaken_to) + 1; next <= last; next++) {
		const struct lb_record *record = lb_record(qp, next);
		u32 flags = lb_request(qp, next)->op->flags;

		if (!lb_is_done(record->flaw) || !(flags & (LB_OP_GATHERS | LB_OP_SCATTERS)))
			break;
		if (flags & LB_OP_GATHERS && !record->ran)
			return next;
		read->overtaken_to = next;
		*budget -= LB_COMPARISON_COST;
	}
	read->overtaker = 0;
	return serial;
}

/* Set *@wqe to the request that is to run now, or return why the one at the head may not. */
struct lb_result lb_strict_choose(struct lb_qp *qp, struct lb_runner *runner, struct lb_wqe **wqe)
{
	struct lb_progress *progress = &qp->sq.progress;
	u64 serial = lb_head(qp);
	struct lb_result result;

	if (!lb_has_begun(progress)) {
		progress->ahead = false;
		if (lb_delay_is_paused(qp))
			return lb_result(LB_DELAYED, IB_WC_SUCCESS, LB_CAUSE_NONE);
		if (qp->strict->tail)
			lb_relaxed_decide(qp, serial);
		result = lb_peer_vet(qp, serial);
		if (!lb_is_done(result)) {
			if (lb_capture_is_on())
				lb_capture_refusal(qp, qp->sq.wqe, result);
			return result;
		}
		qp->strict->running = lb_next_to_run(qp, serial, &runner->budget);
		progress->ahead = qp->strict->running != serial ||
				  lb_record(qp, serial)->tail_first;
	}
	*wqe = progress->ahead && qp->strict->running == serial ? qp->strict->tail :
	       lb_request(qp, qp->strict->running);
	return lb_done();
}

/* If an overtaking request fails, the overtaking ends, and the request is retried in its turn. */
void lb_strict_end_overtaking(struct lb_qp *qp, struct lb_result result)
{
	u64 head = lb_head(qp), running = qp->strict->running;

	qp->sq.progress = (struct lb_progress) {};
	if (!lb_is_done(result)) {
		lb_record(qp, head)->overtaker = 0;
		lb_record(qp, head)->tail_first = false;
		return;
	}
	if (running != head)
		lb_record(qp, running)->ran = true;
	if (lb_request(qp, head)->op->kind == LB_OP_WRITE)
		lb_relaxed_note_lead(qp, head);
}

/* Whether a wait for a receive is to last no longer than on an adapter. */
bool lb_strict_denies_grace(const struct lb_qp *qp)
{
	return lb_checks(qp->strict->checker, LB_RECEIVER_NOT_READY);
}

/* @qp's request may use memory of @pd, which has a checker. A write can be an answer. */
void lb_strict_note_access(const struct ib_pd *pd, const struct lb_qp *qp, u32 rights)
{
	struct lb_observer *observer = lb_checker_of(pd)->observer;

	if (observer && rights & LB_WRITING_RIGHTS)
		lb_observer_count_write(observer, qp->ibqp.qp_num);
}

/* The unreliable request at the head has been lost. */
void lb_strict_note_drop(const struct lb_qp *qp, enum lb_cause cause)
{
	const struct lb_wqe *wqe = qp->sq.wqe;

	lb_tell_error(&qp->ibqp, lb_destination(qp, wqe), &wqe->label, lb_opcode_of(wqe), "lost",
		      cause);
}

/* @qp has failed, for refusing a request that concerns no receive. */
void lb_strict_note_nak(const struct lb_qp *qp, enum ib_wc_status status, enum lb_cause cause)
{
	if (!lb_cause_has_finding(cause))
		lb_tell_error(&qp->ibqp, 0, NULL, "a request of its peer",
			      lb_name(&lb_status_names, status), cause);
}
