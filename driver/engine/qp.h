/* SPDX-License-Identifier: GPL-2.0 */
/* Queue pairs. Documentation/design.rst has the order of their locks. */
#ifndef LB_ENGINE_QP_H
#define LB_ENGINE_QP_H

#include <linux/hrtimer.h>

#include "capture/hooks.h"
#include "device/limits.h"
#include "engine/result.h"
#include "engine/share.h"
#include "fault/hooks.h"
#include "queue/cq.h"
#include "queue/rq.h"

/* Why the request at the head of a send queue waits, and since when. */
struct lb_wait {
	ktime_t since;
	enum lb_outcome outcome;
	enum lb_cause cause;	/* LB_CAUSE_NONE while nothing waits */
	bool old;		/* its naps have reached their full length */
};

/**
 * struct lb_progress - how far a request has got
 * @offset: the bytes of the slices that are done
 * @landed: the bytes that were in place when a copy last stopped within a slice, or 0
 * @ticket: names the receive that those are in, or is 0; see paging/request.c
 * @verdict: its failure, while the completion waits for a visitor to leave
 * @reached: the port that a datagram has come to last, or NULL. It is only for comparing.
 * @group: the serial of the part of a multicast group that is being served, or 0
 * @busy_since: the jiffy in which the slice first found another CPU in its way, or 0
 * @member: the next place in that part
 * @applied: an atomic operation has been done, and @found is yet to be returned
 * @found: the word as it was
 * @urgent: it has one try left, and need not stand in an SRQ's line
 * @ahead: it runs before its turn, and so leaves no trace if it is refused
 * @shown: a capture has seen the datagram, or the slice at @offset
 */
struct lb_progress {
	u32 offset;
	u32 landed;
	u32 ticket;
	struct lb_result verdict;
	const struct lb_device *reached;
	u64 group;
	u64 found;
	u32 busy_since;
	u8 member;
	bool applied:1;
	bool urgent:1;
	bool ahead:1;
	bool shown:1;
};

/**
 * struct lb_sq - a send queue, and the progress of its oldest request
 * @lock: guards all of this
 * @running: the queue has a runner; see engine/runner.h
 * @missed: another was turned away, so the queue is to be run once more
 * @ring: in a provider's layout if a process maps it, else of struct lb_wqe
 * @wqe: the oldest request once it has started, else NULL. It keeps its slot.
 * @copy: where a process's request is copied to, or NULL if @ring is private
 * @progress: of @wqe
 * @pager: fetches a page that @wqe waits for, or NULL
 * @fault: what rules and deferred mode do to @wqe
 * @wait: the state of the retries
 * @flushed_at: when a QP in ERR last had nothing more to flush, or 0
 * @draining: the QP has entered SQD, and @wqe has not ended yet
 * @rules: what it takes
 * @peer: the QP that the last request went to
 * @local_key: the last key that was used at this end
 * @far_key: and at the other
 * @capture: what captures have counted
 *
 * @progress and the fields from @peer on are the runner's, which needs no lock for them.
 */
struct lb_sq {
	spinlock_t lock;	/* see above */
	bool running;
	bool missed;
	struct lb_ring ring;
	struct lb_wqe *wqe;
	struct lb_wqe *copy;
	struct lb_progress progress;
	struct lb_pager *pager;
	struct lb_fault_state fault;
	struct lb_wait wait;
	ktime_t flushed_at;
	bool draining;
	struct lb_send_rules rules;
	struct lb_hint peer;
	struct lb_hint local_key;
	struct lb_hint far_key;
	struct lb_capture_state capture;
};

/* What modify_qp() sets. To read it, hold either lock or be the runner. */
struct lb_qp_attr {
	struct lb_av av;
	u64 newest_peer;	/* the last serial at the time of dest_qp_num */
	u32 dest_qp_num;
	u32 qkey;
	u32 rq_psn;
	u32 sq_psn;
	u32 qp_access_flags;
	u8 pkey_index;
	u8 path_mtu;
	u8 timeout;
	u8 retry_cnt;
	u8 rnr_retry;
	u8 min_rnr_timer;
	u8 max_rd_atomic;
	u8 max_dest_rd_atomic;
	u8 en_sqd_async_notify;
};

