/* SPDX-License-Identifier: GPL-2.0 */
/* The folder rdma_loopback in configfs. Its files are ABI. */
#ifndef LB_CONFIGFS_SUBSYSTEM_H
#define LB_CONFIGFS_SUBSYSTEM_H

#include <linux/configfs.h>

#include "device/device.h"

/* What devices/NAME says, or the defaults where there is no such folder. */
struct lb_device_config {
	u32 limits[LB_NR_LIMITS];
	u32 defer_us;
	u32 port_up;
	u32 strict;
};

void lb_device_config_read(const char *name, u64 *folder,
			   struct lb_device_config *config);

void lb_rules_folder_init(struct config_group *folder);
void lb_devices_folder_init(struct config_group *folder, void (*changed)(void));

int lb_configfs_init(void (*device_config_changed)(void));
void lb_configfs_exit(void);

#endif /* LB_CONFIGFS_SUBSYSTEM_H */
