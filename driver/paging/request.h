/* SPDX-License-Identifier: GPL-2.0 */
/* What becomes of a slice that has missed a page of an on-demand region. */
#ifndef LB_PAGING_REQUEST_H
#define LB_PAGING_REQUEST_H

#include "engine/transfer.h"

void lb_void_tickets(struct lb_qp *peer, struct lb_qp *qp);
struct lb_result lb_await_page(struct lb_qp *peer, struct lb_transfer *xfer,
			       struct lb_cursor *cursor);
void lb_runner_fetch(struct lb_runner *runner);

#endif /* LB_PAGING_REQUEST_H */
