// SPDX-License-Identifier: GPL-2.0
/* The verbs that make, change and destroy objects. */
#include "objects.h"
#include "waits.h"

#undef ibv_reg_mr
#undef ibv_reg_mr_iova

static struct context *checked(const struct ibv_context *ibv)
{
	struct context *context = context_find(ibv);

	return context && context->is_checked ? context : NULL;
}

/* Returns under the lock. */
static void *enter_and_add(struct context *context, enum type type, void *ibv, __u32 handle)
{
	struct stack *made = context->is_checked ? stack_here() : NULL;

	if (context->is_checked)
		waits_note_use();
	enter();
	return object_add(context, type, ibv, handle, made);
}

#define ADD(type, ibv) ({							\
	typeof(ibv) added = (ibv);						\
										\
	if (added && checked(added->context)) {					\
		enter_and_add(checked(added->context), type, added, added->handle); \
		leave();							\
	}									\
	added;									\
})

/* Before the verb, as the driver may find the mistake at once. */
static void note_destruction(struct object *object, const struct stack *stack)
{
	const struct ibv_mw *mw = object->ibv;

	switch (object->type) {
	case MR:
		history_add(DEREGISTERED, object->number, object->number, stack);
		break;
	case MW:
		history_add(FREED_WINDOW, mw->rkey & ~0xff, mw->rkey | 0xff, stack);
		break;
	case AH:
		history_add(DESTROYED_AH, 0, 0, stack);
		break;
	case QP:
		qp_review((struct qp *)object, stack);
		break;
	default:
		break;
	}
}

static const struct stack *before_destroy(struct object *object)
{
	const struct stack *stack;

	if (!object || !object->context->is_checked)
		return NULL;
	stack = stack_here();
	if (object->type == CQ)
		events_await_acks((struct cq *)object, stack);
	enter();
	note_destruction(object, stack);
	leave();
	return stack;
}

static int after_destroy(struct object *object, const struct stack *stack, int result)
{
	const struct mr *mr = (struct mr *)object;

	if (!object)
		return result;
	enter();
	if (!result && object->type == MR && mr->address)
		loans_unguard(mr->address, mr->length);
	if (!result)
		object_remove(object);
	else if (result == EBUSY)
		object->refused = stack;
	leave();
	return result;
}

#define DESTROY(found, call) ({							\
	struct object *object = (found);					\
	const struct stack *stack = before_destroy(object);			\
										\
	after_destroy(object, stack, call);					\
})

EXPORT struct ibv_pd *ibv_alloc_pd(struct ibv_context *context)
{
	return ADD(PD, NEXT(ibv_alloc_pd)(context));
}

EXPORT int ibv_dealloc_pd(struct ibv_pd *pd)
{
	return DESTROY(OBJECT_OF(pd), NEXT(ibv_dealloc_pd)(pd));
}

/* On demand, a read of ours would fetch pages, and they can come and go at any time. */
static void place_mr(struct mr *mr, void *address, size_t length, __u64 iova, unsigned int access)
{
	mr->address = access & IBV_ACCESS_ON_DEMAND ? NULL : address;
	mr->length = length;
	mr->iova = access & IBV_ACCESS_ZERO_BASED ? 0 : iova;
	if (mr->address)
		memory_watch(address, length);
}

/* libibverbs' ways to register call each other, and so may call us again. */
static bool mr_is_known(const struct ibv_mr *ibv)
{
	const struct mr *mr;

	enter();
	mr = mr_find(ibv->rkey);
	leave();
	return mr;
}

static struct ibv_mr *add_mr(struct ibv_mr *ibv, void *address, size_t length, __u64 iova,
			     unsigned int access)
{
	struct context *context = ibv ? checked(ibv->context) : NULL;
	struct mr *mr;

	if (!context || mr_is_known(ibv))
		return ibv;
	mr = enter_and_add(context, MR, ibv, ibv->handle);
	object_index(&mr->object, ibv->rkey);
	place_mr(mr, address, length, iova, access);
	if (context->marks_keys)
		key_mark(mr);
	leave();
	return ibv;
}

