// SPDX-License-Identifier: GPL-2.0
/*
 * CQ moderation. An armed CQ holds its event back until it has had so many completions, or
 * until so much time has passed since the first of them. The completions are not delayed.
 */

#include <linux/hrtimer.h>
#include <linux/slab.h>

#include "abi/user.h"
#include "device/limits.h"
#include "profile/hooks.h"
#include "queue/cq.h"
#include "trace/explain.h"

/* The CQ's lock guards the numbers. The timer may fire after its event has gone out. */
struct lb_moderation {
	struct hrtimer timer;
	struct lb_cq *cq;
	u16 count;
	u16 period_us;
	u16 held;	/* completions that would each have raised the event */
};

static void lb_moderation_release(struct lb_moderation *moderation)
{
	struct lb_cq *cq = moderation->cq;
	unsigned long flags;

	spin_lock_irqsave(&cq->lock, flags);
	if (moderation->held) {
		moderation->held = 0;
		lb_cq_collect_arming(cq);
		WRITE_ONCE(cq->armed, 0);
		cq->notified++;
		lb_cq_notify(cq);
	}
	spin_unlock_irqrestore(&cq->lock, flags);
}

static enum hrtimer_restart lb_moderation_expire(struct hrtimer *timer)
{
	lb_moderation_release(container_of(timer, struct lb_moderation, timer));
	return HRTIMER_NORESTART;
}

/* A completion would raise the event now. Returns true if that must wait. */
bool lb_moderation_holds(struct lb_cq *cq)
{
	struct lb_moderation *moderation = cq->moderation;

	lockdep_assert_held(&cq->lock);

	if (!moderation->period_us || ++moderation->held >= moderation->count) {
		moderation->held = 0;
		return false;
	}
	if (moderation->held == 1)
		hrtimer_start(&moderation->timer, (u64)moderation->period_us * NSEC_PER_USEC,
			      HRTIMER_MODE_REL_SOFT);
	return true;
}

/* A @count or a @period_us of 0 ends the moderation. */
int lb_modify_cq(struct ib_cq *ibcq, u16 count, u16 period_us)
{
	struct lb_cq *cq = to_lb_cq(ibcq);
	struct lb_moderation *spare;
	int err;

	err = lb_check_feature(ibcq->device, LB_HAS_MODERATION);
	if (err)
		return err;
	if (period_us > LB_MAX_CQ_PERIOD_US)
		return lb_refuse(ibcq->device, -EINVAL,
				 "cq_period is %u, and the device's limit is %u%s", period_us,
				 LB_MAX_CQ_PERIOD_US, to_lb_device(ibcq->device)->like);

	spare = kzalloc_obj(*spare, GFP_KERNEL_ACCOUNT);
	if (!spare)
		return -ENOMEM;
	hrtimer_setup(&spare->timer, lb_moderation_expire, CLOCK_MONOTONIC, HRTIMER_MODE_REL_SOFT);
	spare->cq = cq;

	spin_lock_irq(&cq->lock);
	if (!cq->moderation)
		swap(cq->moderation, spare);
	cq->moderation->count = count;
	cq->moderation->period_us = period_us;
	spin_unlock_irq(&cq->lock);
	kfree(spare);
	return 0;
}

/* Raise the event that is held back, so that none comes later for the completions so far. */
void lb_moderation_flush(struct lb_cq *cq)
{
	struct lb_moderation *moderation;

	spin_lock_irq(&cq->lock);
	moderation = cq->moderation;
	spin_unlock_irq(&cq->lock);
	if (moderation)
		lb_moderation_release(moderation);
}

void lb_moderation_destroy(struct lb_cq *cq)
{
	if (cq->moderation)
		hrtimer_cancel(&cq->moderation->timer);
	kfree(cq->moderation);
}
