/* SPDX-License-Identifier: GPL-2.0 */
/* What the driver shares with rxe's provider. Only abi/rxe*.c know the layouts. */
#ifndef LB_ABI_RXE_H
#define LB_ABI_RXE_H

#include "abi/wqe.h"

/* libibverbs picks its provider by these two. */
#define LB_RXE_DRIVER_ID	RDMA_DRIVER_RXE
#define LB_RXE_ABI_VERSION	2

struct rxe_send_wqe;

/* Where the parts of a ring are. */
struct lb_ring_parts {
	u32 *producer;
	u32 *consumer;
	void *slots;
};

/* What a process passes to mmap() for a ring; zeroes for none. */
struct lb_mapping {
	u64 offset;
	u32 size;
};

/* rxe.c */
size_t lb_rxe_ring_header_size(void);
struct lb_ring_parts lb_rxe_ring_format(void *memory, u32 mask, u8 shift);

size_t lb_rxe_recv_size(u32 max_sge);
void lb_rxe_read_recv(struct lb_recv *recv, const void *slot, u32 max_sge);
size_t lb_rxe_wc_size(void);
void lb_rxe_write_wc(void *slot, const struct ib_wc *wc);

int lb_rxe_tell_ah(struct ib_udata *udata, u32 ah_num);
int lb_rxe_tell_cq(struct ib_udata *udata, struct lb_mapping ring);
int lb_rxe_tell_qp(struct ib_udata *udata, struct lb_mapping sq, struct lb_mapping rq);
int lb_rxe_tell_srq(struct ib_udata *udata, struct lb_mapping ring);
int lb_rxe_tell_resized_srq(struct ib_udata *udata, struct lb_mapping ring);

/* rxe_send.c */
size_t lb_rxe_send_size(const struct lb_send_rules *rules);
u64 lb_rxe_read_wr_id(const struct rxe_send_wqe *slot);
void lb_rxe_read_header(const struct lb_send_rules *rules, struct lb_wqe *wqe,
			const struct rxe_send_wqe *slot);
enum lb_cause lb_rxe_read_rest(const struct lb_send_rules *rules, struct lb_wqe *wqe,
			       const struct rxe_send_wqe *slot);

#endif /* LB_ABI_RXE_H */
