/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The provider is written for the newest rdma-core. These macros drop the arguments that an
 * older release lacks, for which we always pass NULL. Some changes came without a new
 * number for the private ABI, and the Makefile detects those.
 */
#ifndef LB_PROVIDER_COMPAT_H
#define LB_PROVIDER_COMPAT_H

#include <infiniband/driver.h>

#ifdef LB_LACKS_DMABUF_ATTRS
#define ibv_cmd_reg_dmabuf_mr(pd, offset, length, iova, fd, access, mr, attrs) \
	((void)(attrs), ibv_cmd_reg_dmabuf_mr(pd, offset, length, iova, fd, access, mr))
#endif

#if IBVERBS_PABI_VERSION < 57
#define ibv_cmd_get_context(context, cmd, cmd_size, fds, ...) \
	((void)(fds), ibv_cmd_get_context(context, cmd, cmd_size, __VA_ARGS__))
#endif

#if IBVERBS_PABI_VERSION < 59
#define ibv_cmd_create_cq_ex(context, attr, buffer, ...) \
	((void)(buffer), ibv_cmd_create_cq_ex(context, attr, __VA_ARGS__))
#endif

#if IBVERBS_PABI_VERSION < 64
#define ibv_cmd_create_qp_ex2(context, qp, attr, cmd, cmd_size, resp, resp_size, attrs) \
	((void)(attrs), ibv_cmd_create_qp_ex2(context, qp, attr, cmd, cmd_size, resp, resp_size))
#endif

#endif
