// SPDX-License-Identifier: GPL-2.0
/*
 * Mends rxe's provider, also outside a check.
 *
 * Its ibv_next_poll() runs past the last completion up to release 54. In every release, it
 * frees completions only at ibv_end_poll(), so that a strict send queue seems to overflow.
 * Its ibv_poll_cq() has neither fault and gives the same fields, so we poll by that.
 *
 * Up to release 63, its ibv_wr_set_inline_data_list() loses the length.
 */
#include "objects.h"

/* More than a QP of either driver takes, so the provider refuses what we could not gather. */
#define MOST_INLINE 1025

static struct cq *cq_of(struct ibv_cq_ex *ibv)
{
	return OBJECT_OF(ibv);
}

static int next_poll(struct ibv_cq_ex *ibv)
{
	struct cq *cq = cq_of(ibv);

	if (cq->object.context->ops.poll_cq(ibv_cq_ex_to_cq(ibv), 1, &cq->current) != 1)
		return ENOENT;
	ibv->wr_id = cq->current.wr_id;
	ibv->status = cq->current.status;
	return 0;
}

static void end_poll(struct ibv_cq_ex *ibv)
{
	pthread_mutex_unlock(&cq_of(ibv)->polling);
}

static int start_poll(struct ibv_cq_ex *ibv, struct ibv_poll_cq_attr *attr)
{
	int result;

	pthread_mutex_lock(&cq_of(ibv)->polling);
	result = next_poll(ibv);
	if (result)
		end_poll(ibv);
	return result;
}

static enum ibv_wc_opcode read_opcode(struct ibv_cq_ex *ibv)
{
	return cq_of(ibv)->current.opcode;
}

static __u32 read_vendor_err(struct ibv_cq_ex *ibv)
{
	return cq_of(ibv)->current.vendor_err;
}

static __u32 read_byte_len(struct ibv_cq_ex *ibv)
{
	return cq_of(ibv)->current.byte_len;
}

static __be32 read_imm_data(struct ibv_cq_ex *ibv)
{
	return cq_of(ibv)->current.imm_data;
}

static __u32 read_qp_num(struct ibv_cq_ex *ibv)
{
	return cq_of(ibv)->current.qp_num;
}

static __u32 read_src_qp(struct ibv_cq_ex *ibv)
{
	return cq_of(ibv)->current.src_qp;
}

static unsigned int read_wc_flags(struct ibv_cq_ex *ibv)
{
	return cq_of(ibv)->current.wc_flags;
}

static __u32 read_slid(struct ibv_cq_ex *ibv)
{
	return cq_of(ibv)->current.slid;
}

static __u8 read_sl(struct ibv_cq_ex *ibv)
{
	return cq_of(ibv)->current.sl;
}

static __u8 read_dlid_path_bits(struct ibv_cq_ex *ibv)
{
	return cq_of(ibv)->current.dlid_path_bits;
}

void rxe_mend_cq(struct cq *cq)
{
	struct ibv_cq_ex *ibv = cq->object.ibv;

	pthread_mutex_init(&cq->polling, NULL);
	ibv->start_poll = start_poll;
	ibv->next_poll = next_poll;
	ibv->end_poll = end_poll;
	ibv->read_opcode = read_opcode;
	ibv->read_vendor_err = read_vendor_err;
	ibv->read_byte_len = read_byte_len;
	ibv->read_imm_data = read_imm_data;
	ibv->read_qp_num = read_qp_num;
	ibv->read_src_qp = read_src_qp;
	ibv->read_wc_flags = read_wc_flags;
	ibv->read_slid = read_slid;
	ibv->read_sl = read_sl;
	ibv->read_dlid_path_bits = read_dlid_path_bits;
}

static void set_inline_data_list(struct ibv_qp_ex *qp, size_t count,
				 const struct ibv_data_buf *list)
{
	char gathered[MOST_INLINE];
	size_t length = 0;

	for (size_t i = 0; i < count; i++) {
		if (list[i].length >= sizeof(gathered) - length) {
			length = sizeof(gathered);
			break;
		}
		if (list[i].length)
			memcpy(gathered + length, list[i].addr, list[i].length);
		length += list[i].length;
	}
	ibv_wr_set_inline_data(qp, gathered, length);
}

void rxe_mend_qp(struct ibv_qp_ex *qp)
{
	qp->wr_set_inline_data_list = set_inline_data_list;
}
