// SPDX-License-Identifier: GPL-2.0
/*
 * No one timing is the worst for every mistake, so a seed chooses among the legal ones. Each
 * choice depends only on the seed, on the QP's place among those of its context, and on the
 * request's place in the QP. It is therefore the same in every run, however the program's
 * threads and processes are scheduled.
 */

#include "strict/strict.h"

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

/* Call this once for each request. */
enum lb_pace lb_choose_pace(struct lb_qp *qp, u64 serial)
{
	switch (qp->strict->checker->seed) {
	case LB_SEED_LATE:
		return LB_AT_POLL;
	case LB_SEED_EARLY:
		return LB_AT_ONCE;
	default:
		return lb_roll(qp, serial, LB_ASK_PACE) % (LB_AFTER_POLL + 1);
	}
}
