/* SPDX-License-Identifier: GPL-2.0 */
/* Faults of the path between two devices. They act in both directions, on every QP. */
#ifndef LB_FAULT_PATHS_H
#define LB_FAULT_PATHS_H

#include <linux/prandom.h>

#include "fault/hooks.h"

#define LB_ALL_LOST_PPM 1000000

/* Everything that root can set. An empty name is any device of another namespace. */
struct lb_path_spec {
	char device[IB_DEVICE_NAME_MAX];
	char peer[IB_DEVICE_NAME_MAX];
	u32 loss_ppm;
	u32 delay_us;
	u32 seed;
	u32 enable;
};

/* Only paths.c changes this, under its lock. */
struct lb_path {
	struct list_head node;
	struct lb_path_spec spec;
	struct rnd_state random;
	u64 lost;
};

/**
 * struct lb_path_sum - what all paths between two devices do together
 * @delay_ns: one way
 * @loss_ppm: of the worst of them
 * @since: some path has been enabled all the time from then on
 */
struct lb_path_sum {
	s64 delay_ns;
	u32 loss_ppm;
	ktime_t since;
};

void lb_path_update(struct lb_path *path, const struct lb_path_spec *spec);
struct lb_path_sum lb_paths_between(const struct lb_device *a, const struct lb_device *b);
bool lb_paths_lose(const struct lb_device *a, const struct lb_device *b);

/* paths_folder.c */
void lb_paths_add_folder(struct config_group *root);
/* crossing.c */
void lb_crossing_start(struct lb_fault_state *state);

#endif /* LB_FAULT_PATHS_H */
