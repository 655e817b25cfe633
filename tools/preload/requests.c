// SPDX-License-Identifier: GPL-2.0
/*
 * Follows each request from its post to the poll that tells of its end.
 *
 * A program can also learn of that end from its peer's answer, and many then use the buffer
 * again before they poll. So we blame a send only if it asked for a completion, and if no
 * answer can have come: no receive or READ has completed, and no peer has written.
 */
#include "objects.h"

/* More than a queue of the driver's holds. Only requests whose end we never see pile up. */
#define LONGEST_QUEUE 65536

static const struct {
	const char *name;
	enum use use;
} opcodes[] = {
	[IBV_WR_RDMA_WRITE] = { "rdma_write", USE_SOURCE },
	[IBV_WR_RDMA_WRITE_WITH_IMM] = { "rdma_write_with_imm", USE_SOURCE },
	[IBV_WR_SEND] = { "send", USE_SOURCE },
	[IBV_WR_SEND_WITH_IMM] = { "send_with_imm", USE_SOURCE },
	[IBV_WR_RDMA_READ] = { "rdma_read", USE_RESULT },
	[IBV_WR_ATOMIC_CMP_AND_SWP] = { "atomic_cmp_and_swp", USE_RESULT },
	[IBV_WR_ATOMIC_FETCH_AND_ADD] = { "atomic_fetch_and_add", USE_RESULT },
	[IBV_WR_SEND_WITH_INV] = { "send_with_inv", USE_SOURCE },
};

/* The completions of receives, READs and atomics that the process has polled. */
static __u32 answers;

enum kind request_misuse(const struct request *request)
{
	return request->use == USE_RECEIVE ? RECV_BUFFER_USED : RESULT_USED_EARLY;
}

static void set_use(struct request *request, const struct posted *posted)
{
	request->name = "posted";
	if (posted->opcode == OPCODE_RECEIVE) {
		request->name = "receive";
		request->use = USE_RECEIVE;
	} else if ((size_t)posted->opcode < sizeof(opcodes) / sizeof(*opcodes) &&
		   opcodes[posted->opcode].name) {
		request->name = opcodes[posted->opcode].name;
		request->use = opcodes[posted->opcode].use;
	}
	if (request->use == USE_SOURCE && posted->flags & IBV_SEND_INLINE)
		request->use = USE_INLINE;
}

/* Until queue_add(), the loans are the SGEs as they were given. */
struct request *request_new(struct stack *stack, const struct posted *posted)
{
	int count = posted->count > 0 && posted->count <= MOST_SGES ? posted->count : 0;
	struct request *request = allocate_raw(sizeof(*request) + count * sizeof(struct loan));

	*request = (struct request){ .stack = stack, .wr_id = posted->wr_id };
	request->is_signalled = posted->flags & IBV_SEND_SIGNALED;
	set_use(request, posted);
	for (int i = 0; i < count && request->use; i++)
		if (posted->sges[i].length)
			request->loans[request->count++] = (struct loan){
				.address = (char *)posted->sges[i].addr,
				.length = posted->sges[i].length,
				.key = posted->sges[i].lkey,
			};
	/* It may be rubbish, so it is reported only if it works. An empty request has no key. */
	if (request->count && key_reveal(posted->rkey) != posted->rkey)
		request->lkey_as_rkey = posted->rkey;

	request->is_guarded = request->use >= USE_RESULT && guard_is_possible() &&
			      is_wanted(request_misuse(request), stack);
	for (int i = 0; i < request->count && request->is_guarded; i++)
		request->is_guarded = guard_suits(request->loans[i].address);
	return request;
}

static struct blame blame_of(const struct request *request, enum kind kind)
{
	return (struct blame){
		.kind = kind, .qp_num = request->qp_num, .wr_id = &request->wr_id,
		.titles[ORIGIN] = "posted by", .stacks[ORIGIN] = request->stack,
	};
}

void request_blame(const struct request *request, enum kind kind, const char *title,
		   const struct stack *mistake, const char *what)
{
	struct blame blame = blame_of(request, kind);
	size_t length = 0;

	for (int i = 0; i < request->count; i++)
		length += request->loans[i].length;
	blame.titles[MISTAKE] = title;
	blame.stacks[MISTAKE] = mistake;
	tell(&blame, "the buffer of the %s request (%zu bytes at %p) %s", request->name, length,
	     request->loans->address, what);
}

static void blame_key(const struct request *request, __u32 key, const char *is, const char *used)
{
	const struct mr *mr = mr_find(key_reveal(key));
	struct blame blame = blame_of(request, WRONG_KEY);

	if (mr && mr->object.made) {
		blame.titles[MISTAKE] = "registered by";
		blame.stacks[MISTAKE] = mr->object.made;
	}
	tell(&blame, "the %s request has %#x, which is an MR's %s, as its %s", request->name, key,
	     is, used);
}

