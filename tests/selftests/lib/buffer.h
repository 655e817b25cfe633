/* SPDX-License-Identifier: GPL-2.0 */
/* Memory with known contents, and byte-for-byte checks of it. */
#ifndef SELFTESTS_BUFFER_H
#define SELFTESTS_BUFFER_H

#include "util.h"

#define BLANK 0xa5
#define GUARD 256
#define HUGE_PAGES "/sys/kernel/mm/hugepages/hugepages-2048kB/nr_hugepages"

/* Blank, page-aligned memory with GUARD blank bytes on either side. */
__u8 *buffer_alloc(size_t size);
void buffer_free(__u8 *buf, size_t size);

/* Each seed names one stream of bytes, in which no 8-byte word repeats. */
void fill(void *mem, size_t len, __u64 seed);
bool is_filled(const void *mem, size_t len, __u64 seed);
bool is_blank(const void *mem, size_t len);

/* @len bytes at @off are @seed's; the rest and the guards are blank. */
bool buffer_holds(const __u8 *buf, size_t size, size_t off, size_t len,
		  __u64 seed);

#endif
