/* SPDX-License-Identifier: GPL-2.0 */
/* A QP's changes of state, and its asynchronous events. */
#ifndef LB_ENGINE_STATE_H
#define LB_ENGINE_STATE_H

#include "engine/qp.h"

void lb_qp_raise(struct lb_qp *qp, enum ib_event_type event);
void lb_qp_send_events(struct lb_qp *qp);

void lb_qp_stop_waiting(struct lb_qp *qp);
void lb_qp_set_state(struct lb_qp *qp, enum ib_qp_state state);
void lb_qp_fail(struct lb_qp *qp);
void lb_qp_break(struct lb_qp *qp, enum ib_event_type event);
struct lb_result lb_nak(struct lb_qp *peer, const struct lb_qp *qp, enum ib_wc_status status,
			enum lb_cause cause);

#endif /* LB_ENGINE_STATE_H */
