/* SPDX-License-Identifier: GPL-2.0 */
/* What a QP is doing. */
#ifndef LB_STRICT_STATUS_H
#define LB_STRICT_STATUS_H

#include <rdma/rdma_user_loopback.h>

int lb_next_qp_status(u32 cursor, struct lb_qp_status *status);
int lb_tell_cqs(struct lb_qp_cqs __user *user);

#endif /* LB_STRICT_STATUS_H */
