// SPDX-License-Identifier: GPL-2.0
/*
 * Bad values, and the second thread, which switches words of a ring between
 * their good value and a bad one while the driver reads them. A driver that
 * checks a word and then reads it again sooner or later sees both.
 */
#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

#include "fuzz.h"

#define NR_RINGS (NR_SRQS + 5 * NR_PAIRS)
#define RING_SIZE_MAX (128 * KIB)
#define SWITCHES 2000

/*
 * Each ring has a fixed place here, where its successor replaces it in one
 * step. So the thread needs no lock, and writes on through a resize or destroy.
 */
static __u8 *places;
static const struct ring *owners[NR_RINGS];

static pthread_t thread;
static atomic_bool running;
static atomic_uintptr_t victim;
static atomic_uint victim_words, victim_handle;

static __u32 bad_word(__u32 good)
{
	static const __u32 edges[] = {
		0, 1, 8, 32, 33, 512, 513, 4096, 4097, 0xffff, 0xffffff,
		INT32_MAX, 1U << 31, (1U << 31) + 1, 1U << 28, -8, -1,
	};

	switch (below(6)) {
	case 0:
		return good ^ 1U << below(32);
	case 1:
		return good + below(17) - 8;
	case 2:
		return below(64);
	case 3:
		return one_in(2) ? pick(bystanders)->self.rkey : pick(bystanders)->self.qpn;
	case 4:
		return random_word();
	default:
		return *pick(edges);
	}
}

void spoil(void *mem, size_t size)
{
	__u32 *word = (__u32 *)mem + below(size / sizeof(*word));

	*word = bad_word(*word);
}

void scribbler_adopt(struct ring *ring, unsigned int age)
{
	int i = 0;

	while (owners[i] && owners[i] != ring)
		must(++i < NR_RINGS);
	owners[i] = ring;

	/* The spare place at the end takes a write that runs off the last ring. */
	places = places ?: mmap(NULL, (NR_RINGS + 1) * RING_SIZE_MAX, PROT_READ | PROT_WRITE,
				MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	must(places != MAP_FAILED);
	*ring = ring_mapped(age);
	must(ring->size <= RING_SIZE_MAX);
	ring->buf = ring_map(ring, places + i * RING_SIZE_MAX);
	must(ring->buf != MAP_FAILED);
}

void scribble_on(void *mem, size_t size, __u32 qp_handle)
{
	victim_words = size / sizeof(__u32);
	victim_handle = qp_handle;
	victim = (uintptr_t)mem;
}

void scribble_nowhere(void)
{
	victim = 0;
}

void scribble_on_indices(void)
{
	struct pair *pair = pick(world.pairs);
	struct queue_pair *qp = pick(pair->end);
	struct ring *rings[] = { &sender_of(qp)->sq, receive_ring(receiver_of(qp)), &pair->ring };
	struct rxe_queue_buf *buf = (*pick(rings))->buf;
	__u32 *words[] = {
		&buf->producer_index, &buf->consumer_index,
		&buf->index_mask, &buf->log2_elem_size,
	};
	__u32 *word = *pick(words);

	if (one_in(2))
		spoil(word, sizeof(*word));
	scribble_on(word, sizeof(*word), sender_of(qp)->qp->handle);
}

static void switch_word(__u32 *start)
{
	__u32 *word = start + below(victim_words);
	__u32 good = __atomic_load_n(word, __ATOMIC_RELAXED), bad = bad_word(good);

	for (int i = 0; i < SWITCHES && victim == (uintptr_t)start; i++) {
		__atomic_store_n(word, bad, __ATOMIC_SEQ_CST);
		__atomic_store_n(word, good, __ATOMIC_SEQ_CST);
	}
}

static void *scribble(void *seed)
{
	signals_block();
	random_seed(*(__u64 *)seed, -1);
	while (running) {
		__u32 *start = (__u32 *)victim;

		if (start)
			switch_word(start);
		/* The QP may be gone by now, or be going. */
		if (start && one_in(8))
			doorbell(world.ctx, victim_handle);
	}
	return NULL;
}

void scribbler_start(__u64 seed)
{
	static __u64 thread_seed;

	thread_seed = seed;
	running = true;
	must(!pthread_create(&thread, NULL, scribble, &thread_seed));
}

/* The rings hold the context open for as long as they are mapped. */
void scribbler_stop(void)
{
	running = false;
	must(!pthread_join(thread, NULL));
	victim = 0;
	must(!munmap(places, (NR_RINGS + 1) * RING_SIZE_MAX));
	places = NULL;
}
