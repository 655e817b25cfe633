// SPDX-License-Identifier: GPL-2.0
/* The ibv_wr_*() calls of a checked QP. Its @posting is held from a batch's start to its end. */
#include "objects.h"

/* Our header may be older than these two, and so may the provider's table. */
#define WITH_FLUSH		0x800
#define WITH_ATOMIC_WRITE	0x1000
#define OPCODE_OTHER		IBV_WR_LOCAL_INV

struct newer_calls {
	void (*wr_atomic_write)(struct ibv_qp_ex *qp, __u32 rkey, uint64_t addr, const void *value);
	void (*wr_flush)(struct ibv_qp_ex *qp, __u32 rkey, uint64_t addr, size_t length, __u8 type,
			 __u8 level);
};

struct batch {
	struct ibv_qp_ex provider;
	struct newer_calls newer;
	struct requests requests;
	size_t count;
	int cancel_state;
	/* The request that is being built, if there is a @stack. */
	struct stack *stack;
	struct posted posted;
	struct ibv_sge sges[MOST_SGES];
};

static struct qp *qp_of(struct ibv_qp_ex *ibv)
{
	return OBJECT_OF(&ibv->qp_base);
}

static struct batch *batch_of(struct ibv_qp_ex *ibv)
{
	return qp_of(ibv)->batch;
}

static void end_request(struct batch *batch)
{
	struct request *request;

	if (!batch->stack)
		return;
	request = request_new(batch->stack, &batch->posted);
	TAILQ_INSERT_TAIL(&batch->requests, request, node);
	batch->count++;
	batch->stack = NULL;
}

static struct batch *begin(struct ibv_qp_ex *ibv, int opcode, __u32 rkey)
{
	struct batch *batch = batch_of(ibv);

	end_request(batch);
	batch->stack = stack_here();
	batch->posted = (struct posted){
		ibv->wr_id, opcode, ibv->wr_flags & ~IBV_SEND_INLINE, rkey, 0, batch->sges
	};
	return batch;
}

static void wr_start(struct ibv_qp_ex *ibv)
{
	struct qp *qp = qp_of(ibv);
	int cancel_state = posting_begin(&qp->sends);

	qp->batch->cancel_state = cancel_state;
	qp->batch->count = 0;
	TAILQ_INIT(&qp->batch->requests);
	qp->batch->provider.wr_start(ibv);
}

static int wr_complete(struct ibv_qp_ex *ibv)
{
	struct qp *qp = qp_of(ibv);
	struct batch *batch = qp->batch;
	int result;

	end_request(batch);
	post_note(&qp->sends, qp, &batch->requests);
	result = batch->provider.wr_complete(ibv);
	post_conclude(&qp->sends, qp, result ? batch->count : 0);
	posting_end(&qp->sends, batch->cancel_state);
	return result;
}

static void wr_abort(struct ibv_qp_ex *ibv)
{
	struct qp *qp = qp_of(ibv);
	struct batch *batch = qp->batch;
	struct request *request;

	batch->stack = NULL;
	while ((request = TAILQ_FIRST(&batch->requests))) {
		TAILQ_REMOVE(&batch->requests, request, node);
		free(request);
	}
	batch->provider.wr_abort(ibv);
	posting_end(&qp->sends, batch->cancel_state);
}

static void wr_atomic_cmp_swp(struct ibv_qp_ex *ibv, __u32 rkey, uint64_t addr, uint64_t compare,
			      uint64_t swap)
{
	struct batch *batch = begin(ibv, IBV_WR_ATOMIC_CMP_AND_SWP, rkey);

	batch->provider.wr_atomic_cmp_swp(ibv, key_reveal(rkey), addr, compare, swap);
}

static void wr_atomic_fetch_add(struct ibv_qp_ex *ibv, __u32 rkey, uint64_t addr, uint64_t add)
{
	struct batch *batch = begin(ibv, IBV_WR_ATOMIC_FETCH_AND_ADD, rkey);

	batch->provider.wr_atomic_fetch_add(ibv, key_reveal(rkey), addr, add);
}

static void wr_bind_mw(struct ibv_qp_ex *ibv, struct ibv_mw *mw, __u32 rkey,
		       const struct ibv_mw_bind_info *info)
{
	struct ibv_mr mr;
	struct ibv_mw_bind_info revealed = bind_info_reveal(info, &mr);

	begin(ibv, IBV_WR_BIND_MW, 0)->provider.wr_bind_mw(ibv, mw, rkey, &revealed);
}

static void wr_local_inv(struct ibv_qp_ex *ibv, __u32 rkey)
{
	begin(ibv, IBV_WR_LOCAL_INV, 0)->provider.wr_local_inv(ibv, key_reveal(rkey));
}

static void wr_rdma_read(struct ibv_qp_ex *ibv, __u32 rkey, uint64_t addr)
{
	begin(ibv, IBV_WR_RDMA_READ, rkey)->provider.wr_rdma_read(ibv, key_reveal(rkey), addr);
}

static void wr_rdma_write(struct ibv_qp_ex *ibv, __u32 rkey, uint64_t addr)
{
	begin(ibv, IBV_WR_RDMA_WRITE, rkey)->provider.wr_rdma_write(ibv, key_reveal(rkey), addr);
}

