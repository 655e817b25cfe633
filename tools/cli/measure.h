/* SPDX-License-Identifier: GPL-2.0 */
/* Finds a device's figures, by what it advertises and by trying. It sends nothing. */
#ifndef CLI_MEASURE_H
#define CLI_MEASURE_H

#include "machine.h"
#include "profile.h"

struct measurement {
	char device[NAME_SIZE];
	long long vendor, part;
	/* UNSET where a figure cannot be seen. */
	long long values[FIGURES];
	/* The deepest send queues that can be made, with one SGE. */
	long long rc_depth, ud_depth;
};

/* Of its first port. Without @device, of the first device. Exits if it cannot. */
void measure_device(const char *device, struct measurement *result);

#endif
