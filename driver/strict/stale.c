// SPDX-License-Identifier: GPL-2.0
/*
 * Finds the pages of a pinned region that its process no longer has mapped. A page that is
 * unmapped is certainly lost. A page whose page table entry is only cleared is a suspect:
 * MADV_DONTNEED clears entries, but so do reclaim and migration, which then give up on a
 * pinned page and put it back. Telling these apart can cause a page fault, so it waits for
 * the owner's next doorbell.
 */

#include <linux/slab.h>
#include <rdma/ib_umem.h>

#include "memory/access.h"
#include "paging/notifier.h"
#include "strict/stale.h"

/**
 * struct lb_stale - the fate of a region's pages, counted from its first
 * @notifier: on those pages' addresses
 * @checker: the region's
 * @pages: the region's index
 * @first: that of the first page
 * @count: of pages
 * @node: among the checker's suspects, while @from and @to mean anything
 * @from: the first suspect page
 * @to: the page after the last
 * @any_lost: @lost is not empty
 * @reported: a region gives one finding, however often it is used
 * @lost: a bit for each page
 */
struct lb_stale {
	struct mmu_interval_notifier notifier;
	struct lb_checker *checker;
	const struct lb_pages *pages;
	unsigned long first;
	unsigned long count;
	struct list_head node;
	unsigned long from;
	unsigned long to;
	bool any_lost;
	bool reported;
	unsigned long lost[];
};

static void lb_lose(struct lb_stale *stale, unsigned long from, unsigned long to)
{
	lockdep_assert_held(&stale->checker->suspects_lock);

	bitmap_set(stale->lost, from, to - from);
	WRITE_ONCE(stale->any_lost, true);
}

static void lb_suspect(struct lb_stale *stale, unsigned long from, unsigned long to)
{
	if (list_empty(&stale->node)) {
		list_add_tail(&stale->node, &stale->checker->suspects);
		stale->from = from;
		stale->to = to;
	}
	stale->from = min(stale->from, from);
	stale->to = max(stale->to, to);
}

static bool lb_stale_invalidate(struct mmu_interval_notifier *notifier,
				const struct mmu_notifier_range *range, unsigned long seq)
{
	struct lb_stale *stale = container_of(notifier, struct lb_stale, notifier);
	unsigned long from = PFN_DOWN(max(range->start, stale->first) - stale->first);
	unsigned long to = min(PFN_DOWN(range->end - 1 - stale->first) + 1, stale->count);
	/* Exiting is no mistake. */
	bool lives = atomic_read(&notifier->mm->mm_users);

	spin_lock(&stale->checker->suspects_lock);
	mmu_interval_set_seq(notifier, seq);
	if (lives && range->event == MMU_NOTIFY_UNMAP)
		lb_lose(stale, from, to);
	else if (lives && range->event == MMU_NOTIFY_CLEAR)
		lb_suspect(stale, from, to);
	spin_unlock(&stale->checker->suspects_lock);
	return true;
}

static const struct mmu_interval_notifier_ops lb_stale_ops = {
	.invalidate = lb_stale_invalidate,
};

/* For a region of the calling process that is pinned and not yet published. */
int lb_stale_follow(struct lb_mr *mr, struct lb_checker *checker)
{
	unsigned long count = ib_umem_num_pages(mr->umem);
	struct lb_stale *stale;
	int err;

	if (!checker)
		return 0;
	stale = kvzalloc(struct_size(stale, lost, BITS_TO_LONGS(count)), GFP_KERNEL_ACCOUNT);
	if (!stale)
		return -ENOMEM;
	stale->checker = checker;
	stale->pages = &mr->pages;
	stale->first = (mr->pages.base + mr->key.offset) & PAGE_MASK;
	stale->count = count;
	INIT_LIST_HEAD(&stale->node);

	err = lb_notifier_insert(&stale->notifier, stale->first, count << PAGE_SHIFT,
				 &lb_stale_ops);
	if (err)
		kvfree(stale);
	else
		mr->key.stale = stale;
	return err;
}

