/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A ring for one producer and one consumer.
 *
 * A process can rewrite a mapped ring at any time. So the geometry and both
 * indices are kept here. The driver reads the process's index only when its
 * own copy says that there is nothing to do, and masks what it reads. Whoever
 * reads a slot reads each field once, and checks the copy.
 *
 * The ring's owner provides the lock.
 */
#ifndef LB_QUEUE_RING_H
#define LB_QUEUE_RING_H

#include "abi/user.h"

enum lb_ring_producer {
	LB_DRIVER_PRODUCES,
	LB_OWNER_PRODUCES,
};

struct lb_ring {
	struct lb_ring_parts parts;
	struct lb_ring_memory *memory;
	u32 head;				/* the oldest entry */
	u32 tail;				/* the first free slot */
	u32 mask;				/* also the capacity */
	u8 shift;
	bool owner_produces;
	bool offered;				/* for a process to map */
};

int lb_ring_init(struct lb_ring *ring, u32 entries, size_t entry_size,
		 enum lb_ring_producer producer, struct ib_udata *udata);
void lb_ring_destroy(struct lb_ring *ring);
struct lb_ring_location lb_ring_locate(const struct lb_ring *ring);
void lb_ring_use_trap(struct lb_ring *ring, struct file *trap);
int lb_ring_replace(struct lb_ring *ring, struct lb_ring *new, spinlock_t *lock,
		    u32 max);

int lb_mmap(struct ib_ucontext *context, struct vm_area_struct *vma);
void lb_mmap_free(struct rdma_user_mmap_entry *entry);

static inline void *lb_ring_slot(const struct lb_ring *ring, u32 index)
{
	return ring->parts.slots + ((size_t)(index & ring->mask) << ring->shift);
}

static inline u32 lb_ring_follow_producer(struct lb_ring *ring)
{
	/* Read the index before the slots that it covers. */
	ring->tail = smp_load_acquire(ring->parts.producer) & ring->mask;
	return ring->tail;
}

/* Catch up with the other side, and return the number of entries. */
static inline u32 lb_ring_count(struct lb_ring *ring)
{
	if (ring->owner_produces)
		lb_ring_follow_producer(ring);
	else
		/* Order the consumer's reads before any reuse of their slots. */
		ring->head = smp_load_acquire(ring->parts.consumer) & ring->mask;
	return (ring->tail - ring->head) & ring->mask;
}

/* Return the number of entries, without updating the ring's copy of either index. */
static inline u32 lb_ring_peek_count(const struct lb_ring *ring)
{
	struct lb_ring copy = *ring;

	return lb_ring_count(&copy);
}

/* For a ring that its owner fills. */
static inline bool lb_ring_seems_filled(const struct lb_ring *ring)
{
	/* The caller has no lock, and only guesses. */
	return (READ_ONCE(*ring->parts.producer) & ring->mask) != data_race(ring->head);
}

/* The oldest entry of a ring that its owner fills, or NULL. */
static inline void *lb_ring_peek_posted(struct lb_ring *ring)
{
	if (ring->head == ring->tail && lb_ring_follow_producer(ring) == ring->head)
		return NULL;
	return lb_ring_slot(ring, ring->head);
}

/* The oldest entry, or NULL. */
static inline void *lb_ring_peek(struct lb_ring *ring)
{
	if (ring->head == ring->tail && !lb_ring_count(ring))
		return NULL;
	return lb_ring_slot(ring, ring->head);
}

static inline void lb_ring_pop(struct lb_ring *ring, u32 count)
{
	ring->head = (ring->head + count) & ring->mask;
	/* Order our reads of the slots before the producer's next writes to them. */
	smp_store_release(ring->parts.consumer, ring->head);
}

/* The free slot that follows @filled unpublished ones, or NULL. */
static inline void *lb_ring_claim(struct lb_ring *ring, u32 filled)
{
	if (((ring->tail - ring->head) & ring->mask) + filled >= ring->mask &&
	    lb_ring_count(ring) + filled >= ring->mask)
		return NULL;
	return lb_ring_slot(ring, ring->tail + filled);
}

static inline void lb_ring_push(struct lb_ring *ring, u32 count)
{
	ring->tail = (ring->tail + count) & ring->mask;
	/* Order the slots, and the data that they announce, before the index. */
	smp_store_release(ring->parts.producer, ring->tail);
}

static inline void lb_ring_discard(struct lb_ring *ring)
{
	lb_ring_pop(ring, lb_ring_count(ring));
}

#endif /* LB_QUEUE_RING_H */
