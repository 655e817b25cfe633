// SPDX-License-Identifier: GPL-2.0
/* Object tables. loopback_helper.h has the lifetime rule. */

#include <linux/slab.h>

#include "loopback_helper.h"

struct lb_table lb_qps, lb_cqs, lb_srqs, lb_keys, lb_ahs;
struct workqueue_struct *lb_wq;

void lb_table_init(struct lb_table *table, u32 first_id, u32 last_id)
{
	xa_init_flags(&table->entries, XA_FLAGS_ALLOC | XA_FLAGS_ACCOUNT);
	table->ids = XA_LIMIT(first_id, last_id);
	table->next_id = first_id;
}

/* The entry has no number, and is in no table. */
struct lb_entry *lb_entry_alloc(void *object)
{
	struct lb_entry *entry = kzalloc_obj(*entry, GFP_KERNEL_ACCOUNT);

	if (!entry)
		return NULL;
	entry->object = object;
	init_completion(&entry->unused);
	return entry;
}

struct lb_entry *lb_table_reserve(struct lb_table *table, void *object)
{
	struct lb_entry *entry = lb_entry_alloc(object);

	if (entry && xa_alloc_cyclic(&table->entries, &entry->id, entry, table->ids,
				     &table->next_id, GFP_KERNEL) < 0) {
		kfree(entry);
		return NULL;
	}
	return entry;
}

/*
 * Put a published entry in the place of the one that has its number. That one can be
 * found through hints until it is removed.
 */
void lb_table_succeed(struct lb_table *table, struct lb_entry *entry)
{
	/* The place exists, so nothing is allocated. */
	xa_store(&table->entries, entry->id, entry, GFP_KERNEL);
}

/* An entry with no users is hidden. The table itself is the first. */
void lb_entry_publish(struct lb_entry *entry)
{
	/* The object before the count; pairs with lb_entry_get(). */
	smp_wmb();
	refcount_set(&entry->users, 1);
}

/* This also gives up an entry that was never published, or has been succeeded. */
void lb_table_remove(struct lb_table *table, struct lb_entry *entry)
{
	xa_cmpxchg(&table->entries, entry->id, entry, NULL, GFP_KERNEL);
	/* Whoever sees the new count cannot find the entry, and so keep a hint. */
	atomic_long_inc_return_release(&table->removals);
	WRITE_ONCE(entry->removed, true);
	if (refcount_read(&entry->users) &&
	    !refcount_dec_and_test(&entry->users))
		wait_for_completion(&entry->unused);
	kfree_rcu(entry, rcu);
}

void *lb_table_get(struct lb_table *table, u32 id)
{
	void *object;

	rcu_read_lock();
	object = lb_entry_get(xa_load(&table->entries, id));
	rcu_read_unlock();
	return object;
}

/* Get the first object after *@id, and update *@id. */
void *lb_table_get_next(struct lb_table *table, unsigned long *id)
{
	struct lb_entry *entry;
	void *object;

	rcu_read_lock();
	do {
		entry = xa_find_after(&table->entries, id, ULONG_MAX, XA_PRESENT);
		object = lb_entry_get(entry);
	} while (entry && !object);
	rcu_read_unlock();
	return object;
}

/*
 * For a holder that has just marked the object unusable. If this returns
 * false, earlier holders are done with it and later ones will see the mark.
 * During a removal the count lacks the table's share, and says nothing.
 */
bool lb_entry_has_other_holders(struct lb_entry *entry)
{
	bool others;

	/* The mark before the count; pairs with lb_entry_get(). */
	smp_mb();
	others = refcount_read(&entry->users) > 2;
	/* The count before all else; pairs with the release that lowered it. */
	smp_mb();
	return others || READ_ONCE(entry->removed);
}

int __init lb_helper_init(void)
{
	/* QPs 0 and 1 are special, and the last number stands for multicast. */
	lb_table_init(&lb_qps, 2, IB_MULTICAST_QPN - 1);
	lb_table_init(&lb_cqs, 1, INT_MAX);
	/* On XRC, the number of an SRQ has 24 bits. */
	lb_table_init(&lb_srqs, 1, U32_MAX >> 8);
	/*
	 * A key has 24 bits of index. 0 is never valid; 1 is the DMA key's. The top bit is left
	 * clear, so that an observer can mark a key.
	 */
	lb_table_init(&lb_keys, 2, S32_MAX >> 8);
	/* To rxe's provider, AH number 0 means a kernel that has no numbers. */
	lb_table_init(&lb_ahs, 1, INT_MAX);

	/* Writeback to NFS or NVMe over this device depends on the queue. */
	lb_wq = alloc_workqueue("rdma_loopback", WQ_UNBOUND | WQ_MEM_RECLAIM, 0);
	return lb_wq ? 0 : -ENOMEM;
}

void lb_helper_exit(void)
{
	destroy_workqueue(lb_wq);
}
