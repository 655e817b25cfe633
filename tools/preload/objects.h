/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the library knows of the program's objects. A program can get past us for some
 * calls, so any object may be unknown, and is then left to the provider.
 */
#ifndef PRELOAD_OBJECTS_H
#define PRELOAD_OBJECTS_H

#include <pthread.h>
#include <sys/queue.h>
#include <infiniband/verbs.h>

#include "loans.h"

#define TABLE_WIDTH 2048

enum type { PD, MR, MW, AH, CQ, QP, SRQ, CHANNEL };

/* It begins each of the larger structs below. */
struct object {
	LIST_ENTRY(object) node;
	struct context *context;
	void *ibv;
	enum type type;
	__u32 handle;
	__u32 number;			/* a QP's, or the driver's one key for an MR; else 0 */
	struct stack *made;		/* NULL outside a check, and in a fork's child */
	const struct stack *refused;	/* the call that failed to destroy it */
};

struct context {
	struct context *next;
	struct ibv_context *ibv;	/* NULL while this is spare */
	bool is_checked;
	bool is_rxes;
	bool marks_keys;
	/* The provider's functions. */
	struct ibv_context_ops ops;
	struct ibv_cq_ex *(*create_cq_ex)(struct ibv_context *ibv,
					  struct ibv_cq_init_attr_ex *attr);
	struct ibv_qp *(*create_qp_ex)(struct ibv_context *ibv, struct ibv_qp_init_attr_ex *attr);
	int (*advise_mr)(struct ibv_pd *pd, enum ibv_advise_mr_advice advice, __u32 flags,
			 struct ibv_sge *sges, __u32 count);

	LIST_HEAD(, object) objects;
	/* By handle, for those who have no lock. */
	struct object **table[TABLE_WIDTH];
};

struct mr {
	struct object object;
	bool is_marked;			/* the program's lkey differs from the driver's */
	char *address;			/* NULL unless it is pinned memory of the process's */
	__u64 iova;
	size_t length;
};

struct cq {
	struct object object;
	/* The provider's functions, or those that mend them. */
	int (*start_poll)(struct ibv_cq_ex *cq, struct ibv_poll_cq_attr *attr);
	int (*next_poll)(struct ibv_cq_ex *cq);
	/* For rxe.c: held from the start of a poll to its end, and guards @current. */
	pthread_mutex_t polling;
	struct ibv_wc current;
	/* Among the CQs that may hold a completion from before they were armed, if @armed. */
	LIST_ENTRY(cq) undrained;
	const struct stack *armed;
	const struct ibv_comp_channel *channel;
	__u32 events;			/* that the program has got */
	bool poll_is_awaited;		/* by the driver; needs no lock */
	LIST_HEAD(, qp) senders, receivers;
};

/* A request that the program has posted, and does not yet know to be complete. */
struct request {
	TAILQ_ENTRY(request) node;
	struct stack *stack;
	__u64 wr_id;
	const char *name;
	enum use use;
	bool is_signalled;
	bool is_guarded;
	bool is_partial;		/* @loans lacks some of its buffers */
	bool is_blamed;			/* by the driver */
	__u32 qp_num;			/* 0 in an SRQ */
	__u32 place;			/* as in struct lb_observation */
	__u32 lkey_as_rkey;		/* or 0 */
	__u32 answers;			/* the process's count of them at the post */
	__u32 writes;			/* observer_writes() at the post */
	struct contents contents;
	int count;
	struct loan loans[];
};

TAILQ_HEAD(requests, request);

#define OPCODE_RECEIVE (-1)

/* A request as the program has given it, in any of the ways to post. */
struct posted {
	__u64 wr_id;
	int opcode;
	unsigned int flags;
	__u32 rkey;
	int count;
	const struct ibv_sge *sges;
};

struct queue {
	struct requests requests;
	size_t length;
	/* Held over a post, so that the provider and @requests have one order. */
	pthread_mutex_t posting;
	__u32 holds;			/* observer_holds() before that post */
};

