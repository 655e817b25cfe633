/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The fuzzer keeps a small world of verbs objects working, so that most
 * requests get past the driver's first checks, and spoils a few requests and
 * calls in one field each. It makes objects through libibverbs, but reads and
 * writes their rings itself: the provider trusts the indices.
 */
#ifndef STRESS_FUZZ_H
#define STRESS_FUZZ_H

#include <errno.h>

#include "lib/paged.h"
#include "lib/provider.h"
#include "lib/ring.h"
#include "random.h"

#define NR_REGIONS 6
#define NR_PAIRS 8
/* The last pairs. With rxe's provider, which has no XRC, they are RC. */
#define NR_XRC_PAIRS 2
#define NR_SRQS 2
#define NR_WINDOWS 4
#define NR_AHS 3
#define MAX_DEPTH 31
#define MAX_SGE 8
#define FUZZ_QKEY 0x0f0f0f0f

/* The driver may only read the first region, which holds this byte. */
#define READ_ONLY_BYTE 0x3c
/* The last AH leads to a multicast group. */
#define GROUP_AH (NR_AHS - 1)

/* A range as a key sees it. */
struct target {
	__u64 addr;
	__u32 length;
	__u32 key;
};

/* Blank bytes surround it, within the pages that its MR pins. */
struct region {
	__u8 *mem;
	struct ibv_mr *mr;
	struct target target;
	bool on_demand;
};

struct window {
	struct ibv_mw *mw;
	struct target target;		/* of no length while unbound */
	struct target pending;		/* what the last bind asked for */
	struct queue_pair *bound_by;
};

struct shared_queue {
	struct ibv_srq *srq;
	struct ring ring;
	__u32 max_sge;
	__u32 number;			/* on XRC */
};

struct queue_pair {
	struct ibv_qp *qp;
	struct ibv_qp_cap cap;
	struct ring sq;
	struct ring rq;
	struct shared_queue *srq;
	struct queue_pair *peer;
	bool attached;
};

/*
 * Two QPs on one CQ, connected to each other or each to itself. On XRC the first
 * only sends, and the second, its target, only receives.
 */
struct pair {
	struct ibv_cq *cq;
	struct ring ring;
	struct queue_pair end[2];
	struct ibv_xrcd *xrcd;		/* NULL unless the pair is XRC */
	struct shared_queue srqs[NR_SRQS];
	bool shares_domain;
	bool needs_reconnect;
	bool needs_rebuild;
};

struct world {
	struct ibv_context *ctx;
	struct ibv_comp_channel *channel;
	struct ibv_pd *pd;
	union ibv_gid gid;
	struct region regions[NR_REGIONS];
	struct window windows[NR_WINDOWS];
	struct shared_queue srqs[NR_SRQS];
	struct pair pairs[NR_PAIRS];
	struct ibv_ah *ahs[NR_AHS];
};

extern struct world world;
/* Another context's RC pair and UD QP. The fuzzer knows their numbers. */
extern struct endpoint bystanders[3];

static inline struct queue_pair *pick_qp(void)
{
	struct pair *pair = pick(world.pairs);

	return pick(pair->end);
}

/* @qp, or the other end if XRC has given the queue to that. */
static inline struct queue_pair *sender_of(struct queue_pair *qp)
{
	return qp->qp->qp_type == IBV_QPT_XRC_RECV ? qp->peer : qp;
}

static inline struct queue_pair *receiver_of(struct queue_pair *qp)
{
	return qp->qp->qp_type == IBV_QPT_XRC_SEND ? qp->peer : qp;
}

static inline struct ring *receive_ring(struct queue_pair *qp)
{
	return qp->srq ? &qp->srq->ring : &qp->rq;
}

/* fuzz_goals.c: what a run must reach to count as a test. */
enum goal {
	RC_SEND, RC_WRITE, RC_READ, RC_ATOMIC, UC_SEND, UC_WRITE, UD_RECEIVE,
	SRQ_RECEIVE, MULTICAST, WINDOW_BIND, WINDOW_ACCESS, WINDOW_INVALIDATE,
	CQ_RESIZE, SRQ_RESIZE, LOCAL_ERROR, REMOTE_ERROR, FLUSH, PAGES_TAKEN, PREFETCH,
	SIGNAL_IN_VERB, SIGNAL_IN_FIRST_PINNED_MR, SIGNAL_IN_FIRST_PAGED_MR,
	WRITE_DOWN, READ_DOWN, SEND_DOWN, PINNED_DOWN, PAGED_DOWN, MOVE_UP,
#define FIRST_XRC_GOAL XRC_RECEIVE
	XRC_RECEIVE, XRC_WRITE, XRC_READ, XRC_ATOMIC, XRC_SRQ_REFUSED, XRC_SRQ_REPLACED,
	XRC_TARGET_OPENED,
	NR_GOALS
};

void reach(enum goal goal);
/* The provider or the kernel rules @goal out. */
void waive(enum goal goal);
bool goals_reached(void);
void goals_print(void);

/* fuzz_objects.c */
void world_open(void);
void world_close(void);
void repair(struct pair *pair);
void destroy_qp(struct ibv_qp *qp);
void replace_pair(void);
void replace_mr(void);
void take_pages(__u8 *mem, size_t size, bool shared);
void disturb_pages(void);
void prefetch_pages(void);
void replace_window(void);
void replace_ah(void);
void replace_srq(void);
void resize_cq(void);
void modify_srq(void);
void toggle_multicast(void);

/* fuzz_xrc.c */
void xrc_init(void);
void xrc_open_receiver(struct pair *pair);
void xrc_close_receiver(struct pair *pair);
__u32 xrc_aim(struct pair *pair);
void replace_xrc_srq(void);
void reopen_xrc_target(void);

/* fuzz_modify.c */
void connect_qp(struct queue_pair *qp);
void modify_qp(void);
void query_qp(void);

/* fuzz_work.c */
void post_requests(void);
void post_receives(void);
void post_command(void);
void reap(struct pair *pair);

/* fuzz_overlap.c */
void overlap_open(void);
void overlap_close(void);
void move_overlapping(void);

/* fuzz_signals.c */
void signals_init(void);
void signals_block(void);
void signals_start(unsigned int slowdown);
void signals_stop(void);
void send_signals(void);
unsigned int signals_taken(void);

/* For a verb that returns an errno and may be refused, though not for a signal. */
#define attempt(verb) ({				\
	unsigned int __before = signals_taken();	\
	int __err = (verb);				\
							\
	must(__err != EINTR);				\
	if (signals_taken() != __before)		\
		reach(SIGNAL_IN_VERB);			\
	__err;						\
})

/* fuzz_newcomer.c */
void run_newcomers(bool paged);

/* fuzz_spoil.c */
void spoil(void *mem, size_t size);
void scribbler_start(__u64 seed);
void scribbler_stop(void);
/* Keep @ring, which belongs to the world, mapped for the second thread. */
void scribbler_adopt(struct ring *ring, unsigned int age);
void scribble_on(void *mem, size_t size, __u32 qp_handle);
void scribble_on_indices(void);
void scribble_nowhere(void);

#endif
