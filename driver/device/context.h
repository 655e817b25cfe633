/* SPDX-License-Identifier: GPL-2.0 */
/* A process's opening of a device, and its protection domains. */
#ifndef LB_DEVICE_CONTEXT_H
#define LB_DEVICE_CONTEXT_H

#include <rdma/uverbs_ioctl.h>

#include "device/device.h"

/* Who posts to a queue, and so in which layout. */
enum lb_abi {
	LB_ABI_KERNEL,
	LB_ABI_OWN,
	LB_ABI_RXE,
};

/**
 * struct lb_ucontext - a context
 * @ibucontext: the core's part
 * @checker: NULL unless it is strict
 * @abi: of its provider
 * @token: names it to its doorbell, which can outlive it. It never repeats.
 */
struct lb_ucontext {
	struct ib_ucontext ibucontext;
	struct lb_checker *checker;
	enum lb_abi abi;
	unsigned long token;
};

/**
 * struct lb_pd - a protection domain
 * @ibpd: the core's part
 * @checker: or NULL; a process's is its context's
 * @orphaned: the core is destroying its objects, one by one, for a process that has gone
 */
struct lb_pd {
	struct ib_pd ibpd;
	struct lb_checker *checker;
	bool orphaned;
};

#define to_lb_pd(pd) container_of(pd, struct lb_pd, ibpd)

static inline struct lb_checker *lb_checker_of(const struct ib_pd *pd)
{
	return IS_ENABLED(CONFIG_RDMA_LOOPBACK_STRICT) ? to_lb_pd(pd)->checker : NULL;
}

/*
 * The core does not say why it destroys a process's object. But a process that asks for that
 * has an address space, and one that exits has given it up. @mm is the object's, if known.
 */
static inline void lb_pd_note_destroyer(struct ib_pd *pd, const struct mm_struct *mm)
{
	WRITE_ONCE(to_lb_pd(pd)->orphaned, !current->mm || (mm && mm != current->mm));
}

static inline bool lb_pd_is_orphaned(const struct ib_pd *pd)
{
	/* A lookup that has missed the object before this; pairs with the table's lock. */
	smp_rmb();
	return READ_ONCE(to_lb_pd(pd)->orphaned);
}

static inline struct lb_ucontext *lb_context_of(struct ib_udata *udata)
{
	return rdma_udata_to_drv_context(udata, struct lb_ucontext, ibucontext);
}

static inline enum lb_abi lb_abi_of(struct ib_udata *udata)
{
	return udata ? lb_context_of(udata)->abi : LB_ABI_KERNEL;
}

static inline bool lb_is_rxe(enum lb_abi abi)
{
	return IS_ENABLED(CONFIG_RDMA_LOOPBACK_RXE_ABI) && abi == LB_ABI_RXE;
}

#endif /* LB_DEVICE_CONTEXT_H */
