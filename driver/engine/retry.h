/* SPDX-License-Identifier: GPL-2.0 */
/* When a QP that waits is run again, and when it gives up. */
#ifndef LB_ENGINE_RETRY_H
#define LB_ENGINE_RETRY_H

#include "engine/qp.h"

#define LB_RNR_RETRY_ENDLESS 7

void lb_qp_run_at(struct lb_qp *qp, ktime_t when, u64 slack);
s64 lb_ack_timeout_ns(const struct lb_qp *qp);
s64 lb_silence_limit_ns(const struct lb_qp *qp);
bool lb_retry_later(struct lb_qp *qp, struct lb_result result);
void lb_watch_receives(struct lb_qp *qp);

#endif /* LB_ENGINE_RETRY_H */
