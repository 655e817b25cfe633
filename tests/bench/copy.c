// SPDX-License-Identifier: GPL-2.0
/*
 * Compares ways to copy between two regions, on the real CPU. Prints CSV.
 *
 * The driver's own memory/copy.c is set against one memcpy() for the whole
 * message, and one for each page. bench_copy uses the C library's memcpy(), and
 * bench_copy_movsb uses "rep movsb", as the kernel does on current x86.
 */
#include <malloc.h>
#include <stdio.h>

#include "bench.h"
#include "memory/copy.h"

#define SHIFT 12
#define PAGE 4096U
#define PAGES 4096
#define ROUNDS 9
#define BYTES_PER_ROUND (128 << 20)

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

static void whole(u32 size)
{
	memcpy(memory[TO], memory[FROM], size);
}

static void each_page(u32 size)
{
	for (u32 done = 0; done < size; done += PAGE)
		memcpy((void *)blocks[TO][done / PAGE], (void *)blocks[FROM][done / PAGE],
		       MIN(size - done, PAGE));
}

static void driver(u32 size)
{
	struct ib_sge sge[] = { { 0, size, FROM }, { 0, size, TO } };
	struct lb_cursor from, to;

	must(lb_cursor_open(&from, &sge[FROM], 0, size));
	must(lb_cursor_open(&to, &sge[TO], 0, size));
	must(!lb_copy(&to, &from, size));
}

/* An odd stride visits every page once, and no two of them in a row. */
static void lay_out(size_t stride)
{
	for (int side = FROM; side <= TO; side++)
		for (size_t i = 0; i < PAGES; i++)
			blocks[side][i] = (unsigned long)memory[side] + i * stride % PAGES * PAGE;
}

static int ascending(const void *a, const void *b)
{
	return (*(double *)a > *(double *)b) - (*(double *)a < *(double *)b);
}

static void compare(u32 size, const char *layout)
{
	static void (* const strategies[])(u32) = { whole, each_page, driver };
	double speeds[3][ROUNDS];

	for (int round = 0; round < ROUNDS; round++) {
		for (int i = 0; i < 3; i++) {
			double start = seconds();

			for (u32 done = 0; done < BYTES_PER_ROUND; done += size) {
				strategies[i](size);
				keep(memory[TO]);
			}
			speeds[i][round] = BYTES_PER_ROUND / MIB / (seconds() - start);
		}
	}
	printf("%u,%s", size, layout);
	for (int i = 0; i < 3; i++) {
		qsort(speeds[i], ROUNDS, sizeof(double), ascending);
		printf(",%.0f", speeds[i][ROUNDS / 2]);
	}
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

	puts("bytes,pages,one call (MiB/s),a call a page (MiB/s),driver (MiB/s)");
	for (u32 size = 256; size <= PAGES * PAGE; size *= 16) {
		lay_out(1);
		compare(size, "contiguous");
		if (size <= PAGE)
			continue;
		lay_out(1237);
		compare(size, "scattered");
	}
	return EXIT_SUCCESS;
}
