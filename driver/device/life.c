// SPDX-License-Identifier: GPL-2.0
/*
 * The life of a device on its netdev.
 *
 * A device is on lb_devices from before it is registered until it is retired,
 * and the list owns a reference to it. The core may unregister it meanwhile, for
 * "rdma link del" or because rxe is being unloaded. It then stays on the list
 * with @remover set. It holds its netdev until either of them goes.
 *
 * Unregistering can wait for a user, such as a 9p mount. So each device is
 * reaped by a work item of its own, which holds no lock while it waits.
 */

#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/if_arp.h>
#include <linux/inetdevice.h>
#include <linux/rtnetlink.h>
#include <net/addrconf.h>
#include <rdma/ib_addr.h>
#include <rdma/ib_cache.h>

#include "configfs/hooks.h"
#include "device/life.h"
#include "device/limits.h"
#include "device/segment.h"
#include "infiniband/hooks.h"
#include "rxe/hooks.h"
#include "trace/counters.h"

/* Changing the list takes both RTNL and the spinlock; reading it, either. */
static LIST_HEAD(lb_devices);
static DEFINE_SPINLOCK(lb_devices_lock);
/* Held, outside RTNL, from putting a device on the list until it is registered. */
static DEFINE_MUTEX(lb_add_mutex);
/* Apart from lb_wq, because unregistering flushes queues that may not reclaim. */
static struct workqueue_struct *lb_device_wq;

/* Read the netdev and configfs. Returns whether the port should be up. */
static bool lb_device_read_state(struct lb_device *dev)
{
	enum ib_mtu mtu = lb_is_infiniband(dev) ? IB_MTU_4096 : iboe_get_mtu(dev->ndev->mtu);
	struct lb_device_config config;

	lb_device_config_read(dev->ibdev.name, &dev->config_folder, &config);
	WRITE_ONCE(dev->defer_us, config.defer_us);
	WRITE_ONCE(dev->fabric, config.fabric);
	WRITE_ONCE(dev->speed, BIT(config.speed));
	WRITE_ONCE(dev->strict, config.strict);
	WRITE_ONCE(dev->mtu, clamp_t(u32, mtu, IB_MTU_256, dev->limits[LB_LIMIT_MTU]));
	return config.port_up && netif_running(dev->ndev) &&
	       netif_carrier_ok(dev->ndev);
}

static void lb_device_update(struct lb_device *dev)
{
	struct ib_event event = {
		.device = &dev->ibdev,
		.element.port_num = LB_PORT,
	};
	bool up;

	ASSERT_RTNL();

	if (!dev->ndev)
		return;
	up = lb_device_read_state(dev);
	if (dev->port_up && !up && dev->times_down < U8_MAX)
		WRITE_ONCE(dev->times_down, dev->times_down + 1);
	WRITE_ONCE(dev->port_up, up);

	/* The device has no users while it comes, goes or changes its namespace. */
	if (up == dev->announced_up || !ib_device_try_get(&dev->ibdev))
		return;
	dev->announced_up = up;
	event.event = up ? IB_EVENT_PORT_ACTIVE : IB_EVENT_PORT_ERR;
	ib_dispatch_event(&event);
	ib_device_put(&dev->ibdev);
}

/* Settings or names have changed. */
void lb_devices_update(void)
{
	struct lb_device *dev;

	rtnl_lock();
	list_for_each_entry(dev, &lb_devices, node)
		lb_device_update(dev);
	rtnl_unlock();
}

/* The core fills the table from its start. */
static bool lb_gid_table_is_full(struct ib_device *ibdev)
{
	union ib_gid gid;

	return !rdma_query_gid(ibdev, LB_PORT, to_lb_device(ibdev)->gids - 1, &gid);
}

/* By a process or by one of the kernel's users. QP1 is always there. */
static bool lb_device_is_in_use(struct ib_device *ibdev)
{
	return rdma_restrack_count(ibdev, RDMA_RESTRACK_CTX, false) ||
	       rdma_restrack_count(ibdev, RDMA_RESTRACK_CM_ID, false) ||
	       rdma_restrack_count(ibdev, RDMA_RESTRACK_QP, false) > 1;
}

