/* SPDX-License-Identifier: GPL-2.0 */
/* How large and how many a device's objects may be. */
#ifndef LB_DEVICE_LIMITS_H
#define LB_DEVICE_LIMITS_H

#include <linux/sizes.h>

#include "device/device.h"

#define LB_MAX_FAST_REG_PAGES	SZ_4K
/* Multicast groups of a device, and the QPs that it can have in each. */
#define LB_MAX_GROUPS		256
#define LB_MAX_GROUP_QPS	64

/* configfs can change these. A ring holds one entry less than a power of two. */
#define LB_MAX_MESSAGE		SZ_2G
#define LB_MAX_RD_ATOMIC	128
#define LB_MAX_OBJECTS		SZ_16K
#define LB_MAX_MRS		SZ_128K
#define LB_MAX_INLINE		512
#define LB_MAX_SGE		32
#define LB_MAX_WR		(SZ_32K - 1)
#define LB_MAX_CQE		(SZ_512K - 1)
#define LB_ALL_CQ_FIELDS	0xfff

/* How far it can raise some of them, which is as far as adapters go. */
#define LB_TOP_RD_ATOMIC	U8_MAX
#define LB_TOP_INLINE		SZ_1K
#define LB_TOP_WR		SZ_32K
#define LB_TOP_CQE		(SZ_4M - 1)

#define LB_FEW_GIDS		16
#define LB_GIDS			64
/* As many as an address vector can name. */
#define LB_MOST_GIDS		256

extern const u32 lb_usual_limits[LB_NR_LIMITS];

void lb_limits_init(struct lb_device *dev, const u32 *limits, const char *profile);
u16 lb_gids_for(const struct net_device *ndev);
int lb_check_limit(struct ib_device *ibdev, const char *what, u32 value,
		   enum lb_limit limit);
int lb_check_feature(struct ib_device *ibdev, enum lb_limit feature);
int lb_quota_take(struct ib_device *ibdev, enum lb_limit kind, bool user);
void lb_quota_return(struct ib_device *ibdev, enum lb_limit kind, bool user);

#endif /* LB_DEVICE_LIMITS_H */
