/* SPDX-License-Identifier: GPL-2.0 */
/* Delays and loses the Ethernet frames between two nodes. The driver does the same to RDMA. */
#ifndef GUEST_NETEM_H
#define GUEST_NETEM_H

#include <stdbool.h>
#include <linux/types.h>

struct impairment {
	__u64 delay_us;
	double loss;	/* from 0 to 1 */
	__u64 seed;
};

/* For one direction. Returns false, with errno set, if the kernel refuses. */
bool netem_set(int from, int to, const struct impairment *impairment);

#endif