/**
 * struct lb_qp - a queue pair
 * @ibqp: the core's part
 * @entry: in lb_qps
 * @dev: the device
 * @send_cq: for send completions; NULL for an XRC target
 * @recv_cq: for receive completions
 * @rq: @own_rq, or the SRQ's
 * @remote_pd: that the keys of a peer's requests must be in. An XRC target borrows this and
 *	the two before it, under @lock; see xrc/target.c.
 * @strict: what strict mode keeps, else NULL
 * @serial: counts QPs as they are made, and unlike a QP number never repeats
 * @net_cookie: the creator's network namespace; for the kernel, the device's
 * @pid: the creating process, or 0 for the kernel
 * @owner: that process, or NULL
 * @uid: its user
 * @user: a process owns the QP, which so gets no trust
 * @confined: it talks only to QPs that were made in its own namespace; see engine/route.c
 * @reliable: it is RC or XRC
 * @datagram: it is UD or QP1
 * @peer_type: of a QP that it can be connected to
 * @state: changes under @lock, and to anything but ERR under @sq.lock as well
 * @pauses: the changes that wait for the QP to be idle; under both locks
 * @peer_starved: the peer has found no receive, and waits for one. Each post reads this, so
 *	it stays off the cache lines that the peer writes for each message.
 * @attr: the attributes
 * @sq: the requester's side
 * @timer: the earliest time that lb_qp_run_at() has been given; under @sq.lock
 * @turn: runs the QP when a caller has used up its slices, and sends events
 * @events: a mask of the events that @turn is to send
 * @lock: guards the responder's side, from here to @own_rq
 * @recv: the receive that has been taken from @rq, if @has_recv
 * @recv_pager: fetches a page of @recv for which a datagram was lost, or NULL
 * @recv_offset: the bytes of a long message that @recv has so far
 * @recv_ticket: of the request whose copy into @recv has stopped within a slice, or 0
 * @resets: how often the QP has been reset
 * @visited: a requester copies to or from this side's memory, without @lock
 * @awaited: and something waits for it to leave
 * @has_recv: @recv is taken and not completed
 * @established: COMM_EST has been raised
 * @last_wqe_reached: LAST_WQE_REACHED has been raised
 * @own_rq: unused with an SRQ
 * @claim: on a receive of the SRQ
 * @sweep_node: among the QPs that have lacked a receive for long
 * @srq_node: among the targets of an XRC SRQ
 * @cap: the sizes that its owner is told. Netlink may ask after the rings are gone.
 * @send_cq_node: among the senders of @send_cq
 * @recv_cq_node: among the receivers of @recv_cq
 */
struct lb_qp {
	struct ib_qp ibqp;
	struct lb_entry *entry;
	struct lb_device *dev;
	struct lb_cq *send_cq;
	struct lb_cq *recv_cq;
	struct lb_rq *rq;
	const struct ib_pd *remote_pd;
	struct lb_strict *strict;
	u64 serial;
	u64 net_cookie;
	struct pid *owner;
	pid_t pid;
	kuid_t uid;
	bool user;
	bool confined;
	bool reliable;
	bool datagram;
	enum ib_qp_type peer_type;

	enum ib_qp_state state;
	u32 pauses;
	bool peer_starved;
	struct lb_qp_attr attr;

	/* The two sides often run on two CPUs. */
	struct lb_sq sq ____cacheline_aligned_in_smp;
	struct hrtimer timer;
	struct lb_turn turn;
	unsigned long events;

	spinlock_t lock ____cacheline_aligned_in_smp;
	struct lb_recv *recv;
	struct lb_pager *recv_pager;
	u32 recv_offset;
	u32 recv_ticket;
	u32 resets;
	bool visited;
	bool awaited;
	bool has_recv;
	bool established;
	bool last_wqe_reached;
	struct lb_rq own_rq;
	struct lb_claim claim;
	struct list_head sweep_node;
	struct list_head srq_node;

	struct ib_qp_cap cap;
	struct list_head send_cq_node;
	struct list_head recv_cq_node;
};

static inline struct lb_qp *to_lb_qp(struct ib_qp *ibqp)
{
	return container_of(ibqp, struct lb_qp, ibqp);
}

static inline struct lb_qp *lb_qp_get(u32 qp_num)
{
	return lb_table_get(&lb_qps, qp_num);
}

static inline struct lb_qp *lb_qp_get_peer(struct lb_qp *qp, u32 qp_num)
{
	return lb_entry_get(lb_table_find(&lb_qps, qp_num, &qp->sq.peer));
}

static inline void lb_qp_put(struct lb_qp *qp)
{
	lb_entry_put(qp->entry);
}

static inline bool lb_qp_is_reliable(const struct lb_qp *qp)
{
	return qp->reliable;
}

static inline bool lb_qp_is_target(const struct lb_qp *qp)
{
	return IS_ENABLED(CONFIG_RDMA_LOOPBACK_XRC) && qp->ibqp.qp_type == IB_QPT_XRC_TGT;
}

static inline bool lb_qp_is_strict(const struct lb_qp *qp)
{
	return IS_ENABLED(CONFIG_RDMA_LOOPBACK_STRICT) && unlikely(qp->strict);
}

static inline bool lb_qp_shares_receives(const struct lb_qp *qp)
{
	return qp->rq != &qp->own_rq;
}

static inline bool lb_qp_is_datagram(const struct lb_qp *qp)
{
	return qp->datagram;
}

static inline const struct lb_av *lb_address(const struct lb_qp *qp, const struct lb_wqe *wqe)
{
	return lb_qp_is_datagram(qp) ? &wqe->ud.av : &qp->attr.av;
}

/* A request that waits is explained once, and not at each try. */
static inline bool lb_is_waiting_for(const struct lb_qp *qp, enum lb_cause cause)
{
	return qp->sq.wait.cause == cause;
}

/* How many packets a connected QP's message would be. */
static inline u32 lb_packets(const struct lb_qp *qp, u32 length)
{
	return ((max(length, 1U) - 1) >> (ilog2(256) + qp->attr.path_mtu - IB_MTU_256)) + 1;
}

/* The caller keeps the QP from being destroyed. */
static inline void lb_qp_schedule(struct lb_qp *qp)
{
	lb_share_ask(&qp->turn);
}

#endif /* LB_ENGINE_QP_H */
