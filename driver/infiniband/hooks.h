/* SPDX-License-Identifier: GPL-2.0 */
/* A port whose link layer is InfiniBand. Its netdev only stands for the cable. */
#ifndef LB_INFINIBAND_HOOKS_H
#define LB_INFINIBAND_HOOKS_H

#include "trace/cause.h"

struct lb_av;
struct lb_qp;

static inline bool lb_is_infiniband(const struct lb_device *dev)
{
	return IS_ENABLED(CONFIG_RDMA_LOOPBACK_INFINIBAND) && unlikely(dev->lid);
}

/* As on an adapter, the table is long, and only its first entry is valid. */
static inline u16 lb_pkeys(const struct lb_device *dev)
{
	return lb_is_infiniband(dev) ? 128 : 1;
}

/* For a device that has its operations, and is not registered yet. */
int lb_ib_port_add(struct lb_device *dev);

/* Only for an InfiniBand port */
void lb_ib_port_remove(struct lb_device *dev);
struct lb_device *lb_ib_port_find(u16 lid);
enum lb_cause lb_ib_check_path(const struct lb_qp *qp, const struct lb_av *av,
			       const struct lb_qp *peer);
bool lb_ib_explain(const struct lb_qp *qp, const struct lb_av *av, const struct lb_qp *peer,
		   enum lb_cause cause);

#endif /* LB_INFINIBAND_HOOKS_H */
