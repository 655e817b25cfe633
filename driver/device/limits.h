/* SPDX-License-Identifier: GPL-2.0 */
/* How large and how many a device's objects may be. */
#ifndef LB_DEVICE_LIMITS_H
#define LB_DEVICE_LIMITS_H

#include <linux/sizes.h>

#include "device/device.h"

#define LB_MAX_MESSAGE		SZ_2G
#define LB_MAX_RD_ATOMIC	128
#define LB_MAX_FAST_REG_PAGES	SZ_4K

/* configfs can lower these. A ring holds one entry less than a power of two. */
#define LB_MAX_OBJECTS		SZ_16K
#define LB_MAX_MRS		SZ_128K
#define LB_MAX_INLINE		512
#define LB_MAX_SGE		32
#define LB_MAX_WR		(SZ_32K - 1)
#define LB_MAX_CQE		(SZ_512K - 1)

#define LB_FEW_GIDS		16
#define LB_GIDS			64
/* As many as an address vector can name. */
#define LB_MOST_GIDS		256

extern const u32 lb_full_limits[LB_NR_LIMITS];

u16 lb_gids_for(const struct net_device *ndev);
int lb_check_limit(struct ib_device *ibdev, const char *what, u32 value,
		   enum lb_limit limit);
int lb_quota_take(struct ib_device *ibdev, enum lb_limit kind, bool user);
void lb_quota_return(struct ib_device *ibdev, enum lb_limit kind, bool user);

#endif /* LB_DEVICE_LIMITS_H */
