/* SPDX-License-Identifier: GPL-2.0 */
/* Memory windows of either type. */
#ifndef SELFTESTS_WINDOW_H
#define SELFTESTS_WINDOW_H

#include "work.h"

#define BIND_ID 0xb1d

struct ibv_mw *window_alloc(struct ibv_pd *pd, enum ibv_mw_type type);
/* Post a bind with the ID BIND_ID, and store the next key in @mw->rkey. */
void post_bind(struct endpoint *ep, struct ibv_mw *mw,
	       const struct ibv_mw_bind_info *info);
/* Bind to a part of the endpoint's buffer, and wait for success. */
bool binds(struct endpoint *ep, struct ibv_mw *mw, size_t off, size_t len,
	   unsigned int access);
/* Post IBV_WR_LOCAL_INV, or an empty IBV_WR_SEND_WITH_INV. */
void post_invalidate(struct endpoint *ep, enum ibv_wr_opcode opcode, __u64 id,
		     __u32 rkey);
/* A SEND_WITH_INV from @a fails as the rules say. The pair is connected anew. */
bool remote_invalidation_fails(struct endpoint *a, struct endpoint *b, __u32 rkey);

#endif
