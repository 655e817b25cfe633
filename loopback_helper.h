/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The tables in which a request finds objects by number, and the one rule for
 * how long those objects live:
 *
 *  1. lb_table_reserve() gives an object its number. Lookups do not see it.
 *  2. lb_entry_publish() makes it visible, once it is whole.
 *  3. lb_table_get() holds it until lb_entry_put(). A holder keeps its CPU, for
 *     no longer than one slice of work. Only its own process's page
 *     fetch, doorbell or poll sleeps with a hold.
 *  4. lb_table_remove() hides it and waits for its holders. Then it is the
 *     caller's alone, to free.
 *
 * The tables are shared by all devices, so that any two can reach each other.
 * A number gives no right: whoever finds an object checks that it may use it.
 */
#ifndef LB_LOOPBACK_HELPER_H
#define LB_LOOPBACK_HELPER_H

#include <linux/completion.h>
#include <linux/refcount.h>
#include <linux/xarray.h>

#include "device/device.h"

/* Numbers go round the whole range before one is used again. */
struct lb_table {
	struct xarray entries;
	struct xa_limit ids;
	u32 next_id;
	atomic_long_t removals;
};

/*
 * An entry is apart from its object because the core frees most objects as
 * soon as the driver has destroyed them, while a lookup may still be under way.
 */
struct lb_entry {
	refcount_t users;
	u32 id;
	bool removed;
	bool is_window;
	void *object;
	/* For a lookup that must turn a stranger away without a hold. */
	union {
		const struct ib_pd *pd;		/* of a key */
		unsigned long doorbell;		/* the token of a QP's or SRQ's, or 0 */
	};
	/* This keeps the entry within a cache line of its own. */
	union {
		struct completion unused;
		struct rcu_head rcu;
	};
};

/*
 * Where a lookup last found an entry. It holds nothing, so it is good only until
 * the next removal from the table. Its owner provides the lock, and zeroes it.
 */
struct lb_hint {
	struct lb_entry *entry;
	long removals;
};

extern struct lb_table lb_qps, lb_cqs, lb_srqs, lb_keys, lb_ahs;

/*
 * Runs what a caller leaves undone, and delivers events. Every QP depends on it,
 * so its work waits for nothing that a process can hold up.
 */
extern struct workqueue_struct *lb_wq;

void lb_table_init(struct lb_table *table, u32 first_id, u32 last_id);
struct lb_entry *lb_table_reserve(struct lb_table *table, void *object);
struct lb_entry *lb_entry_alloc(void *object);
void lb_table_succeed(struct lb_table *table, struct lb_entry *entry);
void lb_entry_publish(struct lb_entry *entry);
void lb_table_remove(struct lb_table *table, struct lb_entry *entry);

void *lb_table_get(struct lb_table *table, u32 id);
void *lb_table_get_next(struct lb_table *table, unsigned long *id);

/*
 * For as long as others may wait for this task. It makes an RCU read-side section too.
 * On PREEMPT_RT the locks sleep, and RCU boosts a task that is preempted for long.
 */
static inline void lb_keep_cpu(void)
{
	if (IS_ENABLED(CONFIG_PREEMPT_RT))
		rcu_read_lock();
	else
		preempt_disable();
}

static inline void lb_release_cpu(void)
{
	if (IS_ENABLED(CONFIG_PREEMPT_RT))
		rcu_read_unlock();
	else
		preempt_enable();
}

/* The caller is in an RCU read-side section. @entry may be NULL. */
static inline void *lb_entry_get(struct lb_entry *entry)
{
	if (!entry || !refcount_inc_not_zero(&entry->users))
		return NULL;
	/* Pairs with lb_entry_publish() and lb_entry_has_other_holders(). */
	smp_mb__after_atomic();
	return entry->object;
}

/* These two are for an owner alone. Even a short hold would let a stranger put off a removal. */
static inline void *lb_entry_get_in_pd(struct lb_entry *entry, const struct ib_pd *pd)
{
	return likely(entry && READ_ONCE(entry->pd) == pd) ? lb_entry_get(entry) : NULL;
}

static inline void *lb_entry_get_by_doorbell(struct lb_entry *entry, unsigned long token)
{
	return likely(entry && READ_ONCE(entry->doorbell) == token) ? lb_entry_get(entry) : NULL;
}

/*
 * The search of lb_table_get(), for the data path, where a QP asks for the same
 * few numbers over and over. A QP's runner is in a read-side section.
 */
static inline struct lb_entry *lb_table_find(struct lb_table *table, u32 id, struct lb_hint *hint)
{
	/* Pairs with lb_table_remove(). */
	long removals = atomic_long_read_acquire(&table->removals);

	RCU_LOCKDEP_WARN(!rcu_read_lock_any_held(), "hint used outside RCU");

	if (unlikely(hint->removals != removals || !hint->entry ||
		     hint->entry->id != id)) {
		hint->entry = xa_load(&table->entries, id);
		hint->removals = removals;
	}
	return hint->entry;
}

static inline void lb_entry_put(struct lb_entry *entry)
{
	if (refcount_dec_and_test(&entry->users))
		complete(&entry->unused);
}

bool lb_entry_has_other_holders(struct lb_entry *entry);

int lb_helper_init(void);
void lb_helper_exit(void);

#endif /* LB_LOOPBACK_HELPER_H */
