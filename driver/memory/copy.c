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

/* Make the span non-empty. There is no need to extend it beyond @wanted bytes. */
static inline bool lb_cursor_fill(struct lb_cursor *cursor, u32 wanted)
{
	u32 span;

	if (!cursor->span && !cursor->in_sge && !lb_cursor_next_sge(cursor))
		return false;
	if (cursor->span)
		return true;

	span = min(cursor->in_sge, wanted);
	if (lb_is_on_demand(cursor->key->pages))
		return lb_cursor_fill_on_demand(cursor, span);
	lb_cursor_fill_pinned(cursor, cursor->key->pages, span);
	return true;
}

/* Prepare a cursor to be copied. A copy can use the current SGE, and must not be closed. */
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
static void lb_move_last(void *to, const void *from, size_t length)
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

/* Copy until the rest lies within both spans, or a cursor has a cause. Returns that rest. */
static noinline u32 lb_copy_pieces(struct lb_cursor *to, struct lb_cursor *from, u32 length)
{
	while (lb_cursor_fill(from, length) && lb_cursor_fill(to, length)) {
		u32 n = min(from->span, to->span);

		if (n >= length)
			break;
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
	if (from->span < length || to->span < length) {
		length = lb_copy_pieces(to, from, length);
		if (to->cause || from->cause)
			return length;
	}
	if (length) {
		lb_cursor_advance(to, length);
		lb_cursor_advance(from, length);
		lb_move_last(to->addr - length, from->addr - length, length);
	}
	return 0;
}
