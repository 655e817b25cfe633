// SPDX-License-Identifier: GPL-2.0
/*
 * Without the core patch, rdma_cm lets no RoCE device use a loopback address.
 * It asks nothing of an iWARP device but to make the connection, though. So
 * lo_cm is the same engine behind an iWARP port.
 *
 * rdma_cm gives the clients of every namespace to lo_cm. It takes a request only
 * on a device in the listener's namespace, so each namespace that is served has a
 * companion on its own lo.
 */

#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/module.h>
#include <rdma/rdma_netlink.h>

#include "companion/companion.h"
#include "companion/core_mark.h"
#include "companion/guard.h"
#include "device/life.h"
#include "verbs/verbs.h"

static bool companion, lb_companion_asked, lb_core_is_patched;

static int lb_companion_ask(const char *value, const struct kernel_param *param)
{
	lb_companion_asked = true;
	return param_set_bool(value, param);
}

static const struct kernel_param_ops lb_companion_param = {
	.flags = KERNEL_PARAM_OPS_FL_NOARG,
	.set = lb_companion_ask,
	.get = param_get_bool,
};

module_param_cb(companion, &lb_companion_param, &companion, 0444);
__MODULE_PARM_TYPE(companion, "bool");
MODULE_PARM_DESC(companion, "Add the device lo_cm, for rdma_cm on 127.0.0.1 and ::1 (default: on, unless rdma_cm is patched)");

static int lb_companion_port_immutable(struct ib_device *ibdev, u32 port,
				       struct ib_port_immutable *immutable)
{
	immutable->core_cap_flags = RDMA_CORE_PORT_IWARP;
	immutable->gid_tbl_len = lb_companion_gid_count();
	immutable->pkey_tbl_len = 1;
	return 0;
}

static int lb_companion_query_port(struct ib_device *ibdev, u32 port,
				   struct ib_port_attr *attr)
{
	int err = lb_query_port(ibdev, port, attr);

	attr->gid_tbl_len = lb_companion_gid_count();
	attr->ip_gids = false;
	return err;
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
	/* iWARP has no XRC. */
	ibdev->ops.alloc_xrcd = NULL;
	ibdev->ops.dealloc_xrcd = NULL;
	ibdev->node_type = RDMA_NODE_RNIC;
	ibdev->iw_driver_flags = IW_F_NO_PORT_MAP;
	strscpy(ibdev->iw_ifname, "lo", sizeof(ibdev->iw_ifname));
}

/* By their namespace's cookie. The mutex keeps an entry's device registered. */
static DEFINE_XARRAY(lb_companions);
static DEFINE_MUTEX(lb_companion_mutex);
static bool lb_companion_seen;

bool lb_companion_is_needed(void)
{
	return companion && !lb_core_is_patched;
}

bool lb_companion_serves(const struct net *net)
{
	return xa_load(&lb_companions, net->net_cookie);
}

int lb_companion_newlink(const char *name, struct net_device *lo)
{
	if (!(lo->flags & IFF_LOOPBACK)) {
		netdev_info(lo, "is not a loopback netdev, which the type loopback_cm needs\n");
		return -EINVAL;
	}
	return lb_device_add(name, lo, lb_companion_setup);
}

static struct rdma_link_ops lb_companion_link_ops = {
	.type = "loopback_cm",
	.newlink = lb_companion_newlink,
};

/* As a client of the core, this sees each device that is or will be registered. */
static int lb_companion_add_client(struct ib_device *ibdev)
{
	struct lb_device *dev;

	if (ibdev->ops.iw_connect != lb_cm_ops.iw_connect) {
		if (!READ_ONCE(lb_companion_seen) && !lb_core_is_patched)
			pr_info("%s is older than lo_cm, and gets 127.0.0.1 and ::1 while it has an active port\n",
				ibdev->name);
		return -EOPNOTSUPP;
	}

	WRITE_ONCE(lb_companion_seen, true);
	dev = to_lb_device(ibdev);
	return xa_insert(&lb_companions, dev->net_cookie, dev, GFP_KERNEL);
}

static void lb_companion_remove_client(struct ib_device *ibdev, void *data)
{
	mutex_lock(&lb_companion_mutex);
	xa_erase(&lb_companions, to_lb_device(ibdev)->net_cookie);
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
	struct net_device *ndev = netdev_notifier_info_to_dev(info);
	struct ib_event change = {
		.element.port_num = LB_PORT,
		.event = IB_EVENT_GID_CHANGE,
	};
	struct lb_device *dev;

	if (event != NETDEV_CHANGEADDR)
		return NOTIFY_DONE;

	mutex_lock(&lb_companion_mutex);
	dev = xa_load(&lb_companions, dev_net(ndev)->net_cookie);
	if (dev && dev->ndev == ndev) {
		change.device = &dev->ibdev;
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
void __init lb_companion_init(void)
{
	int err;

	/* The soft dependency on rdma_ucm has loaded rdma_cm. */
	lb_core_is_patched = symbol_get(rdma_cm_serves_roce_loopback);
	if (lb_core_is_patched)
		symbol_put(rdma_cm_serves_roce_loopback);
	if (!lb_companion_asked)
		companion = !lb_core_is_patched;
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
	err = lb_companion_newlink("lo_cm", init_net.loopback_dev);
	if (err)
		goto err_notifier;

	rdma_link_register(&lb_companion_link_ops);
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

/* No companion is added from here on. */
void lb_companion_stop(void)
{
	if (companion)
		rdma_link_unregister(&lb_companion_link_ops);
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
