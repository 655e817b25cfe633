/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* This process's side of a ring that it shares with the driver. */
#ifndef LB_PROVIDER_RING_H
#define LB_PROVIDER_RING_H

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <infiniband/verbs.h>
#include <rdma/loopback-abi.h>

struct lb_ring {
	struct lb_ring_header *header;	/* NULL if there is no ring */
	size_t size;
	uint32_t mask;
	uint32_t shift;
	bool shared;			/* between threads, which then need @lock */
	pthread_spinlock_t lock;
};

void lb_ring_init(struct lb_ring *ring, bool shared);
int lb_ring_map(struct lb_ring *ring, struct ibv_context *context,
		const struct lb_ring_location *location);
void lb_ring_destroy(struct lb_ring *ring);

static inline void lb_ring_lock(struct lb_ring *ring)
{
	if (ring->shared)
		pthread_spin_lock(&ring->lock);
}

static inline void lb_ring_unlock(struct lb_ring *ring)
{
	if (ring->shared)
		pthread_spin_unlock(&ring->lock);
}

static inline void *lb_ring_slot(const struct lb_ring *ring, uint32_t index)
{
	return ring->header->slots + ((size_t)(index & ring->mask) << ring->shift);
}

static inline uint32_t lb_ring_producer(const struct lb_ring *ring)
{
	return __atomic_load_n(&ring->header->producer, __ATOMIC_ACQUIRE);
}

static inline uint32_t lb_ring_consumer(const struct lb_ring *ring)
{
	return __atomic_load_n(&ring->header->consumer, __ATOMIC_ACQUIRE);
}

/* Return the slot at @index, which is at or past the producer's, or NULL if the ring is full. */
static inline void *lb_ring_claim(const struct lb_ring *ring, uint32_t index)
{
	return (index + 1 - lb_ring_consumer(ring)) & ring->mask ? lb_ring_slot(ring, index) : NULL;
}

static inline void lb_ring_produce(struct lb_ring *ring, uint32_t index)
{
	__atomic_store_n(&ring->header->producer, index & ring->mask, __ATOMIC_RELEASE);
}

static inline void lb_ring_consume(struct lb_ring *ring, uint32_t index)
{
	__atomic_store_n(&ring->header->consumer, index & ring->mask, __ATOMIC_RELEASE);
}

#endif
