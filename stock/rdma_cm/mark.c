// SPDX-License-Identifier: GPL-2.0
/* Lets the driver, DKMS and readers of sysfs tell this rdma_cm from a distribution's. */

#include <linux/module.h>

#include "core_mark.h"

const bool rdma_cm_serves_roce_loopback = true;
EXPORT_SYMBOL_GPL(rdma_cm_serves_roce_loopback);

MODULE_VERSION("loopback");
