// SPDX-License-Identifier: GPL-2.0
/*
 * The driver knows no adapter. It has only settings, and user space keeps the table of which
 * adapter has which.
 */

#include "abi/user.h"
#include "device/limits.h"
#include "profile/hooks.h"
#include "trace/explain.h"

/* The send queue of a ConnectX: its entries are whole blocks, and a header comes first. */
#define LB_SQ_BLOCK		64
#define LB_SQ_INLINE_HEADER	4

/* Neither is an opcode, and the bit that marks a receive is wrong in both. */
#define LB_SPOILT_SEND		0xff
#define LB_SPOILT_RECV		0x7f
#define LB_SPOILT_LENGTH	0xdeadbeef

/* Of libibverbs' IBV_WC_EX_WITH_* and IBV_QP_EX_WITH_* */
#define LB_CQ_FIELD_TIME	BIT(7)
#define LB_QP_OPS_ATOMIC	(BIT(5) | BIT(6))
#define LB_QP_OPS_BIND		BIT(8)
#define LB_QP_OPS_FLUSH		(BIT(11) | BIT(12))

void lb_profile_setup(struct ib_device *ibdev)
{
	static const struct ib_device_ops ops = { .modify_cq = lb_modify_cq };

	ib_set_device_ops(ibdev, &ops);
}

/* Take back what the device is set to lack. */
void lb_profile_advertise(struct ib_device *ibdev, struct ib_device_attr *attr)
{
	const u32 *has = to_lb_device(ibdev)->limits;

	if (!has[LB_HAS_ATOMICS]) {
		attr->atomic_cap = IB_ATOMIC_NONE;
		attr->masked_atomic_cap = IB_ATOMIC_NONE;
		attr->odp_caps.per_transport_caps.rc_odp_caps &= ~IB_ODP_SUPPORT_ATOMIC;
	}
	if (!has[LB_HAS_FLUSH]) {
		attr->device_cap_flags &= ~(IB_DEVICE_FLUSH_GLOBAL | IB_DEVICE_ATOMIC_WRITE);
		attr->odp_caps.per_transport_caps.rc_odp_caps &=
			~(IB_ODP_SUPPORT_FLUSH | IB_ODP_SUPPORT_ATOMIC_WRITE);
	}
	if (!has[LB_HAS_UC])
		attr->odp_caps.per_transport_caps.uc_odp_caps = 0;
	if (!has[LB_HAS_PAGING]) {
		attr->kernel_cap_flags &= ~IBK_ON_DEMAND_PAGING;
		attr->odp_caps = (struct ib_odp_caps) {};
	}
	if (!has[LB_HAS_SRQ] || !has[LB_HAS_SRQ_RESIZE])
		attr->device_cap_flags &= ~IB_DEVICE_SRQ_RESIZE;
	if (!has[LB_HAS_SRQ]) {
		attr->max_srq = 0;
		attr->max_srq_wr = 0;
		attr->max_srq_sge = 0;
	}
	if (!has[LB_HAS_WINDOWS]) {
		attr->device_cap_flags &= ~(IB_DEVICE_MEM_WINDOW | IB_DEVICE_MEM_WINDOW_TYPE_2B);
		attr->max_mw = 0;
	}
	if (!has[LB_HAS_MULTICAST]) {
		attr->max_mcast_grp = 0;
		attr->max_mcast_qp_attach = 0;
		attr->max_total_mcast_qp_attach = 0;
	}
}

static u64 lb_absent_qp_ops(const u32 *has)
{
	return (has[LB_HAS_ATOMICS] ? 0 : LB_QP_OPS_ATOMIC) |
	       (has[LB_HAS_WINDOWS] ? 0 : LB_QP_OPS_BIND) |
	       (has[LB_HAS_FLUSH] ? 0 : LB_QP_OPS_FLUSH);
}

u64 lb_profile_flags(struct ib_device *ibdev)
{
	const u32 *limits = to_lb_device(ibdev)->limits;
	u64 flags = 0;

	if (limits[LB_LIMIT_CQ_FIELDS] != LB_ALL_CQ_FIELDS || !limits[LB_HAS_QP_EX] ||
	    lb_absent_qp_ops(limits))
		flags |= LB_CONTEXT_MUST_ASK;
	if (!limits[LB_HAS_ATOMICS])
		flags |= LB_CONTEXT_LACKS_ATOMICS;
	if (!(limits[LB_LIMIT_CQ_FIELDS] & LB_CQ_FIELD_TIME))
		flags |= LB_CONTEXT_LACKS_CLOCK;
	if (limits[LB_HAS_MODERATION])
		flags |= LB_CONTEXT_MODERATES;
	return flags;
}

