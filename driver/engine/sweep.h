/* SPDX-License-Identifier: GPL-2.0 */
/* Looks for new receives on behalf of all QPs that have waited long. */
#ifndef LB_ENGINE_SWEEP_H
#define LB_ENGINE_SWEEP_H

#include "engine/qp.h"

/* The longest that a receive goes unnoticed. */
#define LB_LONGEST_NAP_NS (250 * NSEC_PER_MSEC)

void lb_sweep_add(struct lb_qp *qp);
bool lb_sweep_remove(struct lb_qp *qp);
void lb_sweep_exit(void);

#endif /* LB_ENGINE_SWEEP_H */
