/* SPDX-License-Identifier: GPL-2.0 */
/* The folder "devices" in configfs. */
#ifndef LB_CONFIGFS_DEVICE_H
#define LB_CONFIGFS_DEVICE_H

#include <linux/configfs.h>

void lb_devices_folder_init(struct config_group *folder, void (*changed)(void));

#endif /* LB_CONFIGFS_DEVICE_H */
