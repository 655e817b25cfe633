/* SPDX-License-Identifier: GPL-2.0 */
/* Says why a request or a verb has failed, in the log and in a check's report. */
#ifndef LB_TRACE_EXPLAIN_H
#define LB_TRACE_EXPLAIN_H

#include "strict/hooks.h"
#include "trace/cause.h"

#define lb_log_cause(ibdev, qp_num, cause, fmt, ...) \
	ibdev_dbg_ratelimited(ibdev, "QP %u: " fmt " (vendor_err %u)\n", \
			      qp_num, ##__VA_ARGS__, cause)

#define lb_log_refusal(ibdev, fmt, ...) \
	ibdev_dbg_ratelimited(ibdev, "refused: " fmt "\n", ##__VA_ARGS__)

/*
 * Evaluates to @cause, after saying what happened at @ibqp. @reader's owner may know.
 * Here and below, the format's arguments may be evaluated twice.
 */
#define lb_explain_to(reader, ibqp, cause, ...) ({			\
	const struct ib_qp *__qp = (ibqp);				\
	enum lb_cause __cause = (cause);				\
									\
	lb_log_cause(__qp->device, __qp->qp_num, __cause, __VA_ARGS__);	\
	lb_keep_sentence(reader, __cause, __VA_ARGS__);			\
	__cause;							\
})

#define lb_explain(ibqp, ...) lb_explain_to(__qp, ibqp, __VA_ARGS__)

/* Evaluates to @err, after saying why a verb returns it. */
#define lb_refuse(ibdev, err, ...) ({					\
	lb_log_refusal(ibdev, __VA_ARGS__);				\
	lb_tell_refusal(__VA_ARGS__);					\
	(err);								\
})

#endif /* LB_TRACE_EXPLAIN_H */
