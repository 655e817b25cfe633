// SPDX-License-Identifier: GPL-2.0
/* A key's place in the table, and the words for what the key check refuses. */

#include <linux/random.h>

#include "memory/access.h"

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

/*
 * The key could not be held, but a re-registration may just have put another in its place.
 * Returns the key, or the cause as an error pointer.
 */
struct lb_key *lb_key_find_again(const struct lb_access *access, u32 value)
{
	struct lb_entry *entry = NULL, *next;
	enum lb_cause cause;

	while ((next = xa_load(&lb_keys.entries, value >> LB_KEY_BYTE_BITS)) != entry) {
		struct lb_key *key = lb_entry_get_own(next, access->pd);

		if (key)
			return key;
		entry = next;
	}
	if (entry && READ_ONCE(entry->owner) != access->pd)
		cause = lb_explain(access->qp, LB_CAUSE_KEY_OTHER_PD,
				   "key %#x belongs to another PD", value);
	else if (lb_pd_is_orphaned(access->pd))
		cause = lb_explain(access->qp, LB_CAUSE_KEY_OWNER_GONE,
				   "key %#x has gone with its process", value);
	else
		cause = lb_explain(access->qp, LB_CAUSE_KEY_UNKNOWN,
				   "key %#x does not exist", value);
	return ERR_PTR(-(long)cause);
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

/* Say what lb_key_judge() has found, while the key is still held. Returns @cause. */
enum lb_cause lb_key_explain(const struct lb_access *access, const struct lb_key *key,
			     enum lb_cause cause, u32 value, u64 addr, u64 length)
{
	const struct ib_qp *qp = access->qp;

	switch (cause) {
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
