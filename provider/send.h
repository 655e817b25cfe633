/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Helpers for both ibv_post_send() and the ibv_wr_*() interface. They refuse only a request
 * that does not fit in a slot. The driver checks everything else, and reports a fault in a
 * completion, as an adapter would.
 */
#ifndef LB_PROVIDER_SEND_H
#define LB_PROVIDER_SEND_H

#include "loopback.h"

/* Older releases of libibverbs have no names for these. */
#define LB_WR_FLUSH		14
#define LB_WR_ATOMIC_WRITE	15

static inline int lb_put_sges(const struct lb_qp *qp, struct lb_send_slot *slot,
			      const struct ibv_sge *sge, size_t count)
{
	if (count > qp->max_sge)
		return EINVAL;
	slot->count = count;
	for (size_t i = 0; i < count; i++)
		memcpy(slot->data + i * sizeof(*sge), sge + i, sizeof(*sge));
	return 0;
}

/* Append inline data. The slot's count is the number of bytes that it has so far. */
static inline int lb_add_inline(const struct lb_qp *qp, struct lb_send_slot *slot,
				const void *bytes, size_t length)
{
	if (length > qp->max_inline - slot->count)
		return EINVAL;
	if (length)
		memcpy(slot->data + slot->count, bytes, length);
	slot->count += length;
	return 0;
}

static inline int lb_put_address(struct lb_send_slot *slot, struct ibv_ah *ah, uint32_t qp_num,
				 uint32_t qkey)
{
	if (!ah)
		return EINVAL;
	slot->ud.ah_num = container_of(ah, struct lb_ah, ibv)->number;
	slot->ud.qp_num = qp_num;
	slot->ud.qkey = qkey;
	return 0;
}

/* With no MR, a window of type 1 is unbound. */
static inline void lb_put_bind(struct lb_send_slot *slot, const struct ibv_mw *mw, uint32_t rkey,
			       const struct ibv_mw_bind_info *info)
{
	slot->rkey = mw->rkey;
	slot->new_rkey = rkey;
	slot->remote_addr = info->addr;
	slot->bind.length = info->length;
	slot->bind.mr_lkey = info->mr ? info->mr->lkey : 0;
	slot->bind.access = info->mw_access_flags;
}

/*
 * Publish the slots before @end, ring the doorbell with @command, and unlock the ring.
 * Returns the doorbell's result. The driver runs the requests during that call, so we
 * unlock first, and let other threads post. A strict QP stays locked, because the driver
 * may hand some of the requests back.
 */
static inline int lb_ring_sends(struct lb_qp *qp, uint32_t end, unsigned long command)
{
	bool strict = qp->context->flags & LB_CONTEXT_IS_STRICT;
	int refused;

	lb_ring_produce(&qp->sq, end);
	if (!strict)
		lb_ring_unlock(&qp->sq);
	refused = ioctl(qp->context->doorbell, command, (unsigned long)qp->verbs.qp.qp_num);
	if (strict) {
		if (refused > 0)
			lb_ring_produce(&qp->sq, end - refused);
		lb_ring_unlock(&qp->sq);
	}
	return refused;
}

#endif
