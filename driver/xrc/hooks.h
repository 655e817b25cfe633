/* SPDX-License-Identifier: GPL-2.0 */
/* XRC. Without its domains, no QP or SRQ of its types can be made. */
#ifndef LB_XRC_HOOKS_H
#define LB_XRC_HOOKS_H

#include "engine/transfer.h"

#ifdef CONFIG_RDMA_LOOPBACK_XRC

void lb_xrc_setup(struct ib_device *ibdev);
void lb_xrc_dismiss(struct lb_srq *srq);

#else

static inline void lb_xrc_setup(struct ib_device *ibdev) {}
static inline void lb_xrc_dismiss(struct lb_srq *srq) {}

#endif

/* Only for a QP of which lb_qp_is_target() is true */
struct lb_result lb_xrc_respond(struct lb_qp *target, struct lb_transfer *xfer);
void lb_xrc_leave(struct lb_qp *target);

#endif /* LB_XRC_HOOKS_H */
