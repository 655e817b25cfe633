// SPDX-License-Identifier: GPL-2.0

#include <linux/nospec.h>

#include "abi/opcode.h"

#define ANYONE		(LB_OP_USER | LB_OP_KERNEL)
#define CONNECTED	(LB_OP_RC | LB_OP_UC)

#define SEND(more) {							\
	LB_OP_SEND, CONNECTED | ANYONE | LB_OP_GATHERS | (more), 0,	\
	IB_WC_SEND, LB_SEND_REQUESTS }
#define WRITE_OP(more) {						\
	LB_OP_WRITE, CONNECTED | ANYONE | LB_OP_GATHERS | (more),	\
	IB_ACCESS_REMOTE_WRITE, IB_WC_RDMA_WRITE, LB_WRITE_REQUESTS }
#define READ_OP(more) {							\
	LB_OP_READ, LB_OP_RC | LB_OP_SCATTERS | (more),			\
	IB_ACCESS_REMOTE_READ, IB_WC_RDMA_READ, LB_READ_REQUESTS }
#define ATOMIC(callers, wc_opcode) {					\
	LB_OP_ATOMIC, LB_OP_RC | LB_OP_SCATTERS | (callers),		\
	IB_ACCESS_REMOTE_ATOMIC, wc_opcode, LB_ATOMIC_REQUESTS }
#define LOCAL(callers, wc_opcode) {					\
	LB_OP_LOCAL, CONNECTED | (callers), 0, wc_opcode, LB_OTHER_REQUESTS }

static const struct lb_opcode lb_opcodes[] = {
	[IB_WR_SEND]				= SEND(LB_OP_UD),
	[IB_WR_SEND_WITH_IMM]			= SEND(LB_OP_UD | LB_OP_IMM),
	[IB_WR_SEND_WITH_INV]			= SEND(LB_OP_INV),
	[IB_WR_RDMA_WRITE]			= WRITE_OP(0),
	[IB_WR_RDMA_WRITE_WITH_IMM]		= WRITE_OP(LB_OP_IMM),
	[IB_WR_RDMA_READ]			= READ_OP(ANYONE),
	[IB_WR_RDMA_READ_WITH_INV]		= READ_OP(LB_OP_KERNEL | LB_OP_INV),
	[IB_WR_ATOMIC_CMP_AND_SWP]		= ATOMIC(ANYONE, IB_WC_COMP_SWAP),
	[IB_WR_ATOMIC_FETCH_AND_ADD]		= ATOMIC(ANYONE, IB_WC_FETCH_ADD),
	[IB_WR_MASKED_ATOMIC_CMP_AND_SWP]	= ATOMIC(LB_OP_KERNEL, IB_WC_MASKED_COMP_SWAP),
	[IB_WR_MASKED_ATOMIC_FETCH_AND_ADD]	= ATOMIC(LB_OP_KERNEL, IB_WC_MASKED_FETCH_ADD),
	[IB_WR_LOCAL_INV]			= LOCAL(ANYONE, IB_WC_LOCAL_INV),
	[IB_WR_BIND_MW]				= LOCAL(LB_OP_USER, IB_WC_BIND_MW),
	[IB_WR_REG_MR]				= LOCAL(LB_OP_KERNEL, IB_WC_REG_MR),

	/* The kernel has no work request structure for these two. */
	[IB_WR_ATOMIC_WRITE] = {
		LB_OP_ATOMIC, LB_OP_RC | LB_OP_USER, IB_ACCESS_REMOTE_WRITE,
		IB_WC_ATOMIC_WRITE, LB_ATOMIC_REQUESTS
	},
	[IB_WR_FLUSH] = {
		LB_OP_FLUSH, LB_OP_RC | LB_OP_USER, 0,
		IB_WC_FLUSH, LB_OTHER_REQUESTS
	},
};

/* An unknown opcode gets an entry that is valid for nobody. */
const struct lb_opcode *lb_opcode(u32 opcode)
{
	static const struct lb_opcode invalid;

	if (opcode >= ARRAY_SIZE(lb_opcodes))
		return &invalid;
	return &lb_opcodes[array_index_nospec(opcode, ARRAY_SIZE(lb_opcodes))];
}