static void lb_device_rescan(struct work_struct *work)
{
	struct lb_device *dev = container_of(work, struct lb_device, rescan_work);

	/* Let a registration end that has made its own scan already. */
	mutex_lock(&lb_add_mutex);
	mutex_unlock(&lb_add_mutex);

	if (!ib_device_try_get(&dev->ibdev))
		return;
	rdma_roce_rescan_device(&dev->ibdev);
	if (READ_ONCE(dev->lost_address) && lb_gid_table_is_full(&dev->ibdev) &&
	    queue_delayed_work(lb_device_wq, &dev->renew_work, 0))
		ibdev_info(&dev->ibdev,
			   "deleted addresses fill the GID table; the device is made anew once nothing uses it\n");
	ib_device_put(&dev->ibdev);
}

/* A driver cannot take a GID out of its table, but a new device has a new table. */
static void lb_device_renew(struct work_struct *work)
{
	struct lb_device *dev = container_of(work, struct lb_device, renew_work.work);
	bool in_use;

	if (!ib_device_try_get(&dev->ibdev))
		return;
	in_use = lb_device_is_in_use(&dev->ibdev);
	ib_device_put(&dev->ibdev);

	if (in_use) {
		queue_delayed_work(lb_device_wq, &dev->renew_work, HZ);
		return;
	}
	ib_unregister_device(&dev->ibdev);
	lb_device_restore_one();
}

static void lb_device_reap(struct work_struct *work)
{
	struct lb_device *dev = container_of(work, struct lb_device, reap_work);

	/* The core does not fence unregistration against registration. */
	mutex_lock(&lb_add_mutex);
	mutex_unlock(&lb_add_mutex);

	cancel_work_sync(&dev->rescan_work);
	cancel_delayed_work_sync(&dev->renew_work);
	/* If another task is unregistering the device, this waits for it. */
	ib_unregister_device(&dev->ibdev);
	/* Its users' last messages have gone out by now. */
	rtnl_lock();
	lb_station_remove(dev);
	rtnl_unlock();

	free_percpu(dev->counters);
	put_pid(dev->remover);
	dev_put(dev->ndev);
	if (lb_is_infiniband(dev))
		lb_ib_port_remove(dev);
	put_device(&dev->ibdev.dev);
}

static void lb_device_retire(struct lb_device *dev)
{
	ASSERT_RTNL();

	if (list_empty(&dev->node))
		return;
	spin_lock_bh(&lb_devices_lock);
	list_del_init(&dev->node);
	spin_unlock_bh(&lb_devices_lock);
	queue_work(lb_device_wq, &dev->reap_work);
}

/*
 * The device is on the list afterwards, even if it may not be registered. A netdev has one
 * device with its addresses, and any number of InfiniBand ports.
 */
static int lb_device_enlist(struct lb_device *dev, bool restoring)
{
	struct lb_device *other, *next;
	int err = 0;

	rtnl_lock();
	list_for_each_entry_safe(other, next, &lb_devices, node) {
		if (other->ndev != dev->ndev || other->setup != dev->setup)
			continue;
		/* Its own turn is still to come. */
		if (restoring && other->remover == task_pid(current))
			continue;
		if (other->remover) {
			lb_device_retire(other);
		} else if (!lb_is_infiniband(dev) && !lb_is_infiniband(other)) {
			netdev_info(dev->ndev, "has the loopback RDMA device %s already\n",
				    other->ibdev.name);
			err = -EEXIST;
		}
	}
	if (dev->ndev->reg_state != NETREG_REGISTERED)
		err = -ENODEV;

	dev->net_cookie = dev_net(dev->ndev)->net_cookie;
	err = err ?: lb_station_add(dev);
	dev->port_up = lb_device_read_state(dev);
	dev->announced_up = dev->port_up;
	spin_lock_bh(&lb_devices_lock);
	list_add_tail(&dev->node, &lb_devices);
	spin_unlock_bh(&lb_devices_lock);
	rtnl_unlock();
	return err;
}

static void lb_dealloc_driver(struct ib_device *ibdev)
{
	rtnl_lock();
	to_lb_device(ibdev)->remover = get_task_pid(current, PIDTYPE_PID);
	rtnl_unlock();
}

