// SPDX-License-Identifier: GPL-2.0
/*
 * A mirror is the driver's page table for an on-demand region. It holds no references to
 * the pages. These rules keep it safe instead:
 *
 * - An entry is set only if there has been no invalidation since its page was looked up.
 * - An invalidation clears its entries, and then waits for every reader that could have
 *   seen them. New readers join a different count, so they cannot keep it waiting.
 * - An entry allows writing only if the page was looked up for writing, which unshares it
 *   and marks it dirty. Anything that shares or cleans the page again invalidates it first.
 *
 * We do not use the core's ib_umem_odp. It needs memory for the whole range, touched or
 * not, and it offers no way to fault without blocking, or to abandon a fault.
 */

#include <linux/cred.h>
#include <linux/memcontrol.h>
#include <linux/sched/mm.h>
#include <linux/wait_bit.h>

#include "paging/mirror.h"
#include "paging/notifier.h"

/* Breaking copy-on-write also invalidates the range, so the first try often fails. */
#define LB_FILL_TRIES	3

struct lb_leaf {
	unsigned long entries[LB_LEAF_PAGES];	/* a page's kernel address, or 0 */
	struct lb_leaf *next;			/* to be freed */
};

/**
 * struct lb_mirror - see above
 * @notifier: on the region's addresses
 * @region: its index in lb_keys
 * @cred: of whoever has registered it
 * @leaves: by lb_leaf_index(). One is added without @mutex, and is empty then.
 * @mutex: guards the entries against other writers. Reclaim takes it.
 * @era: which of @readers new readers join
 * @draining: an invalidation waits for readers
 * @readers: by era
 */
struct lb_mirror {
	struct mmu_interval_notifier notifier;
	u32 region;
	const struct cred *cred;
	struct xarray leaves;
	struct mutex mutex;	/* see above */
	bool era;
	bool draining;
	atomic_t readers[2];
};

static struct kmem_cache *lb_leaf_cache;
static const struct lb_leaf lb_no_leaf;

static unsigned long lb_mirror_start(const struct lb_mirror *mirror)
{
	return mirror->notifier.interval_tree.start;
}

/* By their addresses alone, even a small region's leaves would be five levels down. */
static unsigned long lb_leaf_index(const struct lb_mirror *mirror, unsigned long addr)
{
	return (addr >> LB_LEAF_SHIFT) - (lb_mirror_start(mirror) >> LB_LEAF_SHIFT);
}

/* Count @reader as active if it is not yet, and move it to the leaf that has @addr. */
void lb_mirror_seek(struct lb_mirror *mirror, struct lb_reader *reader, unsigned long addr)
{
	struct lb_leaf *leaf;

	if (!reader->count) {
		reader->count = &mirror->readers[READ_ONCE(mirror->era)];
		atomic_inc(reader->count);
		/* Order the count before the reads of entries; pairs with lb_mirror_drain(). */
		smp_mb__after_atomic();
	}
	reader->index = addr >> LB_LEAF_SHIFT;
	leaf = xa_load(&mirror->leaves, lb_leaf_index(mirror, addr));
	reader->entries = leaf ? leaf->entries : lb_no_leaf.entries;
}

void lb_mirror_leave(struct lb_mirror *mirror, struct lb_reader *reader)
{
	if (atomic_dec_and_test(reader->count) && READ_ONCE(mirror->draining))
		wake_up_var(mirror);
	reader->count = NULL;
}

/* Wait for the current readers. One that was slow to join can be in either count. */
static void lb_mirror_drain(struct lb_mirror *mirror)
{
	bool era = mirror->era;

	WRITE_ONCE(mirror->draining, true);
	/* Order that store and the cleared entries before the counts; pairs with the readers. */
	smp_mb();
	wait_var_event(mirror, !atomic_read_acquire(&mirror->readers[!era]));
	WRITE_ONCE(mirror->era, !era);
	wait_var_event(mirror, !atomic_read_acquire(&mirror->readers[era]));
	WRITE_ONCE(mirror->draining, false);
}

/* Returns whether any of these entries was set. */
static bool lb_leaf_clear(struct lb_leaf *leaf, unsigned int first, unsigned int last)
{
	bool any = false;

	for (; first <= last; first++) {
		any |= leaf->entries[first];
		WRITE_ONCE(leaf->entries[first], 0);
	}
	return any;
}

