/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Strict mode's view of a QP. Its requests have serial numbers, whose low bits
 * are their slots, and pass these marks in this order:
 *
 *	posted     in sq.ring, to which a process's requests are copied
 *	examined   checked, with a checksum taken of the source buffer
 *	released   no longer delayed
 *	(head)     completed
 *	freed      known by their owner to be complete, as an adapter requires
 *
 * Each mark is the serial of the first request that has not passed it. A slot is
 * not used again until it is freed, so a request can be read until then.
 */
#ifndef LB_STRICT_STRICT_H
#define LB_STRICT_STRICT_H

#include <linux/xxhash.h>

#include "engine/runner.h"
#include "engine/schedule.h"
#include "engine/sq.h"
#include "strict/checker.h"
#include "strict/trap.h"
#include "trace/names.h"

/* The cost to a slice's budget of comparing two SGEs. Copying one byte costs 1. */
#define LB_COMPARISON_COST 16

/* When a request is to run. */
enum lb_pace {
	LB_AT_ONCE,
	LB_AT_POLL,
	LB_AFTER_POLL,	/* so that the first poll finds nothing */
};

/* What a seed decides about each request. */
enum lb_question {
	LB_ASK_PACE,
	LB_ASK_QP_FIRST,
	LB_ASK_OVERTAKEN,
	LB_ASK_TAIL_FIRST,
	LB_ASK_GAP,
};

/**
 * struct lb_record - what is known of a request, besides its slot
 * @sum: the checksum of its source buffer, when it was examined
 * @cq_place: a lower bound on its completion's number in the CQ, or 0 if it has none
 * @watch: its turn at the checker's watch, or 0
 * @overtaker: the last request that is to run before it, or 0
 * @overtaken_to: the last later request that has run or been skipped
 * @flaw: the result of lb_wqe_prepare()
 * @existed: a bit for each finding to report if one of its objects is destroyed
 * @pace: an enum lb_pace
 * @landed: the bytes at its end that have landed first, which its length now leaves out
 * @reads: how many READs and atomics are in flight, counting this request
 * @summed: @sum is still to be compared
 * @by_address: its SGEs have the process's own addresses, which compare across MRs
 * @ran: it has overtaken another, and only its completion is left
 * @sampled: it is one of many, which are only sampled
 * @spared: and it is not in the sample
 * @ordered: it has been decided in which order its bytes land
 * @tail_first: its last bytes are to land before the others, and have not yet
 */
struct lb_record {
	u64 sum;
	u64 cq_place;
	u64 watch;
	u64 overtaker;
	u64 overtaken_to;
	struct lb_result flaw;
	u32 existed;
	u8 pace;
	u8 landed;
	u8 reads;
	bool summed;
	bool by_address;
	bool ran;
	bool sampled;
	bool spared;
	bool ordered;
	bool tail_first;
};

/* A checksum in progress, which can take several slices. @state is unused while @offset is 0. */
struct lb_sum {
	struct xxh64_state state;
	u32 offset;
};

/**
 * struct lb_delay - the delay of the requests that are not yet released
 * @waiter: waits for a poll or an arming of the send CQ
 * @remote_waiter: waits for an arming of the CQ in which they complete receives
 * @remote_trap: that CQ's, held; or NULL
 * @poster: the thread that posted the first of them, or NULL
 * @began: when it did, or 0 while nothing is delayed
 * @tick: when the current nap ends
 * @nap: its length
 * @spent: the total length of the naps in which the poster could make a mistake
 * @savings: what was left of the allowance when it began
 * @limit: the delay ends when @spent reaches this
 * @runtime: the poster's CPU time when the nap began
 * @paused_until: released requests do not begin before then, or 0
 * @hurried: requests before this serial are not paused
 * @doorbells: how many are under way. Their threads cannot have made a mistake yet.
 * @trapped: the CQ's trap has been set for this delay
 * @observed: the process's observer tells of polls, in place of that trap
 * @outlasts_poll: a poll is followed by a pause
 */
struct lb_delay {
	struct lb_trap_waiter waiter;
	struct lb_trap_waiter remote_waiter;
	struct file *remote_trap;
	struct pid *poster;
	ktime_t began;
	ktime_t tick;
	s64 nap;
	s64 spent;
	s64 savings;
	s64 limit;
	u64 runtime;
	ktime_t paused_until;
	u64 hurried;
	u32 doorbells;
	bool trapped;
	bool observed;
	bool outlasts_poll;
};

/**
 * struct lb_strict - the strict part of a QP, under its sq.lock
 * @checker: its PD's
 * @ordinal: its place among the checker's QPs, which unlike its number is the same in each run
 * @of_kind: its first requests, counted by their enum lb_op_kind
 * @to_spare: the requests before the next one that is in the sample
 * @tail: the end of the WRITE at the head as a request of its own, or NULL; see relaxed.c
 * @shared: the ring that a process posts to
 * @announced: requests in @shared that a doorbell has accepted
 * @examined: see above
 * @released: see above
 * @freed: see above
 * @searched: no request from @freed to here has a completion
 * @posted: see above
 * @first: the first request since the QP was reset
 * @running: the request to which sq.progress belongs, once one has begun
 * @delay: delays the requests from @released on
 * @first_sum: the checksum in progress of the request at @examined
 * @second_sum: the same for the request at the head, which is about to run
 * @reads: the serials of the latest READs and atomics
 * @nr_reads: how many there have been
 * @nr_fenced: @nr_reads when the last fence was posted
 * @peer_serial: the peer to which @psn_heard applies
 * @peer_resets: how often that peer had been reset
 * @psn_heard: packets that the peer has had from this QP since then
 * @psn_sent: packets since this QP's own reset
 * @vetted_below: a shorter SEND or WRITE than this has passed the checks against that peer
 * @records: by slot
 */
