/* SPDX-License-Identifier: GPL-2.0 */
/* The line in which RC QPs wait for the receives of an SRQ. */
#ifndef LB_ENGINE_LINE_H
#define LB_ENGINE_LINE_H

#include "engine/qp.h"

bool lb_line_take(struct lb_qp *qp, bool urgent);
void lb_line_serve(struct lb_rq *rq);
void lb_line_answer(struct lb_rq *rq);
void lb_line_leave(struct lb_qp *qp);
struct lb_qp *lb_get_waiting_sender(const struct lb_qp *qp);
bool lb_wake_sender(const struct lb_qp *qp);

#endif /* LB_ENGINE_LINE_H */
