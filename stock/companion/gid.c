// SPDX-License-Identifier: GPL-2.0
/*
 * The GIDs of a companion. An iWARP port's GID is its MAC address, but that of
 * lo is zero, and the core takes a GID of zero for an empty entry.
 */

#include <linux/etherdevice.h>
#include <rdma/ib_cache.h>

#include "companion/companion.h"
#include "verbs/verbs.h"

#define LB_STAND_IN	1

/*
 * Up to Linux 6.5, rdma_cm finds a request's iWARP device by the MAC. No header
 * shows that, but the merge that ended it also dropped a declaration, and a
 * backport of the whole RDMA stack takes both.
 */
int lb_companion_gid_count(void)
{
	return __is_defined(LB_HAVE_IW_CM_UNBIND_QP) ? LB_STAND_IN + 1 : 1;
}

static void lb_gid_placeholder(union ib_gid *gid, int index)
{
	memset(gid, 0, sizeof(*gid));
	gid->raw[sizeof(gid->raw) - 1] = 2 + index;
}

int lb_companion_query_gid(struct ib_device *ibdev, u32 port, int index,
			   union ib_gid *gid)
{
	struct net_device *lo = lb_get_netdev(ibdev, port);

	lb_gid_placeholder(gid, index);
	if (lo && !index && !is_zero_ether_addr(lo->dev_addr)) {
		memset(gid, 0, sizeof(*gid));
		memcpy(gid->raw, lo->dev_addr, ETH_ALEN);
	}
	dev_put(lo);
	return 0;
}

/*
 * Such a kernel finds a zero GID, though it stores none. So the core's copy of
 * the stand-in is zero while rdma_cm takes a request, which the iWARP CM does for
 * one at a time. Left at zero, it would also draw the addresses of TUN devices.
 */
int lb_companion_offer(iw_cm_handler handler, struct iw_cm_id *id,
		       struct iw_cm_event *event)
{
	const struct ib_gid_attr *stand_in;
	union ib_gid *gid;
	int err;

	stand_in = rdma_get_gid_attr(id->device, LB_PORT, LB_STAND_IN);
	if (IS_ERR(stand_in))
		return handler(id, event);

	gid = (union ib_gid *)&stand_in->gid;
	memset(gid, 0, sizeof(*gid));
	err = handler(id, event);
	lb_gid_placeholder(gid, LB_STAND_IN);
	rdma_put_gid_attr(stand_in);
	return err;
}