/* Gives the loan its address in the process. Returns false if it has none. */
static bool locate(const struct request *request, struct loan *loan)
{
	const struct mr *mr = mr_find(key_reveal(loan->key));
	__u64 offset;

	if (!mr)
		return false;
	if (mr->is_marked && loan->key == mr->object.number)
		blame_key(request, loan->key, "rkey", "lkey");
	offset = (__u64)loan->address - mr->iova;
	if (!mr->address || offset > mr->length || loan->length > mr->length - offset)
		return false;
	loan->address = mr->address + offset;
	return true;
}

/* A source that we will not judge needs no loan. It only excuses what it overlaps. */
static void lend(struct request *request, bool is_sampled)
{
	bool only_reads = request->use <= USE_SOURCE && !is_sampled;
	int count = 0;

	for (struct loan *loan = request->loans; loan < request->loans + request->count; loan++)
		if (request->use != USE_INLINE && !locate(request, loan)) {
			request->is_partial = true;
		} else if (only_reads) {
			loans_read(loan->address, loan->length);
		} else {
			loan_begin(loan, request->use, request->is_guarded ? request : NULL);
			request->loans[count++] = *loan;
		}
	request->count = count;
}

static void drop(struct queue *queue, struct request *request)
{
	TAILQ_REMOVE(&queue->requests, request, node);
	queue->length--;
	if (request->contents.posted)
		contents_forget(&request->contents);
	for (int i = 0; i < request->count; i++)
		loan_end(&request->loans[i]);
	free(request);
}

void queue_init(struct queue *queue)
{
	TAILQ_INIT(&queue->requests);
	pthread_mutex_init(&queue->posting, NULL);
}

static void excuse_request(const struct request *request)
{
	for (int i = 0; i < request->count; i++)
		loans_excuse(request->loans[i].address, request->loans[i].length);
}

/* A message that UC loses, or an SRQ's peers, can leave bytes that we could not account for. */
static bool can_be_compared(const struct qp *qp, const struct request *request)
{
	if (!qp)
		return false;
	return request->use == USE_SOURCE ? request->is_signalled :
					    request->use == USE_RECEIVE && qp->type != IBV_QPT_UC;
}

void queue_add(struct queue *queue, struct qp *qp, struct request *request)
{
	const struct request *last = TAILQ_LAST(&queue->requests, requests);
	bool is_sampled;

	/* An SRQ's receives complete in any order, so only a wr_id tells which has. */
	if (!qp && last && last->wr_id == request->wr_id) {
		excuse_request(last);
		request->is_guarded = false;
	}
	if (queue->length == LONGEST_QUEUE)
		drop(queue, TAILQ_FIRST(&queue->requests));
	TAILQ_INSERT_TAIL(&queue->requests, request, node);
	queue->length++;
	request->answers = answers;
	request->writes = observer_writes();
	if (qp) {
		request->qp_num = qp->object.number;
		request->is_signalled |= qp->signals_all;
		request->is_guarded &= !qp->has_failed;
	}
	if (qp && queue == &qp->sends)
		request->place = ++qp->posted;
	is_sampled = can_be_compared(qp, request) && contents_are_sampled(request);
	lend(request, is_sampled);
	if (is_sampled && !request->is_partial)
		contents_note(request);
}

void queue_take_back(struct queue *queue, struct qp *qp, size_t count)
{
	if (qp && queue == &qp->sends)
		qp->posted -= count;
	while (count-- && queue->length)
		drop(queue, TAILQ_LAST(&queue->requests, requests));
}

void queue_clear(struct queue *queue)
{
	queue_take_back(queue, NULL, queue->length);
}

static void excuse(const struct queue *queue)
{
	const struct request *request;

	TAILQ_FOREACH(request, &queue->requests, node)
		excuse_request(request);
}

/* Few programs poll all the flushes before they take their buffers back. */
void qp_fail(struct qp *qp)
{
	if (qp->has_failed)
		return;
	qp->has_failed = true;
	excuse(&qp->sends);
	excuse(&qp->receives);
}

/* We cannot tell which of an SRQ's receives go with the QP. */
void qp_reset(struct qp *qp)
{
	queue_clear(&qp->sends);
	queue_clear(&qp->receives);
	if (qp->srq && qp->has_left_reset)
		queue_clear(&qp->srq->receives);
	qp->has_left_reset = false;
	qp->has_failed = false;
	qp->posted = 0;
}

/* A QP whose peer is in this process does not answer itself. */
static bool peer_has_written(const struct request *request)
{
	return observer_was_written(request->writes, request->qp_num);
}

