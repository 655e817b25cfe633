// SPDX-License-Identifier: GPL-2.0
/*
 * Invariants:
 *
 * - A cursor touches an SGE's bytes only while it holds that SGE's key, and
 *   only those bytes that it has checked the key for.
 * - Every SGE is checked when a cursor is opened, so that a request with one
 *   bad SGE moves nothing. Only one key is held at a time, and so a key that
 *   goes away meanwhile can still stop a copy halfway. So can an absent page.
 * - SGE lists are the driver's private copies, and are long enough.
 */

#include "memory/copy.h"

static bool lb_is_dma_lkey(const struct lb_access *access, u32 value)
{
	return value == LB_DMA_LKEY && access->origin == LB_LOCAL &&
	       !access->pd->uobject;
}

static void lb_cursor_set_span(struct lb_cursor *cursor, u32 span)
{
	cursor->span = span;
	cursor->offset += span;
	cursor->in_sge -= span;
}

static void lb_cursor_fill_pinned(struct lb_cursor *cursor, const struct lb_pages *pages,
				  u32 span)
{
	cursor->addr = lb_pages_span(pages, cursor->offset, &span);
	lb_cursor_set_span(cursor, span);
}

/* Go @skip bytes further on from the start of the next SGE, and hold its key. */
static __always_inline bool lb_cursor_enter(struct lb_cursor *cursor, u32 skip)
{
	const struct ib_sge *sge = cursor->sge;
	struct lb_key *key = NULL;
	u32 length;
	u64 addr;

	for (; unlikely(skip >= sge->length); sge++)
		skip -= sge->length;
	addr = sge->addr + skip;
	length = min(sge->length - skip, cursor->beyond);

	if (!lb_is_dma_lkey(&cursor->access, sge->lkey)) {
		enum lb_cause cause = lb_key_get(&cursor->access, sge->lkey, addr, length, &key);

		if (unlikely(cause)) {
			cursor->cause = cause;
			return false;
		}
	}

	cursor->sge = sge + 1;
	cursor->key = key;
	cursor->reader.count = NULL;
	cursor->beyond -= length;
	if (key && key->pages) {
		cursor->offset = key->offset + (addr - key->iova);
		cursor->in_sge = length;
		/* Most SGEs are this short, and all that it takes is at hand. */
		if (length <= PAGE_SIZE && !key->pages->mirror)
			lb_cursor_fill_pinned(cursor, key->pages, length);
	} else {
		cursor->addr = ib_virt_dma_to_ptr(addr);
		cursor->span = length;
	}
	return true;
}

/* This and lb_cursor_next_sge() stay out of the way of requests with one SGE. */
static noinline bool lb_cursor_check_rest(struct lb_cursor *cursor)
{
	const struct ib_sge *sge = cursor->sge;
	u32 rest, length;

	for (rest = cursor->beyond; rest; rest -= length, sge++) {
		length = min(sge->length, rest);
		if (!length || lb_is_dma_lkey(&cursor->access, sge->lkey))
			continue;
		cursor->cause = lb_key_check(&cursor->access, sge->lkey,
					     sge->addr, length);
		if (cursor->cause) {
			lb_cursor_close(cursor);
			return false;
		}
	}
	return true;
}

/*
 * Open a cursor, whose @access is set, on the bytes @from to @to of an SGE
 * list. On failure the cursor is closed, and has the cause.
 */
bool lb_cursor_open(struct lb_cursor *cursor, const struct ib_sge *sge, u32 from, u32 to)
{
	lb_cursor_open_buffer(cursor, NULL, 0);
	cursor->sge = sge;
	cursor->in_sge = 0;
	cursor->beyond = to - from;

	if (from != to && unlikely(!lb_cursor_enter(cursor, from)))
		return false;
	return likely(!cursor->beyond) || lb_cursor_check_rest(cursor);
}

static noinline bool lb_cursor_next_sge(struct lb_cursor *cursor)
{
	lb_cursor_close(cursor);
	return lb_cursor_enter(cursor, 0);
}

static noinline bool lb_cursor_fill_on_demand(struct lb_cursor *cursor, u32 span)
{
	bool write = cursor->access.rights & LB_WRITING_RIGHTS;
	struct lb_mirror *mirror = cursor->key->pages->mirror;
	unsigned long addr = cursor->key->pages->base + cursor->offset;

	cursor->addr = lb_mirror_span(mirror, &cursor->reader, addr, write, &span);
	if (!cursor->addr) {
		cursor->cause = LB_CAUSE_PAGE_ABSENT;
		cursor->miss = (struct lb_miss) {
			.pd = cursor->access.pd,
			.region = lb_mirror_region(mirror),
			.write = write,
			.addr = addr,
			.length = cursor->in_sge,
		};
		return false;
	}
	lb_cursor_set_span(cursor, span);
	return true;
}

