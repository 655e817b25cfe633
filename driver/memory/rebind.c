// SPDX-License-Identifier: GPL-2.0
/*
 * Invalidation, fast registration and the binding of windows. They run under
 * a spinlock, and so cannot wait for another CPU's copy to end.
 */

#include <rdma/uverbs_std_types.h>

#include "memory/access.h"
#include "memory/rebind.h"

#define LB_WINDOW_WRITES	(IB_ACCESS_REMOTE_WRITE | IB_ACCESS_REMOTE_ATOMIC)
#define LB_WINDOW_RIGHTS	(LB_WINDOW_WRITES | IB_ACCESS_REMOTE_READ)

typedef enum lb_cause (*lb_key_change_t)(const struct lb_access *access,
					 struct lb_key *key,
					 const struct lb_binding *binding);

void lb_mw_release_mr(struct lb_mw *mw)
{
	/* Fully ordered, since the region may be freed at once. */
	if (mw->mr)
		atomic_dec_return(&mw->mr->windows);
	mw->mr = NULL;
}

/* Make the key invalid. Unless this returns LB_CAUSE_BUSY, the caller may then change it. */
static enum lb_cause lb_key_revoke(struct lb_key *key)
{
	WRITE_ONCE(key->valid, false);
	if (lb_entry_has_other_holders(key->entry))
		return LB_CAUSE_BUSY;
	if (key->kind >= LB_KEY_WINDOW_1)
		lb_mw_release_mr(container_of(key, struct lb_mw, key));
	return LB_CAUSE_NONE;
}

static void lb_key_grant(struct lb_key *key, const struct lb_binding *binding)
{
	key->value = (key->value & ~LB_KEY_BYTE_MASK) |
		     (binding->new_key & LB_KEY_BYTE_MASK);
	key->length = binding->length;
	/* Pairs with lb_key_judge(). */
	smp_store_release(&key->valid, true);
}

static enum lb_cause lb_key_change(const struct ib_qp *qp, const struct ib_pd *pd,
				   const struct lb_binding *binding,
				   unsigned int kinds, const char *verb,
				   lb_key_change_t change)
{
	struct lb_hint hint = {};
	const struct lb_access access = { .qp = qp, .pd = pd, .hint = &hint };
	enum lb_cause cause;
	struct lb_key *key;

	cause = lb_key_find(&access, binding->key, &key);
	if (cause)
		return cause;

	if (kinds & BIT(key->kind)) {
		spin_lock(&key->lock);
		cause = change(&access, key, binding);
		spin_unlock(&key->lock);
	} else {
		cause = lb_explain(qp, LB_CAUSE_KEY_WRONG_KIND,
				   "key %#x is of a kind that cannot be %s",
				   binding->key, verb);
	}
	lb_key_put(key);
	return cause;
}

/* A key that is invalid already may be invalidated again. */
static enum lb_cause lb_do_invalidate(const struct lb_access *access,
				      struct lb_key *key,
				      const struct lb_binding *binding)
{
	enum lb_cause cause = LB_CAUSE_NONE;

	if (key->valid)
		cause = lb_key_judge_holder(access, key, binding->key);
	return cause ? lb_key_explain(access, key, cause, binding->key, 0, 0) : lb_key_revoke(key);
}

enum lb_cause lb_key_invalidate(const struct ib_qp *qp, const struct ib_pd *pd, u32 value)
{
	const struct lb_binding binding = { .key = value };

	return lb_key_change(qp, pd, &binding,
			     BIT(LB_KEY_FAST_REG) | BIT(LB_KEY_WINDOW_2),
			     "invalidated", lb_do_invalidate);
}

static enum lb_cause lb_check_unbound(const struct lb_access *access,
				      const struct lb_key *key)
{
	if (!key->valid || key->kind == LB_KEY_WINDOW_1)
		return LB_CAUSE_NONE;
	return lb_explain(access->qp, LB_CAUSE_KEY_STILL_VALID,
			  "key %#x must be invalidated before it is bound again",
			  key->value);
}