/* @first is not before the region. */
static void lb_mirror_clear(struct lb_mirror *mirror, unsigned long first, unsigned long last)
{
	unsigned long first_leaf = lb_leaf_index(mirror, first);
	unsigned long last_leaf = lb_leaf_index(mirror, last);
	struct lb_leaf *leaf, *empty = NULL;
	unsigned long index;
	bool any = false;

	xa_for_each_range(&mirror->leaves, index, leaf, first_leaf, last_leaf) {
		any |= lb_leaf_clear(leaf, index == first_leaf ? lb_leaf_slot(first) : 0,
				     index == last_leaf ? lb_leaf_slot(last) : LB_LEAF_PAGES - 1);
		if (!memchr_inv(leaf->entries, 0, sizeof(leaf->entries))) {
			xa_erase(&mirror->leaves, index);
			leaf->next = empty;
			empty = leaf;
		}
		cond_resched();
	}
	if (any || empty)
		lb_mirror_drain(mirror);
	while (empty) {
		leaf = empty;
		empty = leaf->next;
		kmem_cache_free(lb_leaf_cache, leaf);
	}
}

static bool lb_mirror_invalidate(struct mmu_interval_notifier *notifier,
				 const struct mmu_notifier_range *range, unsigned long seq)
{
	struct lb_mirror *mirror = container_of(notifier, struct lb_mirror, notifier);

	if (!mmu_notifier_range_blockable(range))
		return false;
	mutex_lock(&mirror->mutex);
	mmu_interval_set_seq(notifier, seq);
	lb_mirror_clear(mirror, max(range->start, lb_mirror_start(mirror)), range->end - 1);
	mutex_unlock(&mirror->mutex);
	return true;
}

static const struct mmu_interval_notifier_ops lb_mirror_ops = {
	.invalidate = lb_mirror_invalidate,
};

/* For a range of the calling process that is not empty, and need not be mapped. */
struct lb_mirror *lb_mirror_create(u32 region, unsigned long start, unsigned long length)
{
	struct lb_mirror *mirror = kzalloc_obj(*mirror, GFP_KERNEL_ACCOUNT);
	int err;

	if (!mirror)
		return ERR_PTR(-ENOMEM);
	mirror->region = region;
	xa_init_flags(&mirror->leaves, XA_FLAGS_ACCOUNT);
	mutex_init(&mirror->mutex);

	/* Invalidations cover whole pages, so the range does not have to be rounded to pages. */
	err = lb_notifier_insert(&mirror->notifier, start, length, &lb_mirror_ops);
	if (err) {
		kfree(mirror);
		return ERR_PTR(err);
	}
	mirror->cred = get_current_cred();
	return mirror;
}

/* The region's key has no holder left. */
void lb_mirror_destroy(struct lb_mirror *mirror)
{
	mmu_interval_notifier_remove(&mirror->notifier);
	lb_mirror_clear(mirror, lb_mirror_start(mirror), ULONG_MAX);
	xa_destroy(&mirror->leaves);
	put_cred(mirror->cred);
	kfree(mirror);
}

bool lb_mirror_covers(const struct lb_mirror *mirror, const struct lb_miss *miss)
{
	const struct interval_tree_node *range = &mirror->notifier.interval_tree;

	return miss->addr >= range->start && miss->addr <= range->last &&
	       miss->length <= range->last - miss->addr + 1;
}

u32 lb_mirror_region(const struct lb_mirror *mirror)
{
	return mirror->region;
}

const struct cred *lb_mirror_get_cred(const struct lb_mirror *mirror)
{
	return get_cred(mirror->cred);
}

/*
 * NULL if the process has gone. Give it back with mmput_async(), as taking an address
 * space down can wait for a FUSE server.
 */
struct mm_struct *lb_mirror_get_mm(struct lb_mirror *mirror)
{
	return mmget_not_zero(mirror->notifier.mm) ? mirror->notifier.mm : NULL;
}

/* Leaves, page tables and page cache are charged to @mm, whoever needs them. */
static struct mem_cgroup *lb_charge_to(struct mm_struct *mm)
{
	return set_active_memcg(get_mem_cgroup_from_mm(mm));
}

static void lb_charge_as_before(struct mem_cgroup *before)
{
	mem_cgroup_put(set_active_memcg(before));
}

/* The pages of @miss that are in its first leaf. */
static unsigned long lb_miss_pages(const struct lb_miss *miss)
{
	return min_t(unsigned long, PFN_UP(offset_in_page(miss->addr) + miss->length),
		     LB_LEAF_PAGES - lb_leaf_slot(miss->addr));
}

/* Put the pages, and return how many bytes of @miss they cover. */
static long lb_pages_done(const struct lb_miss *miss, struct page **pages, long count)
{
	long i;

	for (i = 0; i < count; i++)
		put_page(pages[i]);
	return min(count * PAGE_SIZE - offset_in_page(miss->addr), miss->length);
}

/*
 * A fault on anonymous memory can be told not to wait, and userfaultfd honours that. A file
 * system may wait anyway, so from a file we take only the pages that are already mapped.
 */
static long lb_get_pages_quickly(struct mm_struct *mm, const struct lb_miss *miss,
				 struct page **pages)
{
	unsigned long addr = miss->addr & PAGE_MASK;
	struct vm_area_struct *vma;
	long count = -EFAULT;

