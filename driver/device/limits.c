// SPDX-License-Identifier: GPL-2.0

#include <linux/if_arp.h>

#include "device/limits.h"
#include "trace/explain.h"

const u32 lb_usual_limits[LB_NR_LIMITS] = {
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
	[LB_LIMIT_READS_IN]	= LB_MAX_RD_ATOMIC,
	[LB_LIMIT_READS_OUT]	= LB_MAX_RD_ATOMIC,
	[LB_LIMIT_MESSAGE]	= LB_MAX_MESSAGE,
	[LB_LIMIT_MR_MIB]	= INT_MAX,
	[LB_LIMIT_GROUP_QPS]	= LB_MAX_GROUP_QPS,
	[LB_LIMIT_MTU]		= IB_MTU_4096,
	[LB_LIMIT_CQ_FIELDS]	= LB_ALL_CQ_FIELDS,
	[LB_HAS_UC]		= true,
	[LB_HAS_XRC]		= true,
	[LB_HAS_ATOMICS]	= true,
	[LB_HAS_FLUSH]		= true,
	[LB_HAS_SRQ]		= true,
	[LB_HAS_SRQ_RESIZE]	= true,
	[LB_HAS_WINDOWS]	= true,
	[LB_HAS_MULTICAST]	= true,
	[LB_HAS_PAGING]		= true,
	[LB_HAS_REREG]		= true,
	[LB_HAS_EMPTY_MR]	= true,
	[LB_HAS_QP_EX]		= true,
	[LB_HAS_ERROR_FIELDS]	= true,
};

void lb_limits_init(struct lb_device *dev, const u32 *limits, const char *profile)
{
	memcpy(dev->limits, limits, sizeof(dev->limits));
	/* Unless they are set, these follow those of a QP. */
	dev->limits[LB_LIMIT_READ_SGE] = min_not_zero(limits[LB_LIMIT_READ_SGE],
						      limits[LB_LIMIT_SGE]);
	dev->limits[LB_LIMIT_SRQ_SGE] = limits[LB_LIMIT_SRQ_SGE] ?: limits[LB_LIMIT_SGE];
	dev->limits[LB_LIMIT_SRQ_WR] = limits[LB_LIMIT_SRQ_WR] ?: limits[LB_LIMIT_WR];

	strscpy(dev->profile, profile, sizeof(dev->profile));
	if (*profile)
		snprintf(dev->like, sizeof(dev->like), " (profile %s)", profile);
}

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
	return lb_refuse(ibdev, -EINVAL, "%s is %u, and the device's limit is %u%s",
			 what, value, max, to_lb_device(ibdev)->like);
}

int lb_check_feature(struct ib_device *ibdev, enum lb_limit feature)
{
	static const char * const names[LB_NR_LIMITS] = {
		[LB_HAS_UC]		= "UC",
		[LB_HAS_XRC]		= "XRC",
		[LB_HAS_ATOMICS]	= "atomic operations",
		[LB_HAS_SRQ]		= "SRQs",
		[LB_HAS_WINDOWS]	= "memory windows",
		[LB_HAS_MULTICAST]	= "multicast",
		[LB_HAS_PAGING]		= "on-demand paging",
		[LB_HAS_REREG]		= "re-registration of MRs",
		[LB_HAS_QP_EX]		= "extended QPs",
		[LB_HAS_MODERATION]	= "CQ moderation",
	};
	struct lb_device *dev = to_lb_device(ibdev);

	if (dev->limits[feature])
		return 0;
	return lb_refuse(ibdev, -EOPNOTSUPP, "the device has no %s%s", names[feature], dev->like);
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
	return lb_refuse(ibdev, -ENOMEM, "all %u %ss of the device are in use%s",
			 dev->limits[kind], names[kind], dev->like);
}

void lb_quota_return(struct ib_device *ibdev, enum lb_limit kind, bool user)
{
	if (user)
		atomic_dec(&to_lb_device(ibdev)->used[kind]);
}
