/* SPDX-License-Identifier: GPL-2.0 */
/* Calls the handler of a kernel's CQ as an adapter's interrupt would. */
#ifndef LB_QUEUE_INTERRUPT_H
#define LB_QUEUE_INTERRUPT_H

#include <linux/irq_work.h>
#include <linux/smp.h>

#include "loopback_helper.h"

/**
 * struct lb_interrupt - the interrupt of one CQ
 * @call: raises it from another CPU
 * @local: raises it on this one, as a call to oneself would run at once
 * @threaded: takes the place of both on PREEMPT_RT
 * @ibcq: has the handler
 * @cpu: that of the CQ's vector
 * @calling: 1 from when @call is sent until its function has taken @call_lock
 * @call_lock: held while @call runs the handler, so that it can be waited for
 * @local_lock: keeps @local from running the handler on two CPUs at once
 */
struct lb_interrupt {
	call_single_data_t call;
	struct irq_work local;
	struct work_struct threaded;
	struct ib_cq *ibcq;
	unsigned int cpu;
	atomic_t calling;
	raw_spinlock_t call_lock;
	spinlock_t local_lock;	/* see above */
};

void lb_interrupt_init(struct lb_interrupt *irq, struct ib_cq *ibcq, u32 vector);
void lb_interrupt_raise(struct lb_interrupt *irq);
void lb_interrupt_sync(struct lb_interrupt *irq);

#endif /* LB_QUEUE_INTERRUPT_H */
