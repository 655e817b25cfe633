/* SPDX-License-Identifier: GPL-2.0 */
/* The one copy loop, and the cursors that hide SGEs, keys and pages from it. */
#ifndef LB_MEMORY_COPY_H
#define LB_MEMORY_COPY_H

#include "memory/access.h"
#include "paging/hooks.h"

/**
 * struct lb_cursor - a position in one side of a copy
 * @access: what each key is checked for
 * @sge: the next SGE to enter
 * @key: of the current SGE, held; NULL for kernel addresses
 * @addr: the next byte
 * @offset: where in the key's pages the span after this one starts
 * @span: bytes that follow @addr in one piece
 * @in_sge: bytes of the current SGE beyond the span
 * @beyond: bytes beyond the current SGE
 * @cause: why the cursor could not go on
 * @reader: of an on-demand key's pages
 * @miss: what was absent, with LB_CAUSE_PAGE_ABSENT
 *
 * Opening sets whatever is read later, so the data path spares itself the zeroing.
 */
struct lb_cursor {
	struct lb_access access;
	const struct ib_sge *sge;
	struct lb_key *key;
	void *addr;
	u64 offset;
	u32 span;
	u32 in_sge;
	u32 beyond;
	enum lb_cause cause;
	struct lb_reader reader;
	struct lb_miss miss;
};

/* Open a cursor on the driver's own memory. */
static inline void lb_cursor_open_buffer(struct lb_cursor *cursor, void *buffer,
					 u32 length)
{
	cursor->key = NULL;
	cursor->addr = buffer;
	cursor->span = length;
	cursor->cause = LB_CAUSE_NONE;
}

static inline void lb_cursor_close(struct lb_cursor *cursor)
{
	if (!cursor->key)
		return;
	if (lb_reader_has_entered(&cursor->reader))
		lb_mirror_leave(cursor->key->pages->mirror, &cursor->reader);
	lb_key_put(cursor->key);
	cursor->key = NULL;
}

static inline void lb_cursor_set_span(struct lb_cursor *cursor, u32 span)
{
	cursor->span = span;
	cursor->offset += span;
	cursor->in_sge -= span;
}

static inline void lb_cursor_fill_pinned(struct lb_cursor *cursor, const struct lb_pages *pages,
					 u32 span)
{
	cursor->addr = lb_pages_span(pages, cursor->offset, &span);
	lb_cursor_set_span(cursor, span);
}

/* Pass over @length bytes of the current span. */
static inline void lb_cursor_advance(struct lb_cursor *cursor, u32 length)
{
	cursor->addr += length;
	cursor->span -= length;
}

/* Pass over @length bytes of the current SGE. */
static inline void lb_cursor_skip(struct lb_cursor *cursor, u32 length)
{
	u32 in_span = min(length, cursor->span);

	lb_cursor_advance(cursor, in_span);
	cursor->offset += length - in_span;
	cursor->in_sge -= length - in_span;
}

/* access.c, as these check keys */
bool lb_cursor_open(struct lb_cursor *cursor, const struct ib_sge *sge,
		    u32 from, u32 to);
bool lb_cursor_next_sge(struct lb_cursor *cursor);

/* copy.c */
bool lb_cursor_hold(struct lb_cursor *cursor);
u64 *lb_cursor_word(struct lb_cursor *cursor);
const void *lb_cursor_take(struct lb_cursor *cursor, u32 wanted, u32 *length);
bool lb_cursor_pass(struct lb_cursor *cursor, u32 length);
u32 lb_copy(struct lb_cursor *to, struct lb_cursor *from, u32 length);

#endif /* LB_MEMORY_COPY_H */