struct lb_strict {
	struct lb_checker *checker;
	u32 ordinal;
	u16 of_kind[LB_NR_OP_KINDS];
	u16 to_spare;
	struct lb_wqe *tail;
	struct lb_ring shared;
	u32 announced;
	u64 posted;
	u64 examined;
	u64 released;
	u64 freed;
	u64 searched;
	u64 first;
	u64 running;
	struct lb_delay delay;
	struct lb_sum first_sum;
	struct lb_sum second_sum;
	u64 reads[LB_MAX_RD_ATOMIC];
	u64 nr_reads;
	u64 nr_fenced;
	u64 peer_serial;
	u32 peer_resets;
	u32 psn_heard;
	u32 psn_sent;
	u32 vetted_below;
	struct lb_record records[];
};

static inline struct lb_record *lb_record(const struct lb_qp *qp, u64 serial)
{
	return &qp->strict->records[serial & qp->sq.ring.mask];
}

static inline struct lb_wqe *lb_request(const struct lb_qp *qp, u64 serial)
{
	return lb_ring_slot(&qp->sq.ring, serial);
}

static inline u64 lb_head(const struct lb_qp *qp)
{
	u64 posted = qp->strict->posted;

	return posted - ((posted - qp->sq.ring.head) & qp->sq.ring.mask);
}

/* The serial of the latest READ or atomic, if there has been one. */
static inline u64 lb_last_read(const struct lb_strict *strict)
{
	return strict->reads[(strict->nr_reads - 1) % ARRAY_SIZE(strict->reads)];
}

static inline const char *lb_opcode_of(const struct lb_wqe *wqe)
{
	return lb_name(&lb_opcode_names, wqe->opcode);
}

#define lb_find_in(qp, wqe, finding, ...) ({					\
	const struct lb_qp *__qp = (qp);					\
										\
	lb_find(__qp->strict->checker, finding, __qp->ibqp.qp_num,		\
		&(wqe)->label, __VA_ARGS__);					\
})

/* queue.c: the way from mark to mark, and the sizes of queues */
int lb_strict_announce(struct lb_qp *qp, bool partly);

/* cq.c */
u32 lb_cq_backlog(struct lb_cq *cq);
bool lb_cq_holds(struct lb_cq *cq, u32 count);
u64 lb_cq_polled(struct lb_cq *cq);
void lb_cq_fail(struct lb_cq *cq);

/* choice.c: what the seed decides */
bool lb_choose(const struct lb_qp *qp, u64 serial, enum lb_question question);
void lb_choose_pace(struct lb_qp *qp, u64 serial);

/* delay.c: running requests as late as an adapter might */
void lb_delay_init(struct lb_delay *delay);
void lb_delay_aim(struct lb_qp *qp, struct file *trap);
void lb_delay_begin(struct lb_qp *qp, u64 serial);
void lb_delay_end(struct lb_qp *qp, enum lb_release why);
void lb_delay_cut_short(struct lb_qp *qp, enum lb_release why);
void lb_delay_rewind(struct lb_qp *qp);
bool lb_delay_is_overdrawn(const struct lb_qp *qp);
void lb_delay_pause(struct lb_qp *qp);
bool lb_delay_is_paused(struct lb_qp *qp);

/* relaxed.c: WRITEs that land out of order */
int lb_relaxed_create(struct lb_strict *strict);
void lb_relaxed_decide(struct lb_qp *qp, u64 serial);
void lb_relaxed_note_lead(struct lb_qp *qp, u64 serial);

/* buffers.c: what happens to a request's memory and objects meanwhile */
void lb_buffers_examine(struct lb_qp *qp, u64 serial, int *budget);
bool lb_buffers_sum(struct lb_qp *qp, u64 serial, struct lb_runner *runner);
bool lb_buffers_compare(struct lb_qp *qp, u64 serial, struct lb_runner *runner);
u64 lb_buffers_claim_watch(struct lb_qp *qp, u64 *addr, u32 *length);
void lb_buffers_end_watch(struct lb_qp *qp, u64 serial);
bool lb_buffers_blame(struct lb_qp *qp, u64 serial, enum lb_cause cause);
bool lb_buffers_blame_recv(struct lb_qp *qp, enum lb_cause cause);

/* peer.c: what the two ends must agree on */
bool lb_peer_is_unready(struct lb_qp *qp, u64 serial, int *budget, struct file **trap);
bool lb_peer_is_relaxed(struct lb_qp *qp, const struct lb_wqe *wqe);
struct lb_result lb_peer_vet(struct lb_qp *qp, u64 serial);
void lb_peer_count(struct lb_qp *qp, const struct lb_wqe *wqe);

#endif /* LB_STRICT_STRICT_H */
