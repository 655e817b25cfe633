// SPDX-License-Identifier: GPL-2.0
/*
 * Lent memory is a tree of regions, none of which overlap. Loans that overlap share a
 * region, which grows by the making of a larger one. Many programs post one buffer for
 * several requests at once, and what then happens to its bytes is nobody's mistake.
 */
#include <search.h>

#include "objects.h"

struct region {
	const char *start, *end;
	struct region *larger;		/* which has taken its place in the tree */
	size_t users;			/* loans, and smaller regions */
	bool is_filled;			/* by one of its requests */
	bool is_shared;
	const struct request *guarded;	/* the only one that has it, while a guard is set */
	unsigned long guard;
	struct {
		const char *start, *end;
		const struct stack *stack;
		__u64 time;
	} freed;
};

static void *regions;
static __u64 now;

static int compare_regions(const void *a, const void *b)
{
	const struct region *first = a, *second = b;

	return first->end <= second->start ? -1 : first->start >= second->end;
}

static struct region *any_region(const char *start, const char *end)
{
	struct region wanted, **found = NULL;

	wanted.start = start;
	wanted.end = end;
	if (regions && start < end)
		found = tfind(&wanted, &regions, compare_regions);
	return found ? *found : NULL;
}

static struct region *first_region(const char *start, const char *end)
{
	struct region *first = NULL;

	for (struct region *found; (found = any_region(start, end)); end = found->start)
		first = found;
	return first;
}

static void unguard(struct region *region)
{
	if (region->guarded)
		guard_end((char *)region->start, region->end - region->start, region->guard);
	region->guarded = NULL;
}

static void join(struct region *region, bool fills, bool is_shared)
{
	region->is_shared |= is_shared || (region->users && (fills || region->is_filled));
	region->is_filled |= fills;
	region->users++;
}

static struct region *region_over(const char *start, const char *end)
{
	struct region *region = any_region(start, end), *old;

	if (region && region->start <= start && end <= region->end) {
		unguard(region);
		return region;
	}
	old = region;
	region = allocate_raw(sizeof(*region));
	*region = (struct region){ .start = start, .end = end };
	for (; old; old = any_region(start, end)) {
		unguard(old);
		tdelete(old, &regions, compare_regions);
		old->larger = region;
		join(region, old->is_filled, old->is_shared);
		if (old->start < region->start)
			region->start = old->start;
		if (old->end > region->end)
			region->end = old->end;
	}
	tsearch(region, &regions, compare_regions);
	return region;
}

void loan_begin(struct loan *loan, enum use use, const struct request *guarded)
{
	struct region *region = region_over(loan->address, loan->address + loan->length);

	join(region, use != USE_SOURCE, false);
	loan->region = region;
	loan->time = ++now;
	if (guarded && region->users == 1) {
		region->guard = guard_begin(loan->address, loan->length, guarded->name);
		region->guarded = guarded;
	}
}

void loan_end(struct loan *loan)
{
	struct region *region = loan->region, *larger;

	for (; region && !--region->users; region = larger) {
		larger = region->larger;
		unguard(region);
		if (!larger)
			tdelete(region, &regions, compare_regions);
		free(region);
	}
}

bool loan_is_private(const struct loan *loan)
{
	for (const struct region *region = loan->region; region; region = region->larger)
		if (region->is_shared || region->freed.time > loan->time)
			return false;
	return true;
}

const struct stack *loan_freer(const struct loan *loan)
{
	for (const struct region *region = loan->region; region; region = region->larger)
		if (region->freed.time > loan->time && region->freed.end > loan->address &&
		    region->freed.start < loan->address + loan->length)
			return region->freed.stack;
	return NULL;
}

void loans_excuse(const char *address, size_t length)
{
	struct region *region;

	for (const char *at = address; (region = first_region(at, address + length));
	     at = region->end) {
		unguard(region);
		region->is_shared = true;
	}
}

void loans_unguard(const char *address, size_t length)
{
	struct region *region;

	if (!guard_is_possible())
		return;
	for (const char *at = address; (region = first_region(at, address + length));
	     at = region->end)
		unguard(region);
}

void loans_read(const char *address, size_t length)
{
	struct region *region;

	for (const char *at = address; (region = first_region(at, address + length));
	     at = region->end) {
		unguard(region);
		region->is_shared |= region->is_filled;
	}
}

void loans_free(const char *address, size_t length, const struct stack *stack)
{
	struct region *region;

	for (const char *at = address; (region = first_region(at, address + length));
	     at = region->end) {
		unguard(region);
		region->freed.start = address;
		region->freed.end = address + length;
		region->freed.stack = stack;
		region->freed.time = ++now;
	}
}

bool loans_overlap(const char *address, size_t length)
{
	return any_region(address, address + length);
}

const struct request *loans_guarded_at(const char *address)
{
	const struct region *region = any_region(address, address + 1);

	return region ? region->guarded : NULL;
}
