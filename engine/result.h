/* SPDX-License-Identifier: GPL-2.0 */
/* What came of one attempt to run a request. */
#ifndef LB_ENGINE_RESULT_H
#define LB_ENGINE_RESULT_H

#include "debug/cause.h"

enum lb_outcome {
	LB_DONE,	/* the whole request */
	LB_PARTLY_DONE,	/* one more slice of it */
	LB_FAILED,	/* at this end */
	LB_BUSY,	/* another CPU is in the way, or a page is on its way */
	LB_PAGING,	/* the runner is to fetch a page, and try again */

	/* The peer's answers, which only RC gets to hear */
	LB_SILENCE,
	LB_RNR_NAK,
	LB_NAK,
};

/* Every step returns one, so it is kept to a single word. */
struct lb_result {
	u32 outcome:8;
	u32 cause:8;
	u32 status:8;		/* of LB_FAILED and LB_NAK */
	u32 rnr_timer:6;	/* of LB_RNR_NAK: the responder's min_rnr_timer */
	u32 kernel:1;		/* of LB_RNR_NAK: the responder is the kernel's */
	u32 in_line:1;		/* of LB_RNR_NAK: it may have kept a receive for another */
};

static inline struct lb_result lb_result(enum lb_outcome outcome,
					 enum ib_wc_status status,
					 enum lb_cause cause)
{
	return (struct lb_result) {
		.outcome = outcome,
		.status = status,
		.cause = cause,
	};
}

static inline struct lb_result lb_done(void)
{
	return lb_result(LB_DONE, IB_WC_SUCCESS, LB_CAUSE_NONE);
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
