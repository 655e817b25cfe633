/* SPDX-License-Identifier: GPL-2.0 */
/* lo_cm, the device that serves 127.0.0.1 and ::1 on a stock kernel. */
#ifndef LB_COMPANION_COMPANION_H
#define LB_COMPANION_COMPANION_H

#include <rdma/iw_cm.h>

#include "device/device.h"

void lb_companion_init(void);
void lb_companion_stop(void);
void lb_companion_exit(void);
bool lb_companion_is_needed(void);
int lb_companion_newlink(const char *name, struct net_device *lo);
bool lb_companion_serves(const struct net *net);

/* gid.c */
int lb_companion_gid_count(void);
int lb_companion_query_gid(struct ib_device *ibdev, u32 port, int index,
			   union ib_gid *gid);
int lb_companion_offer(iw_cm_handler handler, struct iw_cm_id *id,
		       struct iw_cm_event *event);

/* cm.c */
extern const struct ib_device_ops lb_cm_ops;

/* end.c */
extern const struct ib_device_ops lb_end_ops;
void lb_ends_exit(void);

#endif /* LB_COMPANION_COMPANION_H */
