/* SPDX-License-Identifier: GPL-2.0 */
/* Which QP may hear which. To any other, a QP is as silent as an absent one. */
#ifndef LB_ENGINE_ROUTE_H
#define LB_ENGINE_ROUTE_H

#include "engine/qp.h"

void lb_route_enrol(struct lb_qp *qp);
u64 lb_route_newest(void);

struct lb_qp *lb_route_find_gsi(const struct lb_qp *qp, const struct lb_av *av);

/* Get the QP that a unicast datagram is for. No QP1 would hear a process, so none is looked for. */
static inline struct lb_qp *lb_route_find_addressee(struct lb_qp *qp, const struct lb_av *av,
						    u32 qp_num)
{
	if (qp_num == 1)
		return qp->user ? NULL : lb_route_find_gsi(qp, av);
	return lb_qp_get_peer(qp, qp_num);
}

u16 lb_route_vlan(const struct lb_av *av, const struct lb_device *dev);
bool lb_route_leads_to(const struct lb_qp *qp, const struct lb_qp *peer);
enum lb_cause lb_route_check_datagram(const struct lb_qp *qp, const struct lb_av *av,
				      const struct lb_qp *peer);
enum lb_cause lb_route_check_connected(const struct lb_qp *qp, const struct lb_qp *peer);
enum lb_cause lb_route_explain(const struct lb_qp *qp, const struct lb_av *av,
			       u32 qp_num, const struct lb_qp *peer,
			       enum lb_cause cause);

#endif /* LB_ENGINE_ROUTE_H */
