// SPDX-License-Identifier: GPL-2.0
/*
 * The limit for ib_write_bw: its copies, made by memcpy(). Prints MiB/s.
 *
 * The layout is perftest's, so that both meet the same caches. Each side has a
 * page-aligned buffer of two halves, and a message goes from the first half of
 * one to the second half of the other. A half is at least a page, and small
 * messages take turns through it in whole cache lines.
 */
#include <malloc.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "bench.h"

#define CACHE_LINE 64
#define BYTES_PER_CLOCK_READING (4 << 20)
#define DURATION 0.5

static char *buffer(size_t half)
{
	char *start = memalign(getpagesize(), 2 * half);

	must(start);
	return memset(start, 1, 2 * half);
}

int main(int argc, char **argv)
{
	size_t size, step, half, offset = 0;
	double start, elapsed, bytes = 0;
	char *from, *to;

	if (argc != 2)
		errx(EXIT_FAILURE, "usage: bench_memcpy BYTES");
	size = number(argv[1], 1);
	step = roundup(size, CACHE_LINE);
	half = MAX(step, (size_t)getpagesize());
	from = buffer(half);
	to = buffer(half) + half;

	start = seconds();
	do {
		size_t done;

		for (done = 0; done < BYTES_PER_CLOCK_READING; done += size) {
			memcpy(to + offset, from + offset, size);
			keep(to);
			offset += step;
			if (offset + step > half)
				offset = 0;
		}
		bytes += done;
		elapsed = seconds() - start;
	} while (elapsed < DURATION);

	printf("%f\n", bytes / elapsed / MIB);
	return EXIT_SUCCESS;
}
