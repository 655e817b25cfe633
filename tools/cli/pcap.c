// SPDX-License-Identifier: GPL-2.0
#include "pcap.h"

#define NANO			1000000000
#define MAGIC_NANOSECONDS	0xa1b23c4d
#define LINKTYPE_ETHERNET	1

void pcap_begin(FILE *file, uint32_t longest)
{
	const struct {
		uint32_t magic;
		uint16_t major, minor;
		uint32_t reserved[2], longest, link_type;
	} header = { MAGIC_NANOSECONDS, 2, 4, {}, longest, LINKTYPE_ETHERNET };

	fwrite(&header, sizeof(header), 1, file);
}

void pcap_add(FILE *file, uint64_t nanoseconds, const void *bytes, uint32_t kept, uint32_t length)
{
	const uint32_t header[] = { nanoseconds / NANO, nanoseconds % NANO, kept, length };

	fwrite(header, sizeof(header), 1, file);
	fwrite(bytes, kept, 1, file);
}