static void wr_rdma_write_imm(struct ibv_qp_ex *ibv, __u32 rkey, uint64_t addr, __be32 imm)
{
	struct batch *batch = begin(ibv, IBV_WR_RDMA_WRITE_WITH_IMM, rkey);

	batch->provider.wr_rdma_write_imm(ibv, key_reveal(rkey), addr, imm);
}

static void wr_send(struct ibv_qp_ex *ibv)
{
	begin(ibv, IBV_WR_SEND, 0)->provider.wr_send(ibv);
}

static void wr_send_imm(struct ibv_qp_ex *ibv, __be32 imm)
{
	begin(ibv, IBV_WR_SEND_WITH_IMM, 0)->provider.wr_send_imm(ibv, imm);
}

static void wr_send_inv(struct ibv_qp_ex *ibv, __u32 rkey)
{
	begin(ibv, IBV_WR_SEND_WITH_INV, 0)->provider.wr_send_inv(ibv, rkey);
}

static void wr_atomic_write(struct ibv_qp_ex *ibv, __u32 rkey, uint64_t addr, const void *value)
{
	begin(ibv, OPCODE_OTHER, rkey)->newer.wr_atomic_write(ibv, key_reveal(rkey), addr, value);
}

static void wr_flush(struct ibv_qp_ex *ibv, __u32 rkey, uint64_t addr, size_t length, __u8 type,
		     __u8 level)
{
	begin(ibv, OPCODE_OTHER, rkey)->newer.wr_flush(ibv, key_reveal(rkey), addr, length, type,
						       level);
}

static void wr_set_sge_list(struct ibv_qp_ex *ibv, size_t count, const struct ibv_sge *sges)
{
	struct batch *batch = batch_of(ibv);
	struct ibv_sge copy[MOST_SGES];

	batch->posted.count = count <= MOST_SGES ? count : 0;
	for (int i = 0; i < batch->posted.count; i++)
		batch->sges[i] = sges[i];
	batch->provider.wr_set_sge_list(ibv, count, sges_reveal(sges, count, copy));
}

static void wr_set_sge(struct ibv_qp_ex *ibv, __u32 lkey, uint64_t addr, __u32 length)
{
	struct batch *batch = batch_of(ibv);

	batch->posted.count = 1;
	batch->sges[0] = (struct ibv_sge){ addr, length, lkey };
	batch->provider.wr_set_sge(ibv, key_reveal(lkey), addr, length);
}

/* The provider copies the bytes at once, so a guard on them must go now. */
static struct batch *note_inline(struct ibv_qp_ex *ibv, size_t count,
				 const struct ibv_data_buf *list)
{
	struct batch *batch = batch_of(ibv);

	batch->posted.flags |= IBV_SEND_INLINE;
	batch->posted.count = 0;
	enter();
	for (size_t i = 0; i < count; i++) {
		loans_read(list[i].addr, list[i].length);
		if (list[i].length) {
			batch->posted.count = 1;
			batch->sges[0] = (struct ibv_sge){ (__u64)list[i].addr, list[i].length, 0 };
		}
	}
	leave();
	return batch;
}

static void wr_set_inline_data(struct ibv_qp_ex *ibv, void *addr, size_t length)
{
	struct batch *batch = note_inline(ibv, 1, &(struct ibv_data_buf){ addr, length });

	batch->provider.wr_set_inline_data(ibv, addr, length);
}

static void wr_set_inline_data_list(struct ibv_qp_ex *ibv, size_t count,
				    const struct ibv_data_buf *list)
{
	note_inline(ibv, count, list)->provider.wr_set_inline_data_list(ibv, count, list);
}

void batch_take_over(struct qp *qp, __u64 send_ops)
{
	struct ibv_qp_ex *ibv = qp->object.ibv;
	size_t older = offsetof(struct ibv_qp_ex, wr_abort) + sizeof(ibv->wr_abort);
	struct newer_calls *newer = (void *)((char *)ibv + older);

	qp->batch = allocate(sizeof(*qp->batch));
	memcpy(&qp->batch->provider, ibv, older);
	ibv->wr_start = wr_start;
	ibv->wr_complete = wr_complete;
	ibv->wr_abort = wr_abort;
	ibv->wr_atomic_cmp_swp = wr_atomic_cmp_swp;
	ibv->wr_atomic_fetch_add = wr_atomic_fetch_add;
	ibv->wr_bind_mw = wr_bind_mw;
	ibv->wr_local_inv = wr_local_inv;
	ibv->wr_rdma_read = wr_rdma_read;
	ibv->wr_rdma_write = wr_rdma_write;
	ibv->wr_rdma_write_imm = wr_rdma_write_imm;
	ibv->wr_send = wr_send;
	ibv->wr_send_imm = wr_send_imm;
	ibv->wr_send_inv = wr_send_inv;
	ibv->wr_set_sge = wr_set_sge;
	ibv->wr_set_sge_list = wr_set_sge_list;
	ibv->wr_set_inline_data = wr_set_inline_data;
	ibv->wr_set_inline_data_list = wr_set_inline_data_list;
	if (send_ops & WITH_ATOMIC_WRITE) {
		qp->batch->newer.wr_atomic_write = newer->wr_atomic_write;
		newer->wr_atomic_write = wr_atomic_write;
	}
	if (send_ops & WITH_FLUSH) {
		qp->batch->newer.wr_flush = newer->wr_flush;
		newer->wr_flush = wr_flush;
	}
}
