/* SPDX-License-Identifier: GPL-2.0 */
/* What it takes to serve rxe's provider. Each call is under a test of the option. */
#ifndef LB_RXE_HOOKS_H
#define LB_RXE_HOOKS_H

#include "abi/wqe.h"

struct lb_ring;

/* The layout of its requests */
void lb_rxe_mark_slots(struct lb_ring *ring, u32 count);
size_t lb_rxe_send_size(void);
size_t lb_rxe_recv_size(void);
void lb_rxe_read_header(const struct lb_send_rules *rules, struct lb_wqe *wqe, const void *slot);
enum lb_cause lb_rxe_read_rest(const struct lb_send_rules *rules, struct lb_wqe *wqe,
			       const void *slot);
void lb_rxe_read_recv(struct lb_recv *recv, const void *slot, u32 max_sge);

/* rxe takes every device with its driver ID along when it is unloaded. */
void lb_rxe_watch(void);
void lb_rxe_unwatch(void);

#endif /* LB_RXE_HOOKS_H */
