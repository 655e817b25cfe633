// SPDX-License-Identifier: GPL-2.0
/* The life of a memory region. */

#include <linux/slab.h>
#include <rdma/ib_umem.h>

#include "fault/hooks.h"
#include "memory/dmabuf.h"
#include "paging/hooks.h"
#include "strict/hooks.h"
#include "verbs/verbs.h"

static struct lb_mr *to_lb_mr(struct ib_mr *ibmr)
{
	return container_of(ibmr, struct lb_mr, ibmr);
}

/* The region has a key, new or that of @old, which is not valid and not published. */
static struct lb_mr *lb_mr_create(struct ib_pd *pd, enum lb_key_kind kind, const struct lb_mr *old)
{
	bool user = kind == LB_KEY_USER;
	struct lb_mr *mr;
	int err;

	err = lb_fault_on_create(pd->device, LB_LIMIT_MR, user) ?:
	      lb_quota_take(pd->device, LB_LIMIT_MR, user);
	if (err)
		return ERR_PTR(err);

	mr = kzalloc_obj(*mr, GFP_KERNEL_ACCOUNT);
	if (!mr || (old ? lb_key_inherit(&mr->key, pd, &old->key) :
			  lb_key_reserve(&mr->key, pd, kind))) {
		kfree(mr);
		lb_quota_return(pd->device, LB_LIMIT_MR, user);
		return ERR_PTR(-ENOMEM);
	}

	mr->replaces = old;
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
	if (mr->replaces)
		lb_table_succeed(&lb_keys, mr->key.entry);
	return &mr->ibmr;
}

static void lb_mr_destroy(struct lb_mr *mr)
{
	bool user = mr->key.kind == LB_KEY_USER;

	lb_key_remove(&mr->key);
	lb_stale_forget(mr);
	if (lb_is_on_demand(&mr->pages))
		lb_mirror_destroy(mr->pages.mirror);
	else if (mr->pages.dmabuf)
		lb_dmabuf_release(mr->pages.dmabuf);
	else if (user)
		ib_umem_release(mr->umem);
	kvfree(mr->pages.blocks);
	lb_quota_return(mr->ibmr.device, LB_LIMIT_MR, user);
	kfree(mr);
}

static const char *lb_why_not_pinned(int err)
{
	switch (err) {
	case -EFAULT:
		return "not mapped with these rights";
	case -ENOMEM:
	case -EPERM:
		return "over the memlock limit, or out of memory";
	default:
		return "the RDMA core refuses them";
	}
}

static int lb_mr_pin(struct lb_mr *mr, struct lb_checker *checker, u64 start, u64 length,
		     int access)
{
	struct ib_umem *umem = ib_umem_get_va(mr->ibmr.device, start, length, access);
	long offset;

	if (IS_ERR(umem))
		return lb_refuse(mr->ibmr.device, PTR_ERR(umem),
				 "cannot pin %llu bytes at %#llx: %s", length, start,
				 lb_why_not_pinned(PTR_ERR(umem)));
	mr->umem = umem;

	offset = lb_pages_index(&mr->pages, umem);
	if (offset < 0)
		return offset;
	mr->key.offset = offset;
	mr->pages.base = untagged_addr(start) - offset;
	return lb_stale_follow(mr, checker);
}

static void lb_mr_grant(struct lb_mr *mr, u64 iova, u64 length, int access)
{
	mr->key.rights = access;
	mr->key.iova = iova;
	mr->key.length = length;
	mr->key.valid = true;
}

static int lb_mr_check_range(struct lb_device *dev, u64 start, u64 length, u64 iova,
			     bool on_demand)
{
	u64 max = lb_max_mr_size(&dev->ibdev);

	if (start + length < start || iova + length < iova)
		return lb_refuse(&dev->ibdev, -EINVAL, "an MR of %llu bytes at %#llx wraps",
				 length, iova);
	if (on_demand)
		return lb_check_feature(&dev->ibdev, LB_HAS_PAGING);
	if (length > max)
		return lb_refuse(&dev->ibdev, -EINVAL,
				 "an MR of %llu bytes is too large: the device's limit is %llu%s",
				 length, max, dev->like);
	/* Adapters leave this to ib_umem, for which a part of a page is a page. */
	if (!length && PAGE_ALIGNED(start) && !dev->limits[LB_HAS_EMPTY_MR])
		return lb_refuse(&dev->ibdev, -EINVAL, "an MR must have at least one page%s",
				 dev->like);
	return 0;
}

