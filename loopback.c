// SPDX-License-Identifier: GPL-2.0
/* rdma_loopback: an RDMA device whose requests are copies within one host. */

#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/module.h>
#include <rdma/rdma_netlink.h>

#include "configfs/hooks.h"
#include "device/life.h"
#include "device/netns.h"
#include "engine/share.h"
#include "engine/sweep.h"
#include "loopback_helper.h"
#include "paging/hooks.h"
#include "split/hooks.h"
#include "strict/hooks.h"
#include "verbs/verbs.h"

#ifdef LB_OUT_OF_TREE
#include "companion/companion.h"
#endif

static int lb_newlink(const char *name, struct net_device *ndev)
{
	return lb_device_add(name, ndev, lb_verbs_setup);
}

/* Add whatever lets rdma_cm use the loopback addresses in the namespace of @lo. */
static int lb_serve_namespace(const char *name, struct net_device *lo)
{
#ifdef LB_OUT_OF_TREE
	if (lb_companion_is_needed())
		return lb_companion_newlink(name, lo);
#endif
	return lb_newlink(name, lo);
}

static struct rdma_link_ops lb_link_ops = {
	.type = "loopback",
	.newlink = lb_newlink,
};

static void lb_all_devices_remove(void)
{
#ifdef LB_OUT_OF_TREE
	lb_companion_stop();
#endif
	lb_devices_stop();
#ifdef LB_OUT_OF_TREE
	lb_companion_exit();
#endif
}

static int __init lb_first_devices_add(void)
{
	int err;

	err = lb_devices_start();
	if (err)
		return err;
#ifdef LB_OUT_OF_TREE
	lb_companion_init();
#endif
	err = lb_newlink("lo", init_net.loopback_dev);
	if (err) {
		pr_err("cannot add the device lo: %pe\n", ERR_PTR(err));
		lb_all_devices_remove();
	}
	return err;
}

static int __init lb_engine_init(void)
{
	int err;

	err = lb_helper_init();
	if (err)
		return err;
	err = lb_paging_init();
	if (err)
		goto err_helper;
	err = lb_split_init();
	if (err)
		goto err_paging;
	err = lb_shares_init();
	if (!err)
		return 0;

	lb_split_exit();
err_paging:
	lb_paging_exit();
err_helper:
	lb_helper_exit();
	return err;
}

static void lb_engine_exit(void)
{
	lb_sweep_exit();
	lb_shares_exit();
	lb_split_exit();
	lb_paging_exit();
	lb_helper_exit();
}

static int __init lb_init(void)
{
	int err;

	err = lb_engine_init();
	if (err)
		return err;
	err = lb_first_devices_add();
	if (err)
		goto err_engine;
	err = lb_configfs_init(lb_devices_update);
	if (err)
		goto err_devices;
	err = lb_netns_init(lb_serve_namespace);
	if (err)
		goto err_configfs;
	err = lb_strict_init();
	if (err)
		goto err_netns;

	rdma_link_register(&lb_link_ops);
	return 0;

err_netns:
	lb_netns_exit();
err_configfs:
	lb_configfs_exit();
err_devices:
	lb_all_devices_remove();
err_engine:
	lb_engine_exit();
	return err;
}

static void __exit lb_exit(void)
{
	rdma_link_unregister(&lb_link_ops);
	lb_strict_exit();
	lb_netns_exit();
	lb_configfs_exit();
	lb_all_devices_remove();
	lb_engine_exit();
}

/* When built in, this must follow the network stack and the RDMA core. */
late_initcall(lb_init);
module_exit(lb_exit);

MODULE_DESCRIPTION("Loopback RDMA driver");
MODULE_LICENSE("GPL");
MODULE_ALIAS_RDMA_LINK("loopback");
MODULE_SOFTDEP("pre: ib_uverbs rdma_ucm");