EXPORT struct ibv_mr *ibv_reg_mr(struct ibv_pd *pd, void *address, size_t length, int access)
{
	return add_mr(NEXT(ibv_reg_mr)(pd, address, length, access), address, length,
		      (__u64)address, access);
}

EXPORT struct ibv_mr *ibv_reg_mr_iova(struct ibv_pd *pd, void *address, size_t length,
				      uint64_t iova, int access)
{
	return add_mr(NEXT_AT(ibv_reg_mr_iova, "1.7")(pd, address, length, iova, access), address,
		      length, iova, access);
}

EXPORT struct ibv_mr *ibv_reg_mr_iova2(struct ibv_pd *pd, void *address, size_t length,
				       uint64_t iova, unsigned int access)
{
	return add_mr(NEXT_AT(ibv_reg_mr_iova2, "1.8")(pd, address, length, iova, access), address,
		      length, iova, access);
}

EXPORT struct ibv_mr *ibv_reg_dmabuf_mr(struct ibv_pd *pd, uint64_t offset, size_t length,
					uint64_t iova, int fd, int access)
{
	return add_mr(NEXT_AT(ibv_reg_dmabuf_mr, "1.12")(pd, offset, length, iova, fd, access),
		      NULL, length, iova, access);
}

/* The region keeps its key, but libibverbs writes it anew. */
EXPORT int ibv_rereg_mr(struct ibv_mr *ibv, int flags, struct ibv_pd *pd, void *address,
			size_t length, int access)
{
	int result = NEXT(ibv_rereg_mr)(ibv, flags, pd, address, length, access);
	struct mr *mr = OBJECT_OF(ibv);

	if (!mr)
		return result;
	enter();
	if (!result && flags & IBV_REREG_MR_CHANGE_TRANSLATION)
		place_mr(mr, address, length, (__u64)address, mr->address ? 0 : ~0);
	if (mr->is_marked)
		key_mark(mr);
	leave();
	return result;
}

EXPORT int ibv_dereg_mr(struct ibv_mr *mr)
{
	return DESTROY(OBJECT_OF(mr), NEXT(ibv_dereg_mr)(mr));
}

static struct ibv_mw *alloc_mw(struct ibv_pd *pd, enum ibv_mw_type type)
{
	return ADD(MW, context_find(pd->context)->ops.alloc_mw(pd, type));
}

static int dealloc_mw(struct ibv_mw *mw)
{
	return DESTROY(OBJECT_OF(mw), context_find(mw->context)->ops.dealloc_mw(mw));
}

static bool is_roce(struct ibv_context *ibv, __u8 number)
{
	struct ibv_port_attr port = {};

	return ibv->device->transport_type == IBV_TRANSPORT_IB &&
	       !verbs_get_ctx(ibv)->query_port(ibv, number, &port, sizeof(port)) &&
	       port.link_layer == IBV_LINK_LAYER_ETHERNET;
}

/* The core refuses such an address before the driver is asked, and so nothing explains it. */
static void explain_address(struct ibv_context *ibv, const struct ibv_ah_attr *address,
			    __u32 qp_num)
{
	const struct stack *stack;
	int error = errno;

	if (checked(ibv) && !address->is_global && is_roce(ibv, address->port_num)) {
		stack = stack_here();
		enter();
		tell(&(struct blame){
			LID_ONLY, qp_num, .titles[ORIGIN] = "given by", .stacks[ORIGIN] = stack
		     }, "an address has a LID and no GRH, but the port is RoCE, which needs a GID");
		leave();
	}
	errno = error;
}

EXPORT struct ibv_ah *ibv_create_ah(struct ibv_pd *pd, struct ibv_ah_attr *attr)
{
	struct ibv_ah *ah = ADD(AH, NEXT(ibv_create_ah)(pd, attr));

	if (!ah && errno == EINVAL)
		explain_address(pd->context, attr, 0);
	return ah;
}

EXPORT int ibv_destroy_ah(struct ibv_ah *ah)
{
	return DESTROY(OBJECT_OF(ah), NEXT(ibv_destroy_ah)(ah));
}