static int lb_check_cq_fields(struct lb_device *dev, u64 fields)
{
	u32 known = dev->limits[LB_LIMIT_CQ_FIELDS];

	if (!known)
		return lb_refuse(&dev->ibdev, -EOPNOTSUPP, "the device has no extended CQs%s",
				 dev->like);
	if (fields & ~(u64)known)
		return lb_refuse(&dev->ibdev, -EOPNOTSUPP,
				 "wc_flags is %#llx, and the device's extended CQs have only %#x%s",
				 fields, known, dev->like);
	return 0;
}

static int lb_check_qp_ops(struct lb_device *dev, u64 ops)
{
	u64 absent = ops & lb_absent_qp_ops(dev->limits);

	if (absent)
		return lb_refuse(&dev->ibdev, -EOPNOTSUPP,
				 "send_ops_flags has %#llx, which the device lacks%s", absent,
				 dev->like);
	return 0;
}

/* A query of the device may bring a struct lb_ask_cmd. */
int lb_profile_answer(struct ib_device *ibdev, struct ib_udata *udata)
{
	struct lb_ask_resp answer = { .flags = lb_profile_flags(ibdev) };
	struct lb_device *dev = to_lb_device(ibdev);
	struct lb_ask_cmd question;

	if (!udata || !udata->inlen)
		return 0;
	if (udata->inlen < sizeof(question))
		return -EINVAL;
	if (ib_copy_from_udata(&question, udata, sizeof(question)))
		return -EFAULT;
	if (question.reserved)
		return -EINVAL;

	switch (question.verb) {
	case LB_ASK_FLAGS:
		return ib_respond_udata(udata, answer);
	case LB_ASK_CREATE_CQ_EX:
		return lb_check_cq_fields(dev, question.argument);
	case LB_ASK_CREATE_QP_EX:
		return lb_check_feature(ibdev, LB_HAS_QP_EX) ?:
		       lb_check_qp_ops(dev, question.argument);
	case LB_ASK_POST_ATOMIC:
		return lb_check_feature(ibdev, LB_HAS_ATOMICS) ? -EINVAL : 0;
	default:
		return -EINVAL;
	}
}

/*
 * Where a send queue has a fixed number of bytes, larger entries make it shorter than the
 * device advertises. What is left of an entry's last block is room for inline data. The
 * caller has checked @init against the limits.
 */
int lb_profile_size_qp(struct ib_device *ibdev, struct ib_qp_init_attr *init, bool user)
{
	const struct lb_device *dev = to_lb_device(ibdev);
	u32 room = dev->limits[LB_LIMIT_SQ_BYTES], header, size;
	struct ib_qp_cap *cap = &init->cap;

	if (!room || !cap->max_send_wr)
		return 0;
	header = dev->limits[init->qp_type == IB_QPT_UD ? LB_LIMIT_UD_HEADER : LB_LIMIT_RC_HEADER];
	size = max_t(u32, max(cap->max_send_sge, 1U) * sizeof(struct ib_sge),
		     LB_SQ_INLINE_HEADER + cap->max_inline_data);
	size = ALIGN(header + size, LB_SQ_BLOCK);
	if (cap->max_send_wr > room / size)
		return lb_refuse(ibdev, user ? -EINVAL : -ENOMEM,
				 "max_send_wr is %u, and a send queue holds %u requests with %u SGEs or %u inline bytes%s",
				 cap->max_send_wr, room / size, cap->max_send_sge,
				 cap->max_inline_data, dev->like);
	cap->max_inline_data = min(size - header - LB_SQ_INLINE_HEADER,
				   dev->limits[LB_LIMIT_INLINE]);
	return 0;
}

/* The verbs define only wr_id, status, qp_num and vendor_err of a failed completion. */
void lb_profile_spoil(const struct lb_device *dev, struct ib_wc *wc)
{
	if (dev->limits[LB_HAS_ERROR_FIELDS])
		return;
	wc->opcode = wc->opcode & IB_WC_RECV ? LB_SPOILT_RECV : LB_SPOILT_SEND;
	wc->byte_len = LB_SPOILT_LENGTH;
}
