/* SPDX-License-Identifier: GPL-2.0 */
/* Receive queues, a QP's own or shared. */
#ifndef LB_QUEUE_RQ_H
#define LB_QUEUE_RQ_H

#include "queue/ring.h"

struct lb_rq {
	spinlock_t lock;		/* guards all that changes */
	struct lb_ring ring;		/* of struct lb_recv, if the kernel posts */
	u32 limit;			/* 0, unless an SRQ is armed */
	u32 promised;			/* the length of @promises */
	struct list_head promises;	/* claims that have a receive set aside */
	struct list_head line;		/* the other claims, oldest first */
	u32 max_sge;
	enum lb_abi abi;		/* of whoever posts */
	kuid_t uid;			/* of whoever posts */
	const struct ib_pd *pd;		/* that the buffers must be in */
};

/* A QP's place in the line for an SRQ's receives, under the SRQ's lock. */
struct lb_claim {
	struct list_head node;
	unsigned long until;		/* when the promise runs out */
	bool promised;
};

struct lb_srq {
	struct ib_srq ibsrq;
	struct lb_entry *entry;		/* in lb_srqs */
	struct lb_rq rq;
	struct list_head targets;	/* the XRC QPs that use it; under rq.lock */
	struct work_struct limit_work;
	struct mutex modify_mutex;	/* serialises the replacement of the ring */
};

static inline struct lb_srq *to_lb_srq(struct ib_srq *ibsrq)
{
	return container_of(ibsrq, struct lb_srq, ibsrq);
}

int lb_rq_ring_init(const struct lb_rq *rq, struct lb_ring *ring, u32 entries,
		    struct ib_udata *udata);
int lb_rq_init(struct lb_rq *rq, const struct ib_pd *pd, u32 entries,
	       u32 max_sge, struct ib_udata *udata);

int lb_rq_post(struct lb_rq *rq, const struct ib_recv_wr *wr,
	       const struct ib_recv_wr **bad_wr);
u32 lb_rq_count(struct lb_rq *rq);
bool lb_rq_ask(struct lb_rq *rq);
void lb_rq_stop_asking(struct lb_rq *rq);
bool lb_rq_take_locked(struct lb_rq *rq, struct lb_recv *recv);
bool lb_rq_take(struct lb_rq *rq, struct lb_recv *recv);

#endif /* LB_QUEUE_RQ_H */
