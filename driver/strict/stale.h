/* SPDX-License-Identifier: GPL-2.0 */
/* In strict mode: which of a region's pinned pages its process no longer sees. */
#ifndef LB_STRICT_STALE_H
#define LB_STRICT_STALE_H

#include "memory/key.h"
#include "strict/checker.h"

void lb_stale_settle(struct lb_checker *checker);

#endif /* LB_STRICT_STALE_H */
