// SPDX-License-Identifier: GPL-2.0
/*
 * Without the core patch, rdma_cm lets no RoCE device use a loopback address.
 * It asks nothing of an iWARP device but to make the connection, though. So
 * lo_cm is the same engine behind an iWARP port.
 */

#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/etherdevice.h>
#include <linux/module.h>
#include <rdma/iw_cm.h>

#include "compat/companion.h"
#include "compat/companion_guard.h"
#include "verbs/verbs.h"

static bool companion = true;
module_param(companion, bool, 0444);
MODULE_PARM_DESC(companion, "Add the device lo_cm, for rdma_cm on 127.0.0.1 and ::1 (default: on)");

static int lb_companion_port_immutable(struct ib_device *ibdev, u32 port,
				       struct ib_port_immutable *immutable)
{
	immutable->core_cap_flags = RDMA_CORE_PORT_IWARP;
	immutable->gid_tbl_len = 1;
	immutable->pkey_tbl_len = 1;
	return 0;
}

static int lb_companion_query_port(struct ib_device *ibdev, u32 port,
				   struct ib_port_attr *attr)
{
	int err = lb_query_port(ibdev, port, attr);

	attr->gid_tbl_len = 1;
	attr->ip_gids = false;
	return err;
}

/* An iWARP port's GID is its MAC address, but the core ignores a GID of zero. */
static int lb_companion_query_gid(struct ib_device *ibdev, u32 port, int index,
				  union ib_gid *gid)
{
	memset(gid, 0, sizeof(*gid));
	memcpy(gid->raw, init_net.loopback_dev->dev_addr, ETH_ALEN);
	if (is_zero_ether_addr(gid->raw))
		gid->raw[sizeof(gid->raw) - 1] = 2;
	return 0;
}

static const struct ib_device_ops lb_companion_ops = {
	.get_port_immutable = lb_companion_port_immutable,
	.query_gid = lb_companion_query_gid,
	.query_port = lb_companion_query_port,
};

/* Of two tables that have an operation, the first counts. */
static void lb_companion_setup(struct ib_device *ibdev)
{
	ib_set_device_ops(ibdev, &lb_companion_ops);
	ib_set_device_ops(ibdev, &lb_cm_ops);
	ib_set_device_ops(ibdev, &lb_end_ops);
	lb_verbs_setup(ibdev);
	ibdev->node_type = RDMA_NODE_RNIC;
	ibdev->iw_driver_flags = IW_F_NO_PORT_MAP;
	strscpy(ibdev->iw_ifname, "lo", sizeof(ibdev->iw_ifname));
}

static struct lb_device *lb_companion;
static bool lb_companion_seen;
static DEFINE_MUTEX(lb_companion_mutex);

/* As a client of the core, this sees each device that is or will be registered. */
static int lb_companion_add_client(struct ib_device *ibdev)
{
	if (ibdev->ops.iw_connect != lb_cm_ops.iw_connect) {
		if (!READ_ONCE(lb_companion_seen))
			pr_info("%s is older than lo_cm, and gets 127.0.0.1 and ::1 while it has an active port\n",
				ibdev->name);
		return -EOPNOTSUPP;
	}

	mutex_lock(&lb_companion_mutex);
	lb_companion = to_lb_device(ibdev);
	WRITE_ONCE(lb_companion_seen, true);
	mutex_unlock(&lb_companion_mutex);
	return 0;
}

static void lb_companion_remove_client(struct ib_device *ibdev, void *data)
{
	mutex_lock(&lb_companion_mutex);
	lb_companion = NULL;
	mutex_unlock(&lb_companion_mutex);
}

static struct ib_client lb_companion_client = {
	.name = KBUILD_MODNAME,
	.add = lb_companion_add_client,
	.remove = lb_companion_remove_client,
};

static int lb_companion_netdev_event(struct notifier_block *nb,
				     unsigned long event, void *info)
{
	struct ib_event change = {
		.element.port_num = LB_PORT,
		.event = IB_EVENT_GID_CHANGE,
	};

	mutex_lock(&lb_companion_mutex);
	if (event == NETDEV_CHANGEADDR && lb_companion &&
	    lb_companion->ndev == netdev_notifier_info_to_dev(info)) {
		change.device = &lb_companion->ibdev;
		ib_dispatch_event(&change);
	}
	mutex_unlock(&lb_companion_mutex);
	return NOTIFY_DONE;
}

static struct notifier_block lb_companion_nb = {
	.notifier_call = lb_companion_netdev_event,
};

/*
 * rdma_cm gives loopback addresses to the oldest device with an active port, so
 * this comes before "lo" is added. "lo" is of use even if this fails.
 */
void __init lb_companion_init(int (*add)(const char *name, struct net_device *ndev,
					 lb_setup_t setup))
{
	struct net_device *lo = init_net.loopback_dev;
	int err;

	if (!companion)
		return;

	err = lb_guards_init();
	if (err)
		goto err;
	err = ib_register_client(&lb_companion_client);
	if (err)
		goto err_guards;
	err = register_netdevice_notifier(&lb_companion_nb);
	if (err)
		goto err_client;
	err = add("lo_cm", lo, lb_companion_setup);
	if (err)
		goto err_notifier;

	/*
	 * Up to Linux 6.5, rdma_cm finds a request's iWARP device by the MAC. No
	 * header shows that, but the merge that ended it also dropped a declaration,
	 * and a backport of the whole RDMA stack takes both.
	 */
	if (__is_defined(LB_HAVE_IW_CM_UNBIND_QP) && is_zero_ether_addr(lo->dev_addr))
		pr_info("on this kernel, rdma_cm on 127.0.0.1 needs: ip link set lo address 02:00:00:00:00:01\n");
	return;

err_notifier:
	unregister_netdevice_notifier(&lb_companion_nb);
err_client:
	ib_unregister_client(&lb_companion_client);
err_guards:
	lb_guards_exit();
err:
	pr_warn("cannot add the device lo_cm: %pe\n", ERR_PTR(err));
	companion = false;
}

/* Every device is gone by now. */
void lb_companion_exit(void)
{
	if (!companion)
		return;
	unregister_netdevice_notifier(&lb_companion_nb);
	ib_unregister_client(&lb_companion_client);
	lb_guards_exit();
	lb_ends_exit();
}
