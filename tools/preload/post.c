// SPDX-License-Identifier: GPL-2.0
/*
 * The posts of a checked context. A request is noted first, as another thread may poll its
 * completion before the post returns. The provider gets a copy that has the true keys.
 */
#include "objects.h"
#include "waits.h"

/* A list of one request and a few SGEs needs no allocation. */
#define SMALL_COPY 512

/* rxe's provider calls write(), at which a thread can be cancelled. */
int posting_begin(struct queue *queue)
{
	int cancel_state;

	waits_note_use();
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	pthread_mutex_lock(&queue->posting);
	return cancel_state;
}

void posting_end(struct queue *queue, int cancel_state)
{
	pthread_mutex_unlock(&queue->posting);
	pthread_setcancelstate(cancel_state, NULL);
}

void post_note(struct queue *queue, struct qp *qp, struct requests *requests)
{
	struct request *request = TAILQ_FIRST(requests), *next;

	queue->holds = observer_holds();
	enter();
	if (request && request->use != USE_RECEIVE && contents_want_a_look())
		contents_look(request->stack);
	for (; request; request = next) {
		next = TAILQ_NEXT(request, node);
		queue_add(queue, qp, request);
	}
	leave();
}

void post_conclude(struct queue *queue, struct qp *qp, size_t refused)
{
	if (queue->holds != observer_holds() && qp && qp->send_cq)
		POKE(qp->send_cq->poll_is_awaited, true);
	if (!refused && !observer_has_news())
		return;
	enter();
	queue_take_back(queue, qp, refused);
	leave();
}

/* The provider refuses a list that is too long for us, without reading it. */
static size_t sges_of(int count)
{
	return count > 0 && count <= MOST_SGES ? count : 0;
}

struct ibv_sge *sges_reveal(const struct ibv_sge *sges, size_t count, struct ibv_sge *copy)
{
	if (!count || count > MOST_SGES)
		return (struct ibv_sge *)sges;
	for (size_t i = 0; i < count; i++) {
		copy[i] = sges[i];
		copy[i].lkey = key_reveal(sges[i].lkey);
	}
	return copy;
}

struct ibv_mw_bind_info bind_info_reveal(const struct ibv_mw_bind_info *info, struct ibv_mr *copy)
{
	struct ibv_mw_bind_info revealed = *info;

	if (info->mr) {
		*copy = *info->mr;
		copy->lkey = key_reveal(copy->lkey);
		revealed.mr = copy;
	}
	return revealed;
}

static __u32 *rkey_of(struct ibv_send_wr *wr)
{
	switch (wr->opcode) {
	case IBV_WR_ATOMIC_CMP_AND_SWP:
	case IBV_WR_ATOMIC_FETCH_AND_ADD:
		return &wr->wr.atomic.rkey;
	case IBV_WR_SEND:
	case IBV_WR_SEND_WITH_IMM:
	case IBV_WR_SEND_WITH_INV:
	case IBV_WR_LOCAL_INV:
	case IBV_WR_BIND_MW:
		return NULL;
	default:
		return &wr->wr.rdma.rkey;
	}
}

struct send_copy {
	struct ibv_send_wr wr;
	struct ibv_mr mr;
	struct ibv_sge sges[];
};

/* An old program's request ends before the fields for windows. Inline data has no keys. */
static struct posted copy_send(struct send_copy *copy, struct ibv_send_wr *wr)
{
	struct posted posted = {
		wr->wr_id, wr->opcode, wr->send_flags, .count = wr->num_sge, .sges = wr->sg_list
	};
	__u32 *rkey;

	memcpy(&copy->wr, wr, offsetof(struct ibv_send_wr, bind_mw));
	copy->wr.next = NULL;
	if (wr->opcode == IBV_WR_BIND_MW) {
		copy->wr.bind_mw = wr->bind_mw;
		copy->wr.bind_mw.bind_info = bind_info_reveal(&wr->bind_mw.bind_info, &copy->mr);
	}
	if (!(wr->send_flags & IBV_SEND_INLINE) || wr->opcode > IBV_WR_SEND_WITH_IMM)
		copy->wr.sg_list = sges_reveal(wr->sg_list, sges_of(wr->num_sge), copy->sges);
	rkey = rkey_of(&copy->wr);
	if (rkey) {
		posted.rkey = *rkey;
		*rkey = key_reveal(*rkey);
	}
	return posted;
}

