/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LB_COMPAT_XRC_H
#define LB_COMPAT_XRC_H

#include <rdma/ib_verbs.h>

void lb_xrc_guard(struct ib_device *ibdev);

#endif /* LB_COMPAT_XRC_H */
