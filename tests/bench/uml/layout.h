/* SPDX-License-Identifier: GPL-2.0 */
/* Buffers whose pages lie in a known order in physical memory. */
#ifndef BENCH_LAYOUT_H
#define BENCH_LAYOUT_H

#include "lib/util.h"

/* The buffer has one run of physical pages, in their order or shuffled. It needs root. */
__u8 *lay_out(size_t size, bool scattered);

#endif