void lb_stale_forget(struct lb_mr *mr)
{
	struct lb_stale *stale = mr->key.stale;

	if (!stale)
		return;
	mutex_lock(&stale->checker->suspects_mutex);
	mmu_interval_notifier_remove(&stale->notifier);
	spin_lock(&stale->checker->suspects_lock);
	list_del(&stale->node);
	spin_unlock(&stale->checker->suspects_lock);
	mutex_unlock(&stale->checker->suspects_mutex);
	kvfree(stale);
}

static bool lb_is_of_file(struct page *page)
{
	struct folio *folio = page_folio(page);

	return !folio_test_swapbacked(folio) && !folio_test_hugetlb(folio);
}

/*
 * FUSE and NFS drop even a pinned page when its file may have changed. That is not
 * the program's doing, and does no harm while the bytes are the same.
 */
static bool lb_is_read_anew(struct page *pinned, struct page *page)
{
	return lb_is_of_file(pinned) && lb_is_of_file(page) &&
	       !memcmp(page_address(pinned), page_address(page), PAGE_SIZE);
}

/* A page that we cannot get, as under PROT_NONE, is assumed to be the same. */
static bool lb_page_is_replaced(const struct lb_stale *stale, unsigned long index)
{
	unsigned long addr = stale->first + (index << PAGE_SHIFT);
	struct page *pinned, *page;
	u32 length = 1;
	bool replaced;

	if (get_user_pages_fast(addr, 1, 0, &page) != 1)
		return false;
	pinned = virt_to_page(lb_pages_span(stale->pages, addr - stale->pages->base, &length));
	replaced = page != pinned && !lb_is_read_anew(pinned, page);
	put_page(page);
	return replaced;
}

static void lb_compare_pages(struct lb_stale *stale, unsigned long from, unsigned long to)
{
	/* A notifier is called before the change. This waits for that to be done. */
	mmu_interval_read_begin(&stale->notifier);

	for (; from < to && !fatal_signal_pending(current); from++) {
		if (lb_page_is_replaced(stale, from)) {
			spin_lock(&stale->checker->suspects_lock);
			lb_lose(stale, from, from + 1);
			spin_unlock(&stale->checker->suspects_lock);
		}
		cond_resched();
	}
}

/* Find out which suspects are lost. A region that becomes one meanwhile waits for the next call. */
void lb_stale_settle(struct lb_checker *checker)
{
	struct lb_stale *stale;
	unsigned long from, to;
	LIST_HEAD(suspects);

	if (list_empty(&checker->suspects) || mutex_lock_killable(&checker->suspects_mutex))
		return;

	spin_lock(&checker->suspects_lock);
	list_splice_init(&checker->suspects, &suspects);
	while (!list_empty(&suspects)) {
		stale = list_first_entry(&suspects, struct lb_stale, node);
		list_del_init(&stale->node);
		from = stale->from;
		to = stale->to;
		spin_unlock(&checker->suspects_lock);
		if (stale->notifier.mm == current->mm)
			lb_compare_pages(stale, from, to);
		spin_lock(&checker->suspects_lock);
	}
	spin_unlock(&checker->suspects_lock);
	mutex_unlock(&checker->suspects_mutex);
}

/* Report it if QP @qp_num, of the key's owner, uses a lost page. The range is within the key's. */
void lb_stale_check(const struct lb_key *key, u32 qp_num, const struct lb_label *post,
		    u64 addr, u64 length)
{
	struct lb_stale *stale = key->stale;
	unsigned long start, end, page;

	if (!READ_ONCE(stale->any_lost) || READ_ONCE(stale->reported) || !length)
		return;
	start = lb_key_user_address(key, addr) - stale->first;
	end = PFN_UP(start + length);
	page = find_next_bit(stale->lost, end, PFN_DOWN(start));
	if (page == end)
		return;

	WRITE_ONCE(stale->reported, true);
	lb_find(stale->checker, LB_STALE_MR, qp_num, post,
		"key %#x was used after its page at %#lx had been unmapped or replaced",
		key->value, stale->first + (page << PAGE_SHIFT));
}

/* A request that is running has got @key. */
void lb_stale_access(const struct lb_key *key, const struct lb_access *access, u64 addr, u64 length)
{
	lb_stale_check(key, access->qp->qp_num, NULL, addr, length);
}
