/* SPDX-License-Identifier: GPL-2.0 */
/* What came of one attempt to run a request. */
#ifndef LB_ENGINE_RESULT_H
#define LB_ENGINE_RESULT_H

#include "trace/explain.h"

enum lb_outcome {
	LB_DONE,	/* the whole request */
	LB_PARTLY_DONE,	/* one more slice of it */
	LB_FAILED,	/* at this end */
	LB_BUSY,	/* another CPU is in the way, or a page is on its way */
	LB_PAGING,	/* the runner is to fetch a page, and try again */
	LB_DELAYED,	/* by a fault or by strict mode, which has set the timer */

	/* The peer's answers, which only RC gets to hear */
	LB_SILENCE,
	LB_RNR_NAK,
	LB_NAK,
};

/*
 * Every step returns one, so it is kept to a single word. The way of a success uses only
 * that word, or the compiler would take it apart and join it again at each return.
 */
struct lb_result {
	union {
		struct {
			u32 outcome:8;
			u32 cause:8;
			u32 status:8;	/* of LB_FAILED and LB_NAK */
			/* Of LB_RNR_NAK, about the responder: */
			u32 rnr_timer:6;
			u32 kernel:1;	/* it is the kernel's */
			u32 in_line:1;	/* it may have kept a receive for another */
		};
		u32 word;		/* 0 for LB_DONE */
	};
};

static inline struct lb_result lb_result(enum lb_outcome outcome,
					 enum ib_wc_status status,
					 enum lb_cause cause)
{
	struct lb_result parts = { .outcome = outcome, .status = status, .cause = cause };

	return (struct lb_result) { .word = parts.word };
}

static inline struct lb_result lb_done(void)
{
	return (struct lb_result) { .word = 0 };
}

static inline bool lb_is_done(struct lb_result result)
{
	return !result.word;
}

/* The request has neither ended nor been refused, and keeps its progress. */
static inline bool lb_is_under_way(struct lb_result result)
{
	return result.outcome == LB_PARTLY_DONE || result.outcome == LB_BUSY ||
	       result.outcome == LB_PAGING || result.outcome == LB_DELAYED;
}

static inline struct lb_result lb_partly_done(void)
{
	return lb_result(LB_PARTLY_DONE, IB_WC_SUCCESS, LB_CAUSE_NONE);
}

static inline struct lb_result lb_busy(void)
{
	return lb_result(LB_BUSY, IB_WC_SUCCESS, LB_CAUSE_BUSY);
}

static inline struct lb_result lb_failed(enum ib_wc_status status,
					 enum lb_cause cause)
{
	return lb_result(LB_FAILED, status, cause);
}

static inline struct lb_result lb_silence(enum lb_cause cause)
{
	return lb_result(LB_SILENCE, IB_WC_RETRY_EXC_ERR, cause);
}

#endif /* LB_ENGINE_RESULT_H */
