/* SPDX-License-Identifier: GPL-2.0 */
/* Endpoints whose buffers are on demand, and faults that last. */
#ifndef SELFTESTS_PAGED_H
#define SELFTESTS_PAGED_H

#include "work.h"

#define ACCESS_PAGED (ACCESS_ALL | IBV_ACCESS_ON_DEMAND)

/* Memory that nothing has touched. @fd is -1 for anonymous memory. */
__u8 *map_fresh(void *where, size_t size, int flags, int fd);
/* Make @mem the endpoint's buffer, before it is connected. It cannot be closed then. */
void ep_adopt(struct endpoint *ep, __u8 *mem, size_t size, bool implicit);
bool is_resident(const void *mem);

/* A range whose faults wait until stall_end() fills it from @seed. */
struct stall {
	__u8 *mem;
	size_t size;
	int fd;
};

/* Returns false if the kernel lacks userfaultfd. */
bool stall_start(struct stall *stall, size_t size);
/* Wait until a fault has begun. */
bool stall_is_reached(const struct stall *stall);
void stall_end(struct stall *stall, __u64 seed);

/* The driver's threads that are in a fault. */
int count_pagers(void);

/* The provider has ibv_advise_mr() only from rdma-core 59 on. Returns an errno. */
int advise(struct ibv_pd *pd, enum ibv_advise_mr_advice advice, __u32 flags,
	   struct ibv_sge sge);

#endif
