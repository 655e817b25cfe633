/* SPDX-License-Identifier: GPL-2.0 */
/* Describes requests as packets, while a capture asks for that. */
#ifndef LB_CAPTURE_HOOKS_H
#define LB_CAPTURE_HOOKS_H

#include "engine/result.h"

struct ib_mad;
struct lb_qp;
struct lb_transfer;
struct lb_wqe;

#ifdef CONFIG_RDMA_LOOPBACK_CAPTURE

#include "capture/trace.h"

/* The packets and messages that captures have seen a QP send since its reset. */
struct lb_capture_state {
	u32 psn;
	u32 msn;
};

static inline bool lb_capture_is_on(void)
{
	return trace_lb_packet_enabled();
}

#else

struct lb_capture_state {};

static inline bool lb_capture_is_on(void) { return false; }

#endif

/* Only while a capture is on */
void lb_capture_slice(const struct lb_transfer *xfer);
void lb_capture_answer(const struct lb_transfer *xfer, struct lb_result result);
void lb_capture_refusal(struct lb_qp *qp, const struct lb_wqe *wqe, struct lb_result result);
void lb_capture_mad(const union ib_gid *from, const union ib_gid *to, const struct ib_mad *mad);

#endif /* LB_CAPTURE_HOOKS_H */
