// SPDX-License-Identifier: GPL-2.0
/*
 * The part of a profile that user space has to play, where the provider is rxe's and knows of
 * none. These take the place of that provider's functions, below all else in this library.
 */
#include <ctype.h>
#include <stdio.h>
#include <infiniband/verbs.h>
#include <rdma/loopback-abi.h>

#include "../../provider/ask.h"
#include "../guest/cluster.h"
#include "preload.h"

/* Every context of that provider has the same. */
static struct verbs_context rxes;

static struct ibv_cq_ex *create_cq_ex(struct ibv_context *ibv, struct ibv_cq_init_attr_ex *attr)
{
	errno = lb_ask(ibv->cmd_fd, LB_ASK_CREATE_CQ_EX, attr->wc_flags, NULL);
	return errno ? NULL : rxes.create_cq_ex(ibv, attr);
}

static struct ibv_qp *create_qp_ex(struct ibv_context *ibv, struct ibv_qp_init_attr_ex *attr)
{
	if (attr->comp_mask & IBV_QP_INIT_ATTR_SEND_OPS_FLAGS) {
		errno = lb_ask(ibv->cmd_fd, LB_ASK_CREATE_QP_EX, attr->send_ops_flags, NULL);
		if (errno)
			return NULL;
	}
	return rxes.create_qp_ex(ibv, attr);
}

static bool is_atomic(const struct ibv_send_wr *wr)
{
	return wr->opcode == IBV_WR_ATOMIC_CMP_AND_SWP || wr->opcode == IBV_WR_ATOMIC_FETCH_AND_ADD;
}

/* What comes before an atomic operation is posted, from copies, as the list is the program's. */
static int post_send(struct ibv_qp *qp, struct ibv_send_wr *list, struct ibv_send_wr **bad_wr)
{
	struct ibv_send_wr *atomic = list, *unused;

	while (atomic && !is_atomic(atomic))
		atomic = atomic->next;
	if (!atomic)
		return rxes.context.ops.post_send(qp, list, bad_wr);

	for (*bad_wr = list; *bad_wr != atomic; *bad_wr = (*bad_wr)->next) {
		struct ibv_send_wr alone = **bad_wr;
		int result;

		alone.next = NULL;
		result = rxes.context.ops.post_send(qp, &alone, &unused);
		if (result)
			return result;
	}
	return lb_ask(qp->context->cmd_fd, LB_ASK_POST_ATOMIC, 0, NULL);
}

static int modify_cq(struct ibv_cq *cq, struct ibv_modify_cq_attr *attr)
{
	struct ib_uverbs_ex_modify_cq command = {
		.cq_handle = cq->handle,
		.attr_mask = attr->attr_mask,
		.attr = { attr->moderate.cq_count, attr->moderate.cq_period },
	};

	return lb_write_command(cq->context->cmd_fd, IB_USER_VERBS_EX_CMD_MODIFY_CQ,
				(struct lb_command_part){ &command, sizeof(command), 0 },
				(struct lb_command_part){});
}

static int query_device(struct ibv_context *ibv, const struct ibv_query_device_ex_input *input,
			struct ibv_device_attr_ex *attr, size_t size)
{
	int result = rxes.query_device_ex(ibv, input, attr, size);

	/* A program that was built for an older libibverbs has a shorter structure. */
	if (!result && size > offsetof(struct ibv_device_attr_ex, cq_mod_caps))
		attr->cq_mod_caps = (struct ibv_cq_moderation_caps){
			LB_MAX_CQ_COUNT, LB_MAX_CQ_PERIOD_US
		};
	return result;
}

/* A device of rxe itself refuses the question, or leaves the answer 0. */
void adapter_take_over(struct ibv_context *ibv)
{
	struct verbs_context *verbs = verbs_get_ctx(ibv);
	uint64_t flags;

	lb_ask(ibv->cmd_fd, LB_ASK_FLAGS, 0, &flags);
	if (flags & LB_CONTEXT_MUST_ASK) {
		POKE(rxes.create_cq_ex, verbs->create_cq_ex);
		verbs->create_cq_ex = create_cq_ex;
		POKE(rxes.create_qp_ex, verbs->create_qp_ex);
		verbs->create_qp_ex = create_qp_ex;
	}
	if (flags & LB_CONTEXT_LACKS_ATOMICS) {
		POKE(rxes.context.ops.post_send, verbs->context.ops.post_send);
		verbs->context.ops.post_send = post_send;
	}
	if (flags & LB_CONTEXT_MODERATES) {
		POKE(rxes.query_device_ex, verbs->query_device_ex);
		verbs->query_device_ex = query_device;
		verbs->modify_cq = modify_cq;
	}
}

/*
 * The kernel allows no two devices of one name. So where each node's is to have the same, only
 * programs see that. libibverbs keeps the kernel's name elsewhere, for its own use.
 */
EXPORT struct ibv_device **ibv_get_device_list(int *count)
{
	const char *name = getenv(NODE_DEVICE_ALIAS);
	size_t prefix = strcspn(NODE_DEVICE, "%");
	struct ibv_device **list;

	/* A program that looks for this symbol to learn if it has RDMA finds ours. */
	if (!has_libibverbs()) {
		errno = ENODEV;
		return NULL;
	}
	list = NEXT(ibv_get_device_list)(count);
	for (struct ibv_device **device = list; name && device && *device; device++)
		if (!strncmp((*device)->name, NODE_DEVICE, prefix) &&
		    isdigit((unsigned char)(*device)->name[prefix]))
			SET((*device)->name, name);
	return list;
}
