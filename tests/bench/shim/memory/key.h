/* SPDX-License-Identifier: GPL-2.0 */
/* Keys that are indices and pass every check, so that only the copy is timed. */
#ifndef SHIM_MEMORY_KEY_H
#define SHIM_MEMORY_KEY_H

#include "memory/pages.h"

#define LB_DMA_LKEY UINT32_MAX
#define LB_WRITING_RIGHTS 0

enum lb_cause { LB_CAUSE_NONE, LB_CAUSE_PAGE_ABSENT };

struct lb_key {
	u64 iova;
	u64 offset;
	const struct lb_pages *pages;
};

extern struct lb_key keys[];

#define lb_key_put(key)		((void)(key))

#endif
