// SPDX-License-Identifier: GPL-2.0
/*
 * Any user of XRC can crash a stock core in two ways, which patches 12 and 13 fix.
 *
 * A domain holds its file's inode but not the file system, so an unmount hits a BUG(). Here
 * it holds the superblock. The core drops the inode only after it has called us, under a
 * mutex of the device's. So that hold is parked until the next such call, or the end of the
 * context that has closed the domain.
 *
 * The handle that ibv_open_qp() gives has a mutex of zeroes, which multicast commands take.
 * That is harmless only where a mutex has no list head.
 */

#include <linux/fs.h>
#include <linux/module.h>

#include "compat/xrc.h"
#include "verbs/verbs.h"
#include "xrc/domain.h"

#ifdef LB_HAVE_MUTEX_WAITER
static bool xrc_open = true;
#else
static bool xrc_open;
#endif
module_param(xrc_open, bool, 0444);
MODULE_PARM_DESC(xrc_open, "Allow ibv_open_qp() (default: on if no user can crash this kernel with it)");

static DEFINE_SPINLOCK(lb_parking_lock);

/* Park @sb, which may be NULL, and let go of what was there. */
static void lb_park(struct ib_device *ibdev, struct super_block *sb, const void *context)
{
	struct lb_device *dev = to_lb_device(ibdev);

	spin_lock(&lb_parking_lock);
	swap(dev->parked_sb, sb);
	dev->parked_by = context;
	spin_unlock(&lb_parking_lock);
	if (sb)
		deactivate_super(sb);
}

static int lb_guarded_alloc_xrcd(struct ib_xrcd *xrcd, struct ib_udata *udata)
{
	int err = lb_alloc_xrcd(xrcd, udata);

	/* The caller's open file has the superblock active. */
	if (!err && xrcd->inode)
		atomic_inc(&xrcd->inode->i_sb->s_active);
	return err;
}

static int lb_guarded_dealloc_xrcd(struct ib_xrcd *xrcd, struct ib_udata *udata)
{
	if (xrcd->inode)
		lb_park(xrcd->device, xrcd->inode->i_sb, lb_context_of(udata));
	return lb_dealloc_xrcd(xrcd, udata);
}

static void lb_guarded_dealloc_ucontext(struct ib_ucontext *context)
{
	struct lb_device *dev = to_lb_device(context->device);
	struct super_block *sb = NULL;

	spin_lock(&lb_parking_lock);
	if (dev->parked_by == container_of(context, struct lb_ucontext, ibucontext))
		swap(dev->parked_sb, sb);
	spin_unlock(&lb_parking_lock);
	if (sb)
		deactivate_super(sb);
	lb_dealloc_ucontext(context);
}

/* The device has its operations. */
void lb_xrc_guard(struct ib_device *ibdev)
{
	ibdev->ops.alloc_xrcd = lb_guarded_alloc_xrcd;
	ibdev->ops.dealloc_xrcd = lb_guarded_dealloc_xrcd;
	ibdev->ops.dealloc_ucontext = lb_guarded_dealloc_ucontext;
	if (!xrc_open)
		ibdev->uverbs_cmd_mask &= ~BIT_ULL(IB_USER_VERBS_CMD_OPEN_QP);
}
