/* SPDX-License-Identifier: GPL-2.0 */
/* The folder rdma_loopback in configfs. Its files are ABI. */
#ifndef LB_CONFIGFS_HOOKS_H
#define LB_CONFIGFS_HOOKS_H

#include "device/limits.h"

/* What devices/NAME says, or the defaults where there is no such folder. */
struct lb_device_config {
	u32 limits[LB_NR_LIMITS];
	char profile[LB_PROFILE_SIZE];
	u32 defer_us;
	u32 fabric;	/* equal for equal names, and 0 for none */
	u32 infiniband;
	u32 port_up;
	u32 speed;	/* the logarithm of an enum ib_port_speed */
	u32 strict;
};

static inline void lb_device_config_init(struct lb_device_config *config)
{
	/* 100 Gb/s is about what one CPU copies. */
	*config = (struct lb_device_config) { .port_up = true, .speed = ilog2(IB_SPEED_EDR) };
	memcpy(config->limits, lb_usual_limits, sizeof(config->limits));
}

#ifdef CONFIG_RDMA_LOOPBACK_CONFIGFS

void lb_device_config_read(const char *name, u64 *folder, struct lb_device_config *config);
int lb_configfs_init(void (*device_config_changed)(void));
void lb_configfs_exit(void);

#else

static inline void lb_device_config_read(const char *name, u64 *folder,
					 struct lb_device_config *config)
{
	lb_device_config_init(config);
}

static inline int lb_configfs_init(void (*device_config_changed)(void)) { return 0; }
static inline void lb_configfs_exit(void) {}

#endif

#endif /* LB_CONFIGFS_HOOKS_H */
