// SPDX-License-Identifier: GPL-2.0
/*
 * The key check. It is all that stands between a request and another user's
 * pages, or the page cache of a file that its sender can only read. A cursor gets
 * to an SGE's bytes only through it, in the functions at the end of this file.
 */

#include "device/context.h"
#include "memory/copy.h"
#include "strict/hooks.h"

static const char *lb_access_name(const struct lb_access *access)
{
	if (access->rights & IB_ACCESS_MW_BIND)
		return "bind";
	if (access->origin == LB_LOCAL)
		return access->rights ? "local write" : "local read";
	if (access->rights & IB_ACCESS_REMOTE_WRITE)
		return "write";
	if (access->rights & IB_ACCESS_REMOTE_READ)
		return "read";
	if (access->rights & IB_ACCESS_REMOTE_ATOMIC)
		return "atomic operation";
	return "flush";
}

static enum lb_cause lb_key_explain_range(const struct lb_access *access,
					  const struct lb_key *key, u64 addr, u64 length)
{
	u64 skip = addr - key->iova;

	if (addr < key->iova)
		return lb_explain(access->qp, LB_CAUSE_KEY_OUT_OF_RANGE,
				  "%s of %llu bytes at %#llx starts %llu bytes before MR %#x",
				  lb_access_name(access), length, addr, -skip,
				  key->value);
	return lb_explain(access->qp, LB_CAUSE_KEY_OUT_OF_RANGE,
			  "%s of %llu bytes at %#llx ends %llu bytes past MR %#x",
			  lb_access_name(access), length, addr,
			  skip + length - key->length, key->value);
}

/*
 * Say what lb_key_judge() has found, while the key is still held. For a key that
 * was not found, @key is NULL. Returns @cause.
 */
enum lb_cause lb_key_explain(const struct lb_access *access, const struct lb_key *key,
			     enum lb_cause cause, u32 value, u64 addr, u64 length)
{
	const struct ib_qp *qp = access->qp;

	if (access->quiet)
		return cause;

	switch (cause) {
	case LB_CAUSE_KEY_UNKNOWN:
		return lb_explain(qp, cause, "key %#x does not exist", value);
	case LB_CAUSE_KEY_OTHER_PD:
		return lb_explain(qp, cause, "key %#x belongs to another PD", value);
	case LB_CAUSE_KEY_OWNER_GONE:
		return lb_explain(qp, cause, "key %#x has gone with its process", value);
	case LB_CAUSE_KEY_NOT_VALID:
		return lb_explain(qp, cause, "key %#x is invalidated, or not bound yet", value);
	case LB_CAUSE_KEY_STALE:
		return lb_explain(qp, cause, "key %#x has the wrong low byte; it is %#x",
				  value, key->value);
	case LB_CAUSE_KEY_OTHER_QP:
		return lb_explain(qp, cause, "window %#x serves only QP %u", value, key->qp_num);
	case LB_CAUSE_KEY_WRONG_KIND:
		if (key->kind == LB_KEY_DMA)
			return lb_explain(qp, cause, "DMA key %#x does not serve user space",
					  value);
		return lb_explain(qp, cause, "window %#x cannot be a local key", value);
	case LB_CAUSE_KEY_LACKS_RIGHT:
		return lb_explain(qp, cause, "%s needs access flags %#x, and MR %#x has %#x",
				  lb_access_name(access), access->rights, value, key->rights);
	case LB_CAUSE_KEY_OUT_OF_RANGE:
		return lb_key_explain_range(access, key, addr, length);
	default:
		return cause;
	}
}

/*
 * The lookup has failed, but a re-registration may just have replaced the key, so look
 * again. Returns the key, or the cause as an error pointer.
 */
static __cold struct lb_key *lb_key_find_again(const struct lb_access *access, u32 value)
{
	enum lb_cause cause = LB_CAUSE_KEY_UNKNOWN;
	struct lb_entry *entry = NULL, *next;
	struct lb_key *key;

	while ((next = xa_load(&lb_keys.entries, value >> LB_KEY_BYTE_BITS)) != entry) {
		key = lb_entry_get_in_pd(next, access->pd);
		if (key)
			return key;
		entry = next;
	}
	if (entry && READ_ONCE(entry->pd) != access->pd)
		cause = LB_CAUSE_KEY_OTHER_PD;
	else if (lb_pd_is_orphaned(access->pd))
		cause = LB_CAUSE_KEY_OWNER_GONE;
	return ERR_PTR(-(long)lb_key_explain(access, NULL, cause, value, 0, 0));
}

/* Get the key that has @value's index, if it is in the asker's PD. */
inline enum lb_cause lb_key_find(const struct lb_access *access, u32 value, struct lb_key **found)
{
	*found = lb_key_get_own(access->pd, value >> LB_KEY_BYTE_BITS, access->hint);
	if (likely(*found))
		return LB_CAUSE_NONE;
	*found = lb_key_find_again(access, value);
	return -PTR_ERR_OR_ZERO(*found);
}

/* Check that a valid key has the low byte of @value, and may be used through this QP. */
enum lb_cause lb_key_judge_holder(const struct lb_access *access, const struct lb_key *key,
				  u32 value)
{
	if (unlikely(key->value != value))
		return LB_CAUSE_KEY_STALE;
	if (unlikely(key->kind == LB_KEY_WINDOW_2) &&
	    (!access->qp || key->qp_num != access->qp->qp_num))
		return LB_CAUSE_KEY_OTHER_QP;
	return LB_CAUSE_NONE;
}

/* The key is valid. */
static bool lb_key_covers(const struct lb_key *key, u64 addr, u64 length)
{
	u64 skip = addr - key->iova;

	return addr >= key->iova && skip <= key->length && length <= key->length - skip;
}

