// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

#include <sys/mman.h>

#include "ring.h"

void lb_ring_init(struct lb_ring *ring, bool shared)
{
	*ring = (struct lb_ring){ .shared = shared };
	pthread_spin_init(&ring->lock, PTHREAD_PROCESS_PRIVATE);
}

static void lb_ring_unmap(struct lb_ring *ring)
{
	if (ring->header)
		munmap(ring->header, ring->size);
}

/* Map a ring in the place of any earlier one. Returns an errno. */
int lb_ring_map(struct lb_ring *ring, struct ibv_context *context,
		const struct lb_ring_location *location)
{
	struct lb_ring_header *header;

	if (!location->size)
		return 0;
	header = mmap(NULL, location->size, PROT_READ | PROT_WRITE, MAP_SHARED, context->cmd_fd,
		      location->offset);
	if (header == MAP_FAILED)
		return errno;

	lb_ring_unmap(ring);
	ring->header = header;
	ring->size = location->size;
	ring->mask = header->mask;
	ring->shift = header->slot_shift;
	return 0;
}

void lb_ring_destroy(struct lb_ring *ring)
{
	lb_ring_unmap(ring);
	pthread_spin_destroy(&ring->lock);
}
