// SPDX-License-Identifier: GPL-2.0
/* What tools expect to read in an adapter's folder in sysfs. */

#include <linux/cpumask.h>
#include <linux/nsproxy.h>
#include <linux/numa.h>
#include <rdma/ib_sysfs.h>

#include "verbs/verbs.h"

void lb_get_dev_fw_str(struct ib_device *ibdev, char *text)
{
	snprintf(text, IB_FW_VERSION_NAME_MAX, "%d.%d.0", LB_VERSION_MAJOR,
		 LB_VERSION_MINOR);
}

static ssize_t hca_type_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%s\n", KBUILD_MODNAME);
}
static DEVICE_ATTR_RO(hca_type);

static ssize_t board_id_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	return hca_type_show(dev, attr, buf);
}
static DEVICE_ATTR_RO(board_id);

static ssize_t hw_rev_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "0\n");
}
static DEVICE_ATTR_RO(hw_rev);

/* By this our provider tells our devices from rxe's, which have the same driver ID. */
static ssize_t provider_abi_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%d\n", LB_ABI_VERSION);
}
static DEVICE_ATTR_RO(provider_abi);

/* The netdev's name means nothing in another namespace, so there this is empty. */
static ssize_t parent_show(struct device *device, struct device_attribute *attr, char *buf)
{
	struct net_device *ndev;
	ssize_t len = 0;

	rcu_read_lock();
	ndev = READ_ONCE(rdma_device_to_drv_device(device, struct lb_device, ibdev)->ndev);
	if (ndev && net_eq(dev_net(ndev), current->nsproxy->net_ns))
		len = sysfs_emit(buf, "%s\n", ndev->name);
	rcu_read_unlock();
	return len;
}
static DEVICE_ATTR_RO(parent);

static ssize_t profile_show(struct device *device, struct device_attribute *attr, char *buf)
{
	const char *profile = rdma_device_to_drv_device(device, struct lb_device, ibdev)->profile;

	return sysfs_emit(buf, "%s\n", *profile ? profile : "none");
}
static DEVICE_ATTR_RO(profile);

static struct attribute *lb_identity_attrs[] = {
	&dev_attr_board_id.attr,
	&dev_attr_hca_type.attr,
	&dev_attr_hw_rev.attr,
	&dev_attr_parent.attr,
	&dev_attr_profile.attr,
	&dev_attr_provider_abi.attr,
	NULL
};

const struct attribute_group lb_identity_group = {
	.attrs = lb_identity_attrs,
};

/* The CPU that posts does the work, so none is nearer than another. */
static ssize_t numa_node_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%d\n", NUMA_NO_NODE);
}
static DEVICE_ATTR_RO(numa_node);

static ssize_t local_cpus_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%*pb\n", cpumask_pr_args(cpu_online_mask));
}
static DEVICE_ATTR_RO(local_cpus);

static ssize_t local_cpulist_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%*pbl\n", cpumask_pr_args(cpu_online_mask));
}
static DEVICE_ATTR_RO(local_cpulist);

static struct attribute *lb_locality_attrs[] = {
	&dev_attr_local_cpulist.attr,
	&dev_attr_local_cpus.attr,
	&dev_attr_numa_node.attr,
	NULL
};

/*
 * An adapter's "device" is a link to its parent. This one is a folder, because
 * SMC reads whatever parent an RDMA device has as a struct pci_dev.
 */
static const struct attribute_group lb_locality_group = {
	.name = "device",
	.attrs = lb_locality_attrs,
};

void lb_sysfs_setup(struct ib_device *ibdev)
{
	ib_device_set_second_group(ibdev, &lb_locality_group);
}
