// SPDX-License-Identifier: GPL-2.0
#include <dlfcn.h>
#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "provider.h"
#include "ring.h"

#define HISTORY 4
#define WR_FLUSH 14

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

void ring_push(const struct ring *ring)
{
	ring_set_producer(ring, (ring_producer(ring) + 1) & ring->mask);
}

/* It has room for the largest slot, whichever part of the draft that is filled from. */
void *wqe_draft(void)
{
	static __thread __u64 draft[2 * KIB / sizeof(__u64)];

	return memset(draft, 0, sizeof(draft));
}

static void translate_operands(struct lb_send_slot *slot, const struct rxe_send_wqe *wqe)
{
	const typeof(wqe->wr.wr) *from = &wqe->wr.wr;

	slot->remote_addr = from->rdma.remote_addr;
	slot->rkey = from->rdma.rkey;
	switch (wqe->wr.opcode) {
	case IBV_WR_SEND:
	case IBV_WR_SEND_WITH_IMM:
		slot->ud = (typeof(slot->ud)){ from->ud.ah_num, from->ud.remote_qpn,
					       from->ud.remote_qkey };
		break;
	case IBV_WR_ATOMIC_CMP_AND_SWP:
	case IBV_WR_ATOMIC_FETCH_AND_ADD:
		slot->rkey = from->atomic.rkey;
		slot->atomic = (typeof(slot->atomic)){ from->atomic.compare_add,
						       from->atomic.swap };
		break;
	case IBV_WR_ATOMIC_WRITE:
		memcpy(&slot->atomic.swap, wqe->dma.inline_data, sizeof(__u64));
		break;
	case IBV_WR_BIND_MW:
		slot->rkey = from->mw.mw_rkey;
		slot->new_rkey = from->mw.rkey;
		slot->bind = (typeof(slot->bind)){ from->mw.length, from->mw.mr_lkey,
						   from->mw.access };
		break;
	case WR_FLUSH:
		/* Older headers have no names for its length, key, type and level. */
		slot->rkey = ((const __u32 *)from)[3];
		slot->flush = (typeof(slot->flush)){ wqe->dma.length, ((const __u8 *)from)[16],
						     ((const __u8 *)from)[17] };
	}
}

void *ring_put_send(const struct ring *ring, const struct rxe_send_wqe *wqe)
{
	struct lb_send_slot *slot = ring_slot(ring, ring_producer(ring));
	size_t size = 1UL << ring->shift;

	if (!provider_is_ours())
		return memcpy(slot, wqe, size);
	*slot = (struct lb_send_slot){
		.wr_id = wqe->wr.wr_id,
		.opcode = wqe->wr.opcode,
		.flags = wqe->wr.send_flags,
		.count = wqe->wr.send_flags & IBV_SEND_INLINE ? wqe->dma.length : wqe->dma.num_sge,
		.invalidate_rkey = wqe->wr.ex.invalidate_rkey,
	};
	translate_operands(slot, wqe);
	memcpy(slot->data, wqe->dma.inline_data, size - sizeof(*slot));
	return slot;
}

void *ring_put_recv(const struct ring *ring, const struct rxe_recv_wqe *wqe)
{
	struct lb_recv_slot *slot = ring_slot(ring, ring_producer(ring));
	size_t size = 1UL << ring->shift;

	if (!provider_is_ours())
		return memcpy(slot, wqe, size);
	*slot = (struct lb_recv_slot){ .wr_id = wqe->wr_id, .num_sge = wqe->dma.num_sge };
	memcpy(slot->sge, wqe->dma.sge, size - sizeof(*slot));
	return slot;
}

int ring_post(const struct ring *ring, const struct rxe_send_wqe *wqe, struct ibv_qp *qp)
{
	ring_put_send(ring, wqe);
	ring_push(ring);
	return doorbell(qp->context, qp->handle);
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
	} *rxes = (const void *)ah;

	return provider_is_ours() ? *(const __u32 *)(ah + 1) : (__u32)rxes->number;
}
