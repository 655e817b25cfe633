// SPDX-License-Identifier: GPL-2.0
/* The life of memory regions and windows. */

#include <linux/slab.h>
#include <rdma/ib_umem.h>

#include "debug/fault.h"
#include "memory/mirror.h"
#include "memory/rebind.h"
#include "memory/stale.h"
#include "verbs/verbs.h"

static struct lb_mr *to_lb_mr(struct ib_mr *ibmr)
{
	return container_of(ibmr, struct lb_mr, ibmr);
}

/* The region has a key, which is not valid and not published. */
static struct lb_mr *lb_mr_create(struct ib_pd *pd, enum lb_key_kind kind)
{
	bool user = kind == LB_KEY_USER;
	struct lb_mr *mr;
	int err;

	err = lb_fault_on_create(pd->device, LB_ACTION_FAIL_MR, user) ?:
	      lb_quota_take(pd->device, LB_LIMIT_MR, user);
	if (err)
		return ERR_PTR(err);

	mr = kzalloc_obj(*mr, GFP_KERNEL_ACCOUNT);
	if (!mr || lb_key_reserve(&mr->key, pd, kind)) {
		kfree(mr);
		lb_quota_return(pd->device, LB_LIMIT_MR, user);
		return ERR_PTR(-ENOMEM);
	}

	mr->ibmr.device = pd->device;
	mr->ibmr.lkey = mr->key.value;
	mr->ibmr.rkey = mr->key.value;
	if (kind != LB_KEY_DMA)
		mr->key.pages = &mr->pages;
	return mr;
}

static struct ib_mr *lb_mr_publish(struct lb_mr *mr)
{
	lb_entry_publish(mr->key.entry);
	return &mr->ibmr;
}

static void lb_mr_destroy(struct lb_mr *mr)
{
	bool user = mr->key.kind == LB_KEY_USER;

	lb_key_remove(&mr->key);
	lb_stale_forget(mr);
	if (mr->pages.mirror)
		lb_mirror_destroy(mr->pages.mirror);
	else if (user)
		ib_umem_release(mr->umem);
	kvfree(mr->pages.blocks);
	lb_quota_return(mr->ibmr.device, LB_LIMIT_MR, user);
	kfree(mr);
}

static int lb_mr_pin(struct lb_mr *mr, struct lb_checker *checker, u64 start, u64 length,
		     int access)
{
	struct ib_umem *umem = ib_umem_get_va(mr->ibmr.device, start, length, access);
	long offset;

	if (IS_ERR(umem))
		return PTR_ERR(umem);
	mr->umem = umem;

	offset = lb_pages_index(&mr->pages, umem);
	if (offset < 0)
		return offset;
	mr->key.offset = offset;
	mr->pages.base = untagged_addr(start) - offset;
	return checker ? lb_stale_follow(mr, checker) : 0;
}

static int lb_mr_mirror(struct lb_mr *mr, u64 start, u64 length)
{
	struct lb_mirror *mirror;

	mr->key.offset = untagged_addr(start);
	mirror = lb_mirror_create(mr->key.entry->id, mr->key.offset, length);
	if (IS_ERR(mirror))
		return PTR_ERR(mirror);
	mr->pages.mirror = mirror;
	return 0;
}

/* The implicit region, of a whole address space, is an on-demand one like any other. */
struct ib_mr *lb_reg_user_mr(struct ib_pd *pd, u64 start, u64 length, u64 iova,
			     int access, struct ib_dmah *dmah,
			     struct ib_udata *udata)
{
	bool on_demand = access & IB_ACCESS_ON_DEMAND;
	struct lb_mr *mr;
	int err = 0;

	if (dmah)
		return ERR_PTR(-EOPNOTSUPP);
	if (access & IB_ZERO_BASED)
		iova = 0;
	if ((length > lb_max_mr_size() && !on_demand) || start + length < start ||
	    iova + length < iova)
		return lb_refuse(pd->device, ERR_PTR(-EINVAL),
				 "an MR of %llu bytes at %#llx is too large, or wraps",
				 length, iova);

	mr = lb_mr_create(pd, LB_KEY_USER);
	if (IS_ERR(mr))
		return ERR_CAST(mr);

