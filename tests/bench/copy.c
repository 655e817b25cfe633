// SPDX-License-Identifier: GPL-2.0
/*
 * Compares ways to copy between two regions, on the real CPU. Prints CSV.
 *
 * The driver's own memory/copy.c is set against the other ways that a kernel has.
 * bench_copy uses the C library's memcpy(), and bench_copy_movsb uses "rep movsb", as
 * the kernel does on current x86.
 */
#include <immintrin.h>
#include <malloc.h>
#include <pthread.h>
#include <stdio.h>

#include "bench.h"
#include "memory/copy.h"

#define SHIFT 12
#define PAGE 4096U
#define PAGES 16384
#define ROUNDS 9
#define BYTES_PER_ROUND (256 << 20)

enum { FROM, TO };

struct lb_key keys[2];
static unsigned long blocks[2][PAGES];
static char *memory[2];

/* These stand in for the key check. A key is an index, and a list has one SGE. */
bool lb_cursor_open(struct lb_cursor *cursor, const struct ib_sge *sge, u32 from, u32 to)
{
	lb_cursor_open_buffer(cursor, NULL, 0);
	cursor->key = &keys[sge->lkey];
	cursor->offset = sge->addr + from;
	cursor->in_sge = to - from;
	return true;
}

bool lb_cursor_next_sge(struct lb_cursor *cursor)
{
	return false;
}

static void whole(u32 start, u32 size)
{
	memcpy(memory[TO] + start, memory[FROM] + start, size);
}

static void *place(int side, u32 offset)
{
	return (void *)blocks[side][offset / PAGE] + offset % PAGE;
}

static void each_page(u32 start, u32 size)
{
	for (u32 done = 0; done < size; done += PAGE)
		memcpy(place(TO, start + done), place(FROM, start + done), MIN(size - done, PAGE));
}

/* A kernel would also have to save the vector registers first. */
static inline void by_vectors(u32 start, u32 size, bool past_the_cache)
{
	for (u32 done = 0; done < size; done += PAGE) {
		const __m256i *from = place(FROM, start + done);
		__m256i *to = place(TO, start + done);

		for (u32 i = 0; i < MIN(size - done, PAGE) / sizeof(*to); i++)
			if (past_the_cache)
				_mm256_stream_si256(to + i, from[i]);
			else
				_mm256_store_si256(to + i, from[i]);
	}
}

static void vectors(u32 start, u32 size)
{
	by_vectors(start, size, false);
}

static void non_temporal(u32 start, u32 size)
{
	by_vectors(start, size, true);
	_mm_sfence();
}

static void driver(u32 start, u32 size)
{
	struct ib_sge sge[] = { { start, size, FROM }, { start, size, TO } };
	struct lb_cursor from, to;

	must(lb_cursor_open(&from, &sge[FROM], 0, size));
	must(lb_cursor_open(&to, &sge[TO], 0, size));
	must(!lb_copy(&to, &from, size));
}

static const struct strategy {
	const char *name;
	void (*copy)(u32 start, u32 size);
	unsigned int cpus;
} strategies[] = {
	{ "one call", whole, 1 },
	{ "a call a page", each_page, 1 },
	{ "vectors", vectors, 1 },
	{ "non-temporal", non_temporal, 1 },
	{ "driver", driver, 1 },
	{ "driver on two CPUs", driver, 2 },
};

#define STRATEGIES (sizeof(strategies) / sizeof(*strategies))

/* One CPU's part of each message. The CPUs never meet, so this is the most that two can gain. */
struct part {
	const struct strategy *strategy;
	u32 start, size;
	pthread_t thread;
};

static void *copy_part(void *arg)
{
	const struct part *part = arg;

	move_to(!!part->start);
	for (u32 done = 0; done < BYTES_PER_ROUND / part->strategy->cpus; done += part->size) {
		part->strategy->copy(part->start, part->size);
		keep(memory[TO]);
	}
	return NULL;
}

static double speed(const struct strategy *strategy, u32 size)
{
	double start = seconds();
	struct part parts[2];

	size /= strategy->cpus;
	for (u32 i = 0; i < strategy->cpus; i++) {
		parts[i] = (struct part){ .strategy = strategy, .start = i * size, .size = size };
		must(!pthread_create(&parts[i].thread, NULL, copy_part, &parts[i]));
	}
	for (u32 i = 0; i < strategy->cpus; i++)
		must(!pthread_join(parts[i].thread, NULL));
	return BYTES_PER_ROUND / (seconds() - start) / MIB;
}

/* An odd stride visits every page once, and no two of them in a row. */
static void lay_out(size_t stride)
{
	for (int side = FROM; side <= TO; side++)
		for (size_t i = 0; i < PAGES; i++)
			blocks[side][i] = (unsigned long)memory[side] + i * stride % PAGES * PAGE;
}

static void compare(u32 size, const char *layout)
{
	double speeds[STRATEGIES][ROUNDS];

	for (int round = 0; round < ROUNDS; round++)
		for (size_t i = 0; i < STRATEGIES; i++)
			speeds[i][round] = speed(&strategies[i], size);
	printf("%u,%s", size, layout);
	for (size_t i = 0; i < STRATEGIES; i++)
		printf(",%.0f", median(speeds[i], ROUNDS));
	putchar('\n');
}

int main(void)
{
	static const struct lb_pages pages[] = {
		{ .blocks = blocks[FROM], .shift = SHIFT },
		{ .blocks = blocks[TO], .shift = SHIFT },
	};

	for (int side = FROM; side <= TO; side++) {
		memory[side] = memalign(PAGE, PAGES * PAGE);
		must(memory[side]);
		memset(memory[side], side, PAGES * PAGE);
		keys[side].pages = &pages[side];
	}

	printf("bytes,pages");
	for (size_t i = 0; i < STRATEGIES; i++)
		printf(",%s (MiB/s)", strategies[i].name);
	putchar('\n');
	for (u32 size = 256; size <= PAGES * PAGE; size *= size < MIB ? 16 : 4) {
		lay_out(1);
		compare(size, "contiguous");
		if (size <= PAGE)
			continue;
		lay_out(1237);
		compare(size, "scattered");
	}
	return EXIT_SUCCESS;
}
