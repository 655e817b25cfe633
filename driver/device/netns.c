// SPDX-License-Identifier: GPL-2.0
/* On request, gives each network namespace a device once its lo comes up. */

#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/module.h>

#include "device/device.h"
#include "device/netns.h"

/* Off by default, because on most systems any user can make namespaces. */
static bool namespaces;
module_param(namespaces, bool, 0644);
MODULE_PARM_DESC(namespaces, "Serve rdma_cm on the loopback addresses of each network namespace whose lo comes up (default: off)");

/* A device cannot be registered under RTNL. */
struct lb_arrival {
	struct work_struct work;
	struct net *net;
};

static int (*lb_netns_add)(const char *name, struct net_device *lo);
static struct workqueue_struct *lb_netns_wq;

static void lb_netns_arrive(struct work_struct *work)
{
	struct lb_arrival *arrival = container_of(work, struct lb_arrival, work);
	char name[IB_DEVICE_NAME_MAX];
	int err;

	/* "rdma-loopback attach" picks the same name. A cookie never repeats. */
	snprintf(name, sizeof(name), "ns%08llx", arrival->net->net_cookie);
	err = lb_netns_add(name, arrival->net->loopback_dev);
	if (err && err != -EEXIST)
		pr_warn_ratelimited("cannot add the device %s: %pe\n", name, ERR_PTR(err));
	put_net(arrival->net);
	kfree(arrival);
}

static int lb_netns_event(struct notifier_block *nb, unsigned long event, void *info)
{
	struct net_device *ndev = netdev_notifier_info_to_dev(info);
	struct net *net = dev_net(ndev);
	struct lb_arrival *arrival;

	if (event != NETDEV_UP || !READ_ONCE(namespaces) || ndev != net->loopback_dev ||
	    net_eq(net, &init_net) || !maybe_get_net(net))
		return NOTIFY_DONE;

	arrival = kzalloc_obj(*arrival, GFP_KERNEL);
	if (!arrival) {
		put_net(net);
		return NOTIFY_DONE;
	}
	arrival->net = net;
	INIT_WORK(&arrival->work, lb_netns_arrive);
	queue_work(lb_netns_wq, &arrival->work);
	return NOTIFY_OK;
}

static struct notifier_block lb_netns_nb = { .notifier_call = lb_netns_event };

/* The namespaces whose lo is up already count as arriving now. */
int __init lb_netns_init(int (*add)(const char *name, struct net_device *lo))
{
	int err;

	lb_netns_add = add;
	lb_netns_wq = alloc_ordered_workqueue("rdma_loopback_netns", 0);
	if (!lb_netns_wq)
		return -ENOMEM;
	err = register_netdevice_notifier(&lb_netns_nb);
	if (err)
		destroy_workqueue(lb_netns_wq);
	return err;
}

void lb_netns_exit(void)
{
	unregister_netdevice_notifier(&lb_netns_nb);
	destroy_workqueue(lb_netns_wq);
}
