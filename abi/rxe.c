// SPDX-License-Identifier: GPL-2.0
/* rxe's rings, receives, completions and replies to commands. */

#include <rdma/rdma_user_rxe.h>
#include <rdma/uverbs_ioctl.h>

#include "abi/rxe.h"

/*
 * The provider hands a ring's entry to the program as it is, and libibverbs has
 * another bit for this flag than the kernel.
 */
#define LB_IBV_WC_WITH_INV BIT(3)

/*
 * RoCE has no service level in a completion. ConnectX adapters give user space
 * the packet's type there instead, and UCX relies on it.
 */
#define LB_SL_ROCE_V2_IPV6	0x9
#define LB_SL_ROCE_V2_IPV4	0xa

static_assert(sizeof(struct rxe_sge) == sizeof(struct ib_sge));
static_assert(sizeof(struct rxe_create_cq_resp) == sizeof(struct rxe_resize_cq_resp));

size_t lb_rxe_ring_header_size(void)
{
	return sizeof(struct rxe_queue_buf);
}

struct lb_ring_parts lb_rxe_ring_format(void *memory, u32 mask, u8 shift)
{
	struct rxe_queue_buf *buf = memory;

	buf->log2_elem_size = shift;
	buf->index_mask = mask;
	return (struct lb_ring_parts) { &buf->producer_index, &buf->consumer_index, buf->data };
}

size_t lb_rxe_recv_size(u32 max_sge)
{
	return sizeof(struct rxe_recv_wqe) + max_sge * sizeof(struct rxe_sge);
}

void lb_rxe_read_recv(struct lb_recv *recv, const void *slot, u32 max_sge)
{
	const struct rxe_recv_wqe *from = slot;
	u32 num_sge = READ_ONCE(from->dma.num_sge);

	recv->wr_id = READ_ONCE(from->wr_id);
	recv->malformed = num_sge > max_sge;
	recv->num_sge = recv->malformed ? 0 : num_sge;
	memcpy(recv->sge, from->dma.sge, recv->num_sge * sizeof(*recv->sge));
	/* From here on, the compiler must read the copy and not the slot. */
	barrier();
	recv->length = lb_sge_total(recv->sge, recv->num_sge);
}

size_t lb_rxe_wc_size(void)
{
	return sizeof(struct ib_uverbs_wc);
}

static u8 lb_packet_type(const struct ib_wc *wc)
{
	if (!(wc->wc_flags & IB_WC_WITH_NETWORK_HDR_TYPE) ||
	    wc->network_hdr_type == RDMA_NETWORK_ROCE_V1)
		return 0;
	return wc->network_hdr_type == RDMA_NETWORK_IPV4 ? LB_SL_ROCE_V2_IPV4 : LB_SL_ROCE_V2_IPV6;
}

/* Every byte is written, from nothing but what the program may see. */
void lb_rxe_write_wc(void *slot, const struct ib_wc *wc)
{
	u32 flags = wc->wc_flags & (IB_WC_GRH | IB_WC_WITH_IMM);

	if (wc->wc_flags & IB_WC_WITH_INVALIDATE)
		flags |= LB_IBV_WC_WITH_INV;

	*(struct ib_uverbs_wc *)slot = (struct ib_uverbs_wc) {
		.wr_id = wc->wr_id,
		.status = wc->status,
		.opcode = wc->opcode,
		.vendor_err = wc->vendor_err,
		.byte_len = wc->byte_len,
		.ex.invalidate_rkey = wc->ex.invalidate_rkey,
		.qp_num = wc->qp->qp_num,
		.src_qp = wc->src_qp,
		.wc_flags = flags,
		.sl = lb_packet_type(wc),
		.port_num = wc->port_num,
	};
}

static struct mminfo lb_mminfo(struct lb_mapping ring)
{
	return (struct mminfo) { .offset = ring.offset, .size = ring.size };
}

int lb_rxe_tell_ah(struct ib_udata *udata, u32 ah_num)
{
	struct rxe_create_ah_resp resp = { .ah_num = ah_num };

	return ib_respond_udata(udata, resp);
}

/* For a new CQ or a resized one. */
int lb_rxe_tell_cq(struct ib_udata *udata, struct lb_mapping ring)
{
	struct rxe_create_cq_resp resp = { .mi = lb_mminfo(ring) };

	return ib_respond_udata(udata, resp);
}

int lb_rxe_tell_qp(struct ib_udata *udata, struct lb_mapping sq, struct lb_mapping rq)
{
	struct rxe_create_qp_resp resp = { .rq_mi = lb_mminfo(rq), .sq_mi = lb_mminfo(sq) };

	return ib_respond_udata(udata, resp);
}

int lb_rxe_tell_srq(struct ib_udata *udata, struct lb_mapping ring)
{
	struct rxe_create_srq_resp resp = { .mi = lb_mminfo(ring) };

	return ib_respond_udata(udata, resp);
}

/* This command has no response, so the provider passes an address. */
int lb_rxe_tell_resized_srq(struct ib_udata *udata, struct lb_mapping ring)
{
	struct mminfo info = lb_mminfo(ring);
	struct rxe_modify_srq_cmd cmd;

	if (udata->inlen < sizeof(cmd))
		return -EINVAL;
	if (ib_copy_from_udata(&cmd, udata, sizeof(cmd)) ||
	    copy_to_user(u64_to_user_ptr(cmd.mmap_info_addr), &info, sizeof(info)))
		return -EFAULT;
	return 0;
}