/* The implicit region, of a whole address space, is an on-demand one like any other. */
static struct lb_mr *lb_user_mr_create(struct ib_pd *pd, u64 start, u64 length, u64 iova,
				       int access, const struct lb_mr *old)
{
	bool on_demand = access & IB_ACCESS_ON_DEMAND;
	struct lb_mr *mr;
	int err;

	if (access & IB_ZERO_BASED)
		iova = 0;
	err = lb_mr_check_range(to_lb_device(pd->device), start, length, iova, on_demand);
	if (err)
		return ERR_PTR(err);

	mr = lb_mr_create(pd, LB_KEY_USER, old);
	if (IS_ERR(mr))
		return mr;

	/* No range fits an empty region, so nothing looks at its pages. */
	if (length)
		err = on_demand ? lb_mr_mirror(mr, start, length) :
				  lb_mr_pin(mr, lb_checker_of(pd), start, length, access);
	if (err) {
		lb_mr_destroy(mr);
		return ERR_PTR(err);
	}

	mr->pages.mm = current->mm;
	lb_mr_grant(mr, iova, length, access);
	return mr;
}

struct ib_mr *lb_reg_user_mr(struct ib_pd *pd, u64 start, u64 length, u64 iova,
			     int access, struct ib_dmah *dmah,
			     struct ib_udata *udata)
{
	struct lb_mr *mr;

	if (dmah)
		return ERR_PTR(-EOPNOTSUPP);
	mr = lb_user_mr_create(pd, start, length, iova, access, NULL);
	return IS_ERR(mr) ? ERR_CAST(mr) : lb_mr_publish(mr);
}

struct ib_mr *lb_reg_user_mr_dmabuf(struct ib_pd *pd, u64 offset, u64 length, u64 iova, int fd,
				    int access, struct ib_dmah *dmah,
				    struct uverbs_attr_bundle *attrs)
{
	struct lb_mr *mr;
	int err;

	if (dmah)
		return ERR_PTR(-EOPNOTSUPP);
	if (!length || offset + length < offset || iova + length < iova)
		return lb_refuse(pd->device, ERR_PTR(-EINVAL),
				 "an MR of %llu bytes of a dma-buf is empty, or wraps", length);

	mr = lb_mr_create(pd, LB_KEY_USER, NULL);
	if (IS_ERR(mr))
		return ERR_CAST(mr);
	err = lb_dmabuf_import(&mr->pages, pd->device, fd, offset + length);
	if (err) {
		lb_mr_destroy(mr);
		return ERR_PTR(err);
	}
	mr->key.offset = offset;
	lb_mr_grant(mr, iova, length, access);
	return lb_mr_publish(mr);
}

/* Keep new windows off a region that is to go, unless it has some. */
static int lb_mr_condemn(struct lb_mr *mr)
{
	int windows = atomic_cmpxchg(&mr->windows, 0, -1);

	if (windows > 0)
		return lb_refuse(mr->ibmr.device, -EBUSY, "%d windows are bound to MR %#x",
				 windows, mr->ibmr.lkey);
	return 0;
}

/*
 * A region cannot change under a copy, so this makes a new one. It gets the same keys, as
 * programs expect. The core then deregisters the old one, which a failure leaves as it was.
 */
struct ib_mr *lb_rereg_user_mr(struct ib_mr *ibmr, int flags, u64 start, u64 length, u64 iova,
			       int access, struct ib_pd *pd, struct ib_udata *udata)
{
	struct lb_mr *old = to_lb_mr(ibmr), *mr;
	int err;

	if (old->pages.dmabuf)
		return lb_refuse(ibmr->device, ERR_PTR(-EOPNOTSUPP),
				 "MR %#x is of a dma-buf, and cannot be changed", ibmr->lkey);
	if (!(flags & IB_MR_REREG_ACCESS))
		access = old->key.rights;
	if (!(flags & IB_MR_REREG_TRANS)) {
		start = lb_key_user_address(&old->key, old->key.iova);
		iova = old->key.rights & IB_ZERO_BASED ? start : old->key.iova;
		length = old->key.length;
	}

	err = lb_check_feature(ibmr->device, LB_HAS_REREG) ?: lb_mr_condemn(old);
	if (err)
		return ERR_PTR(err);
	mr = lb_user_mr_create(pd, start, length, iova, access, old);
	if (IS_ERR(mr)) {
		atomic_set(&old->windows, 0);
		return ERR_CAST(mr);
	}
	mr->ibmr.iova = mr->key.iova;
	mr->ibmr.length = length;
	return lb_mr_publish(mr);
}

struct ib_mr *lb_get_dma_mr(struct ib_pd *pd, int access)
{
	struct lb_mr *mr = lb_mr_create(pd, LB_KEY_DMA, NULL);

	if (IS_ERR(mr))
		return ERR_CAST(mr);

	lb_mr_grant(mr, 0, U64_MAX, access);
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

	mr = lb_mr_create(pd, LB_KEY_FAST_REG, NULL);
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
	int err = lb_mr_condemn(mr);

	if (err)
		return err;
	if (mr->key.kind == LB_KEY_USER) {
		lb_pd_note_destroyer(ibmr->pd, mr->pages.mm);
		lb_checker_note_dereg(lb_checker_of(ibmr->pd), mr->key.value);
	}
	lb_mr_destroy(mr);
	return 0;
}
