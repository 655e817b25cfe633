/* SPDX-License-Identifier: GPL-2.0 */
/* For verbs/ops.c alone: the operations that differ in older kernels. */
#ifndef LB_COMPAT_OPS_H
#define LB_COMPAT_OPS_H

#include "compat/smc.h"

static int lb_alloc_pd_but_for_smc(struct ib_pd *pd, struct ib_udata *udata)
{
	return lb_smc_is_kept_out(pd) ? -EOPNOTSUPP : lb_alloc_pd(pd, udata);
}

#define lb_alloc_pd lb_alloc_pd_but_for_smc

static inline int lb_create_cq_udata(struct ib_cq *ibcq,
				     const struct ib_cq_init_attr *init,
				     struct ib_udata *udata)
{
	return lb_create_cq(ibcq, init,
			    udata ? rdma_udata_to_uverbs_attr_bundle(udata) : NULL);
}

#define lb_create_cq							\
	__builtin_choose_expr(__same_type(lb_verbs_ops.create_cq, &lb_create_cq), \
			      lb_create_cq, lb_create_cq_udata)

#ifndef LB_HAVE_DMAH
static struct ib_mr *lb_reg_user_mr_no_dmah(struct ib_pd *pd, u64 start,
					    u64 length, u64 iova, int access,
					    struct ib_udata *udata)
{
	return lb_reg_user_mr(pd, start, length, iova, access, NULL, udata);
}

#define lb_reg_user_mr lb_reg_user_mr_no_dmah

static inline struct ib_mr *lb_reg_dmabuf_attrs(struct ib_pd *pd, u64 offset, u64 length,
						u64 iova, int fd, int access,
						struct uverbs_attr_bundle *attrs)
{
	return lb_reg_user_mr_dmabuf(pd, offset, length, iova, fd, access, NULL, attrs);
}

static inline struct ib_mr *lb_reg_dmabuf_udata(struct ib_pd *pd, u64 offset, u64 length,
						u64 iova, int fd, int access,
						struct ib_udata *udata)
{
	return lb_reg_dmabuf_attrs(pd, offset, length, iova, fd, access,
				   rdma_udata_to_uverbs_attr_bundle(udata));
}

#define lb_reg_user_mr_dmabuf								\
	__builtin_choose_expr(__same_type(lb_verbs_ops.reg_user_mr_dmabuf, &lb_reg_dmabuf_attrs), \
			      lb_reg_dmabuf_attrs, lb_reg_dmabuf_udata)
#endif

#ifndef LB_HAVE_RESIZE_USER_CQ
/* These kernels let their own users call it too, though none does. */
static int lb_resize_any_cq(struct ib_cq *ibcq, int entries, struct ib_udata *udata)
{
	return udata ? lb_resize_cq(ibcq, entries, udata) : -EOPNOTSUPP;
}

#define resize_user_cq resize_cq
#define lb_resize_cq lb_resize_any_cq
#endif

#endif /* LB_COMPAT_OPS_H */
