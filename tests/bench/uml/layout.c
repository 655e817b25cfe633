// SPDX-License-Identifier: GPL-2.0
/*
 * UML has no huge pages, and a process cannot ask for a certain page. So this takes many more
 * pages than it needs, looks up where they lie, and moves the right ones into place.
 */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "layout.h"

#define PAGE (4 * KIB)
#define POOL_FACTOR 4
#define FRAME_MASK ((1ULL << 55) - 1)

struct page {
	__u64 frame;
	void *address;
};

static __u8 *map(size_t size, int flags)
{
	void *start = mmap(NULL, size, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);

	must(start != MAP_FAILED);
	return start;
}

static int by_frame(const void *a, const void *b)
{
	const struct page *x = a, *y = b;

	return (x->frame > y->frame) - (x->frame < y->frame);
}

static struct page *sorted_pages(__u8 *pool, size_t count)
{
	struct page *pages = calloc(count, sizeof(*pages));
	__u64 *entries = calloc(count, sizeof(*entries));
	ssize_t size = count * sizeof(*entries);
	int fd = open("/proc/self/pagemap", O_RDONLY);

	must(pages && entries && fd >= 0);
	must(pread(fd, entries, size, (uintptr_t)pool / PAGE * sizeof(*entries)) == size);
	for (size_t i = 0; i < count; i++)
		pages[i] = (struct page){ entries[i] & FRAME_MASK, pool + i * PAGE };
	qsort(pages, count, sizeof(*pages), by_frame);
	free(entries);
	close(fd);
	return pages;
}

static struct page *find_run(struct page *pages, size_t count, size_t length)
{
	for (; pages[length - 1].frame - pages->frame != length - 1; pages++)
		must(--count >= length || complain("no %zu pages lie in a row", length));
	return pages;
}

/* random() has no seed, so that every run has the same order. */
static void shuffle(struct page *pages, size_t count)
{
	for (; count > 1; count--) {
		struct page *chosen = &pages[random() % count], last = pages[count - 1];

		pages[count - 1] = *chosen;
		*chosen = last;
	}
}

__u8 *lay_out(size_t size, bool scattered)
{
	size_t count = size / PAGE;
	__u8 *pool = map(POOL_FACTOR * size, MAP_POPULATE), *buffer = map(size, 0);
	struct page *pages = sorted_pages(pool, POOL_FACTOR * count);
	struct page *run = find_run(pages, POOL_FACTOR * count, count);

	if (scattered)
		shuffle(run, count);
	for (size_t i = 0; i < count; i++)
		must(mremap(run[i].address, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED,
			    buffer + i * PAGE) != MAP_FAILED);
	must(!munmap(pool, POOL_FACTOR * size));
	free(pages);
	return buffer;
}
