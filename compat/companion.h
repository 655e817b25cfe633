/* SPDX-License-Identifier: GPL-2.0 */
/* lo_cm, the device that serves 127.0.0.1 and ::1 on a stock kernel. */
#ifndef LB_COMPAT_COMPANION_H
#define LB_COMPAT_COMPANION_H

#include <rdma/iw_cm.h>

#include "loopback.h"

void lb_companion_init(int (*add)(const char *name, struct net_device *ndev,
				  lb_setup_t setup));
void lb_companion_stop(void);
void lb_companion_exit(void);
bool lb_companion_is_needed(void);
int lb_companion_newlink(const char *name, struct net_device *lo);
bool lb_companion_serves(const struct net *net);

/* companion_gid.c */
int lb_companion_gid_count(void);
int lb_companion_query_gid(struct ib_device *ibdev, u32 port, int index,
			   union ib_gid *gid);
int lb_companion_offer(iw_cm_handler handler, struct iw_cm_id *id,
		       struct iw_cm_event *event);

/* companion_cm.c */
extern const struct ib_device_ops lb_cm_ops;

/* companion_end.c */
extern const struct ib_device_ops lb_end_ops;
void lb_ends_exit(void);

#endif /* LB_COMPAT_COMPANION_H */
