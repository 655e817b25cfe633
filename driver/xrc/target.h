/* SPDX-License-Identifier: GPL-2.0 */
/* The receiving QPs of XRC. */
#ifndef LB_XRC_TARGET_H
#define LB_XRC_TARGET_H

#include "engine/responder.h"

struct lb_result lb_xrc_respond(struct lb_qp *target, struct lb_transfer *xfer);
void lb_xrc_leave(struct lb_qp *target);
void lb_xrc_dismiss(struct lb_srq *srq);

#endif /* LB_XRC_TARGET_H */