static int lb_device_init(struct lb_device *dev, const char *name,
			  struct net_device *ndev, lb_setup_t setup)
{
	static const struct ib_device_ops lifetime_ops = {
		.dealloc_driver = lb_dealloc_driver,
	};
	struct ib_device *ibdev = &dev->ibdev;
	struct lb_device_config config;

	strscpy(ibdev->name, name, sizeof(ibdev->name));
	setup(ibdev);
	ib_set_device_ops(ibdev, &lifetime_ops);

	lb_device_config_read(name, &dev->config_folder, &config);
	lb_limits_init(dev, config.limits, config.profile);
	dev->setup = setup;
	dev->ndev = ndev;
	dev->on_loopback = ndev->flags & IFF_LOOPBACK;
	dev->gids = lb_gids_for(ndev);
	INIT_WORK(&dev->rescan_work, lb_device_rescan);
	INIT_DELAYED_WORK(&dev->renew_work, lb_device_renew);
	INIT_WORK(&dev->reap_work, lb_device_reap);

	dev->counters = alloc_percpu(struct lb_counters);
	if (!dev->counters)
		return -ENOMEM;
	if (IS_ENABLED(CONFIG_RDMA_LOOPBACK_INFINIBAND) && config.infiniband &&
	    ibdev->node_type == RDMA_NODE_IB_CA)
		return lb_ib_port_add(dev);
	return 0;
}

static int lb_device_make(const char *name, struct net_device *ndev,
			  lb_setup_t setup, u64 config_folder, bool restoring)
{
	struct lb_device *dev;
	int err;

	dev = ib_alloc_device_with_net(lb_device, ibdev, dev_net(ndev));
	if (!dev)
		return -ENOMEM;
	dev->config_folder = config_folder;
	err = lb_device_init(dev, name, ndev, setup);

	get_device(&dev->ibdev.dev);
	dev_hold(ndev);
	mutex_lock(&lb_add_mutex);
	err = lb_device_enlist(dev, restoring) ?: err;
	if (!err)
		err = ib_register_device(&dev->ibdev, name, NULL);
	if (err)
		ib_dealloc_device(&dev->ibdev);

	rtnl_lock();
	if (err)
		lb_device_retire(dev);
	else
		lb_device_update(dev);
	rtnl_unlock();
	mutex_unlock(&lb_add_mutex);

	/* The core's "too many open files" means that the name is taken. */
	return err == -ENFILE ? -EEXIST : err;
}

int lb_device_add(const char *name, struct net_device *ndev, lb_setup_t setup)
{
	return lb_device_make(name, ndev, setup, 0, false);
}

/*
 * The netdev should not wait for the device's users, who can take minutes to go.
 * Only one that is not Ethernet does, as the core leaves its GIDs in place. The
 * users take longest if their last messages are lost, so the port stays open,
 * except to the rest of its segment.
 */
static void lb_device_lose_netdev(struct lb_device *dev)
{
	struct net_device *ndev = dev->ndev;

	WRITE_ONCE(dev->ndev, NULL);
	dev_put(ndev);
	WRITE_ONCE(dev->port_up, true);
	lb_device_retire(dev);
}

/* A netdev that moves to another namespace is unregistered from this one. */
static int lb_netdev_event(struct notifier_block *nb, unsigned long event,
			   void *info)
{
	struct net_device *ndev = netdev_notifier_info_to_dev(info);
	struct lb_device *dev, *next;

	list_for_each_entry_safe(dev, next, &lb_devices, node) {
		if (dev->ndev != ndev)
			continue;
		if (event == NETDEV_UNREGISTER)
			lb_device_lose_netdev(dev);
		else
			lb_device_update(dev);
	}
	if (event == NETDEV_CHANGEUPPER || event == NETDEV_UNREGISTER || event == NETDEV_UP ||
	    event == NETDEV_DOWN || event == NETDEV_CHANGE || event == NETDEV_CHANGENAME)
		lb_segments_changed();
	return NOTIFY_DONE;
}

/* The core follows the addresses of Ethernet netdevs only. */
static int lb_address_event(struct net_device *ndev, unsigned long event)
{
	struct lb_device *dev;

	if (ndev->type == ARPHRD_ETHER)
		return NOTIFY_DONE;

	spin_lock_bh(&lb_devices_lock);
	list_for_each_entry(dev, &lb_devices, node) {
		if (dev->ndev != ndev || lb_is_infiniband(dev))
			continue;
		if (event == NETDEV_UP)
			queue_work(lb_device_wq, &dev->rescan_work);
		else
			WRITE_ONCE(dev->lost_address, true);
	}
	spin_unlock_bh(&lb_devices_lock);
	return NOTIFY_DONE;
}