	if (!mmap_read_trylock(mm))
		return -EWOULDBLOCK;
	vma = vma_lookup(mm, addr);
	if (vma) {
		bool anonymous = vma_is_anonymous(vma);

		count = min(lb_miss_pages(miss), PFN_DOWN(vma->vm_end - addr));
		count = get_user_pages_remote(mm, addr, count,
					      (anonymous ? FOLL_NOWAIT : FOLL_NOFAULT) |
					      (miss->write ? FOLL_WRITE : 0), pages, NULL);
		if (count <= 0 && (count != -EFAULT || !anonymous))
			count = -EWOULDBLOCK;
	}
	mmap_read_unlock(mm);
	return count;
}

static int lb_mirror_add_leaf(struct lb_mirror *mirror, unsigned long index)
{
	struct lb_leaf *leaf;
	int err;

	if (xa_load(&mirror->leaves, index))
		return 0;
	leaf = kmem_cache_zalloc(lb_leaf_cache, GFP_KERNEL);
	if (!leaf)
		return -ENOMEM;
	err = xa_insert(&mirror->leaves, index, leaf, GFP_KERNEL);
	if (err)
		kmem_cache_free(lb_leaf_cache, leaf);
	return err == -EBUSY ? 0 : err;
}

/* A read leaves an existing entry alone, as that is still valid and may allow writing. */
static void lb_leaf_set(unsigned long *entry, struct page **page, long count, bool write)
{
	for (; count--; entry++, page++)
		if (write || !*entry)
			/* Order the page's contents before the entry that points to it. */
			smp_store_release(entry, (unsigned long)page_address(*page) |
						 (write ? LB_WRITABLE : 0));
}

static int lb_mirror_store(struct lb_mirror *mirror, unsigned long seq,
			   const struct lb_miss *miss, struct page **pages, long count)
{
	unsigned long index = lb_leaf_index(mirror, miss->addr);
	struct lb_leaf *leaf;
	int err;

	err = lb_mirror_add_leaf(mirror, index);
	if (err)
		return err;

	mutex_lock(&mirror->mutex);
	leaf = xa_load(&mirror->leaves, index);
	if (!leaf || mmu_interval_read_retry(&mirror->notifier, seq))
		err = -ESTALE;
	else
		lb_leaf_set(leaf->entries + lb_leaf_slot(miss->addr), pages, count, miss->write);
	mutex_unlock(&mirror->mutex);
	return err;
}

/*
 * Add the first pages of @miss to the mirror, and return how many of its bytes they cover.
 * This waits until no invalidation is running, but never for a user's fault handler. It
 * returns -EWOULDBLOCK if the first page needs lb_fault_in(), -EFAULT if nothing is mapped
 * there, and -ESTALE if the pages were invalidated during every try.
 */
long lb_mirror_fill(struct lb_mirror *mirror, const struct lb_miss *miss)
{
	struct mm_struct *mm = mirror->notifier.mm;
	struct page *pages[LB_LEAF_PAGES];
	int tries = LB_FILL_TRIES, err;
	struct mem_cgroup *before;
	long count, bytes = 0;

	if (!mmget_not_zero(mm))
		return -EFAULT;
	before = lb_charge_to(mm);
	do {
		unsigned long seq = mmu_interval_read_begin(&mirror->notifier);

		count = lb_get_pages_quickly(mm, miss, pages);
		err = count < 0 ? count : lb_mirror_store(mirror, seq, miss, pages, count);
		if (count > 0)
			bytes = lb_pages_done(miss, pages, count);
	} while (err == -ESTALE && --tries);
	lb_charge_as_before(before);
	mmput_async(mm);
	return err ?: bytes;
}

/*
 * Map the first pages of @miss in the process, and return how many of its bytes that
 * covers. This can wait for as long as a user likes, and ends at a fatal signal.
 */
long lb_fault_in(struct mm_struct *mm, const struct lb_miss *miss)
{
	struct page *pages[LB_LEAF_PAGES];
	struct mem_cgroup *before;
	int locked = 1;
	long count;

	if (mmap_read_lock_killable(mm))
		return -EINTR;
	before = lb_charge_to(mm);
	count = get_user_pages_remote(mm, miss->addr & PAGE_MASK, lb_miss_pages(miss),
				      miss->write ? FOLL_WRITE : 0, pages, &locked);
	lb_charge_as_before(before);
	if (locked)
		mmap_read_unlock(mm);
	return count > 0 ? lb_pages_done(miss, pages, count) : count ?: -EINTR;
}

int __init lb_mirrors_init(void)
{
	lb_leaf_cache = KMEM_CACHE(lb_leaf, SLAB_ACCOUNT);
	return lb_leaf_cache ? 0 : -ENOMEM;
}

void lb_mirrors_exit(void)
{
	kmem_cache_destroy(lb_leaf_cache);
}
