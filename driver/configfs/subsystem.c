// SPDX-License-Identifier: GPL-2.0

#include <linux/module.h>

#include "configfs/device.h"
#include "configfs/hooks.h"
#include "fault/hooks.h"

static const struct config_item_type lb_root_type = {
	.ct_owner = THIS_MODULE,
};

static struct configfs_subsystem lb_root;
static struct config_group lb_devices_folder;

int __init lb_configfs_init(void (*device_config_changed)(void))
{
	mutex_init(&lb_root.su_mutex);
	config_group_init_type_name(&lb_root.su_group, KBUILD_MODNAME,
				    &lb_root_type);

	lb_fault_add_folder(&lb_root.su_group);
	lb_devices_folder_init(&lb_devices_folder, device_config_changed);
	configfs_add_default_group(&lb_devices_folder, &lb_root.su_group);

	return configfs_register_subsystem(&lb_root);
}

/* Each folder that root has made holds the module, so none is left by now. */
void lb_configfs_exit(void)
{
	configfs_unregister_subsystem(&lb_root);
}
