// SPDX-License-Identifier: GPL-2.0
/*
 * A process's word that it has posted. rxe's provider gives it with a command of the core's,
 * which costs more than a small message does. Ours gets a file for it with its context.
 *
 * That file holds nothing but the context's token, and finds a QP by its number. It keeps
 * its hold on the QP while it sleeps, and only the QP's destruction waits for that.
 */

#include <linux/anon_inodes.h>
#include <linux/file.h>
#include <linux/module.h>

#include "engine/line.h"
#include "engine/schedule.h"
#include "engine/sq.h"
#include "strict/hooks.h"
#include "verbs/verbs.h"

/* What is refused must not run later. */
static noinline int lb_drop_early_sends(struct lb_qp *qp)
{
	bool early;

	spin_lock_irq(&qp->sq.lock);
	early = READ_ONCE(qp->state) < IB_QPS_RTS;
	if (early)
		lb_sq_discard(&qp->sq, lb_qp_user_ring(qp));
	spin_unlock_irq(&qp->sq.lock);
	return early ? lb_refuse_early(qp, "send") : 0;
}

static int lb_ring_sends(struct lb_qp *qp, bool partly)
{
	if (unlikely(READ_ONCE(qp->state) < IB_QPS_RTS) && lb_drop_early_sends(qp))
		return -EINVAL;
	if (lb_qp_is_strict(qp))
		return lb_strict_ring(qp, partly);

	lb_qp_run(qp, LB_BY_DOORBELL);
	lb_qp_feed_peer(qp);
	return 0;
}

/* For the core's command, which has no way to refuse only some requests. */
int lb_ring_all_sends(struct lb_qp *qp)
{
	return lb_ring_sends(qp, false);
}

static int lb_ring_receives(struct lb_qp *qp)
{
	if (qp->own_rq.abi != LB_ABI_OWN)
		return -EINVAL;
	lb_rq_stop_asking(&qp->own_rq);
	if (READ_ONCE(qp->state) == IB_QPS_ERR)
		lb_qp_run(qp, LB_BY_DOORBELL);
	else
		lb_qp_wake_peer(qp);
	return 0;
}

static unsigned long lb_token_of(const struct file *doorbell)
{
	return (unsigned long)doorbell->private_data;
}

/* A CPU mostly rings for the same QP over and over. */
static inline struct lb_qp *lb_get_own_qp(const struct file *file, u32 qp_num)
{
	static DEFINE_PER_CPU(struct lb_hint, hint);
	struct lb_entry *entry = lb_table_find(&lb_qps, qp_num, get_cpu_ptr(&hint));
	struct lb_qp *qp = lb_entry_get_by_doorbell(entry, lb_token_of(file));

	put_cpu_ptr(&hint);
	return qp;
}

static int lb_ring_srq(const struct file *file, u32 srq_num)
{
	struct lb_srq *srq;

	lb_keep_cpu();
	srq = lb_entry_get_by_doorbell(xa_load(&lb_srqs.entries, srq_num), lb_token_of(file));
	if (srq) {
		lb_line_answer(&srq->rq);
		lb_entry_put(srq->entry);
	}
	lb_release_cpu();
	return srq ? 0 : -EIO;
}

static noinline long lb_doorbell_other(struct file *file, unsigned int command, unsigned long arg)
{
	struct lb_qp *qp;
	int err;

	switch (command) {
	case LB_DOORBELL_RECV:
		qp = lb_get_own_qp(file, arg);
		if (!qp)
			return -EIO;
		err = lb_ring_receives(qp);
		lb_qp_put(qp);
		return err;
	case LB_DOORBELL_SRQ:
		return lb_ring_srq(file, arg);
	case LB_DOORBELL_READ_CLOCK:
		return put_user(lb_completion_clock(), (u64 __user *)arg);
	default:
		return -ENOTTY;
	}
}

static long lb_doorbell_ioctl(struct file *file, unsigned int command, unsigned long arg)
{
	struct lb_qp *qp;
	int result;

	if (unlikely(command != LB_DOORBELL_SEND && command != LB_DOORBELL_SEND_ALL))
		return lb_doorbell_other(file, command, arg);

	qp = lb_get_own_qp(file, arg);
	if (unlikely(!qp))
		return -EIO;
	result = lb_ring_sends(qp, command == LB_DOORBELL_SEND);
	lb_qp_put(qp);
	return result;
}

static const struct file_operations lb_doorbell_fops = {
	.owner = THIS_MODULE,
	.unlocked_ioctl = lb_doorbell_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
};

/* Give @context its token, and its caller @resp with the file. Nothing may fail afterwards. */
int lb_doorbell_open(struct lb_ucontext *context, struct lb_alloc_context_resp *resp,
		     struct ib_udata *udata)
{
	static atomic_long_t last_token;
	struct file *file;
	int fd, err;

	fd = get_unused_fd_flags(O_CLOEXEC);
	if (fd < 0)
		return fd;
	context->token = atomic_long_inc_return(&last_token);
	file = anon_inode_getfile("[" KBUILD_MODNAME "]", &lb_doorbell_fops,
				  (void *)context->token, O_RDWR);
	if (IS_ERR(file)) {
		err = PTR_ERR(file);
		goto err_fd;
	}

	resp->doorbell_fd = fd;
	err = ib_respond_udata(udata, *resp);
	if (!err) {
		fd_install(fd, file);
		return 0;
	}
	fput(file);
err_fd:
	put_unused_fd(fd);
	return err;
}
