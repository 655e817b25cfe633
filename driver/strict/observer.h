/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An observer is code within a checked process that sees what the driver cannot, such as
 * call stacks. The driver tells it of the process's findings as they occur, and passes its
 * messages on to the reports.
 */
#ifndef LB_STRICT_OBSERVER_H
#define LB_STRICT_OBSERVER_H

#include <rdma/rdma_user_loopback.h>

struct lb_observer;

int lb_observer_open(void);
struct lb_observer *lb_observer_adopt(void);
void lb_observer_put(struct lb_observer *observer);
void lb_observer_tell(struct lb_observer *observer, const struct lb_observation *observation);
void lb_observer_count_hold(struct lb_observer *observer);
void lb_observer_count_write(struct lb_observer *observer, u32 writer);

#endif /* LB_STRICT_OBSERVER_H */
