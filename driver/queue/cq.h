/* SPDX-License-Identifier: GPL-2.0 */
/* Completion queues: entries, arming and notification. */
#ifndef LB_QUEUE_CQ_H
#define LB_QUEUE_CQ_H

#include "queue/interrupt.h"
#include "queue/ring.h"

/**
 * struct lb_cq - a completion queue
 * @ibcq: the core's part
 * @entry: in lb_cqs
 * @user: whether a process polls the ring
 * @ignore_overrun: an entry that does not fit is lost, and nothing else happens
 * @stamped: each entry has its time
 * @exact: it reports exactly the size that was asked for, as some adapters do
 * @arms_by_word: its process can arm it through the ring's header
 * @trap: tells of a strict process's polls, else NULL
 * @lock: guards @ring, @pushed, @polled, @notified, @armed, @overrun and @moderation
 * @ring: in the provider's layout for a process, else of struct ib_wc
 * @pushed: how many entries it has ever had
 * @polled: how many of those had been polled when strict mode last looked
 * @notified: how many of those have found it armed
 * @armed: IB_CQ_SOLICITED and IB_CQ_NEXT_COMP, as asked for; see lb_cq_collect_arming()
 * @overrun: an entry did not fit, and none is taken any more
 * @moderation: holds events back, or is NULL
 * @interrupt: calls the kernel's handler
 * @overrun_work: reports an overrun, and fails the CQ's QPs
 * @overrun_reported: belongs to @overrun_work
 * @senders: the QPs whose send queues complete here
 * @receivers: and those whose receive queues do
 * @qps_lock: guards both lists, and comes before a QP's locks
 * @resize_mutex: serialises the replacement of @ring
 */
struct lb_cq {
	struct ib_cq ibcq;
	struct lb_entry *entry;
	bool user;
	bool ignore_overrun;
	bool stamped;
	bool exact;
	bool arms_by_word;
	struct file *trap;

	spinlock_t lock;	/* see above */
	struct lb_ring ring;
	u64 pushed;
	u64 polled;
	u32 notified;
	u8 armed;
	bool overrun;
	struct lb_moderation *moderation;

	struct lb_interrupt interrupt;
	struct work_struct overrun_work;
	bool overrun_reported;
	struct list_head senders;
	struct list_head receivers;
	spinlock_t qps_lock;		/* see above */
	struct mutex resize_mutex;	/* see above */
};

static inline struct lb_cq *to_lb_cq(struct ib_cq *ibcq)
{
	return container_of(ibcq, struct lb_cq, ibcq);
}

static inline bool lb_cq_is_moderated(const struct lb_cq *cq)
{
	return IS_ENABLED(CONFIG_RDMA_LOOPBACK_PROFILE) && unlikely(cq->moderation);
}

int lb_cq_ring_init(struct lb_ring *ring, u32 entries, struct ib_udata *udata);
void lb_cq_init(struct lb_cq *cq, u32 vector, work_func_t on_overrun);

void lb_cq_open_arming(const struct lb_cq *cq, struct lb_ring *ring);
void lb_cq_collect_arming(struct lb_cq *cq);

void lb_cq_notify(struct lb_cq *cq);
bool lb_cq_push(struct lb_cq *cq, const struct ib_wc *wc, bool solicited);
void lb_cq_forget(struct lb_cq *cq, const struct ib_qp *qp);

int lb_poll_cq(struct ib_cq *ibcq, int max, struct ib_wc *wc);
int lb_req_notify_cq(struct ib_cq *ibcq, enum ib_cq_notify_flags flags);

#endif /* LB_QUEUE_CQ_H */
