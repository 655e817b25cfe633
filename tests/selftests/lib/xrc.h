/* SPDX-License-Identifier: GPL-2.0 */
/* The objects of XRC. Each call is one verb, and gives NULL if that fails. */
#ifndef SELFTESTS_XRC_H
#define SELFTESTS_XRC_H

#include "endpoint.h"

/* With -1, the domain is a new one that nobody else can open. */
struct ibv_xrcd *open_domain(struct ibv_context *ctx, int fd);
/* It has the PD and the receive CQ of @ep. */
struct ibv_srq *create_xrc_srq(struct ibv_xrcd *xrcd, const struct endpoint *ep);
struct ibv_qp *open_target(struct ibv_xrcd *xrcd, __u32 number);

#endif
