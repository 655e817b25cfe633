/* SPDX-License-Identifier: GPL-2.0 */
/* A process's opening of a device. */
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
 * @token: names it to its doorbell, which can outlive it. It points to nothing, never
 *	repeats, and is NULL with rxe's provider.
 */
struct lb_ucontext {
	struct ib_ucontext ibucontext;
	struct lb_checker *checker;
	void *token;
};

static inline struct lb_ucontext *lb_context_of(struct ib_udata *udata)
{
	return rdma_udata_to_drv_context(udata, struct lb_ucontext, ibucontext);
}

static inline enum lb_abi lb_abi_of(struct ib_udata *udata)
{
	if (!udata)
		return LB_ABI_KERNEL;
	return lb_context_of(udata)->token ? LB_ABI_OWN : LB_ABI_RXE;
}

static inline bool lb_is_rxe(enum lb_abi abi)
{
	return IS_ENABLED(CONFIG_RDMA_LOOPBACK_RXE_ABI) && abi == LB_ABI_RXE;
}

#endif /* LB_DEVICE_CONTEXT_H */
