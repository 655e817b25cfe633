// SPDX-License-Identifier: GPL-2.0
/* Scripts match these words and write them to configfs: never change one. */

#include "trace/cause.h"
#include "trace/names.h"

static const char * const causes[] = {
	[LB_CAUSE_NONE]			= "none",
	[LB_CAUSE_FLUSHED]		= "flushed",
	[LB_CAUSE_INJECTED]		= "injected",
	[LB_CAUSE_BUSY]			= "busy",
	[LB_CAUSE_KEY_UNKNOWN]		= "key_unknown",
	[LB_CAUSE_KEY_STALE]		= "key_stale",
	[LB_CAUSE_KEY_NOT_VALID]	= "key_not_valid",
	[LB_CAUSE_KEY_OTHER_PD]		= "key_other_pd",
	[LB_CAUSE_KEY_LACKS_RIGHT]	= "key_lacks_right",
	[LB_CAUSE_KEY_OUT_OF_RANGE]	= "key_out_of_range",
	[LB_CAUSE_KEY_OTHER_QP]		= "key_other_qp",
	[LB_CAUSE_KEY_WRONG_KIND]	= "key_wrong_kind",
	[LB_CAUSE_KEY_STILL_VALID]	= "key_still_valid",
	[LB_CAUSE_BAD_BIND]		= "bad_bind",
	[LB_CAUSE_PAGE_ABSENT]		= "page_absent",
	[LB_CAUSE_PAGE_UNMAPPED]	= "page_unmapped",
	[LB_CAUSE_KEY_OWNER_GONE]	= "key_owner_gone",
	[LB_CAUSE_PEER_ABSENT]		= "peer_absent",
	[LB_CAUSE_PEER_WRONG_STATE]	= "peer_wrong_state",
	[LB_CAUSE_PEER_ELSEWHERE]	= "peer_elsewhere",
	[LB_CAUSE_PEER_WRONG_TYPE]	= "peer_wrong_type",
	[LB_CAUSE_PEER_WRONG_GID]	= "peer_wrong_gid",
	[LB_CAUSE_PEER_WRONG_QKEY]	= "peer_wrong_qkey",
	[LB_CAUSE_PEER_LACKS_RIGHT]	= "peer_lacks_right",
	[LB_CAUSE_PORT_DOWN]		= "port_down",
	[LB_CAUSE_NO_RECEIVE]		= "no_receive",
	[LB_CAUSE_RECEIVE_TOO_SMALL]	= "receive_too_small",
	[LB_CAUSE_BAD_SRQ]		= "bad_srq",
	[LB_CAUSE_PEER_GID_TYPE]	= "peer_gid_type",
	[LB_CAUSE_PEER_WRONG_LID]	= "peer_wrong_lid",
	[LB_CAUSE_PEER_WRONG_PKEY]	= "peer_wrong_pkey",
	[LB_CAUSE_BAD_OPCODE]		= "bad_opcode",
	[LB_CAUSE_MALFORMED]		= "malformed",
	[LB_CAUSE_TOO_LONG]		= "too_long",
	[LB_CAUSE_BAD_AH]		= "bad_ah",
	[LB_CAUSE_MISALIGNED]		= "misaligned",
	[LB_CAUSE_RESULT_TOO_SMALL]	= "result_too_small",
	[LB_CAUSE_INLINE_LIST]		= "inline_list",
	[LB_CAUSE_PSN_MISMATCH]		= "psn_mismatch",
	[LB_CAUSE_MTU_MISMATCH]		= "mtu_mismatch",
	[LB_CAUSE_READ_DEPTH]		= "read_depth",
};

static const char * const opcodes[] = {
	[IB_WR_RDMA_WRITE]			= "rdma_write",
	[IB_WR_RDMA_WRITE_WITH_IMM]		= "rdma_write_with_imm",
	[IB_WR_SEND]				= "send",
	[IB_WR_SEND_WITH_IMM]			= "send_with_imm",
	[IB_WR_RDMA_READ]			= "rdma_read",
	[IB_WR_ATOMIC_CMP_AND_SWP]		= "atomic_cmp_and_swp",
	[IB_WR_ATOMIC_FETCH_AND_ADD]		= "atomic_fetch_and_add",
	[IB_WR_LOCAL_INV]			= "local_inv",
	[IB_WR_BIND_MW]				= "bind_mw",
	[IB_WR_SEND_WITH_INV]			= "send_with_inv",
	[IB_WR_RDMA_READ_WITH_INV]		= "rdma_read_with_inv",
	[IB_WR_MASKED_ATOMIC_CMP_AND_SWP]	= "masked_atomic_cmp_and_swp",
	[IB_WR_MASKED_ATOMIC_FETCH_AND_ADD]	= "masked_atomic_fetch_and_add",
	[IB_WR_FLUSH]				= "flush",
	[IB_WR_ATOMIC_WRITE]			= "atomic_write",
	[IB_WR_REG_MR]				= "reg_mr",
};

/* Those that a send request of RC, UC or UD can end with. */
static const char * const statuses[] = {
	[IB_WC_SUCCESS]			= "success",
	[IB_WC_LOC_LEN_ERR]		= "loc_len_err",
	[IB_WC_LOC_QP_OP_ERR]		= "loc_qp_op_err",
	[IB_WC_LOC_PROT_ERR]		= "loc_prot_err",
	[IB_WC_WR_FLUSH_ERR]		= "wr_flush_err",
	[IB_WC_MW_BIND_ERR]		= "mw_bind_err",
	[IB_WC_BAD_RESP_ERR]		= "bad_resp_err",
	[IB_WC_LOC_ACCESS_ERR]		= "loc_access_err",
	[IB_WC_REM_INV_REQ_ERR]		= "rem_inv_req_err",
	[IB_WC_REM_ACCESS_ERR]		= "rem_access_err",
	[IB_WC_REM_OP_ERR]		= "rem_op_err",
	[IB_WC_RETRY_EXC_ERR]		= "retry_exc_err",
	[IB_WC_RNR_RETRY_EXC_ERR]	= "rnr_retry_exc_err",
	[IB_WC_REM_ABORT_ERR]		= "rem_abort_err",
	[IB_WC_FATAL_ERR]		= "fatal_err",
	[IB_WC_RESP_TIMEOUT_ERR]	= "resp_timeout_err",
	[IB_WC_GENERAL_ERR]		= "general_err",
};

static const char * const states[] = {
	[IB_QPS_RESET]	= "RESET",
	[IB_QPS_INIT]	= "INIT",
	[IB_QPS_RTR]	= "RTR",
	[IB_QPS_RTS]	= "RTS",
	[IB_QPS_SQD]	= "SQD",
	[IB_QPS_SQE]	= "SQE",
	[IB_QPS_ERR]	= "ERR",
};

const struct lb_names lb_cause_names = { causes, ARRAY_SIZE(causes) };
const struct lb_names lb_opcode_names = { opcodes, ARRAY_SIZE(opcodes), "IBV_WR_" };
const struct lb_names lb_status_names = { statuses, ARRAY_SIZE(statuses), "IBV_WC_" };
const struct lb_names lb_state_names = { states, ARRAY_SIZE(states) };

const char *lb_name(const struct lb_names *names, u32 value)
{
	if (value >= names->count || !names->words[value])
		return "unknown";
	return names->words[value];
}