/* A channel has no handle, so it takes its place in the table from the end. */
static __u32 handle_of_channel(const struct ibv_comp_channel *channel)
{
	return TABLE_WIDTH * TABLE_WIDTH - 1 - channel->fd;
}

EXPORT struct ibv_comp_channel *ibv_create_comp_channel(struct ibv_context *ibv)
{
	struct ibv_comp_channel *channel = NEXT_AT(ibv_create_comp_channel, "1.0")(ibv);

	if (channel && checked(ibv)) {
		enter_and_add(checked(ibv), CHANNEL, channel, handle_of_channel(channel));
		leave();
	}
	return channel;
}

EXPORT int ibv_destroy_comp_channel(struct ibv_comp_channel *channel)
{
	return DESTROY(object_find(channel->context, handle_of_channel(channel), channel),
		       NEXT_AT(ibv_destroy_comp_channel, "1.0")(channel));
}

static struct cq *add_cq(struct context *context, struct ibv_cq *ibv)
{
	struct cq *cq = enter_and_add(context, CQ, ibv, ibv->handle);

	cq->channel = ibv->channel;
	leave();
	return cq;
}

EXPORT struct ibv_cq *ibv_create_cq(struct ibv_context *context, int size, void *cq_context,
				    struct ibv_comp_channel *channel, int vector)
{
	struct ibv_cq *ibv = NEXT(ibv_create_cq)(context, size, cq_context, channel, vector);

	if (ibv && checked(context))
		add_cq(checked(context), ibv);
	return ibv;
}

static struct ibv_cq_ex *create_cq_ex(struct ibv_context *ibv, struct ibv_cq_init_attr_ex *attr)
{
	struct context *context = context_find(ibv);
	struct ibv_cq_ex *made = context->create_cq_ex(ibv, attr);
	struct cq *cq;

	if (!made)
		return NULL;
	cq = add_cq(context, ibv_cq_ex_to_cq(made));
	if (context->is_rxes)
		rxe_mend_cq(cq);
	if (context->is_checked)
		poll_take_over_cq(cq);
	return made;
}

EXPORT int ibv_destroy_cq(struct ibv_cq *cq)
{
	return DESTROY(OBJECT_OF(cq), NEXT(ibv_destroy_cq)(cq));
}

EXPORT struct ibv_srq *ibv_create_srq(struct ibv_pd *pd, struct ibv_srq_init_attr *attr)
{
	struct ibv_srq *ibv = NEXT(ibv_create_srq)(pd, attr);
	struct srq *srq;

	if (ibv && checked(ibv->context)) {
		srq = enter_and_add(checked(ibv->context), SRQ, ibv, ibv->handle);
		queue_init(&srq->receives);
		leave();
	}
	return ibv;
}

EXPORT int ibv_destroy_srq(struct ibv_srq *srq)
{
	return DESTROY(OBJECT_OF(srq), NEXT(ibv_destroy_srq)(srq));
}

static struct qp *add_qp(struct context *context, struct ibv_qp *ibv, bool signals_all)
{
	struct qp *qp = enter_and_add(context, QP, ibv, ibv->handle);
	bool has_queues = ibv->qp_type != IBV_QPT_XRC_RECV;

	object_index(&qp->object, ibv->qp_num);
	qp->type = ibv->qp_type;
	qp->signals_all = signals_all;
	queue_init(&qp->sends);
	queue_init(&qp->receives);
	if (has_queues && ibv->send_cq)
		qp->send_cq = OBJECT_OF(ibv->send_cq);
	has_queues &= ibv->qp_type != IBV_QPT_XRC_SEND;
	if (has_queues && ibv->recv_cq)
		qp->recv_cq = OBJECT_OF(ibv->recv_cq);
	if (has_queues && ibv->srq)
		qp->srq = OBJECT_OF(ibv->srq);
	if (qp->send_cq)
		LIST_INSERT_HEAD(&qp->send_cq->senders, qp, sender);
	if (qp->recv_cq)
		LIST_INSERT_HEAD(&qp->recv_cq->receivers, qp, receiver);
	leave();
	if (qp->send_cq)
		observer_tell_poll(ibv->qp_num);
	return qp;
}

