/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SHIM_MEMORY_ACCESS_H
#define SHIM_MEMORY_ACCESS_H

#include "memory/key.h"

enum lb_origin { LB_LOCAL };

struct lb_access {
	const struct ib_pd *pd;
	u32 rights;
	enum lb_origin origin;
};

#define lb_key_check(...) LB_CAUSE_NONE

static inline enum lb_cause lb_key_get(const struct lb_access *access, u32 value,
				       u64 addr, u64 length, struct lb_key **found)
{
	*found = &keys[value];
	return LB_CAUSE_NONE;
}

#endif