static bool is_awaited(const struct request *request)
{
	return request->is_signalled && request->answers == answers && !peer_has_written(request);
}

void qp_review(const struct qp *qp, const struct stack *destroyer)
{
	const struct request *request = TAILQ_LAST(&qp->sends.requests, requests);
	struct blame blame;

	while (request && !request->is_signalled)
		request = TAILQ_PREV(request, requests, node);
	if (!request || qp->has_failed || !is_awaited(request))
		return;
	blame = blame_of(request, DESTROYED_IN_FLIGHT);
	blame.titles[MISTAKE] = "destroyed by";
	blame.stacks[MISTAKE] = destroyer;
	tell(&blame, "it was destroyed before the completion of a signalled %s request was polled",
	     request->name);
}

static struct request *oldest_with(const struct queue *queue, __u64 wr_id)
{
	struct request *request;

	TAILQ_FOREACH(request, &queue->requests, node)
		if (request->wr_id == wr_id)
			break;
	return request;
}

static struct queue *receives_of(struct qp *qp)
{
	return qp->srq ? &qp->srq->receives : &qp->receives;
}

struct request *qp_request(struct qp *qp, const struct lb_observation *about)
{
	/* The driver has given no place to a request that it refused, which is among the latest. */
	bool was_refused = !strcmp(about->entry.name.text, "send-queue-overflow");
	struct request *request;

	if (!about->place && !was_refused)
		return oldest_with(receives_of(qp), about->entry.wr_id);
	TAILQ_FOREACH_REVERSE(request, &qp->sends.requests, requests, node)
		if (request->wr_id == about->entry.wr_id &&
		    (was_refused || request->place == about->place))
			return request;
	return oldest_with(&qp->sends, about->entry.wr_id);
}

static bool blame_free(const struct request *request, size_t length)
{
	for (int i = 0; i < request->count && length; i++) {
		const struct stack *freer = loan_freer(&request->loans[i]);

		if (freer) {
			request_blame(request, BUFFER_FREED, "freed by", freer,
				      "was freed before the request completed");
			return true;
		}
		length -= length < request->loans[i].length ? length : request->loans[i].length;
	}
	return false;
}

static void judge_send(const struct request *request)
{
	if (request->lkey_as_rkey)
		blame_key(request, request->lkey_as_rkey, "lkey", "rkey");
	if (!request->count || !is_awaited(request))
		return;
	if (blame_free(request, SIZE_MAX) || request->is_blamed)
		return;
	if (source_has_changed(request))
		request_blame(request, BUFFER_CHANGED, "changed before", NULL,
			      "was changed before its completion was polled");
}

/* A completion also tells of the unsignalled requests before it. */
static void complete_send(struct qp *qp, const struct ibv_wc *wc)
{
	struct request *last, *request;
	bool is_answer = false;

	TAILQ_FOREACH(last, &qp->sends.requests, node)
		if (last->wr_id == wc->wr_id && (last->is_signalled || wc->status))
			break;
	for (bool is_last = !last; !is_last;) {
		request = TAILQ_FIRST(&qp->sends.requests);
		is_last = request == last;
		is_answer |= request->use == USE_RESULT;
		if (!wc->status)
			judge_send(request);
		drop(&qp->sends, request);
	}
	answers += is_answer;
}

static void complete_receive(struct qp *qp, const struct ibv_wc *wc)
{
	struct request *request = oldest_with(receives_of(qp), wc->wr_id);

	answers++;
	if (!request)
		return;
	if (!wc->status && wc->opcode == IBV_WC_RECV && !blame_free(request, wc->byte_len) &&
	    request->contents.later && !peer_has_written(request) &&
	    receive_was_written(request, wc->byte_len))
		request_blame(request, RECV_BUFFER_USED, "written before", request->contents.looker,
			      "was written after the request was posted");
	drop(receives_of(qp), request);
}

/* A completion with an error need not have an opcode. */
static bool is_of_receive(const struct cq *cq, const struct qp *qp, const struct ibv_wc *wc)
{
	if (qp->send_cq != qp->recv_cq)
		return cq == qp->recv_cq;
	return wc->status ? !oldest_with(&qp->sends, wc->wr_id) : wc->opcode & IBV_WC_RECV;
}

void requests_complete(const struct cq *cq, const struct ibv_wc *wc)
{
	struct qp *qp = qp_find(wc->qp_num);

	/* It may be that of an XRC target. */
	if (!qp) {
		answers++;
		return;
	}
	if (wc->status)
		qp_fail(qp);
	if (is_of_receive(cq, qp, wc))
		complete_receive(qp, wc);
	else
		complete_send(qp, wc);
}
