/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LB_LOOPBACK_NODE_H
#define LB_LOOPBACK_NODE_H

int lb_node_init(void);
void lb_node_exit(void);

#endif /* LB_LOOPBACK_NODE_H */
