/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The objects of libibverbs' provider for rdma_loopback. Errors are positive errnos. */
#ifndef LB_PROVIDER_LOOPBACK_H
#define LB_PROVIDER_LOOPBACK_H

#include <stdlib.h>
#include <sys/ioctl.h>
#include <infiniband/driver.h>
#include <kernel-abi/loopback-abi.h>

#include "ask.h"
#include "compat.h"
#include "ring.h"

struct lb_context {
	struct verbs_context verbs;
	int doorbell;
	uint64_t flags;			/* LB_CONTEXT_* */
};

struct lb_td {
	struct ibv_td ibv;
	atomic_int users;
};

/* A PD, or a parent domain if @inner is set. The driver does not know about parent domains. */
struct lb_pd {
	struct ibv_pd ibv;
	struct lb_pd *inner;
	struct lb_td *td;
	atomic_int users;
};

struct lb_ah {
	struct ibv_ah ibv;
	uint32_t number;
};

/* A QP's own receives, or an SRQ's. */
struct lb_rq {
	struct lb_ring ring;
	uint32_t max_sge;
	uint32_t number;		/* the QP or SRQ, for the doorbell */
	unsigned long command;
};

/* The requests between ibv_wr_start() and ibv_wr_complete(), under the send ring's lock. */
struct lb_batch {
	struct lb_send_slot *slot;	/* of the latest, or NULL after an error */
	uint32_t first;
	uint32_t next;
	int error;
};

struct lb_qp {
	struct verbs_qp verbs;
	struct lb_context *context;
	struct lb_ring sq;
	uint32_t max_sge;
	uint32_t max_inline;
	struct lb_batch batch;
	struct lb_rq rq;
};

static inline struct lb_context *to_lb_context(struct ibv_context *context)
{
	return container_of(context, struct lb_context, verbs.context);
}

static inline struct lb_qp *to_lb_qp(struct ibv_qp *qp)
{
	return container_of(qp, struct lb_qp, verbs.qp);
}

/* For a verb that fails to make @object. */
static inline void *lb_fail(void *object, int err)
{
	free(object);
	errno = err;
	return NULL;
}

/* Return 0, unless the device stands for an adapter that would refuse the verb. */
static inline int lb_may(struct ibv_context *context, uint32_t verb, uint64_t argument)
{
	if (!(to_lb_context(context)->flags & LB_CONTEXT_MUST_ASK))
		return 0;
	return lb_ask(context->cmd_fd, verb, argument, NULL);
}

/* The verbs that each file implements. */
extern const struct verbs_context_ops lb_cq_ops, lb_domain_ops, lb_memory_ops, lb_qp_ops,
				      lb_receive_ops, lb_send_ops;

/* domain.c; @pd may be NULL */
void lb_pd_hold(struct ibv_pd *pd);
void lb_pd_release(struct ibv_pd *pd);
bool lb_pd_is_shared(struct ibv_pd *pd);

/* cq.c */
void lb_cq_forget(struct ibv_cq *cq, uint32_t qp_num);

/* batch.c */
int lb_batch_check_ops(enum ibv_qp_type type, uint64_t ops);
void lb_batch_offer(struct lb_qp *qp);

#endif
