/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LB_STRICT_NODE_H
#define LB_STRICT_NODE_H

int lb_node_init(void);
void lb_node_exit(void);

#endif /* LB_STRICT_NODE_H */
