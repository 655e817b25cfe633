/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LB_DEVICE_LIFE_H
#define LB_DEVICE_LIFE_H

#include "device/device.h"

int lb_device_add(const char *name, struct net_device *ndev, lb_setup_t setup);
void lb_devices_update(void);

int lb_devices_start(void);
void lb_devices_stop(void);
bool lb_device_restore_one(void);

#endif /* LB_DEVICE_LIFE_H */
