// SPDX-License-Identifier: GPL-2.0
#include <dlfcn.h>
#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "ring.h"

#define HISTORY 4

static __thread struct ring history[HISTORY];
static __thread unsigned int mapped;

/*
 * libibverbs has no call that says where a ring is. Its provider resolves
 * mmap() to this function, which notes the shared file mappings that pass.
 */
void *mmap(void *addr, size_t size, int prot, int flags, int fd, off_t offset)
{
	typeof(mmap) *libc_mmap = dlsym(RTLD_NEXT, "mmap");
	void *map = libc_mmap(addr, size, prot, flags, fd, offset);

	if (map != MAP_FAILED && flags == MAP_SHARED)
		history[mapped++ % HISTORY] = (struct ring){
			.buf = map, .size = size, .offset = offset, .fd = fd
		};
	return map;
}

struct ring ring_mapped(unsigned int age)
{
	struct ring ring;

	must(age < HISTORY && age < mapped);
	ring = history[(mapped - 1 - age) % HISTORY];
	ring.mask = ring.buf->index_mask;
	ring.shift = ring.buf->log2_elem_size;
	return ring;
}

struct ep_rings ep_rings(void)
{
	return (struct ep_rings){
		.scq = ring_mapped(3),
		.rcq = ring_mapped(2),
		.rq = ring_mapped(1),
		.sq = ring_mapped(0),
	};
}

void *ring_map(const struct ring *ring, void *where)
{
	return mmap(where, ring->size, PROT_READ | PROT_WRITE,
		    MAP_SHARED | (where ? MAP_FIXED : 0), ring->fd, ring->offset);
}

__u32 ring_producer(const struct ring *ring)
{
	return __atomic_load_n(&ring->buf->producer_index, __ATOMIC_ACQUIRE);
}

__u32 ring_consumer(const struct ring *ring)
{
	return __atomic_load_n(&ring->buf->consumer_index, __ATOMIC_ACQUIRE);
}

void ring_set_producer(const struct ring *ring, __u32 index)
{
	__atomic_store_n(&ring->buf->producer_index, index, __ATOMIC_RELEASE);
}

void ring_set_consumer(const struct ring *ring, __u32 index)
{
	__atomic_store_n(&ring->buf->consumer_index, index, __ATOMIC_RELEASE);
}

void *ring_slot(const struct ring *ring, __u32 index)
{
	return ring->buf->data + ((size_t)(index & ring->mask) << ring->shift);
}

void *ring_next(const struct ring *ring)
{
	return memset(ring_slot(ring, ring_producer(ring)), 0, 1UL << ring->shift);
}

void ring_push(const struct ring *ring)
{
	ring_set_producer(ring, (ring_producer(ring) + 1) & ring->mask);
}

void wqe_set_sges(struct rxe_dma_info *dma, const struct ibv_sge *sge, int n)
{
	memcpy(dma->sge, sge, n * sizeof(*sge));
	dma->num_sge = n;
	dma->length = 0;
	while (n--)
		dma->length += sge[n].length;
	dma->resid = dma->length;
}

void wqe_init(struct rxe_send_wqe *wqe, const struct request *req)
{
	wqe->wr.wr_id = req->wr.wr_id;
	wqe->wr.opcode = req->wr.opcode;
	wqe->wr.send_flags = req->wr.send_flags;
	wqe->wr.wr.rdma.remote_addr = req->wr.wr.rdma.remote_addr;
	wqe->wr.wr.rdma.rkey = req->wr.wr.rdma.rkey;
	wqe->iova = req->wr.wr.rdma.remote_addr;
	wqe_set_sges(&wqe->dma, req->wr.sg_list, req->wr.num_sge);
}

static int post_send_command(struct ibv_context *ctx, __u32 qp_handle,
			     const void *body, size_t body_size)
{
	struct ib_uverbs_post_send_resp resp;
	struct ib_uverbs_post_send cmd = {
		.response = (uintptr_t)&resp,
		.qp_handle = qp_handle,
		.wr_count = !!body_size,
		.sge_count = !!body_size,
		.wqe_size = sizeof(struct ib_uverbs_send_wr),
	};
	struct ib_uverbs_cmd_hdr hdr = {
		.command = IB_USER_VERBS_CMD_POST_SEND,
		.in_words = (sizeof(hdr) + sizeof(cmd) + body_size) / 4,
		.out_words = sizeof(resp) / 4,
	};
	char message[hdr.in_words * 4];

	memcpy(message, &hdr, sizeof(hdr));
	memcpy(message + sizeof(hdr), &cmd, sizeof(cmd));
	memcpy(message + sizeof(hdr) + sizeof(cmd), body, body_size);
	return write(ctx->cmd_fd, message, sizeof(message)) < 0 ? errno : 0;
}

int doorbell(struct ibv_context *ctx, __u32 qp_handle)
{
	return post_send_command(ctx, qp_handle, "", 0);
}

int post_in_command(struct ibv_qp *qp, const struct request *req)
{
	struct {
		struct ib_uverbs_send_wr wr;
		struct ibv_sge sge;
	} body = {
		.wr = {
			.wr_id = req->wr.wr_id,
			.num_sge = 1,
			.opcode = req->wr.opcode,
			.send_flags = req->wr.send_flags,
			.wr.rdma.remote_addr = req->wr.wr.rdma.remote_addr,
			.wr.rdma.rkey = req->wr.wr.rdma.rkey,
		},
		.sge = req->sge,
	};

	return post_send_command(qp->context, qp->handle, &body, sizeof(body));
}

/* The provider keeps the number in its private part of the object. */
__u32 ah_number(const struct ibv_ah *ah)
{
	const struct {
		struct ibv_ah ah;
		struct rxe_av av;
		int number;
	} *whole = (const void *)ah;

	return whole->number;
}