static enum lb_cause lb_do_register(const struct lb_access *access,
				    struct lb_key *key,
				    const struct lb_binding *binding)
{
	struct lb_mr *mr = container_of(key, struct lb_mr, key);
	const struct lb_page_list *next = &mr->next;
	u64 offset = binding->addr & (BIT_ULL(next->pages.shift) - 1);
	u64 size = (u64)next->count << next->pages.shift;
	enum lb_cause cause;

	if (offset > size || binding->length > size - offset)
		return lb_explain(access->qp, LB_CAUSE_BAD_BIND,
				  "%llu bytes do not fit the %u pages of MR %#x",
				  binding->length, next->count, key->value);

	cause = lb_check_unbound(access, key) ?: lb_key_revoke(key);
	if (cause)
		return cause;

	memcpy(mr->pages.blocks, next->pages.blocks,
	       next->count * sizeof(*next->pages.blocks));
	mr->pages.shift = next->pages.shift;
	key->rights = binding->rights;
	key->iova = binding->addr;
	key->offset = offset;
	lb_key_grant(key, binding);
	return LB_CAUSE_NONE;
}

enum lb_cause lb_mr_register(const struct ib_qp *qp,
			     const struct lb_binding *binding)
{
	return lb_key_change(qp, qp->pd, binding, BIT(LB_KEY_FAST_REG), "registered",
			     lb_do_register);
}

/*
 * If the core cannot return a new region to its process, it deregisters the region, and
 * warns if that fails. So no window may be bound until the core has unlocked the region's
 * uobject. A re-registration has no such step, and its @uobject points to one that the core
 * frees.
 */
static bool lb_mr_is_settled(const struct lb_mr *mr)
{
	const struct ib_uobject *uobject = READ_ONCE(mr->ibmr.uobject);

	return mr->replaces || (uobject && !uobj_is_write_locked(uobject));
}

/* Count one more window on the region that @binding names, if it allows it. */
static enum lb_cause lb_mr_take_window(const struct lb_access *asker,
				       const struct lb_binding *binding,
				       struct lb_mr **mr)
{
	struct lb_access access = *asker;
	enum lb_cause cause;
	struct lb_key *key;

	access.rights = IB_ACCESS_MW_BIND;
	if (binding->rights & LB_WINDOW_WRITES)
		access.rights |= IB_ACCESS_LOCAL_WRITE;
	cause = lb_key_get(&access, binding->mr_key, binding->addr,
			   binding->length, &key);
	if (cause)
		return cause;

	*mr = container_of(key, struct lb_mr, key);
	if (!lb_mr_is_settled(*mr) || !atomic_inc_unless_negative(&(*mr)->windows))
		cause = lb_explain(access.qp, LB_CAUSE_KEY_UNKNOWN,
				   "MR %#x is being registered or deregistered",
				   key->value);
	lb_key_put(key);
	return cause;
}

static enum lb_cause lb_do_bind(const struct lb_access *access,
				struct lb_key *key,
				const struct lb_binding *binding)
{
	bool zero_based = binding->rights & IB_ZERO_BASED;
	enum lb_cause cause;
	struct lb_mr *mr;

	if (key->kind == LB_KEY_WINDOW_1 ? zero_based : !binding->length)
		return lb_explain(access->qp, LB_CAUSE_BAD_BIND,
				  "window %#x cannot be %s", key->value,
				  binding->length ? "zero-based" : "empty");
	/* This is how a type 1 window is unbound. */
	if (!binding->length)
		return lb_key_revoke(key);

	/* A bad bind leaves the window as it was. */
	cause = lb_check_unbound(access, key) ?:
		lb_mr_take_window(access, binding, &mr);
	if (cause)
		return cause;
	cause = lb_key_revoke(key);
	if (cause) {
		atomic_dec_return(&mr->windows);
		return cause;
	}

	container_of(key, struct lb_mw, key)->mr = mr;
	key->rights = binding->rights & LB_WINDOW_RIGHTS;
	key->qp_num = access->qp->qp_num;
	key->iova = zero_based ? 0 : binding->addr;
	key->offset = mr->key.offset + (binding->addr - mr->key.iova);
	key->pages = &mr->pages;
	key->stale = mr->key.stale;
	lb_key_grant(key, binding);
	return LB_CAUSE_NONE;
}

enum lb_cause lb_mw_bind(const struct ib_qp *qp,
			 const struct lb_binding *binding)
{
	return lb_key_change(qp, qp->pd, binding,
			     BIT(LB_KEY_WINDOW_1) | BIT(LB_KEY_WINDOW_2),
			     "bound", lb_do_bind);
}
