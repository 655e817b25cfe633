/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LB_COMPAT_SMC_H
#define LB_COMPAT_SMC_H

#include <rdma/ib_verbs.h>

bool lb_smc_is_kept_out(const struct ib_pd *pd);

#endif /* LB_COMPAT_SMC_H */