struct srq {
	struct object object;
	struct queue receives;
};

struct qp {
	struct object object;
	enum ibv_qp_type type;
	bool has_left_reset;
	bool has_failed;
	bool signals_all;
	__u32 posted;			/* sends since its reset */
	struct cq *send_cq, *recv_cq;
	struct srq *srq;
	struct queue sends, receives;
	struct batch *batch;		/* for ibv_wr_*() */

	LIST_ENTRY(qp) sender, receiver;
};

#define OBJECT_OF(ibv) ({							\
	typeof(ibv) wanted = (ibv);						\
										\
	object_find(wanted->context, wanted->handle, wanted);			\
})

/* objects.c; the first two need no lock */
struct context *context_find(const struct ibv_context *ibv);
void *object_find(const struct ibv_context *context, __u32 handle, const void *ibv);
struct context *context_add(struct ibv_context *ibv);
void context_remove(struct context *context);
void *object_add(struct context *context, enum type type, void *ibv, __u32 handle,
		 struct stack *made);
void object_remove(struct object *object);
/* Make an MR or a QP one that the next two find. */
void object_index(struct object *object, __u32 number);
struct mr *mr_find(__u32 key);
struct qp *qp_find(__u32 number);
/* Report what is left of @context's objects, or with NULL of all. */
void objects_review(const struct context *context);
void objects_disown(void);

/* keys.c */
void key_mark(struct mr *mr);
__u32 key_reveal(__u32 key);

/* requests.c; all but the first under the lock */
struct request *request_new(struct stack *stack, const struct posted *posted);
enum kind request_misuse(const struct request *request);
/* @what continues "the buffer of the request". */
void request_blame(const struct request *request, enum kind kind, const char *title,
		   const struct stack *mistake, const char *what);
void queue_init(struct queue *queue);
/* @qp is NULL for an SRQ's. */
void queue_add(struct queue *queue, struct qp *qp, struct request *request);
/* Forget the newest @count. */
void queue_take_back(struct queue *queue, struct qp *qp, size_t count);
void queue_clear(struct queue *queue);
void qp_fail(struct qp *qp);
void qp_reset(struct qp *qp);
void qp_review(const struct qp *qp, const struct stack *destroyer);
struct request *qp_request(struct qp *qp, const struct lb_observation *about);
void requests_complete(const struct cq *cq, const struct ibv_wc *wc);

/* post.c */
#define MOST_SGES 64

/* Returns @sges with their true keys, which may be in @copy. */
struct ibv_sge *sges_reveal(const struct ibv_sge *sges, size_t count, struct ibv_sge *copy);
void post_take_over(struct ibv_context *ibv);
int posting_begin(struct queue *queue);
void posting_end(struct queue *queue, int cancel_state);
/* Between those two: before the provider gets @requests, and after it has refused so many. */
void post_note(struct queue *queue, struct qp *qp, struct requests *requests);
void post_conclude(struct queue *queue, struct qp *qp, size_t refused);
/* Returns @info with the MR's true key, for which it fills @copy. */
struct ibv_mw_bind_info bind_info_reveal(const struct ibv_mw_bind_info *info, struct ibv_mr *copy);

/* batch.c */
void batch_take_over(struct qp *qp, __u64 send_ops);

/* poll.c */
void poll_take_over(struct ibv_context *ibv);
void poll_take_over_cq(struct cq *cq);

/* events.c */
int events_arm(struct ibv_cq *ibv, int solicited_only);
/* Under the lock: the CQ has nothing from before its arming. */
void events_settle(struct cq *cq);
void events_forget(struct cq *cq);
/* Before the CQ's destruction, which would wait for them for ever. */
void events_await_acks(struct cq *cq, const struct stack *destroyer);

/* rxe.c */
void rxe_mend_cq(struct cq *cq);
void rxe_mend_qp(struct ibv_qp_ex *qp);

#endif
