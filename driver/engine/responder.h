/* SPDX-License-Identifier: GPL-2.0 */
/* The far end of a request. The requester runs it, and has locked both QPs. */
#ifndef LB_ENGINE_RESPONDER_H
#define LB_ENGINE_RESPONDER_H

#include "engine/transfer.h"

struct lb_result lb_respond(struct lb_qp *peer, struct lb_transfer *xfer);
struct lb_result lb_respond_to_datagram(struct lb_qp *peer,
					struct lb_transfer *xfer, void *header,
					struct ib_wc *wc);

#endif /* LB_ENGINE_RESPONDER_H */
