/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LB_COMPANION_CORE_MARK_H
#define LB_COMPANION_CORE_MARK_H

#include <linux/types.h>

/* The rdma_cm.ko of "make core" exports this, and no other does. */
extern const bool rdma_cm_serves_roce_loopback;

#endif /* LB_COMPANION_CORE_MARK_H */
