/* SPDX-License-Identifier: GPL-2.0 */
/* One end of a conversation: a QP, everything it needs, and its peer. */
#ifndef SELFTESTS_ENDPOINT_H
#define SELFTESTS_ENDPOINT_H

#include <infiniband/verbs.h>

#include "buffer.h"

#define PORT 1
#define QKEY 0x11223344
#define GRH_SIZE 40
#define MULTICAST_QPN 0xffffff
#define ACCESS_REMOTE (IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE | \
		       IBV_ACCESS_REMOTE_ATOMIC)
#define ACCESS_ALL (IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND | ACCESS_REMOTE)

/* What a peer needs to know. It has no pointers, so it can cross a pipe. */
struct address {
	union ibv_gid gid;
	__u32 qpn;
	__u32 rkey;
	__u64 addr;
	__u16 lid;
};

/* A field left at zero takes the default named beside it. */
struct ep_opts {
	const char *device;		/* $RDMA_DEVICE, or "lo" */
	int gid_index;			/* 0 */
	struct ibv_pd *pd;		/* a new one, in a new context */
	struct ibv_cq *cq;		/* a new one for each queue */
	struct ibv_srq *srq;		/* none */
	struct ibv_xrcd *xrcd;		/* none; for XRC_RECV */
	enum ibv_qp_type type;		/* RC */
	size_t size;			/* 16 KiB */
	__u32 depth;			/* 16 */
	__u32 sge;			/* 4 */
	__u32 max_inline;		/* 64 */
	int access;			/* ACCESS_ALL, for the MR */
	__u64 send_ops;		/* no extended interface */
	bool signal_all;
	bool no_grh;			/* InfiniBand can do without */
};

struct endpoint {
	struct ibv_context *ctx;
	struct ibv_pd *pd;
	struct ibv_cq *scq;
	struct ibv_cq *rcq;
	struct ibv_qp *qp;
	struct ibv_mr *mr;		/* covers buf */
	struct ibv_ah *ah;		/* leads to the peer, on UD */
	__u8 *buf;			/* from buffer_alloc() */
	size_t size;
	struct ep_opts opts;
	struct address self;
	struct address peer;
	/* What ep_modify() applies. Change it before connecting. */
	struct ibv_qp_attr attr;
};

#define OPTS(...) (&(struct ep_opts){ __VA_ARGS__ })

const char *default_device(void);
/* NULL names the default device. */
struct ibv_context *open_device(const char *name);
struct ibv_pd *open_pd(const char *device);

/* The QP starts in RESET. @opts may be NULL. */
void ep_open(struct endpoint *ep, const struct ep_opts *opts);
void ep_close(struct endpoint *ep);

/* Another MR for the whole buffer. */
struct ibv_mr *ep_register(struct endpoint *ep, struct ibv_pd *pd, int access);
struct ibv_srq *srq_open(struct ibv_pd *pd, __u32 depth);

/* The attributes that a step from RESET towards RTS requires. */
int required_attrs(enum ibv_qp_type type, enum ibv_qp_state to);
int ep_modify(struct endpoint *ep, enum ibv_qp_state to, int mask);
/* Move to @to with the required attributes only; return an errno. */
int ep_move(struct endpoint *ep, enum ibv_qp_state to);
enum ibv_qp_state ep_state(struct endpoint *ep);

/* Choose the peer without touching the QP. */
void ep_aim(struct endpoint *ep, const struct address *peer);
/* Go through RESET and up to @to, which is RTS at most. */
void ep_bring_up(struct endpoint *ep, enum ibv_qp_state to);
void ep_connect(struct endpoint *ep, const struct address *peer);
/* Connect two open endpoints, or connect them again after a failure. */
void pair_connect(struct endpoint *a, struct endpoint *b);
void pair_open(struct endpoint *a, struct endpoint *b,
	       const struct ep_opts *opts);
void pair_close(struct endpoint *a, struct endpoint *b);

static inline bool ep_holds(const struct endpoint *ep, size_t off, size_t len,
			    __u64 seed)
{
	return buffer_holds(ep->buf, ep->size, off, len, seed);
}

static inline bool ep_untouched(const struct endpoint *ep)
{
	return ep_holds(ep, 0, 0, 0);
}

void ep_blank(struct endpoint *ep);

#endif
