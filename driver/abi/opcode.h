/* SPDX-License-Identifier: GPL-2.0 */
/* What each send opcode does, and who may post it. */
#ifndef LB_ABI_OPCODE_H
#define LB_ABI_OPCODE_H

#include <linux/nospec.h>

#include "trace/counters.h"

/* The kinds up to LB_OP_READ have no operand other than an address. */
enum lb_op_kind {
	LB_OP_INVALID,
	LB_OP_SEND,
	LB_OP_WRITE,
	LB_OP_READ,
	LB_OP_ATOMIC,
	LB_OP_FLUSH,
	LB_OP_LOCAL,		/* changes a key, and involves no peer */
	LB_NR_OP_KINDS
};

enum lb_op_flags {
	/* The transports and the callers that it is valid for */
	LB_OP_RC	= BIT(0),
	LB_OP_UC	= BIT(1),
	LB_OP_UD	= BIT(2),
	LB_OP_USER	= BIT(3),
	LB_OP_KERNEL	= BIT(4),

	LB_OP_GATHERS	= BIT(5),	/* reads its SGEs, or inline data */
	LB_OP_SCATTERS	= BIT(6),	/* writes to its SGEs */
	LB_OP_IMM	= BIT(7),
	LB_OP_INV	= BIT(8),	/* invalidates a key when done */

	/* It is of a kind that a device may lack. */
	LB_OP_IF_ATOMICS = BIT(9),
	LB_OP_IF_FLUSH	= BIT(10),
};

struct lb_opcode {
	enum lb_op_kind kind;
	u32 flags;
	u32 remote_rights;
	enum ib_wc_opcode wc_opcode;
	enum lb_counter counter;
};

#define LB_NR_OPCODES (IB_WR_REG_MR + 1)

/* The gaps in the table, and its extra last entry, are opcodes that nobody may post. */
extern const struct lb_opcode lb_opcodes[LB_NR_OPCODES + 1];

static inline const struct lb_opcode *lb_opcode(u32 opcode)
{
	opcode = min_t(u32, opcode, LB_NR_OPCODES);
	return &lb_opcodes[array_index_nospec(opcode, ARRAY_SIZE(lb_opcodes))];
}

static inline bool lb_op_takes_recv(const struct lb_opcode *op)
{
	return op->kind == LB_OP_SEND || op->flags & LB_OP_IMM;
}

#endif /* LB_ABI_OPCODE_H */