	/* No range fits an empty region, so nothing looks at its pages. */
	if (length)
		err = on_demand ? lb_mr_mirror(mr, start, length) :
				  lb_mr_pin(mr, lb_checker_of(pd), start, length, access);
	if (err) {
		lb_mr_destroy(mr);
		if (on_demand)
			return ERR_PTR(err);
		return lb_refuse(pd->device, ERR_PTR(err),
				 "cannot pin %llu bytes at %#llx: %s", length, start,
				 err == -EFAULT ? "not mapped with these rights" :
				 "over the memlock limit, or out of memory");
	}

	mr->pages.mm = current->mm;
	mr->key.rights = access;
	mr->key.iova = iova;
	mr->key.length = length;
	mr->key.valid = true;
	return lb_mr_publish(mr);
}

struct ib_mr *lb_get_dma_mr(struct ib_pd *pd, int access)
{
	struct lb_mr *mr = lb_mr_create(pd, LB_KEY_DMA);

	if (IS_ERR(mr))
		return ERR_CAST(mr);

	mr->key.rights = access;
	mr->key.length = U64_MAX;
	mr->key.valid = true;
	return lb_mr_publish(mr);
}

struct ib_mr *lb_alloc_mr(struct ib_pd *pd, enum ib_mr_type type, u32 max_pages)
{
	struct lb_mr *mr;

	if (type != IB_MR_TYPE_MEM_REG)
		return ERR_PTR(-EOPNOTSUPP);
	if (max_pages > LB_MAX_FAST_REG_PAGES)
		return lb_refuse(pd->device, ERR_PTR(-EINVAL),
				 "an MR can list %u pages, not %u",
				 LB_MAX_FAST_REG_PAGES, max_pages);

	mr = lb_mr_create(pd, LB_KEY_FAST_REG);
	if (IS_ERR(mr))
		return ERR_CAST(mr);

	/* The live list, and after it the next. */
	mr->pages.blocks = kvcalloc(max_pages, 2 * sizeof(long), GFP_KERNEL);
	if (!mr->pages.blocks) {
		lb_mr_destroy(mr);
		return ERR_PTR(-ENOMEM);
	}
	mr->next.pages.blocks = mr->pages.blocks + max_pages;
	mr->next.max = max_pages;
	return lb_mr_publish(mr);
}

static int lb_list_page(struct ib_mr *ibmr, u64 addr)
{
	struct lb_page_list *list = &to_lb_mr(ibmr)->next;

	if (list->count == list->max)
		return -ENOMEM;
	list->pages.blocks[list->count++] = (unsigned long)ib_virt_dma_to_ptr(addr);
	return 0;
}

int lb_map_mr_sg(struct ib_mr *ibmr, struct scatterlist *sg, int nents,
		 unsigned int *offset)
{
	struct lb_mr *mr = to_lb_mr(ibmr);

	if (mr->key.kind != LB_KEY_FAST_REG || ibmr->page_size < SZ_4K ||
	    !is_power_of_2(ibmr->page_size))
		return -EINVAL;

	mr->next.count = 0;
	mr->next.pages.shift = ilog2(ibmr->page_size);
	return ib_sg_to_pages(ibmr, sg, nents, offset, lb_list_page);
}

int lb_dereg_mr(struct ib_mr *ibmr, struct ib_udata *udata)
{
	struct lb_mr *mr = to_lb_mr(ibmr);
	int windows = atomic_cmpxchg(&mr->windows, 0, -1);

	if (windows)
		return lb_refuse(ibmr->device, -EBUSY,
				 "%d windows are bound to MR %#x", windows,
				 ibmr->lkey);
	lb_mr_destroy(mr);
	return 0;
}

int lb_alloc_mw(struct ib_mw *ibmw, struct ib_udata *udata)
{
	struct lb_mw *mw = container_of(ibmw, struct lb_mw, ibmw);
	int err;

	err = lb_quota_take(ibmw->device, LB_LIMIT_MW, true);
	if (err)
		return err;

	err = lb_key_reserve(&mw->key, ibmw->pd, ibmw->type == IB_MW_TYPE_1 ?
			     LB_KEY_WINDOW_1 : LB_KEY_WINDOW_2);
	if (err) {
		lb_quota_return(ibmw->device, LB_LIMIT_MW, true);
		return err;
	}
	ibmw->rkey = mw->key.value;
	lb_entry_publish(mw->key.entry);
	return 0;
}

int lb_dealloc_mw(struct ib_mw *ibmw)
{
	struct lb_mw *mw = container_of(ibmw, struct lb_mw, ibmw);

	lb_key_remove(&mw->key);
	lb_mw_release_mr(mw);
	lb_quota_return(ibmw->device, LB_LIMIT_MW, true);
	return 0;
}