EXPORT struct ibv_qp *ibv_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *attr)
{
	struct ibv_qp *ibv = NEXT(ibv_create_qp)(pd, attr);

	if (ibv && checked(ibv->context))
		add_qp(checked(ibv->context), ibv, attr->sq_sig_all);
	return ibv;
}

static struct ibv_qp *create_qp_ex(struct ibv_context *ibv, struct ibv_qp_init_attr_ex *attr)
{
	bool has_batches = attr->comp_mask & IBV_QP_INIT_ATTR_SEND_OPS_FLAGS;
	struct context *context = context_find(ibv);
	struct ibv_qp *made = context->create_qp_ex(ibv, attr);
	struct qp *qp;

	if (!made)
		return NULL;
	if (has_batches && context->is_rxes)
		rxe_mend_qp((struct ibv_qp_ex *)made);
	if (context->is_checked) {
		qp = add_qp(context, made, attr->sq_sig_all);
		if (has_batches)
			batch_take_over(qp, attr->send_ops_flags);
	}
	return made;
}

EXPORT int ibv_modify_qp(struct ibv_qp *ibv, struct ibv_qp_attr *attr, int mask)
{
	int result = NEXT(ibv_modify_qp)(ibv, attr, mask);
	struct qp *qp = OBJECT_OF(ibv);

	if (result == EINVAL && mask & IBV_QP_AV)
		explain_address(ibv->context, &attr->ah_attr, ibv->qp_num);
	if (!qp || result || !(mask & IBV_QP_STATE))
		return result;
	enter();
	if (attr->qp_state == IBV_QPS_RESET)
		qp_reset(qp);
	else if (attr->qp_state == IBV_QPS_ERR)
		qp_fail(qp);
	else
		qp->has_left_reset = true;
	leave();
	return 0;
}

EXPORT int ibv_destroy_qp(struct ibv_qp *qp)
{
	return DESTROY(OBJECT_OF(qp), NEXT(ibv_destroy_qp)(qp));
}

static void take_over(struct ibv_context *ibv, bool is_checked)
{
	bool is_rxes = module_is(ibv->ops.post_send, "librxe");
	bool marks_keys = is_checked && is_wanted(WRONG_KEY, NULL);
	struct verbs_context *verbs = verbs_get_ctx(ibv);
	struct context *context;

	if (!verbs || (!is_checked && !is_rxes))
		return;
	if (is_rxes)
		adapter_take_over(ibv);
	enter();
	context = context_add(ibv);
	context->is_checked = is_checked;
	context->is_rxes = is_rxes;
	context->marks_keys = marks_keys;
	context->ops = ibv->ops;
	context->create_cq_ex = verbs->create_cq_ex;
	context->create_qp_ex = verbs->create_qp_ex;
	context->advise_mr = verbs->advise_mr;
	leave();
	verbs->create_cq_ex = create_cq_ex;
	verbs->create_qp_ex = create_qp_ex;
	if (is_checked) {
		ibv->ops.alloc_mw = alloc_mw;
		ibv->ops.dealloc_mw = dealloc_mw;
		post_take_over(ibv);
		poll_take_over(ibv);
	}
}

/* The driver counts the opening if the device is one of its own, and is strict for us. */
EXPORT struct ibv_context *ibv_open_device(struct ibv_device *device)
{
	typeof(ibv_open_device) *next = NEXT(ibv_open_device);
	struct ibv_context *ibv;
	__u32 openings;
	bool is_checked;

	opening_lock();
	observer_open();
	openings = observer_openings();
	ibv = next(device);
	is_checked = observer_openings() != openings;
	opening_unlock();
	if (ibv)
		take_over(ibv, is_checked);
	return ibv;
}

EXPORT int ibv_close_device(struct ibv_context *ibv)
{
	struct context *context = context_find(ibv);

	if (context) {
		enter();
		objects_review(context);
		context_remove(context);
		leave();
	}
	return NEXT(ibv_close_device)(ibv);
}
