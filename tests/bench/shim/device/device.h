/* SPDX-License-Identifier: GPL-2.0 */
/* As much of the kernel as memory/copy.c needs to compile in user space. */
#ifndef SHIM_DEVICE_DEVICE_H
#define SHIM_DEVICE_DEVICE_H

#include <linux/types.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/param.h>

typedef __u8 u8;
typedef __u32 u32;
typedef __u64 u64;

#define BIT_ULL(n)		((u64)1 << (n))
#define IS_ALIGNED(x, a)	(!((x) % (a)))
#define IS_ENABLED(...)		0
#define likely(x)		__builtin_expect(!!(x), 1)
#define unlikely(x)		__builtin_expect(!!(x), 0)
#define min(a, b)		MIN(a, b)
#define min_t(type, a, b)	MIN((type)(a), (type)(b))
#define PAGE_SIZE		4096
/* The last word of a message is ordered as it is in the kernel. */
#define smp_store_release(p, v)	__atomic_store_n(p, v, __ATOMIC_RELEASE)
/* And so is the next message. */
#define smp_wmb()		__atomic_thread_fence(__ATOMIC_RELEASE)
#define ib_virt_dma_to_ptr(a)	((void *)(uintptr_t)(a))

struct ib_pd {
	void *uobject;
};

struct ib_sge {
	u64 addr;
	u32 length;
	u32 lkey;
};

#endif
