/* SPDX-License-Identifier: GPL-2.0 */
/* The far end of a request. The requester runs it, and has locked both QPs. */
#ifndef LB_ENGINE_RESPONDER_H
#define LB_ENGINE_RESPONDER_H

#include "engine/runner.h"
#include "engine/sq.h"
#include "memory/open.h"

/* One attempt at the next slice of a request. */
struct lb_transfer {
	struct lb_qp *qp;		/* the requester */
	const struct lb_wqe *wqe;
	struct lb_runner *runner;
	struct lb_cursor local;		/* at @offset, once there is data for it */
	u32 offset;			/* of the slice, and afterwards of the next */
	u32 length;			/* of the slice */
};

static __always_inline bool __lb_transfer_open(struct lb_transfer *xfer)
{
	const struct lb_wqe *wqe = xfer->wqe;
	u32 from = xfer->offset;

	if (wqe->flags & IB_SEND_INLINE) {
		lb_cursor_open_buffer(&xfer->local, (void *)wqe->sge + from,
				      wqe->length - from);
		return true;
	}
	return __lb_cursor_open(&xfer->local, wqe->sge, from,
				wqe->num_sge ? wqe->length : from);
}

/* What a request of @qp's asks of its remote key. */
static inline struct lb_access lb_remote_access(struct lb_qp *peer, struct lb_qp *qp,
						const struct lb_wqe *wqe)
{
	return (struct lb_access) {
		.qp = &peer->ibqp,
		.pd = peer->remote_pd,
		.hint = &qp->sq.far_key,
		.rights = wqe->remote_rights,
		.origin = qp->user ? LB_REMOTE_USER : LB_REMOTE_KERNEL,
	};
}

bool lb_transfer_open(struct lb_transfer *xfer);
struct lb_result lb_nak(struct lb_qp *peer, const struct lb_qp *qp, enum ib_wc_status status,
			enum lb_cause cause);
struct lb_result lb_respond(struct lb_qp *peer, struct lb_transfer *xfer);
struct lb_result lb_respond_to_datagram(struct lb_qp *peer,
					struct lb_transfer *xfer, void *header,
					struct ib_wc *wc);

#endif /* LB_ENGINE_RESPONDER_H */
