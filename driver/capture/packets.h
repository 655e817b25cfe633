/* SPDX-License-Identifier: GPL-2.0 */
/* Describes requests as RoCE packets, while a capture asks for that. */
#ifndef LB_CAPTURE_PACKETS_H
#define LB_CAPTURE_PACKETS_H

#include <rdma/ib_mad.h>

#include "capture/trace.h"
#include "engine/transfer.h"

static inline bool lb_wire_is_tapped(void)
{
	return trace_lb_packet_enabled();
}

void lb_wire_slice(const struct lb_transfer *xfer);
void lb_wire_answer(const struct lb_transfer *xfer, struct lb_result result);
void lb_wire_refusal(struct lb_qp *qp, const struct lb_wqe *wqe, struct lb_result result);
void lb_wire_mad(const union ib_gid *from, const union ib_gid *to, const struct ib_mad *mad);

#endif /* LB_CAPTURE_PACKETS_H */
