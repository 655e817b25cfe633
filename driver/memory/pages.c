// SPDX-License-Identifier: GPL-2.0
/*
 * The core pins a process's memory, and lists it in a scatterlist. A request
 * can start anywhere in a region, so the copy needs an index beside that.
 */

#include <linux/slab.h>
#include <rdma/ib_umem.h>
#ifndef LB_OUT_OF_TREE
#include <rdma/iter.h>
#endif

#include "memory/pages.h"

/* The core's block iterator counts in 32 bits. */
#define LB_BLOCK_SIZES	GENMASK(ilog2(SZ_1G), PAGE_SHIFT)

/* Returns the offset in @pages of the first byte of @umem, or an error. */
long lb_pages_index(struct lb_pages *pages, struct ib_umem *umem)
{
	/* The region's iova plays no part: a key maps that to an offset. */
	unsigned long size = ib_umem_find_best_pgsz(umem, LB_BLOCK_SIZES, umem->address);
	struct ib_block_iter iter;
	unsigned long *block;

	if (!size)
		return -EINVAL;
	block = kvmalloc_array(ib_umem_num_dma_blocks(umem, size), sizeof(*block),
			       GFP_KERNEL_ACCOUNT | __GFP_RETRY_MAYFAIL | __GFP_NOWARN);
	if (!block)
		return -ENOMEM;

	pages->blocks = block;
	pages->shift = ilog2(size);
	rdma_umem_for_each_dma_block(umem, &iter, size) {
		u64 addr = rdma_block_iter_dma_address(&iter);

		*block++ = (unsigned long)ib_virt_dma_to_ptr(addr);
	}
	return ib_umem_dma_offset(umem, size);
}
