/* SPDX-License-Identifier: GPL-2.0 */
/* The messages that RoCE's CM would have sent for a connection on lo_cm. */
#ifndef LB_COMPANION_WIRE_H
#define LB_COMPANION_WIRE_H

#include "companion/end.h"

/* The most private data that those messages hold, after rdma_cm's own header. */
#define LB_ROCE_CONNECT_DATA	56
#define LB_ROCE_ACCEPT_DATA	196
#define LB_ROCE_REJECT_DATA	148

void lb_wire_connect(const struct lb_end *client, u16 port_space);
void lb_wire_accept(const struct lb_end *client, const struct lb_end *server,
		    const struct iw_cm_conn_param *param);
void lb_wire_reject(const struct lb_end *client, const struct iw_cm_conn_param *param);
void lb_wire_disconnect(const struct lb_end *end);

#endif /* LB_COMPANION_WIRE_H */
