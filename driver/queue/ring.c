// SPDX-License-Identifier: GPL-2.0
/* The memory of rings: allocating, mapping and replacing it. */

#include <linux/file.h>
#include <linux/mm.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>
#include <rdma/uverbs_ioctl.h>

#include "queue/ring.h"
#include "strict/hooks.h"

/* The most entries that a replacement copies with interrupts off. */
#define LB_RING_BATCH 256

/* The largest piece of a ring. To charge and free a piece costs no more than for a page. */
#define LB_RING_MAX_ORDER 6

/* The producer and consumer index of every private ring that has no slots. It stays 0. */
static u32 lb_no_index;

/* This outlives its ring for as long as an mmap() call is using it. */
struct lb_ring_memory {
	struct rdma_user_mmap_entry entry;	/* unused for the kernel's own */
	struct file *trap;			/* held, or NULL */
	void *addr;
	u32 producer;				/* the indices of a private ring */
	u32 consumer;
	unsigned int npages;
	struct page *pages[];
};

static void lb_ring_memory_free(struct lb_ring_memory *memory)
{
	struct page *piece;
	unsigned int i = 0;

	if (memory->trap)
		fput(memory->trap);
	if (is_vmalloc_addr(memory->addr))
		vunmap(memory->addr);
	while (i < memory->npages) {
		piece = memory->pages[i];
		i += compound_nr(piece);
		put_page(piece);
	}
	kvfree(memory);
}

/* A piece of several pages is not worth reclaiming, compacting or using the reserves for. */
static bool lb_ring_memory_extend(struct lb_ring_memory *memory, unsigned int order, gfp_t gfp)
{
	struct page *piece;
	unsigned int i;

	if (order)
		gfp = (gfp & ~__GFP_RECLAIM) | __GFP_NOMEMALLOC | __GFP_COMP;
	piece = alloc_pages(gfp, order);
	if (!piece)
		return false;
	for (i = 0; i < BIT(order); i++)
		memory->pages[memory->npages++] = piece + i;
	return true;
}

/*
 * A ring must be charged to the cgroup, and must fail at the cgroup's limit rather than
 * have a task killed. vmalloc_user() does neither. __vmalloc() does not accept
 * __GFP_RETRY_MAYFAIL in every kernel, so allocate the pages here.
 */
static struct lb_ring_memory *lb_ring_memory_alloc(unsigned int npages)
{
	const gfp_t gfp = GFP_KERNEL_ACCOUNT | __GFP_ZERO | __GFP_RETRY_MAYFAIL |
			  __GFP_NOWARN;
	unsigned int most = LB_RING_MAX_ORDER, order;
	struct lb_ring_memory *memory;

	memory = kvmalloc(struct_size(memory, pages, npages), gfp);
	if (!memory)
		return NULL;

	while (memory->npages < npages) {
		/* The first page stands alone, as a trap's fault must map no other. */
		order = memory->npages ? min_t(u32, ilog2(npages - memory->npages), most) : 0;
		if (!lb_ring_memory_extend(memory, order, gfp)) {
			if (!order)
				goto err;
			most = order - 1;
		}
		cond_resched();
	}
	memory->addr = npages == 1 ? page_address(memory->pages[0]) :
				     vmap(memory->pages, npages, VM_MAP, PAGE_KERNEL);
	if (memory->addr)
		return memory;
err:
	lb_ring_memory_free(memory);
	return NULL;
}

/* With @udata, the calling process can map the ring. */
int lb_ring_init(struct lb_ring *ring, u32 entries, size_t entry_size,
		 enum lb_ring_producer producer, struct ib_udata *udata)
{
	size_t slots = roundup_pow_of_two(entries + 1), size;
	struct lb_ring_memory *memory;
	int err = 0;

	*ring = (struct lb_ring) {
		.mask = slots - 1,
		.shift = order_base_2(entry_size),
		.owner_produces = producer == LB_OWNER_PRODUCES,
	};
	if (!entries && !udata) {
		ring->parts = (struct lb_ring_parts) { &lb_no_index, &lb_no_index };
		return 0;
	}
	size = PAGE_ALIGN((udata ? sizeof(struct lb_ring_header) : 0) + (slots << ring->shift));
	memory = lb_ring_memory_alloc(size >> PAGE_SHIFT);
	if (!memory)
		return -ENOMEM;

