/* SPDX-License-Identifier: GPL-2.0 */
/* Wraps a packet's transport headers and payload as RoCE v2 or InfiniBand does. */
#ifndef CLI_FRAME_H
#define CLI_FRAME_H

#include <netinet/in.h>
#include <stdbool.h>
#include <stdint.h>

#define FRAME_MAX_PAYLOAD	4096
#define FRAME_MAX_HEADERS	44
/* Ethernet, IPv6 and UDP in front, and padding and the ICRC behind. */
#define FRAME_MAX		(62 + FRAME_MAX_HEADERS + FRAME_MAX_PAYLOAD + 8)

struct frame {
	uint8_t bytes[FRAME_MAX];
	uint32_t length;	/* that it would have on a wire */
	uint32_t known;		/* how many of those bytes are filled in */
	uint32_t payload_at;
	uint32_t payload;
	bool infiniband;	/* it starts with a local route header, and not Ethernet's */
};

/* Only InfiniBand has LIDs. */
struct route {
	struct in6_addr from, to;
	uint16_t slid, dlid;
	uint8_t sl;
};

void frame_begin(struct frame *frame, struct route route, uint32_t qp, const void *headers,
		 uint32_t size, uint32_t payload);
/* Returns false, and does nothing, unless these are the payload's next bytes. */
bool frame_add(struct frame *frame, uint32_t offset, const void *bytes, uint32_t size);

#endif
