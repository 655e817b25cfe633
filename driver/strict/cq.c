// SPDX-License-Identifier: GPL-2.0
/* Notices when a strict process polls or arms its CQs, and finds out how full a CQ is. */

#include <linux/file.h>

#include "strict/strict.h"

static struct lb_qp *lb_qp_get_in_task(u32 qp_num)
{
	struct lb_qp *qp;

	lb_keep_cpu();
	qp = lb_qp_get(qp_num);
	lb_release_cpu();
	return qp;
}

/* A task polls, arms or unmaps a CQ that the QP waits for. */
static void lb_qp_release(u32 qp_num, enum lb_release why)
{
	struct lb_qp *qp = lb_qp_get_in_task(qp_num);

	if (!qp)
		return;
	if (qp->strict)
		lb_delay_cut_short(qp, why);
	lb_qp_put(qp);
}

/* LB_IOCTL_POLL */
int lb_hear_of_poll(const u32 __user *from)
{
	struct file *trap = NULL;
	struct lb_qp *qp;
	u32 qp_num;

	if (get_user(qp_num, from))
		return -EFAULT;
	qp = lb_qp_get_in_task(qp_num);
	if (!qp)
		return -ENOENT;
	if (qp->strict && qp->strict->checker->observer && qp->strict->checker->mm == current->mm) {
		WRITE_ONCE(qp->strict->delay.observed, true);
		trap = get_file(qp->send_cq->trap);
	}
	lb_qp_put(qp);
	if (!trap)
		return -ENOENT;
	lb_trap_note_poll(trap);
	fput(trap);
	return 0;
}

int lb_strict_create_cq(struct lb_cq *cq, struct ib_udata *udata)
{
	struct file *trap;

	if (!udata || !lb_context_of(udata)->checker)
		return 0;
	trap = lb_trap_create(lb_qp_release);
	if (IS_ERR(trap))
		return PTR_ERR(trap);
	cq->trap = trap;
	cq->exact = true;
	return 0;
}

void lb_strict_destroy_cq(struct lb_cq *cq)
{
	if (cq->trap)
		fput(cq->trap);
}

/*
 * Call this before a CQ is armed. Outside strict mode, what has been posted has completed by
 * now, and sends no event. A program that counts on that event must hang here too.
 */
void lb_strict_arm(struct lb_cq *cq)
{
	if (cq->trap)
		lb_trap_note_arming(cq->trap);
}

/* The entries that wait to be polled. Interrupts are off, here and in the next three. */
u32 lb_cq_backlog(struct lb_cq *cq)
{
	u32 count;

	spin_lock(&cq->lock);
	count = lb_ring_peek_count(&cq->ring);
	spin_unlock(&cq->lock);
	return count;
}

u64 lb_cq_polled(struct lb_cq *cq)
{
	u64 polled;

	spin_lock(&cq->lock);
	polled = cq->pushed - lb_ring_peek_count(&cq->ring);
	WRITE_ONCE(cq->polled, polled);
	spin_unlock(&cq->lock);
	return polled;
}

/* Whether @count entries wait to be polled. Most often, what is known already rules that out. */
bool lb_cq_holds(struct lb_cq *cq, u32 count)
{
	if (READ_ONCE(cq->pushed) - READ_ONCE(cq->polled) < count)
		return false;
	lb_cq_polled(cq);
	return lb_cq_backlog(cq) >= count;
}

/* Make the next entry overrun the CQ, though its ring has room. */
void lb_cq_fail(struct lb_cq *cq)
{
	spin_lock(&cq->lock);
	WRITE_ONCE(cq->overrun, true);
	spin_unlock(&cq->lock);
}