	if (udata) {
		/* Another thread can map the ring as soon as it is offered. */
		ring->parts = lb_ring_format(memory->addr, ring->mask, ring->shift);
		/* The offset is only a name. To reserve one for each page would take long. */
		err = rdma_user_mmap_entry_insert(rdma_udata_to_uverbs_attr_bundle(udata)->context,
						  &memory->entry, PAGE_SIZE);
	} else {
		ring->parts.producer = &memory->producer;
		ring->parts.consumer = &memory->consumer;
		ring->parts.slots = memory->addr;
	}
	if (err) {
		lb_ring_memory_free(memory);
		return err;
	}

	ring->memory = memory;
	ring->offered = udata;
	return 0;
}

/* A ring of zeroes, or one that failed to initialise, may be destroyed too. */
void lb_ring_destroy(struct lb_ring *ring)
{
	if (ring->offered)
		rdma_user_mmap_entry_remove(&ring->memory->entry);
	else if (ring->memory)
		lb_ring_memory_free(ring->memory);
}

/* If another thread has already mapped the ring, that mapping has no trap. */
void lb_ring_use_trap(struct lb_ring *ring, struct file *trap)
{
	/* Pairs with lb_mmap(). */
	smp_store_release(&ring->memory->trap, get_file(trap));
}

struct lb_ring_location lb_ring_locate(const struct lb_ring *ring)
{
	struct lb_ring_location info = {};

	if (ring->offered) {
		info.offset = rdma_user_mmap_get_offset(&ring->memory->entry);
		info.size = ring->memory->npages << PAGE_SHIFT;
	}
	return info;
}

static void lb_ring_copy_entry(struct lb_ring *to, const struct lb_ring *from,
			       u32 first, u32 i)
{
	memcpy(lb_ring_slot(to, i), lb_ring_slot(from, first + i),
	       BIT(from->shift));
}

/*
 * Move the entries of a mapped ring to @new, which has slots of the same size,
 * and swap the two. Fails if there are more than @max, which @new has room for.
 * Callers serialise this.
 *
 * The provider stays off its side of the ring meanwhile. The driver's side
 * goes on under @lock, which is held only to catch up with it.
 */
int lb_ring_replace(struct lb_ring *ring, struct lb_ring *new, spinlock_t *lock,
		    u32 max)
{
	u32 first, count, i = 0;

	spin_lock_irq(lock);
	count = lb_ring_count(ring);
	first = ring->head;

	while (count <= max && count > i + LB_RING_BATCH) {
		spin_unlock_irq(lock);
		for (; i < count; i++) {
			lb_ring_copy_entry(new, ring, first, i);
			cond_resched();
		}
		spin_lock_irq(lock);
		if (!ring->owner_produces)
			count = (ring->tail - first) & ring->mask;
	}
	if (count <= max) {
		for (; i < count; i++)
			lb_ring_copy_entry(new, ring, first, i);
		lb_ring_push(new, count);
		lb_ring_pop(new, min((ring->head - first) & ring->mask, count));
		swap(*ring, *new);
	}
	spin_unlock_irq(lock);
	return count <= max ? 0 : -EINVAL;
}

/*
 * The mapping holds the pages themselves. It stays harmless, and charged, after
 * the ring or the whole device is gone.
 */
int lb_mmap(struct ib_ucontext *context, struct vm_area_struct *vma)
{
	struct rdma_user_mmap_entry *entry;
	struct lb_ring_memory *memory;
	unsigned long npages;
	struct file *trap;
	int err = -EINVAL;

	entry = rdma_user_mmap_entry_get_pgoff(context, vma->vm_pgoff);
	if (!entry)
		return -EINVAL;

	memory = container_of(entry, struct lb_ring_memory, entry);
	npages = memory->npages;
	if (vma->vm_flags & VM_SHARED && vma_pages(vma) == npages)
		err = vm_insert_pages(vma, vma->vm_start, memory->pages, &npages);
	/* Pairs with lb_ring_use_trap(). */
	trap = smp_load_acquire(&memory->trap);
	if (!err && trap)
		lb_trap_adopt(trap, vma, memory->pages[0]);
	rdma_user_mmap_entry_put(entry);
	return err;
}

void lb_mmap_free(struct rdma_user_mmap_entry *entry)
{
	lb_ring_memory_free(container_of(entry, struct lb_ring_memory, entry));
}
