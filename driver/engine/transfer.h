/* SPDX-License-Identifier: GPL-2.0 */
/* A slice of a request, and how its two ends reach their memory. */
#ifndef LB_ENGINE_TRANSFER_H
#define LB_ENGINE_TRANSFER_H

#include "engine/runner.h"
#include "engine/sq.h"
#include "memory/copy.h"

/* One attempt at the next slice of a request. */
struct lb_transfer {
	struct lb_qp *qp;		/* the requester */
	const struct lb_wqe *wqe;
	struct lb_runner *runner;
	struct lb_cursor local;		/* at @offset, once there is data for it */
	u32 offset;			/* of the slice, and afterwards of the next */
	u32 length;			/* of the slice */
};

/* Whether @peer's qp_access_flags let it take the request. */
static inline bool lb_qp_permits(const struct lb_qp *peer, const struct lb_wqe *wqe)
{
	return !(wqe->remote_rights & ~peer->attr.qp_access_flags);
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

/* Open the cursor on the requester's own bytes. On failure it has the cause. */
static inline bool lb_transfer_open(struct lb_transfer *xfer)
{
	const struct lb_wqe *wqe = xfer->wqe;
	u32 from = xfer->offset;

	if (wqe->flags & IB_SEND_INLINE) {
		lb_cursor_open_buffer(&xfer->local, (void *)wqe->sge + from,
				      wqe->length - from);
		return true;
	}
	return lb_cursor_open(&xfer->local, wqe->sge, from, wqe->num_sge ? wqe->length : from);
}

#endif /* LB_ENGINE_TRANSFER_H */
