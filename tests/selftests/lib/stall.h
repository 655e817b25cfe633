/* SPDX-License-Identifier: GPL-2.0 */
/* Memory whose page faults last until the test ends them. */
#ifndef SELFTESTS_STALL_H
#define SELFTESTS_STALL_H

#include "paged.h"

#define STALL_SIZE (16 * KIB)
/* What the memory holds in the end. */
#define STALL_SEED 2

struct stall {
	__u8 *mem;
	int fd;		/* of the userfaultfd, or of a socket to the FUSE server */
	bool by_fuse;
};

/* Returns false if the kernel lacks the means. */
bool stall_start(struct stall *stall, bool by_fuse);
/* Wait until the driver is in a fault there. */
bool stall_is_reached(const struct stall *stall);
void stall_end(struct stall *stall);

#endif
