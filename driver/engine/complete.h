/* SPDX-License-Identifier: GPL-2.0 */
/* The end of a request: its completion, or its flush. */
#ifndef LB_ENGINE_COMPLETE_H
#define LB_ENGINE_COMPLETE_H

#include "engine/sq.h"

bool lb_complete_send(struct lb_qp *qp, enum ib_wc_status status, enum lb_cause cause);
void lb_complete_recv(struct lb_qp *qp, struct ib_wc *wc, bool solicited);
void lb_fail_recv(struct lb_qp *qp, enum ib_wc_status status,
		  enum lb_cause cause);
bool lb_flush_one(struct lb_qp *qp);

#endif /* LB_ENGINE_COMPLETE_H */
