/* SPDX-License-Identifier: GPL-2.0 */
/* The driver is written for Linux 7.3. This fills in what older kernels lack. */
#ifndef LB_COMPAT_COMPAT_H
#define LB_COMPAT_COMPAT_H

#include <linux/hrtimer.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/random.h>
#include <linux/slab.h>
#include <rdma/ib_sysfs.h>
#include <rdma/ib_umem.h>
#include <rdma/uverbs_ioctl.h>
#include <rdma/uverbs_std_types.h>

#ifdef LB_HAVE_ITER_H
#include <rdma/iter.h>
#endif

/* Patches 21 and 22 add these to the core. Without them, this has to use its private fields. */
#define uobj_is_write_locked(uobj) (atomic_read(&(uobj)->usecnt) < 0)

/* The core fills the first two groups, and the third only for device-wide counters. */
static inline void lb_set_second_group(struct ib_device *ibdev,
				       const struct attribute_group *group)
{
	BUILD_BUG_ON(ARRAY_SIZE(ibdev->groups) < 4);
	ibdev->groups[2] = group;
}

static inline const struct attribute_group *lb_second_group(struct ib_device *ibdev)
{
	return ibdev->groups[2];
}

#define ib_device_set_second_group lb_set_second_group

#ifndef __uninitialized
#define __uninitialized
#endif

#ifndef kzalloc_obj
#define kzalloc_obj(object, gfp) kzalloc(sizeof(object), gfp)
#endif

#ifndef ib_alloc_device_with_net
/* Only in exclusive mode is a device out of reach of a namespace, and has to start there. */
static inline void *lb_place_device(void *dev, struct net *net)
{
	/* ib_alloc_device() insists that this comes first. */
	struct ib_device *ibdev = dev;

	if (ibdev && !rdma_dev_access_netns(ibdev, net))
		write_pnet(&ibdev->coredev.rdma_net, net);
	return dev;
}

#define ib_alloc_device_with_net(type, member, net) \
	lb_place_device(ib_alloc_device(type, member), net)
#endif

#ifndef ib_respond_udata
static inline int lb_respond_udata(struct ib_udata *udata, void *resp, size_t size)
{
	return ib_copy_to_udata(udata, resp, min(size, udata->outlen));
}

#define ib_respond_udata(udata, resp) lb_respond_udata(udata, &(resp), sizeof(resp))
#endif

#ifndef LB_HAVE_DMAH
struct ib_dmah;
#endif

#ifndef LB_HAVE_DMA_BUF_UNLOCKED
#define dma_buf_map_attachment_unlocked		dma_buf_map_attachment
#define dma_buf_unmap_attachment_unlocked	dma_buf_unmap_attachment
#define dma_buf_vmap_unlocked			dma_buf_vmap
#define dma_buf_vunmap_unlocked			dma_buf_vunmap
#endif

/* Before Linux 6.13, it puts quotes around its argument. */
#undef MODULE_IMPORT_NS
#define MODULE_IMPORT_NS(name) MODULE_INFO(import_ns, name)

#ifdef LB_HAVE_GUP_VMAS
#define get_user_pages_remote(mm, start, count, flags, pages, locked) \
	get_user_pages_remote(mm, start, count, flags, pages, NULL, locked)
#endif

#ifndef LB_HAVE_HRTIMER_SETUP
static inline void hrtimer_setup(struct hrtimer *timer,
				 enum hrtimer_restart (*function)(struct hrtimer *),
				 clockid_t clock, enum hrtimer_mode mode)
{
	hrtimer_init(timer, clock, mode);
	timer->function = function;
}
#endif

#ifndef LB_HAVE_RESTRACK_DETAILS
#define rdma_restrack_count(dev, type, ...) rdma_restrack_count(dev, type)
#endif

#ifndef LB_HAVE_UMEM_GET_VA
#define ib_umem_get_va ib_umem_get
#endif

#ifndef LB_HAVE_RANDOM_U8
#define get_random_u8() ((u8)get_random_u32())
#endif

#ifndef LB_HAVE_VIRT_DMA_TO_PTR
static inline void *ib_virt_dma_to_ptr(u64 addr)
{
	return (void *)(uintptr_t)addr;
}
#endif

/*
 * The numbers are the ABI's. ATOMIC_WRITE needs nothing of the core, and so
 * works anyway. FLUSH needs access flags that this core refuses.
 */
#ifndef LB_HAVE_FLUSH
#define IB_WR_FLUSH		14
#define IB_WR_ATOMIC_WRITE	15
#define IB_WC_FLUSH		8
#define IB_WC_ATOMIC_WRITE	9
#define IB_DEVICE_FLUSH_GLOBAL	0
#define IB_DEVICE_ATOMIC_WRITE	BIT_ULL(40)
#endif

#ifndef LB_HAVE_ODP_FLUSH
#define IB_ODP_SUPPORT_FLUSH		(IB_DEVICE_FLUSH_GLOBAL ? BIT(6) : 0)
#define IB_ODP_SUPPORT_ATOMIC_WRITE	BIT(7)
#endif

#endif /* LB_COMPAT_COMPAT_H */
