/* SPDX-License-Identifier: GPL-2.0 */
/* A visit is a further job, for "rdma-loopback exec" on the host. A new copy of init runs it. */
#ifndef GUEST_VISIT_H
#define GUEST_VISIT_H

#include <linux/types.h>

/* For tunnels_start(). Returns the job's channel, or -1. */
int visit_start(__u32 target);
/* What that copy does. */
int visit_main(void);

#endif
