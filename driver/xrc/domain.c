// SPDX-License-Identifier: GPL-2.0
/* XRC domains. The driver keeps no state of its own for them. */

#include "device/limits.h"
#include "xrc/domain.h"
#include "xrc/hooks.h"

#ifdef LB_OUT_OF_TREE
#include "compat/xrc.h"
#endif

struct lb_xrcd {
	struct ib_xrcd ibxrcd;
};

/* The verbs give XRC domains no limit of their own, so each counts as a PD. */
int lb_alloc_xrcd(struct ib_xrcd *xrcd, struct ib_udata *udata)
{
	return lb_check_feature(xrcd->device, LB_HAS_XRC) ?:
	       lb_quota_take(xrcd->device, LB_LIMIT_PD, true);
}

int lb_dealloc_xrcd(struct ib_xrcd *xrcd, struct ib_udata *udata)
{
	lb_quota_return(xrcd->device, LB_LIMIT_PD, true);
	return 0;
}

void lb_xrc_setup(struct ib_device *ibdev)
{
	static const struct ib_device_ops ops = {
		.alloc_xrcd = lb_alloc_xrcd,
		.dealloc_xrcd = lb_dealloc_xrcd,
		INIT_RDMA_OBJ_SIZE(ib_xrcd, lb_xrcd, ibxrcd),
	};

	ib_set_device_ops(ibdev, &ops);
#ifdef LB_OUT_OF_TREE
	lb_xrc_guard(ibdev);
#endif
}
