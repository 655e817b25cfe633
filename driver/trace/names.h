/* SPDX-License-Identifier: GPL-2.0 */
/* The words for numbers, the same in traces, messages and configfs. */
#ifndef LB_TRACE_NAMES_H
#define LB_TRACE_NAMES_H

#include <linux/types.h>

/* Enough for the longest word and its terminator. */
#define LB_NAME_SIZE 28

struct lb_names {
	const char * const *words;	/* by value, with gaps */
	unsigned int count;
	const char *prefix;		/* of the constants in libibverbs */
};

extern const struct lb_names lb_cause_names, lb_opcode_names, lb_status_names,
			     lb_state_names;

const char *lb_name(const struct lb_names *names, u32 value);

#endif /* LB_TRACE_NAMES_H */