static bool lb_key_serves(const struct lb_key *key, enum lb_origin origin)
{
	if (likely(key->kind == LB_KEY_USER))
		return true;
	if (key->kind == LB_KEY_DMA)
		return origin != LB_REMOTE_USER;
	return key->kind < LB_KEY_WINDOW_1 || origin != LB_LOCAL;
}

static inline enum lb_cause lb_key_judge(const struct lb_access *access, const struct lb_key *key,
					 u32 value, u64 addr, u64 length)
{
	enum lb_cause cause;

	/* Pairs with lb_key_grant(). */
	if (unlikely(!smp_load_acquire(&key->valid)))
		return LB_CAUSE_KEY_NOT_VALID;
	cause = lb_key_judge_holder(access, key, value);
	if (unlikely(cause))
		return cause;
	if (unlikely(!lb_key_serves(key, access->origin)))
		return LB_CAUSE_KEY_WRONG_KIND;
	if (unlikely(access->rights & ~key->rights))
		return LB_CAUSE_KEY_LACKS_RIGHT;
	if (unlikely(!lb_key_covers(key, addr, length)) && length)
		return LB_CAUSE_KEY_OUT_OF_RANGE;
	return LB_CAUSE_NONE;
}

/*
 * Check that a held key, named as @value, allows @access to @length bytes at @addr. With a
 * @length of 0, everything but the range is checked.
 */
static __always_inline enum lb_cause lb_key_admit(const struct lb_access *access,
						  struct lb_key *key, u32 value, u64 addr,
						  u64 length)
{
	enum lb_cause cause = lb_key_judge(access, key, value, addr, length);

	if (unlikely(cause))
		return lb_key_explain(access, key, cause, value, addr, length);
	if (lb_key_is_followed(key) && !access->quiet)
		lb_stale_access(key, access, addr, length);
	return LB_CAUSE_NONE;
}

/* Get the key @value if it allows that. */
enum lb_cause lb_key_get(const struct lb_access *access, u32 value, u64 addr, u64 length,
			 struct lb_key **found)
{
	struct lb_key *key;
	enum lb_cause cause;

	cause = lb_key_find(access, value, &key);
	if (cause)
		return cause;
	cause = lb_key_admit(access, key, value, addr, length);
	if (cause)
		lb_key_put(key);
	else
		*found = key;
	return cause;
}

/* lb_key_get(), for a caller that does not touch the memory. */
enum lb_cause lb_key_check(const struct lb_access *access, u32 value, u64 addr,
			   u64 length)
{
	struct lb_key *key;
	enum lb_cause cause;

	cause = lb_key_get(access, value, addr, length, &key);
	if (!cause)
		lb_key_put(key);
	return cause;
}

static bool lb_is_dma_lkey(const struct lb_access *access, u32 value)
{
	return value == LB_DMA_LKEY && access->origin == LB_LOCAL &&
	       !access->pd->uobject;
}

/* The SGEs of a list mostly have one key. */
static bool lb_cursor_has_key_of(const struct lb_cursor *cursor, const struct ib_sge *sge)
{
	return cursor->key && cursor->key->value == sge->lkey && sge->length;
}

/* Move @skip bytes past the start of the next SGE, and get its key, unless that is held. */
static __always_inline bool lb_cursor_enter(struct lb_cursor *cursor, u32 skip)
{
	const struct ib_sge *sge = cursor->sge;
	struct lb_key *key = cursor->key;
	enum lb_cause cause;
	u32 length;
	u64 addr;

	for (; unlikely(skip >= sge->length); sge++)
		skip -= sge->length;
	addr = sge->addr + skip;
	length = min(sge->length - skip, cursor->beyond);

	if (!lb_is_dma_lkey(&cursor->access, sge->lkey)) {
		cause = key ? LB_CAUSE_NONE : lb_key_find(&cursor->access, sge->lkey, &key);
		if (likely(!cause)) {
			cause = lb_key_admit(&cursor->access, key, sge->lkey, addr, length);
			if (unlikely(cause))
				lb_key_put(key);
		}
		cursor->cause = cause;
		if (unlikely(cause)) {
			cursor->key = NULL;
			return false;
		}
	}

	cursor->key = key;
	cursor->sge = sge + 1;
	lb_reader_init(&cursor->reader);
	cursor->beyond -= length;
	if (key && key->pages) {
		cursor->offset = key->offset + (addr - key->iova);
		cursor->in_sge = length;
		/* Most SGEs are this short, so look their address up right away. */
		if (length <= PAGE_SIZE && !lb_is_on_demand(key->pages))
			lb_cursor_fill_pinned(cursor, key->pages, length);
	} else {
		cursor->addr = ib_virt_dma_to_ptr(addr);
		cursor->span = length;
	}
	return true;
}

/* Not inlined, to keep the path of a request with one SGE short. */
static noinline bool lb_cursor_check_rest(struct lb_cursor *cursor)
{
	const struct ib_sge *sge = cursor->sge;
	u32 rest, length;

	for (rest = cursor->beyond; rest; rest -= length, sge++) {
		length = min(sge->length, rest);
		if (!length || lb_is_dma_lkey(&cursor->access, sge->lkey))
			continue;
		if (lb_cursor_has_key_of(cursor, sge))
			cursor->cause = lb_key_admit(&cursor->access, cursor->key, sge->lkey,
						     sge->addr, length);
		else
			cursor->cause = lb_key_check(&cursor->access, sge->lkey, sge->addr, length);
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

bool lb_cursor_next_sge(struct lb_cursor *cursor)
{
	if (!lb_cursor_has_key_of(cursor, cursor->sge) || lb_reader_has_entered(&cursor->reader))
		lb_cursor_close(cursor);
	return lb_cursor_enter(cursor, 0);
}
