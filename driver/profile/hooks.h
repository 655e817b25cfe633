/* SPDX-License-Identifier: GPL-2.0 */
/* What a device needs, beyond lower limits, to behave as a certain adapter. */
#ifndef LB_PROFILE_HOOKS_H
#define LB_PROFILE_HOOKS_H

#include "device/device.h"

struct lb_cq;

#ifdef CONFIG_RDMA_LOOPBACK_PROFILE

void lb_profile_setup(struct ib_device *ibdev);
void lb_profile_advertise(struct ib_device *ibdev, struct ib_device_attr *attr);
u64 lb_profile_flags(struct ib_device *ibdev);
int lb_profile_answer(struct ib_device *ibdev, struct ib_udata *udata);
int lb_profile_size_qp(struct ib_device *ibdev, struct ib_qp_init_attr *init, bool user);
void lb_profile_spoil(const struct lb_device *dev, struct ib_wc *wc);

int lb_modify_cq(struct ib_cq *ibcq, u16 count, u16 period_us);
void lb_moderation_flush(struct lb_cq *cq);
void lb_moderation_destroy(struct lb_cq *cq);

#else

static inline void lb_profile_setup(struct ib_device *ibdev) {}
static inline void lb_profile_advertise(struct ib_device *ibdev, struct ib_device_attr *attr) {}
static inline u64 lb_profile_flags(struct ib_device *ibdev) { return 0; }
static inline int lb_profile_answer(struct ib_device *ibdev, struct ib_udata *udata) { return 0; }

static inline int lb_profile_size_qp(struct ib_device *ibdev, struct ib_qp_init_attr *init,
				     bool user)
{
	return 0;
}

static inline void lb_profile_spoil(const struct lb_device *dev, struct ib_wc *wc) {}

static inline void lb_moderation_flush(struct lb_cq *cq) {}
static inline void lb_moderation_destroy(struct lb_cq *cq) {}

#endif

/* Only for a CQ of which lb_cq_is_moderated() is true */
bool lb_moderation_holds(struct lb_cq *cq);

#endif /* LB_PROFILE_HOOKS_H */
