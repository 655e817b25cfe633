// SPDX-License-Identifier: GPL-2.0
#include <stdbool.h>
#include <string.h>

#include "../guest/cluster.h"
#include "pcap.h"

#define NANO			1000000000
#define MAGIC_NANOSECONDS	0xa1b23c4d
#define LINKTYPE_ETHERNET	1
/* Wireshark reads InfiniBand only inside a record of the Extensible Record Format. */
#define LINKTYPE_ERF		197
#define ERF_INFINIBAND		21
#define ERF_VARYING_LENGTH	4

/* Of pcapng */
#define SECTION_BLOCK		0x0a0d0d0a
#define INTERFACE_BLOCK		1
#define NAME_BLOCK		4
#define PACKET_BLOCK		6
#define MAGIC_BYTE_ORDER	0x1a2b3c4d
#define OPTION_RESOLUTION	9
#define RECORD_IPV4		1

struct erf_header {
	uint64_t time;		/* in 2^-32 seconds, little-endian */
	uint8_t type, flags;
	uint16_t size, lost, length;
};

static bool has_blocks;

/* @fields is a whole number of words, and @data is padded to one. */
static void write_block(FILE *file, uint32_t type, const void *fields, uint32_t field_size,
			const void *data, uint32_t size)
{
	uint32_t padding = -size % 4, total = 3 * sizeof(total) + field_size + size + padding;

	fwrite((uint32_t[]){ type, total }, sizeof(total), 2, file);
	fwrite(fields, field_size, 1, file);
	fwrite(data, size, 1, file);
	fwrite(&(uint32_t){ 0 }, padding, 1, file);
	fwrite(&total, sizeof(total), 1, file);
}

static void name_node(FILE *file, int node)
{
	struct {
		uint16_t type, size;
		struct in_addr address;
		char name[8];
		uint32_t end;
	} record = { .type = RECORD_IPV4, .address = node_address(node) };

	snprintf(record.name, sizeof(record.name), NODE_NAME, (uint8_t)node);
	record.size = sizeof(record.address) + strlen(record.name) + 1;
	write_block(file, NAME_BLOCK, &record, sizeof(record), "", 0);
}

static void begin_blocks(FILE *file, int nodes)
{
	const struct {
		uint32_t magic;
		uint16_t major, minor;
		int64_t length;
	} section = { MAGIC_BYTE_ORDER, 1, 0, -1 };

	write_block(file, SECTION_BLOCK, &section, sizeof(section), "", 0);
	for (int node = 0; node < nodes; node++)
		name_node(file, node);
}

/* Each link type is described when it is first needed, as tcpdump reads no file that has two. */
static uint32_t interface_for(FILE *file, bool infiniband)
{
	const struct {
		uint16_t link_type, reserved;
		uint32_t longest;
		uint16_t option, size;
		uint8_t decimals[4];
		uint32_t end;
	} interface = {
		infiniband ? LINKTYPE_ERF : LINKTYPE_ETHERNET, 0,
		FRAME_MAX + (infiniband ? sizeof(struct erf_header) : 0),
		OPTION_RESOLUTION, 1, { 9 }, 0,
	};
	static uint32_t ranks[2], count;

	if (!ranks[infiniband]) {
		ranks[infiniband] = ++count;
		write_block(file, INTERFACE_BLOCK, &interface, sizeof(interface), "", 0);
	}
	return ranks[infiniband] - 1;
}

void pcap_begin(FILE *file, int nodes, bool infiniband)
{
	const struct {
		uint32_t magic;
		uint16_t major, minor;
		uint32_t reserved[2], longest, link_type;
	} header = { MAGIC_NANOSECONDS, 2, 4, {}, FRAME_MAX, LINKTYPE_ETHERNET };

	has_blocks = nodes || infiniband;
	if (has_blocks) {
		begin_blocks(file, nodes);
		interface_for(file, infiniband);
	} else {
		fwrite(&header, sizeof(header), 1, file);
	}
}

static void add_block(FILE *file, uint64_t nanoseconds, const struct frame *frame, uint32_t kept)
{
	uint32_t extra = frame->infiniband ? sizeof(struct erf_header) : 0;
	const struct erf_header erf = {
		.time = htole64(nanoseconds / NANO << 32 | (nanoseconds % NANO << 32) / NANO),
		.type = ERF_INFINIBAND,
		.flags = ERF_VARYING_LENGTH,
		.size = htons(sizeof(erf) + kept),
		.length = htons(frame->length),
	};
	uint32_t fields[5 + sizeof(erf) / 4] = {
		interface_for(file, frame->infiniband), nanoseconds >> 32, nanoseconds,
		extra + kept, extra + frame->length,
	};

	memcpy(&fields[5], &erf, extra);
	write_block(file, PACKET_BLOCK, fields, 5 * sizeof(*fields) + extra, frame->bytes, kept);
}

bool pcap_add(FILE *file, uint64_t nanoseconds, const struct frame *frame, uint32_t kept)
{
	const uint32_t header[] = { nanoseconds / NANO, nanoseconds % NANO, kept, frame->length };

	if (has_blocks) {
		add_block(file, nanoseconds, frame, kept);
		return true;
	}
	if (frame->infiniband)
		return false;
	fwrite(header, sizeof(header), 1, file);
	fwrite(frame->bytes, kept, 1, file);
	return true;
}
