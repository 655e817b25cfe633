/* SPDX-License-Identifier: GPL-2.0 */
/* IP over a guest's InfiniBand ports, which rdma_cm needs. A failure ends the guest. */
#ifndef GUEST_IPOIB_H
#define GUEST_IPOIB_H

/* In the initial network namespace. */
void ipoib_prepare(void);
/* In the namespace of @node, which has just got its port. Returns when ib0 carries traffic. */
void ipoib_start(int node);

#endif
