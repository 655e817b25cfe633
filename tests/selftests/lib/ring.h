/* SPDX-License-Identifier: GPL-2.0 */
/* The rings that the driver shares with a process, without libibverbs' checks. */
#ifndef SELFTESTS_RING_H
#define SELFTESTS_RING_H

#include <netinet/in.h>
#include <rdma/loopback-abi.h>
#include <rdma/rdma_user_rxe.h>

#include "work.h"

/* The geometry is a private copy, because tests overwrite the ring's own. */
struct ring {
	struct rxe_queue_buf *buf;
	size_t size;
	off_t offset;
	int fd;
	__u32 mask;
	__u32 shift;
};

struct ep_rings {
	struct ring scq;
	struct ring rcq;
	struct ring rq;
	struct ring sq;
};

/* The ring that this thread mapped last (@age 0), the one before (1), ... */
struct ring ring_mapped(unsigned int age);
/* The rings of the endpoint opened last, if it has no shared CQ or SRQ. */
struct ep_rings ep_rings(void);

/* Map the ring again, at @where unless that is NULL; MAP_FAILED if refused. */
void *ring_map(const struct ring *ring, void *where);

__u32 ring_producer(const struct ring *ring);
__u32 ring_consumer(const struct ring *ring);
void ring_set_producer(const struct ring *ring, __u32 index);
void ring_set_consumer(const struct ring *ring, __u32 index);
void *ring_slot(const struct ring *ring, __u32 index);
void ring_push(const struct ring *ring);

/*
 * A test drafts a request in rxe's layout, in this thread's one draft, which starts out zeroed.
 * These put it in the next free slot, in the ring's own layout, and return that slot.
 */
void *wqe_draft(void);
void *ring_put_send(const struct ring *ring, const struct rxe_send_wqe *wqe);
void *ring_put_recv(const struct ring *ring, const struct rxe_recv_wqe *wqe);
/* Put a send, publish it, and ring the doorbell. Returns an errno. */
int ring_post(const struct ring *ring, const struct rxe_send_wqe *wqe, struct ibv_qp *qp);

/* Write an SGE list, or a SEND or RDMA request, as the provider would. */
void wqe_set_sges(struct rxe_dma_info *dma, const struct ibv_sge *sge, int n);
void wqe_init(struct rxe_send_wqe *wqe, const struct request *req);

/* The number by which a request names the AH. */
__u32 ah_number(const struct ibv_ah *ah);

/* These make the POST_SEND system call and return an errno. */
int doorbell(struct ibv_context *ctx, __u32 qp_handle);
int post_in_command(struct ibv_qp *qp, const struct request *req);

#endif
