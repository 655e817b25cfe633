// SPDX-License-Identifier: GPL-2.0
/* The tables of contexts and objects, and what is left in them at the end. */
#include <search.h>

#include "objects.h"

#define RECENT 64

static const struct {
	const char *name;
	size_t size;
} types[] = {
	[PD] = { "PD", sizeof(struct object) },
	[MR] = { "MR", sizeof(struct mr) },
	[MW] = { "window", sizeof(struct object) },
	[AH] = { "AH", sizeof(struct object) },
	[CQ] = { "CQ", sizeof(struct cq) },
	[QP] = { "QP", sizeof(struct qp) },
	[SRQ] = { "SRQ", sizeof(struct srq) },
	[CHANNEL] = { "completion channel", sizeof(struct object) },
};

/* Contexts are never freed, but used again. */
static struct context *contexts;
/* Trees of the MRs by key, and of the QPs by number. */
static void *numbered[CHANNEL];
/* What was last found in them. */
static struct object *recent[CHANNEL][RECENT];

struct context *context_find(const struct ibv_context *ibv)
{
	struct context *context = PEEK(contexts);

	while (context && PEEK(context->ibv) != ibv)
		context = context->next;
	return context;
}

struct context *context_add(struct ibv_context *ibv)
{
	struct context *context = context_find(ibv);

	/* Its closing has gone past us. */
	if (context)
		context_remove(context);
	context = context_find(NULL);
	if (!context) {
		context = allocate(sizeof(*context));
		context->next = contexts;
		POKE(contexts, context);
	}
	POKE(context->ibv, ibv);
	return context;
}

void context_remove(struct context *context)
{
	while (!LIST_EMPTY(&context->objects))
		object_remove(LIST_FIRST(&context->objects));
	POKE(context->ibv, NULL);
}

static struct object **slot_of(const struct context *context, __u32 handle)
{
	struct object **row = NULL;

	if (context && handle < TABLE_WIDTH * TABLE_WIDTH)
		row = PEEK(context->table[handle / TABLE_WIDTH]);
	return row ? row + handle % TABLE_WIDTH : NULL;
}

void *object_find(const struct ibv_context *context, __u32 handle, const void *ibv)
{
	struct object **slot = slot_of(context_find(context), handle);
	struct object *object = slot ? PEEK(*slot) : NULL;

	return object && object->ibv == ibv ? object : NULL;
}

/* Another thread may be about to remove an object that had the same handle. */
void *object_add(struct context *context, enum type type, void *ibv, __u32 handle,
		 struct stack *made)
{
	struct object *object = allocate(types[type].size);

	*object = (struct object){
		.context = context, .ibv = ibv, .type = type, .handle = handle, .made = made,
	};
	LIST_INSERT_HEAD(&context->objects, object, node);
	if (handle >= TABLE_WIDTH * TABLE_WIDTH)
		return object;
	if (!slot_of(context, handle))
		POKE(context->table[handle / TABLE_WIDTH], allocate(TABLE_WIDTH * sizeof(object)));
	POKE(*slot_of(context, handle), object);
	return object;
}

static int compare_numbers(const void *a, const void *b)
{
	__u32 first = ((const struct object *)a)->number;
	__u32 second = ((const struct object *)b)->number;

	return (first > second) - (first < second);
}

static struct object **recent_slot(enum type type, __u32 number)
{
	return &recent[type][(number ^ number >> 8) % RECENT];
}

void object_index(struct object *object, __u32 number)
{
	struct object **found;

	object->number = number;
	*recent_slot(object->type, number) = NULL;
	found = tsearch(object, &numbered[object->type], compare_numbers);
	if (found)
		*found = object;
}

static void *find_number(enum type type, __u32 number)
{
	struct object **slot = recent_slot(type, number), **found;

	if (*slot && (*slot)->number == number)
		return *slot;
	found = tfind(&(struct object){ .number = number }, &numbered[type], compare_numbers);
	*slot = found ? *found : NULL;
	return *slot;
}

struct mr *mr_find(__u32 key)
{
	return find_number(MR, key);
}

struct qp *qp_find(__u32 number)
{
	return find_number(QP, number);
}

static void unlink_qp(struct qp *qp)
{
	qp_reset(qp);
	if (qp->send_cq)
		LIST_REMOVE(qp, sender);
	if (qp->recv_cq)
		LIST_REMOVE(qp, receiver);
	free(qp->batch);
}

/* The newest objects go first when a context does, and so QPs before their CQs and SRQs. */
void object_remove(struct object *object)
{
	struct object **slot = slot_of(object->context, object->handle);

	if (object->type == QP)
		unlink_qp((struct qp *)object);
	else if (object->type == SRQ)
		queue_clear(&((struct srq *)object)->receives);
	else if (object->type == CQ)
		events_forget((struct cq *)object);
	if (object->number && find_number(object->type, object->number) == object) {
		tdelete(object, &numbered[object->type], compare_numbers);
		*recent_slot(object->type, object->number) = NULL;
	}
	if (slot && *slot == object)
		POKE(*slot, NULL);
	LIST_REMOVE(object, node);
	free(object);
}

static void review(struct object *object)
{
	struct blame blame = { LEAK, .titles[ORIGIN] = "made by", .stacks[ORIGIN] = object->made };
	const char *name = types[object->type].name;
	__u64 left = object->made->left;

	if (object->refused) {
		blame.kind = DESTROY_FAILED;
		blame.titles[MISTAKE] = "tried by";
		blame.stacks[MISTAKE] = object->refused;
		tell(&blame,
		     "the %s was still in use, so its destruction failed with EBUSY, and was never repeated",
		     name);
	} else if (left) {
		object->made->left = 0;
		tell(&blame, "%llu %s%s never destroyed", left, name,
		     left == 1 ? " was" : "s were");
	}
}

static void count(struct object *object)
{
	object->made->left += !object->refused;
}

static void disown(struct object *object)
{
	object->made = NULL;
}

static void visit_made(const struct context *only, void (*visit)(struct object *object))
{
	struct object *object;

	for (struct context *context = contexts; context; context = context->next) {
		if (only && context != only)
			continue;
		for (object = LIST_FIRST(&context->objects); object;
		     object = LIST_NEXT(object, node))
			if (object->made)
				visit(object);
	}
}

void objects_review(const struct context *context)
{
	visit_made(context, count);
	visit_made(context, review);
}

void objects_disown(void)
{
	visit_made(NULL, disown);
}
