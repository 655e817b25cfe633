// SPDX-License-Identifier: GPL-2.0
/*
 * IPoIB reads the name of its device's parent for "ethtool -i", and crashes if there is
 * none. The patch series mends that. On other kernels an InfiniBand port gets a parent.
 * SMC takes any parent for a part of a struct pci_dev, so it is one, but on no bus.
 */

#include <linux/pci.h>
#include <rdma/ib_sysfs.h>

#include "compat/parent.h"

struct lb_parent {
	struct pci_dev pci;
	struct attribute_group files;
	const struct attribute_group *groups[2];
	struct completion released;
};

static struct lb_parent *to_lb_parent(struct device *dev)
{
	return container_of(dev, struct lb_parent, pci.dev);
}

static void lb_parent_release(struct device *dev)
{
	complete(&to_lb_parent(dev)->released);
}

/*
 * The release is our code, so it must be over before the module can go. A SCSI host keeps
 * its parent for as long as one of its disks is open.
 */
static void lb_parent_free(struct lb_parent *parent)
{
	put_device(&parent->pci.dev);
	wait_for_completion(&parent->released);
	kfree(parent);
}

int lb_parent_add(struct lb_device *dev)
{
	struct lb_parent *parent = kzalloc_obj(*parent, GFP_KERNEL);
	struct device *device;
	int err;

	if (!parent)
		return -ENOMEM;
	/* The folder "device" gives way to a link, so its files move to the parent. */
	parent->files.attrs = lb_second_group(&dev->ibdev)->attrs;
	parent->groups[0] = &parent->files;
	ib_device_set_second_group(&dev->ibdev, NULL);
	init_completion(&parent->released);

	device = &parent->pci.dev;
	device_initialize(device);
	device->groups = parent->groups;
	device->release = lb_parent_release;
	err = dev_set_name(device, KBUILD_MODNAME ".%u", dev->lid) ?: device_add(device);
	if (err)
		lb_parent_free(parent);
	else
		dev->ibdev.dev.parent = device;
	return err;
}

void lb_parent_remove(struct lb_device *dev)
{
	struct device *device = dev->ibdev.dev.parent;

	if (!device)
		return;
	dev->ibdev.dev.parent = NULL;
	device_del(device);
	lb_parent_free(to_lb_parent(device));
}
