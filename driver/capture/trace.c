// SPDX-License-Identifier: GPL-2.0

/* First, so that the events that the core's headers declare stay the core's. */
#include "device/device.h"

#define CREATE_TRACE_POINTS
#include "capture/trace.h"
