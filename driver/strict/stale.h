/* SPDX-License-Identifier: GPL-2.0 */
/* In strict mode: which of a region's pinned pages its process no longer sees. */
#ifndef LB_STRICT_STALE_H
#define LB_STRICT_STALE_H

#include "memory/key.h"
#include "strict/checker.h"

void lb_stale_settle(struct lb_checker *checker);
void lb_stale_check(const struct lb_key *key, u32 qp_num, const struct lb_label *post,
		    u64 addr, u64 length);

#endif /* LB_STRICT_STALE_H */
