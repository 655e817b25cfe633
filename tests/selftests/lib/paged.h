/* SPDX-License-Identifier: GPL-2.0 */
/* Endpoints whose buffers are on demand. */
#ifndef SELFTESTS_PAGED_H
#define SELFTESTS_PAGED_H

#include "work.h"

#define ACCESS_PAGED (ACCESS_ALL | IBV_ACCESS_ON_DEMAND)

/* Memory that nothing has touched. @fd is -1 for anonymous memory. */
__u8 *map_fresh(void *where, size_t size, int flags, int fd);
/* Make @mem the endpoint's buffer, before it is connected. It cannot be closed then. */
void ep_adopt(struct endpoint *ep, __u8 *mem, size_t size, bool implicit);
/* Returns false if the kernel has no transparent huge pages anyway, as with PREEMPT_RT. */
bool use_small_pages(void *mem, size_t size);
bool is_resident(const void *mem);

/* The driver's threads that are in a fault. */
int count_pagers(void);

/* The provider has ibv_advise_mr() only from rdma-core 59 on. Returns an errno. */
int advise(struct ibv_pd *pd, enum ibv_advise_mr_advice advice, __u32 flags,
	   struct ibv_sge sge);

#endif
