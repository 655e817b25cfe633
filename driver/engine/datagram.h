/* SPDX-License-Identifier: GPL-2.0 */
/* The way of a UD or QP1 message, to one QP or to a group. */
#ifndef LB_ENGINE_DATAGRAM_H
#define LB_ENGINE_DATAGRAM_H

#include "engine/responder.h"

struct lb_result lb_send_datagram(struct lb_transfer *xfer);
void lb_note_drop(struct lb_qp *qp, enum lb_cause cause);

#endif /* LB_ENGINE_DATAGRAM_H */