static size_t send_size(const struct ibv_send_wr *wr)
{
	return sizeof(struct send_copy) + sges_of(wr->num_sge) * sizeof(struct ibv_sge);
}

static void add_request(struct requests *requests, struct stack *stack, const struct posted *posted)
{
	struct request *request = request_new(stack, posted);

	TAILQ_INSERT_TAIL(requests, request, node);
}

static void release(void *room, const void *small)
{
	inside++;
	if (room != small)
		free(room);
	inside--;
}

static int post_send(struct ibv_qp *ibv, struct ibv_send_wr *list, struct ibv_send_wr **bad_wr)
{
	struct requests requests = TAILQ_HEAD_INITIALIZER(requests);
	struct ibv_send_wr *copies = NULL, **link = &copies, *bad = NULL, *wr;
	struct stack *stack = stack_here();
	__u64 small[SMALL_COPY / sizeof(__u64)];
	struct qp *qp = OBJECT_OF(ibv);
	size_t size = 0, refused = 0;
	int result, cancel_state = 0;
	char *room, *next;

	for (wr = list; wr; wr = wr->next, refused++)
		size += send_size(wr);
	room = size > sizeof(small) ? allocate(size) : small;
	for (wr = list, next = room; wr; next += send_size(wr), wr = wr->next) {
		struct send_copy *copy = (void *)next;
		struct posted posted = copy_send(copy, wr);

		*link = &copy->wr;
		link = &copy->wr.next;
		if (qp)
			add_request(&requests, stack, &posted);
	}

	if (qp) {
		cancel_state = posting_begin(&qp->sends);
		post_note(&qp->sends, qp, &requests);
	}
	result = context_find(ibv->context)->ops.post_send(ibv, copies, &bad);
	/* rxe's provider names none if the driver has refused them all. */
	for (wr = list; bad && copies != bad; copies = copies->next, refused--)
		wr = wr->next;
	if (result && bad_wr)
		*bad_wr = wr;
	if (qp) {
		post_conclude(&qp->sends, qp, result ? refused : 0);
		posting_end(&qp->sends, cancel_state);
	}
	release(room, small);
	return result;
}

struct recv_copy {
	struct ibv_recv_wr wr;
	struct ibv_sge sges[];
};

/* @queue is NULL if we do not follow these receives. */
struct receiver {
	struct ibv_qp *ibv_qp;
	struct ibv_srq *ibv_srq;
	struct qp *qp;
	struct queue *queue;
};

static size_t recv_size(const struct ibv_recv_wr *wr)
{
	return sizeof(struct recv_copy) + sges_of(wr->num_sge) * sizeof(struct ibv_sge);
}

static int pass_receives(const struct receiver *to, struct ibv_recv_wr *wr,
			 struct ibv_recv_wr **bad)
{
	if (to->ibv_qp)
		return context_find(to->ibv_qp->context)->ops.post_recv(to->ibv_qp, wr, bad);
	return context_find(to->ibv_srq->context)->ops.post_srq_recv(to->ibv_srq, wr, bad);
}

static int post_receives(const struct receiver *to, struct ibv_recv_wr *list,
			 struct ibv_recv_wr **bad_wr)
{
	struct requests requests = TAILQ_HEAD_INITIALIZER(requests);
	struct ibv_recv_wr *copies = NULL, **link = &copies, *bad = NULL, *wr;
	struct stack *stack = stack_here();
	__u64 small[SMALL_COPY / sizeof(__u64)];
	size_t size = 0, refused = 0;
	char *room, *next;
	int result;