static int lb_inet_event(struct notifier_block *nb, unsigned long event, void *ifa)
{
	return lb_address_event(((struct in_ifaddr *)ifa)->ifa_dev->dev, event);
}

static int lb_inet6_event(struct notifier_block *nb, unsigned long event, void *ifa)
{
	return lb_address_event(((struct inet6_ifaddr *)ifa)->idev->dev, event);
}

/* Make the oldest device anew that this task has unregistered, if there is one. */
bool lb_device_restore_one(void)
{
	char name[IB_DEVICE_NAME_MAX];
	lb_setup_t setup = NULL;
	struct net_device *ndev;
	struct lb_device *dev;
	u64 config_folder;
	int err;

	rtnl_lock();
	list_for_each_entry(dev, &lb_devices, node) {
		if (dev->remover != task_pid(current))
			continue;
		strscpy(name, dev->ibdev.name, sizeof(name));
		setup = dev->setup;
		config_folder = dev->config_folder;
		ndev = dev->ndev;
		dev_hold(ndev);
		lb_device_retire(dev);
		break;
	}
	rtnl_unlock();
	if (!setup)
		return false;

	err = lb_device_make(name, ndev, setup, config_folder, true);
	if (err)
		pr_warn("cannot make %s anew: %pe\n", name, ERR_PTR(err));
	dev_put(ndev);
	return true;
}

static int lb_client_add(struct ib_device *ibdev)
{
	return ibdev->ops.dealloc_driver == lb_dealloc_driver ? 0 : -EOPNOTSUPP;
}

/* Only its clients hear of a device's new name, which may have settings. */
static void lb_renamed(struct ib_device *ibdev, void *data)
{
	lb_devices_update();
}

static struct ib_client lb_client = {
	.name = KBUILD_MODNAME,
	.add = lb_client_add,
	.rename = lb_renamed,
};

static struct notifier_block lb_netdev_nb = { .notifier_call = lb_netdev_event };
static struct notifier_block lb_inet_nb = { .notifier_call = lb_inet_event };
static struct notifier_block lb_inet6_nb = { .notifier_call = lb_inet6_event };

/* ib_unregister_driver() would take rxe's devices too. */
void lb_devices_stop(void)
{
	struct lb_device *dev, *next;

	if (IS_ENABLED(CONFIG_RDMA_LOOPBACK_RXE_ABI))
		lb_rxe_unwatch();
	unregister_inet6addr_notifier(&lb_inet6_nb);
	unregister_inetaddr_notifier(&lb_inet_nb);
	unregister_netdevice_notifier(&lb_netdev_nb);
	ib_unregister_client(&lb_client);

	/* A renewal that is under way can add one more device. */
	do {
		rtnl_lock();
		list_for_each_entry_safe(dev, next, &lb_devices, node)
			lb_device_retire(dev);
		rtnl_unlock();
		flush_workqueue(lb_device_wq);
	} while (!list_empty(&lb_devices));
	destroy_workqueue(lb_device_wq);
	lb_segments_stop();
}

int __init lb_devices_start(void)
{
	int err;

	lb_device_wq = alloc_workqueue("rdma_loopback_dev", WQ_UNBOUND, 0);
	if (!lb_device_wq)
		return -ENOMEM;
	err = lb_segments_start();
	if (err)
		goto err_wq;
	err = ib_register_client(&lb_client);
	if (err)
		goto err_segments;
	err = register_netdevice_notifier(&lb_netdev_nb);
	if (err)
		goto err_client;
	/* These fail only for a block that is registered already. */
	register_inetaddr_notifier(&lb_inet_nb);
	register_inet6addr_notifier(&lb_inet6_nb);
	if (IS_ENABLED(CONFIG_RDMA_LOOPBACK_RXE_ABI))
		lb_rxe_watch();
	return 0;

err_client:
	ib_unregister_client(&lb_client);
err_segments:
	lb_segments_stop();
err_wq:
	destroy_workqueue(lb_device_wq);
	return err;
}
