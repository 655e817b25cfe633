// SPDX-License-Identifier: GPL-2.0

#include <linux/if_arp.h>

#include "device/limits.h"
#include "trace/explain.h"

const u32 lb_full_limits[LB_NR_LIMITS] = {
	[LB_LIMIT_PD]		= LB_MAX_OBJECTS,
	[LB_LIMIT_CQ]		= LB_MAX_OBJECTS,
	[LB_LIMIT_QP]		= LB_MAX_OBJECTS,
	[LB_LIMIT_SRQ]		= LB_MAX_OBJECTS,
	[LB_LIMIT_MR]		= LB_MAX_MRS,
	[LB_LIMIT_MW]		= LB_MAX_OBJECTS,
	[LB_LIMIT_AH]		= LB_MAX_OBJECTS,
	[LB_LIMIT_INLINE]	= LB_MAX_INLINE,
	[LB_LIMIT_SGE]		= LB_MAX_SGE,
	[LB_LIMIT_WR]		= LB_MAX_WR,
	[LB_LIMIT_CQE]		= LB_MAX_CQE,
};

/*
 * In shared mode the core gives each namespace three sysfs files for each GID of each
 * device. So the devices of which every namespace has one get small tables.
 */
u16 lb_gids_for(const struct net_device *ndev)
{
	if (ndev->flags & IFF_LOOPBACK && !net_eq(dev_net(ndev), &init_net))
		return LB_FEW_GIDS;
	/* The core follows only Ethernet's addresses, and other tables keep deleted ones. */
	return ndev->type == ARPHRD_ETHER ? LB_GIDS : LB_MOST_GIDS;
}

int lb_check_limit(struct ib_device *ibdev, const char *what, u32 value,
		   enum lb_limit limit)
{
	u32 max = to_lb_device(ibdev)->limits[limit];

	if (value <= max)
		return 0;
	return lb_refuse(ibdev, -EINVAL, "%s is %u, and the device's limit is %u",
			 what, value, max);
}

/*
 * Only user space is counted, so that it can reach the limits that it is told,
 * and cannot take what the kernel needs for a mount or a connection.
 */
int lb_quota_take(struct ib_device *ibdev, enum lb_limit kind, bool user)
{
	static const char * const names[LB_NR_QUOTAS] = {
		[LB_LIMIT_PD] = "PD",	[LB_LIMIT_CQ] = "CQ",
		[LB_LIMIT_QP] = "QP",	[LB_LIMIT_SRQ] = "SRQ",
		[LB_LIMIT_MR] = "MR",	[LB_LIMIT_MW] = "MW",
		[LB_LIMIT_AH] = "AH",
	};
	struct lb_device *dev = to_lb_device(ibdev);

	if (!user || atomic_add_unless(&dev->used[kind], 1, dev->limits[kind]))
		return 0;
	return lb_refuse(ibdev, -ENOMEM, "all %u %ss of the device are in use",
			 dev->limits[kind], names[kind]);
}

void lb_quota_return(struct ib_device *ibdev, enum lb_limit kind, bool user)
{
	if (user)
		atomic_dec(&to_lb_device(ibdev)->used[kind]);
}
