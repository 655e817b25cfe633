/* SPDX-License-Identifier: GPL-2.0 */
/* The work requests of the kernel's users. */
#ifndef LB_ABI_KERNEL_H
#define LB_ABI_KERNEL_H

#include "abi/wqe.h"

int lb_kernel_read_send(const struct lb_send_rules *rules, struct lb_wqe *wqe,
			const struct ib_send_wr *wr);
void lb_kernel_read_recv(struct lb_recv *recv, const struct ib_recv_wr *wr);

#endif /* LB_ABI_KERNEL_H */
