// SPDX-License-Identifier: GPL-2.0
/* Scripts match these names and suppress by them: never change one. */

#include "strict/finding.h"

const struct lb_finding_kind lb_findings[LB_NR_FINDINGS] = {
	[LB_SEND_QUEUE_OVERFLOW] = {
		"send-queue-overflow",
		"Signal at least one of every max_send_wr requests, and poll its completion before posting more."
	},
	[LB_RECV_QUEUE_OVERFLOW] = {
		"recv-queue-overflow",
		"Create the QP with a max_recv_wr that is large enough for all the receives that are posted at once."
	},
	[LB_CQ_OVERRUN] = {
		"cq-overrun",
		"Make the CQ large enough for all the completions that its queues can produce between two polls."
	},
	[LB_BUFFER_CHANGED] = {
		"buffer-changed",
		"Leave the buffer alone until you have polled the completion, or send the data inline."
	},
	[LB_RESULT_USED_EARLY] = {
		"result-used-early",
		"Poll the completion before touching the buffer."
	},
	[LB_UNFENCED_SOURCE] = {
		"unfenced-source",
		"Post the later request with IBV_SEND_FENCE, or poll the earlier one's completion first."
	},
	[LB_UNFENCED_OVERWRITE] = {
		"unfenced-overwrite",
		"Post the WRITE with IBV_SEND_FENCE, or poll the READ's completion first."
	},
	[LB_MR_IN_USE] = {
		"mr-in-use",
		"Deregister an MR only after every request that uses it has completed."
	},
	[LB_WINDOW_IN_USE] = {
		"window-in-use",
		"Free a window only after every request that uses it has completed."
	},
	[LB_AH_IN_USE] = {
		"ah-in-use",
		"Destroy an AH only after every request that uses it has completed."
	},
	[LB_STALE_MR] = {
		"stale-mr",
		"Deregister memory before it is freed or unmapped, and register the new memory."
	},
	[LB_PSN_MISMATCH] = {
		"psn-mismatch",
		"Set each end's rq_psn to the other end's sq_psn, and do so again whenever either QP is reset."
	},
	[LB_MTU_MISMATCH] = {
		"mtu-mismatch",
		"Set path_mtu at both ends to the lower of the two ports' active_mtu."
	},
	[LB_MTU_OVER_PORT] = {
		"mtu-over-port",
		"Set path_mtu to at most the active_mtu that ibv_query_port() gives."
	},
	[LB_READS_DISABLED] = {
		"reads-disabled",
		"Raise max_rd_atomic and the peer's max_dest_rd_atomic (in rdma_cm: initiator_depth, responder_resources)."
	},
	[LB_TOO_MANY_READS] = {
		"too-many-reads",
		"Set max_rd_atomic to at most the peer's max_dest_rd_atomic."
	},
	[LB_RECEIVER_NOT_READY] = {
		"receiver-not-ready",
		"Post the receive before you tell the sender to send, or raise rnr_retry."
	},
	[LB_PRIVATE_DATA_TOO_LONG] = {
		"private-data-too-long",
		"Send the rest of the data in the first message on the connection."
	},
};
