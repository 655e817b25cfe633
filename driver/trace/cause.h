/* SPDX-License-Identifier: GPL-2.0 */
/* Why a request failed: the code that programs see. */
#ifndef LB_TRACE_CAUSE_H
#define LB_TRACE_CAUSE_H

#include "device/device.h"

/*
 * These are a completion's vendor_err, and so are ABI: never change a number.
 * The manual's page on debugging describes each.
 */
enum lb_cause {
	LB_CAUSE_NONE			= 0,
	LB_CAUSE_FLUSHED		= 1,
	LB_CAUSE_INJECTED		= 2,
	LB_CAUSE_BUSY			= 3,

	LB_CAUSE_KEY_UNKNOWN		= 10,
	LB_CAUSE_KEY_STALE		= 11,
	LB_CAUSE_KEY_NOT_VALID		= 12,
	LB_CAUSE_KEY_OTHER_PD		= 13,
	LB_CAUSE_KEY_LACKS_RIGHT	= 14,
	LB_CAUSE_KEY_OUT_OF_RANGE	= 15,
	LB_CAUSE_KEY_OTHER_QP		= 16,
	LB_CAUSE_KEY_WRONG_KIND		= 17,
	LB_CAUSE_KEY_STILL_VALID	= 18,
	LB_CAUSE_BAD_BIND		= 19,
	LB_CAUSE_PAGE_ABSENT		= 20,
	LB_CAUSE_PAGE_UNMAPPED		= 21,
	LB_CAUSE_KEY_OWNER_GONE		= 22,

	LB_CAUSE_PEER_ABSENT		= 30,
	LB_CAUSE_PEER_WRONG_STATE	= 31,
	LB_CAUSE_PEER_ELSEWHERE		= 32,
	LB_CAUSE_PEER_WRONG_TYPE	= 33,
	LB_CAUSE_PEER_WRONG_GID		= 34,
	LB_CAUSE_PEER_WRONG_QKEY	= 35,
	LB_CAUSE_PEER_LACKS_RIGHT	= 36,
	LB_CAUSE_PORT_DOWN		= 37,
	LB_CAUSE_NO_RECEIVE		= 38,
	LB_CAUSE_RECEIVE_TOO_SMALL	= 39,
	LB_CAUSE_BAD_SRQ		= 40,
	LB_CAUSE_PEER_GID_TYPE		= 41,
	LB_CAUSE_PEER_WRONG_LID		= 42,
	LB_CAUSE_PEER_WRONG_PKEY	= 43,

	LB_CAUSE_BAD_OPCODE		= 50,
	LB_CAUSE_MALFORMED		= 51,
	LB_CAUSE_TOO_LONG		= 52,
	LB_CAUSE_BAD_AH			= 53,
	LB_CAUSE_MISALIGNED		= 54,
	LB_CAUSE_RESULT_TOO_SMALL	= 55,
	LB_CAUSE_INLINE_LIST		= 56,

	/* Only in strict mode, where each comes with a finding */
	LB_CAUSE_PSN_MISMATCH		= 70,
	LB_CAUSE_MTU_MISMATCH		= 71,
	LB_CAUSE_READ_DEPTH		= 72,
};

/* Which post something is said of. */
struct lb_label {
	u64 wr_id;
	u32 place;	/* among a strict QP's sends since its reset, from 1; or 0 */
};

#endif /* LB_TRACE_CAUSE_H */