	for (wr = list; wr; wr = wr->next, refused++)
		size += recv_size(wr);
	room = size > sizeof(small) ? allocate(size) : small;
	for (wr = list, next = room; wr; next += recv_size(wr), wr = wr->next) {
		struct recv_copy *copy = (void *)next;

		copy->wr = (struct ibv_recv_wr){
			.wr_id = wr->wr_id,
			.sg_list = sges_reveal(wr->sg_list, sges_of(wr->num_sge), copy->sges),
			.num_sge = wr->num_sge,
		};
		*link = &copy->wr;
		link = &copy->wr.next;
		if (to->queue)
			add_request(&requests, stack, &(struct posted){
				wr->wr_id, OPCODE_RECEIVE, .count = wr->num_sge, .sges = wr->sg_list
			});
	}

	if (to->queue) {
		pthread_mutex_lock(&to->queue->posting);
		post_note(to->queue, to->qp, &requests);
	}
	result = pass_receives(to, copies, &bad);
	for (wr = list; bad && copies != bad; copies = copies->next, refused--)
		wr = wr->next;
	if (result && bad_wr)
		*bad_wr = wr;
	if (to->queue) {
		post_conclude(to->queue, to->qp, result ? refused : 0);
		pthread_mutex_unlock(&to->queue->posting);
	}
	release(room, small);
	return result;
}

static int post_recv(struct ibv_qp *ibv, struct ibv_recv_wr *list, struct ibv_recv_wr **bad_wr)
{
	struct qp *qp = OBJECT_OF(ibv);

	return post_receives(&(struct receiver){ ibv, NULL, qp, qp ? &qp->receives : NULL }, list,
			     bad_wr);
}

static int post_srq_recv(struct ibv_srq *ibv, struct ibv_recv_wr *list, struct ibv_recv_wr **bad_wr)
{
	struct srq *srq = OBJECT_OF(ibv);

	return post_receives(&(struct receiver){ NULL, ibv, NULL, srq ? &srq->receives : NULL },
			     list, bad_wr);
}

static int bind_mw(struct ibv_qp *ibv, struct ibv_mw *mw, struct ibv_mw_bind *bind)
{
	struct requests requests = TAILQ_HEAD_INITIALIZER(requests);
	struct context *context = context_find(ibv->context);
	struct ibv_mw_bind copy = *bind;
	struct qp *qp = OBJECT_OF(ibv);
	int result, cancel_state;
	struct ibv_mr mr;

	copy.bind_info = bind_info_reveal(&bind->bind_info, &mr);
	/* Our provider binds by ibv_post_send(), and so comes back to us. */
	if (!qp || !context->is_rxes)
		return context->ops.bind_mw(ibv, mw, &copy);
	add_request(&requests, stack_here(), &(struct posted){
		.wr_id = bind->wr_id, .opcode = IBV_WR_BIND_MW, .flags = bind->send_flags
	});
	cancel_state = posting_begin(&qp->sends);
	post_note(&qp->sends, qp, &requests);
	result = context->ops.bind_mw(ibv, mw, &copy);
	post_conclude(&qp->sends, qp, !!result);
	posting_end(&qp->sends, cancel_state);
	return result;
}

static int advise_mr(struct ibv_pd *pd, enum ibv_advise_mr_advice advice, __u32 flags,
		     struct ibv_sge *sges, __u32 count)
{
	struct ibv_sge *copy = calloc(count + 1UL, sizeof(*copy));
	int result;

	if (!copy)
		return ENOMEM;
	for (__u32 i = 0; i < count; i++)
		sges_reveal(&sges[i], 1, &copy[i]);
	result = context_find(pd->context)->advise_mr(pd, advice, flags, copy, count);
	release(copy, NULL);
	return result;
}

void post_take_over(struct ibv_context *ibv)
{
	ibv->ops.post_send = post_send;
	ibv->ops.post_recv = post_recv;
	ibv->ops.post_srq_recv = post_srq_recv;
	ibv->ops.bind_mw = bind_mw;
	verbs_get_ctx(ibv)->advise_mr = advise_mr;
}
