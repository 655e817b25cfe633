// SPDX-License-Identifier: GPL-2.0
/*
 * Users of the core's CQ pool, such as NVMe-oF, choose a vector for each queue. We run
 * their handlers on that vector's CPU, which spreads a connection's two ends over two CPUs.
 * Most other CQs have an arbitrary vector, and following it would only pass each request
 * from CPU to CPU. Their handlers run on the CPU that made the completion.
 */

#include "queue/interrupt.h"

static void lb_call_handler(struct lb_interrupt *irq)
{
	irq->ibcq->comp_handler(irq->ibcq, irq->ibcq->cq_context);
}

/*
 * Interrupts are off. A CPU that polls while it is idle runs this without a real interrupt,
 * so only raw locks may be taken here. The handlers of the core's pool need no other lock,
 * and may run on two CPUs at once, as they only schedule the polling.
 */
static void lb_interrupt_called(void *data)
{
	struct lb_interrupt *irq = data;

	raw_spin_lock(&irq->call_lock);
	/* A full barrier, so the handler sees the entries of CPUs that found a call pending. */
	atomic_xchg(&irq->calling, 0);
	lb_call_handler(irq);
	raw_spin_unlock(&irq->call_lock);
}

static void lb_interrupt_local(struct irq_work *work)
{
	struct lb_interrupt *irq = container_of(work, struct lb_interrupt, local);

	spin_lock(&irq->local_lock);
	lb_call_handler(irq);
	spin_unlock(&irq->local_lock);
}

/*
 * PREEMPT_RT runs irq_work in a thread that can be preempted, and no call waits
 * for that reliably. A work item can be flushed, and never runs twice at once.
 */
static void lb_interrupt_threaded(struct work_struct *work)
{
	/* A softirq that the handler raises then runs at once. */
	local_bh_disable();
	lb_call_handler(container_of(work, struct lb_interrupt, threaded));
	local_bh_enable();
}

void lb_interrupt_init(struct lb_interrupt *irq, struct ib_cq *ibcq, u32 vector)
{
	INIT_CSD(&irq->call, lb_interrupt_called, irq);
	init_irq_work(&irq->local, lb_interrupt_local);
	INIT_WORK(&irq->threaded, lb_interrupt_threaded);
	irq->ibcq = ibcq;
	irq->cpu = vector % nr_cpu_ids;
	raw_spin_lock_init(&irq->call_lock);
	spin_lock_init(&irq->local_lock);
}

/* Returns false if the handler is to run on this CPU. */
static bool lb_interrupt_call(struct lb_interrupt *irq)
{
	if (!irq->ibcq->shared || irq->cpu == smp_processor_id() || !cpu_online(irq->cpu))
		return false;
	/* Interrupts are off, so the CPU stays online. */
	if (!atomic_xchg(&irq->calling, 1))
		smp_call_function_single_async(irq->cpu, &irq->call);
	return true;
}

/* The core's own handler for these only queues a work item, which is safe within a verb. */
static bool lb_is_polled_by_work(const struct ib_cq *ibcq)
{
	return ibcq->poll_ctx == IB_POLL_WORKQUEUE || ibcq->poll_ctx == IB_POLL_UNBOUND_WORKQUEUE;
}

/* The caller holds a spinlock that it took with interrupts off. */
void lb_interrupt_raise(struct lb_interrupt *irq)
{
	if (!IS_ENABLED(CONFIG_PREEMPT_RT) && lb_interrupt_call(irq))
		return;
	if (lb_is_polled_by_work(irq->ibcq))
		lb_call_handler(irq);
	else if (IS_ENABLED(CONFIG_PREEMPT_RT))
		queue_work(lb_wq, &irq->threaded);
	else
		irq_work_queue(&irq->local);
}

/* Wait until the handler has returned from all that was raised before. */
void lb_interrupt_sync(struct lb_interrupt *irq)
{
	if (IS_ENABLED(CONFIG_PREEMPT_RT)) {
		flush_work(&irq->threaded);
		return;
	}
	irq_work_sync(&irq->local);
	spin_lock_irq(&irq->local_lock);
	spin_unlock_irq(&irq->local_lock);

	atomic_cond_read_acquire(&irq->calling, !VAL);
	raw_spin_lock_irq(&irq->call_lock);
	raw_spin_unlock_irq(&irq->call_lock);
}
