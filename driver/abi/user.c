// SPDX-License-Identifier: GPL-2.0

#include "abi/user.h"

/*
 * A provider hands a ring's entry to the program as it is, and libibverbs has
 * another bit for this flag than the kernel.
 */
#define LB_IBV_WC_WITH_INV BIT(3)

/*
 * RoCE has no service level in a completion. ConnectX adapters give user space
 * the packet's type there instead, and UCX relies on it.
 */
#define LB_SL_ROCE_V2_IPV6	0x9
#define LB_SL_ROCE_V2_IPV4	0xa

struct lb_ring_parts lb_ring_format(struct lb_ring_header *header, u32 mask, u8 shift)
{
	header->slot_shift = shift;
	header->mask = mask;
	return (struct lb_ring_parts) {
		&header->producer, &header->consumer, &header->wanted, &header->arming,
		header->slots
	};
}

static u8 lb_packet_type(const struct ib_wc *wc)
{
	if (!(wc->wc_flags & IB_WC_WITH_NETWORK_HDR_TYPE))
		return 0;
	return wc->network_hdr_type == RDMA_NETWORK_IPV4 ? LB_SL_ROCE_V2_IPV4 :
	       wc->network_hdr_type == RDMA_NETWORK_IPV6 ? LB_SL_ROCE_V2_IPV6 : 0;
}

/* Writes every byte of the slot, and only with data that the program may see. */
void lb_write_completion(struct lb_completion_slot *slot, const struct ib_wc *wc, bool stamped)
{
	u32 flags = wc->wc_flags & (IB_WC_GRH | IB_WC_WITH_IMM);

	if (wc->wc_flags & IB_WC_WITH_INVALIDATE)
		flags |= LB_IBV_WC_WITH_INV;

	slot->wc = (struct ib_uverbs_wc) {
		.wr_id = wc->wr_id,
		.status = wc->status,
		.opcode = wc->opcode,
		.vendor_err = wc->vendor_err,
		.byte_len = wc->byte_len,
		.ex.invalidate_rkey = wc->ex.invalidate_rkey,
		.qp_num = wc->qp->qp_num,
		.src_qp = wc->src_qp,
		.wc_flags = flags,
		.slid = wc->slid,
		.sl = wc->sl | lb_packet_type(wc),
		.port_num = wc->port_num,
	};
	if (unlikely(stamped)) {
		slot->clock_ns = lb_completion_clock();
		slot->wall_ns = ktime_get_real_ns();
	}
}

int lb_tell_ah(struct ib_udata *udata, u32 ah_num)
{
	struct lb_create_ah_resp resp = { .ah_num = ah_num };

	return ib_respond_udata(udata, resp);
}

int lb_tell_cq(struct ib_udata *udata, struct lb_ring_location ring)
{
	struct lb_cq_resp resp = { .ring = ring };

	return ib_respond_udata(udata, resp);
}

int lb_tell_qp(struct ib_udata *udata, struct lb_ring_location sq, struct lb_ring_location rq)
{
	struct lb_create_qp_resp resp = { .recv_ring = rq, .send_ring = sq };

	return ib_respond_udata(udata, resp);
}

int lb_tell_srq(struct ib_udata *udata, struct lb_ring_location ring, u32 srq_num)
{
	struct lb_create_srq_resp resp = { .ring = ring, .srq_num = srq_num };

	return ib_respond_udata(udata, resp);
}

int lb_tell_resized_srq(struct ib_udata *udata, struct lb_ring_location ring)
{
	struct lb_modify_srq_cmd cmd;

	if (udata->inlen < sizeof(cmd))
		return -EINVAL;
	if (ib_copy_from_udata(&cmd, udata, sizeof(cmd)) ||
	    copy_to_user(u64_to_user_ptr(cmd.location_addr), &ring, sizeof(ring)))
		return -EFAULT;
	return 0;
}
