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

#endif
