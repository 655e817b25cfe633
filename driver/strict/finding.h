/* SPDX-License-Identifier: GPL-2.0 */
/* The mistakes that strict mode names. */
#ifndef LB_STRICT_FINDING_H
#define LB_STRICT_FINDING_H

enum lb_finding {
	LB_SEND_QUEUE_OVERFLOW,
	LB_RECV_QUEUE_OVERFLOW,
	LB_CQ_OVERRUN,
	LB_BUFFER_CHANGED,
	LB_RESULT_USED_EARLY,
	LB_UNFENCED_SOURCE,
	LB_UNFENCED_OVERWRITE,
	LB_MR_IN_USE,
	LB_WINDOW_IN_USE,
	LB_AH_IN_USE,
	LB_STALE_MR,
	LB_PSN_MISMATCH,
	LB_MTU_MISMATCH,
	LB_MTU_OVER_PORT,
	LB_READS_DISABLED,
	LB_TOO_MANY_READS,
	LB_RECEIVER_NOT_READY,
	LB_PRIVATE_DATA_TOO_LONG,
	LB_NR_FINDINGS
};

struct lb_finding_kind {
	const char *name;
	const char *fix;
};

extern const struct lb_finding_kind lb_findings[LB_NR_FINDINGS];

#endif /* LB_STRICT_FINDING_H */
