/* SPDX-License-Identifier: GPL-2.0 */
/* Finds out by trying whether rdma_cm works on 127.0.0.1, in the caller's namespace. */
#ifndef CLI_LOCALHOST_H
#define CLI_LOCALHOST_H

#include "machine.h"

struct localhost {
	bool works;
	/* The listener's device if it works, or else the client's, or "". */
	char device[NAME_SIZE];
	bool iwarp;
	/* Unless it works: the step that failed, and how. */
	char failure[128];
};

struct localhost localhost_try(void);

#endif
