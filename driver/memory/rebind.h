/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The requests that change what a key grants. Each returns LB_CAUSE_BUSY if
 * copies still use the key; it is invalid by then, and the caller tries again.
 */
#ifndef LB_MEMORY_REBIND_H
#define LB_MEMORY_REBIND_H

#include "memory/key.h"

/* The operands of IB_WR_REG_MR and IB_WR_BIND_MW. */
struct lb_binding {
	u64 addr;
	u64 length;
	u32 rights;
	u32 key;	/* its index names the region or window to bind */
	u32 new_key;	/* its low byte becomes the key's */
	u32 mr_key;	/* the region under a window */
};

enum lb_cause lb_key_invalidate(const struct ib_qp *qp, const struct ib_pd *pd, u32 value);
enum lb_cause lb_mr_register(const struct ib_qp *qp,
			     const struct lb_binding *binding);
enum lb_cause lb_mw_bind(const struct ib_qp *qp,
			 const struct lb_binding *binding);
void lb_mw_release_mr(struct lb_mw *mw);

#endif /* LB_MEMORY_REBIND_H */
