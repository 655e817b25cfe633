// SPDX-License-Identifier: GPL-2.0
#include <net/ethernet.h>
#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <netinet/udp.h>
#include <string.h>

#include "frame.h"

#define ROCE_PORT	4791
#define ICRC_SIZE	4
#define VCRC_SIZE	2
/* What a local route header says follows it, and what a GRH does. */
#define NEXT_IS_BTH	2
#define NEXT_IS_GRH	3
#define GRH_NEXT_IS_BTH	0x1b

static void append(struct frame *frame, const void *bytes, uint32_t size)
{
	memcpy(frame->bytes + frame->known, bytes, size);
	frame->known += size;
}

static uint16_t checksum(const struct ip *header)
{
	uint16_t words[sizeof(*header) / 2];
	uint32_t sum = 0;

	memcpy(words, header, sizeof(words));
	for (size_t i = 0; i < sizeof(words) / sizeof(*words); i++)
		sum += words[i];
	return ~(sum % 0xffff);
}

static void append_ip(struct frame *frame, struct in6_addr from, struct in6_addr to, uint16_t size)
{
	bool v4 = IN6_IS_ADDR_V4MAPPED(&from);
	struct ether_header link = { .ether_type = htons(v4 ? ETHERTYPE_IP : ETHERTYPE_IPV6) };
	struct ip6_hdr ip6 = {
		.ip6_flow = htonl(6 << 28), .ip6_plen = htons(size), .ip6_nxt = IPPROTO_UDP,
		.ip6_hlim = IPDEFTTL, .ip6_src = from, .ip6_dst = to,
	};
	struct ip ip = {
		.ip_v = IPVERSION, .ip_hl = sizeof(ip) / 4, .ip_len = htons(sizeof(ip) + size),
		.ip_off = htons(IP_DF), .ip_ttl = IPDEFTTL, .ip_p = IPPROTO_UDP,
		.ip_src.s_addr = from.s6_addr32[3], .ip_dst.s_addr = to.s6_addr32[3],
	};

	ip.ip_sum = checksum(&ip);
	append(frame, &link, sizeof(link));
	if (v4)
		append(frame, &ip, sizeof(ip));
	else
		append(frame, &ip6, sizeof(ip6));
}

/* Once the payload is whole, so is the frame. Its padding and CRCs are zero. */
static void finish(struct frame *frame)
{
	if (frame->known != frame->payload_at + frame->payload)
		return;
	memset(frame->bytes + frame->known, 0, frame->length - frame->known);
	frame->known = frame->length;
}

/* @size counts from the transport headers to the ICRC. */
static void begin_roce(struct frame *frame, struct route route, uint32_t qp, uint16_t size)
{
	uint16_t datagram = sizeof(struct udphdr) + size;
	struct udphdr udp = {
		.source = htons(0xc000 | (qp & 0x3fff)),
		.dest = htons(ROCE_PORT),
		.len = htons(datagram),
	};

	/* The QPs of lo_cm have no GIDs. */
	if (IN6_IS_ADDR_UNSPECIFIED(&route.from)) {
		route.from.s6_addr32[2] = htonl(0xffff);
		route.from.s6_addr32[3] = htonl(INADDR_LOOPBACK);
		route.to = route.from;
	}
	append_ip(frame, route.from, route.to, datagram);
	append(frame, &udp, sizeof(udp));
	frame->length = frame->known + size;
}

static void begin_infiniband(struct frame *frame, struct route route, uint16_t size)
{
	bool global = !IN6_IS_ADDR_UNSPECIFIED(&route.from);
	struct ip6_hdr grh = {
		.ip6_flow = htonl(6 << 28), .ip6_plen = htons(size), .ip6_nxt = GRH_NEXT_IS_BTH,
		.ip6_src = route.from, .ip6_dst = route.to,
	};
	struct {
		uint8_t lane, level_and_next;
		uint16_t dlid, words, slid;
	} lrh = {
		.level_and_next = route.sl << 4 | (global ? NEXT_IS_GRH : NEXT_IS_BTH),
		.dlid = htons(route.dlid),
		.words = htons((sizeof(lrh) + (global ? sizeof(grh) : 0) + size) / 4),
		.slid = htons(route.slid),
	};

	append(frame, &lrh, sizeof(lrh));
	if (global)
		append(frame, &grh, sizeof(grh));
	frame->length = frame->known + size + VCRC_SIZE;
}

void frame_begin(struct frame *frame, struct route route, uint32_t qp, const void *headers,
		 uint32_t size, uint32_t payload)
{
	uint16_t transport = size + ((payload + 3) & ~3) + ICRC_SIZE;

	frame->known = 0;
	frame->infiniband = route.slid;
	if (frame->infiniband)
		begin_infiniband(frame, route, transport);
	else
		begin_roce(frame, route, qp, transport);
	append(frame, headers, size);
	frame->payload_at = frame->known;
	frame->payload = payload;
	finish(frame);
}

bool frame_add(struct frame *frame, uint32_t offset, const void *bytes, uint32_t size)
{
	if (frame->known != frame->payload_at + offset || offset + size > frame->payload)
		return false;
	append(frame, bytes, size);
	finish(frame);
	return true;
}