/* Make the span non-empty. It is of no use beyond @wanted bytes. */
static __always_inline bool lb_cursor_fill(struct lb_cursor *cursor, u32 wanted)
{
	u32 span;

	if (!cursor->span && !cursor->in_sge && !lb_cursor_next_sge(cursor))
		return false;
	if (cursor->span)
		return true;

	span = min(cursor->in_sge, wanted);
	if (unlikely(cursor->key->pages->mirror))
		return lb_cursor_fill_on_demand(cursor, span);
	lb_cursor_fill_pinned(cursor, cursor->key->pages, span);
	return true;
}

/* After this, a copy of the cursor can read its current SGE, and is not to be closed. */
bool lb_cursor_hold(struct lb_cursor *cursor)
{
	return lb_cursor_fill(cursor, 1);
}

/* The 8 bytes that the cursor was opened on, or NULL if they are absent or not aligned. */
u64 *lb_cursor_word(struct lb_cursor *cursor)
{
	if (!lb_cursor_fill(cursor, sizeof(u64)) ||
	    !IS_ALIGNED((unsigned long)cursor->addr, sizeof(u64)))
		return NULL;
	return cursor->addr;
}

/* Pass over the next piece, of 1 to @wanted bytes. Returns NULL on failure. */
const void *lb_cursor_take(struct lb_cursor *cursor, u32 wanted, u32 *length)
{
	if (!lb_cursor_fill(cursor, wanted))
		return NULL;
	*length = min(wanted, cursor->span);
	lb_cursor_advance(cursor, *length);
	return cursor->addr - *length;
}

/* Pass over @length bytes, of any SGEs, without needing their pages. */
bool lb_cursor_pass(struct lb_cursor *cursor, u32 length)
{
	u32 step;

	for (; length; length -= step) {
		if (!cursor->span && !cursor->in_sge && !lb_cursor_next_sge(cursor))
			return false;
		step = min(length, cursor->span ?: cursor->in_sge);
		lb_cursor_skip(cursor, step);
	}
	return true;
}

/* Two regions may cover the same pages. */
static __always_inline void lb_move(void *to, const void *from, size_t length)
{
	if (likely(to + length <= from || from + length <= to))
		memcpy(to, from, length);
	else
		memmove(to, from, length);
}

/*
 * Programs poll on the last byte of a message, or on its last aligned word,
 * and then read the rest. memcpy() promises no order.
 */
static __always_inline void lb_move_last(void *to, const void *from, size_t length)
{
	if (length >= sizeof(u64) &&
	    IS_ALIGNED((unsigned long)to + length, sizeof(u64))) {
		u64 word;

		length -= sizeof(word);
		memcpy(&word, from + length, sizeof(word));
		lb_move(to, from, length);
		/* Pairs with the poller's read barrier. */
		smp_store_release((u64 *)(to + length), word);
	} else {
		u8 byte = *(const u8 *)(from + --length);

		lb_move(to, from, length);
		/* Pairs with the poller's read barrier. */
		smp_store_release((u8 *)(to + length), byte);
	}
	/* No byte of the next message may show before this one's end. */
	smp_wmb();
}

/* Both spans hold @length bytes, which is not 0. */
static __always_inline void lb_copy_last(struct lb_cursor *to, struct lb_cursor *from, u32 length)
{
	lb_cursor_advance(to, length);
	lb_cursor_advance(from, length);
	lb_move_last(to->addr - length, from->addr - length, length);
}

static noinline u32 lb_copy_pieces(struct lb_cursor *to, struct lb_cursor *from, u32 length)
{
	while (lb_cursor_fill(from, length) && lb_cursor_fill(to, length)) {
		u32 n = min(from->span, to->span);

		if (n >= length) {
			lb_copy_last(to, from, length);
			return 0;
		}
		lb_move(to->addr, from->addr, n);
		lb_cursor_advance(to, n);
		lb_cursor_advance(from, n);
		length -= n;
	}
	return length;
}

/* Returns how many bytes at the end are not copied. If any, one of the cursors has the cause. */
u32 lb_copy(struct lb_cursor *to, struct lb_cursor *from, u32 length)
{
	if (from->span < length || to->span < length)
		return lb_copy_pieces(to, from, length);
	if (length)
		lb_copy_last(to, from, length);
	return 0;
}
