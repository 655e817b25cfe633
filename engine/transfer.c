// SPDX-License-Identifier: GPL-2.0

#include "engine/transfer.h"

/* Open the cursor on the requester's own bytes. On failure it has the cause. */
bool lb_transfer_open(struct lb_transfer *xfer)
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
