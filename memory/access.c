// SPDX-License-Identifier: GPL-2.0
/*
 * The key check. It is all that stands between a request and another user's
 * pages, or the page cache of a file that its sender can only read.
 */

#include "device/context.h"
#include "memory/access.h"
#include "memory/stale.h"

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
		return lb_explain(qp, cause, "window %#x is no local key", value);
	case LB_CAUSE_KEY_LACKS_RIGHT:
		return lb_explain(qp, cause, "%s needs access flags %#x, and MR %#x has %#x",
				  lb_access_name(access), access->rights, value, key->rights);
	case LB_CAUSE_KEY_OUT_OF_RANGE:
		return lb_key_explain_range(access, key, addr, length);
	default:
		return cause;
	}
}

/* The key could not be held, but a re-registration may just have put another in its place. */
static enum lb_cause lb_key_find_again(const struct lb_access *access, u32 value,
				       struct lb_key **found)
{
	struct lb_entry *entry = NULL, *next;

	while ((next = xa_load(&lb_keys.entries, value >> LB_KEY_BYTE_BITS)) != entry) {
		*found = lb_entry_get_in_pd(next, access->pd);
		if (*found)
			return LB_CAUSE_NONE;
		entry = next;
	}
	if (entry && READ_ONCE(entry->pd) != access->pd)
		return LB_CAUSE_KEY_OTHER_PD;
	return lb_pd_is_orphaned(access->pd) ? LB_CAUSE_KEY_OWNER_GONE : LB_CAUSE_KEY_UNKNOWN;
}

/* Get the key that has @value's index, if it is in the asker's PD. Otherwise *@found is NULL. */
static enum lb_cause lb_key_lookup(const struct lb_access *access, u32 value,
				   struct lb_key **found)
{
	*found = lb_key_get_own(access->pd, value >> LB_KEY_BYTE_BITS, access->hint);
	return likely(*found) ? LB_CAUSE_NONE : lb_key_find_again(access, value, found);
}

/* The same, with an explanation, for one who is to change the key. */
enum lb_cause lb_key_find(const struct lb_access *access, u32 value, struct lb_key **found)
{
	enum lb_cause cause = lb_key_lookup(access, value, found);

	return lb_key_explain(access, NULL, cause, value, 0, 0);
}

/* Whether the asker may present this valid key at all. */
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

static enum lb_cause lb_key_judge(const struct lb_access *access, const struct lb_key *key,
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
 * Get the key @value if it allows @access to @length bytes at @addr. With a
 * @length of 0, everything but the range is checked.
 */
enum lb_cause lb_key_get(const struct lb_access *access, u32 value, u64 addr, u64 length,
			 struct lb_key **found)
{
	struct lb_key *key;
	enum lb_cause cause;

	cause = lb_key_lookup(access, value, &key) ?:
		lb_key_judge(access, key, value, addr, length);
	if (unlikely(cause)) {
		if (!access->ahead)
			lb_key_explain(access, key, cause, value, addr, length);
		if (key)
			lb_key_put(key);
		return cause;
	}
	*found = key;
	if (unlikely(key->stale) && !access->ahead)
		lb_stale_check(key, access->qp->qp_num, NULL, addr, length);
	return LB_CAUSE_NONE;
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
