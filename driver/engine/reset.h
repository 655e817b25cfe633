/* SPDX-License-Identifier: GPL-2.0 */
/* Takes a QP back to the state in which it was made. */
#ifndef LB_ENGINE_RESET_H
#define LB_ENGINE_RESET_H

#include "engine/qp.h"

void lb_qp_reset(struct lb_qp *qp);

#endif /* LB_ENGINE_RESET_H */
