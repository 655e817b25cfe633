// SPDX-License-Identifier: GPL-2.0
/*
 * The key check. It is all that stands between a request and another user's
 * pages, or the page cache of a file that its sender can only read.
 */

#include <linux/random.h>

#include "memory/key.h"
#include "memory/stale.h"

/* The PD is set here because the core sets its own copy only afterwards. */
static void lb_key_init(struct lb_key *key, const struct ib_pd *pd, enum lb_key_kind kind)
{
	WRITE_ONCE(key->entry->owner, pd);
	WRITE_ONCE(key->entry->is_window, kind >= LB_KEY_WINDOW_1);
	key->kind = kind;
	spin_lock_init(&key->lock);
}

int lb_key_reserve(struct lb_key *key, const struct ib_pd *pd,
		   enum lb_key_kind kind)
{
	key->entry = lb_table_reserve(&lb_keys, key);
	if (!key->entry)
		return -ENOMEM;

	lb_key_init(key, pd, kind);
	key->value = key->entry->id << LB_KEY_BYTE_BITS;
	/* Programs bind a window with the byte 0, and go on using its first key. */
	if (kind < LB_KEY_WINDOW_1)
		key->value |= get_random_u8();
	return 0;
}

/* Give @key the value of @old, whose place it is to take with lb_table_succeed(). */
int lb_key_inherit(struct lb_key *key, const struct ib_pd *pd, const struct lb_key *old)
{
	key->entry = lb_entry_alloc(key);
	if (!key->entry)
		return -ENOMEM;

	lb_key_init(key, pd, old->kind);
	key->entry->id = old->entry->id;
	key->value = old->value;
	return 0;
}

/* Returns once no copy uses the key any more. */
void lb_key_remove(struct lb_key *key)
{
	lb_table_remove(&lb_keys, key->entry);
}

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

/* Even a short hold would let a stranger put off an invalidation. */
static __always_inline void *lb_key_hold(const struct lb_access *access, struct lb_entry *entry)
{
	return entry && READ_ONCE(entry->owner) == access->pd ? lb_entry_get(entry) : NULL;
}

/* @entry could not be held. A re-registration may just have put another in its place. */
static noinline enum lb_cause lb_key_find_again(const struct lb_access *access, u32 value,
						struct lb_entry *entry, struct lb_key **found)
{
	struct lb_entry *next;

	while ((next = xa_load(&lb_keys.entries, value >> LB_KEY_BYTE_BITS)) != entry) {
		entry = next;
		*found = lb_key_hold(access, entry);
		if (*found)
			return LB_CAUSE_NONE;
	}
	if (entry && READ_ONCE(entry->owner) != access->pd)
		return lb_explain(access->qp, LB_CAUSE_KEY_OTHER_PD,
				  "key %#x belongs to another PD", value);
	return lb_explain(access->qp, LB_CAUSE_KEY_UNKNOWN, "key %#x does not exist", value);
}

/* Get the key that has @value's index, if it is in the asker's PD. */
__always_inline enum lb_cause lb_key_find(const struct lb_access *access,
					  u32 value, struct lb_key **found)
{
	struct lb_entry *entry;

	entry = lb_table_find(&lb_keys, value >> LB_KEY_BYTE_BITS, access->hint);
	*found = lb_key_hold(access, entry);
	return likely(*found) ? LB_CAUSE_NONE : lb_key_find_again(access, value, entry, found);
}

/* Whether the asker may present this valid key at all. */
__always_inline enum lb_cause lb_key_check_holder(const struct lb_access *access,
						  const struct lb_key *key,
						  u32 value)
{
	if (unlikely(key->value != value))
		return lb_explain(access->qp, LB_CAUSE_KEY_STALE,
				  "key %#x has the wrong low byte; it is %#x",
				  value, key->value);
	if (unlikely(key->kind == LB_KEY_WINDOW_2 &&
		     key->qp_num != access->qp->qp_num))
		return lb_explain(access->qp, LB_CAUSE_KEY_OTHER_QP,
				  "window %#x serves only QP %u", value,
				  key->qp_num);
	return LB_CAUSE_NONE;
}

static enum lb_cause lb_key_check_kind(const struct lb_access *access,
				       const struct lb_key *key)
{
	if (key->kind == LB_KEY_DMA && access->origin == LB_REMOTE_USER)
		return lb_explain(access->qp, LB_CAUSE_KEY_WRONG_KIND,
				  "DMA key %#x does not serve user space",
				  key->value);
	if (key->kind >= LB_KEY_WINDOW_1 && access->origin == LB_LOCAL)
		return lb_explain(access->qp, LB_CAUSE_KEY_WRONG_KIND,
				  "window %#x is no local key", key->value);
	return LB_CAUSE_NONE;
}

static enum lb_cause lb_key_check_range(const struct lb_access *access,
					const struct lb_key *key, u64 addr,
					u64 length)
{
	u64 skip = addr - key->iova;

	if (likely(lb_key_covers(key, addr, length)))
		return LB_CAUSE_NONE;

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

static enum lb_cause lb_key_check_use(const struct lb_access *access,
				      const struct lb_key *key, u32 value,
				      u64 addr, u64 length)
{
	enum lb_cause cause;

	/* Pairs with lb_key_grant(). */
	if (unlikely(!smp_load_acquire(&key->valid)))
		return lb_explain(access->qp, LB_CAUSE_KEY_NOT_VALID,
				  "key %#x is invalidated, or not bound yet",
				  value);

	cause = lb_key_check_holder(access, key, value) ?:
		lb_key_check_kind(access, key);
	if (unlikely(cause))
		return cause;

	if (unlikely(access->rights & ~key->rights))
		return lb_explain(access->qp, LB_CAUSE_KEY_LACKS_RIGHT,
				  "%s needs access flags %#x, and MR %#x has %#x",
				  lb_access_name(access), access->rights, value,
				  key->rights);

	return length ? lb_key_check_range(access, key, addr, length) :
			LB_CAUSE_NONE;
}

/*
 * Get the key @value if it allows @access to @length bytes at @addr. With a
 * @length of 0, everything but the range is checked. All of the checks are
 * inlined here, as a call for each would cost more than they do.
 */
noinline enum lb_cause lb_key_get(const struct lb_access *access, u32 value,
				  u64 addr, u64 length, struct lb_key **found)
{
	struct lb_key *key;
	enum lb_cause cause;

	cause = lb_key_find(access, value, &key);
	if (unlikely(cause))
		return cause;

	cause = lb_key_check_use(access, key, value, addr, length);
	if (unlikely(cause)) {
		lb_key_put(key);
		return cause;
	}
	*found = key;
	if (unlikely(key->stale))
		lb_stale_check(key, access->qp->qp_num, NULL, addr, length);
	return LB_CAUSE_NONE;
}

/* The same, for a caller that does not touch the memory. */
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
