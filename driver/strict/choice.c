// SPDX-License-Identifier: GPL-2.0
/*
 * No one timing is the worst for every mistake, so a seed chooses among the legal ones. Each
 * choice depends only on the seed, on the QP's place among those of its context, and on the
 * request's place in the QP. It is therefore the same in every run, however the program's
 * threads and processes are scheduled.
 */

#include "strict/strict.h"

/*
 * A delay costs ten times as much as a small request. A QP that posts many of one kind is most
 * likely in a loop, so after the first few, only one in LB_SAMPLE can be delayed.
 */
#define LB_FREE_REQUESTS	256
#define LB_SAMPLE		64

static u32 lb_roll(const struct lb_qp *qp, u64 serial, enum lb_question question)
{
	const __le64 words[] = {
		cpu_to_le64(qp->strict->ordinal), cpu_to_le64(serial), cpu_to_le64(question),
	};

	return xxh64(words, sizeof(words), qp->strict->checker->seed);
}

/* Answers half of the questions with yes, but none under the two plain seeds. */
bool lb_choose(const struct lb_qp *qp, u64 serial, enum lb_question question)
{
	return qp->strict->checker->seed > LB_SEED_EARLY && lb_roll(qp, serial, question) & 1;
}

/* Call this once for each request. The kernel's users need no trap, and are never spared. */
static bool lb_is_spared(struct lb_qp *qp, u64 serial)
{
	u16 *count = &qp->strict->of_kind[lb_request(qp, serial)->op->kind];

	if (!qp->user)
		return false;
	if (*count < LB_FREE_REQUESTS) {
		++*count;
		return false;
	}
	lb_record(qp, serial)->sampled = true;
	if (qp->strict->to_spare) {
		qp->strict->to_spare--;
		return true;
	}
	/* Gaps of one length could miss some step of a loop for ever. */
	qp->strict->to_spare = lb_roll(qp, serial, LB_ASK_GAP) % (2 * LB_SAMPLE - 1);
	/* This depends on the clock, so a seed that is to repeat a mix must not ask. */
	return qp->strict->checker->seed == LB_SEED_LATE && lb_delay_is_overdrawn(qp);
}

/* Fill in the timing of a request whose record is new. */
void lb_choose_pace(struct lb_qp *qp, u64 serial)
{
	struct lb_record *record = lb_record(qp, serial);
	u64 seed = qp->strict->checker->seed;

	record->spared = lb_is_spared(qp, serial);
	if (seed == LB_SEED_EARLY || record->spared) {
		record->pace = LB_AT_ONCE;
		record->ordered = true;
	} else if (seed == LB_SEED_LATE) {
		record->pace = LB_AT_POLL;
	} else {
		record->pace = lb_roll(qp, serial, LB_ASK_PACE) % (LB_AFTER_POLL + 1);
	}
}
