/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LB_COMPAT_PARENT_H
#define LB_COMPAT_PARENT_H

#include "device/device.h"

int lb_parent_add(struct lb_device *dev);
void lb_parent_remove(struct lb_device *dev);

#endif /* LB_COMPAT_PARENT_H */
