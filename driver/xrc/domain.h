/* SPDX-License-Identifier: GPL-2.0 */
/* The verbs of XRC domains. */
#ifndef LB_XRC_DOMAIN_H
#define LB_XRC_DOMAIN_H

#include "device/device.h"

int lb_alloc_xrcd(struct ib_xrcd *xrcd, struct ib_udata *udata);
int lb_dealloc_xrcd(struct ib_xrcd *xrcd, struct ib_udata *udata);

#endif /* LB_XRC_DOMAIN_H */
