/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Writes the format of pcap-savefile(5), for Ethernet. libpcap would bring D-Bus and
 * libibverbs with it, which the bundle's static tool cannot have. Errors stay in the stream.
 */
#ifndef CLI_PCAP_H
#define CLI_PCAP_H

#include <stdint.h>
#include <stdio.h>

/* If there are @nodes, the format is pcapng, which can hold the names of their addresses. */
void pcap_begin(FILE *file, uint32_t longest, int nodes);
/* @bytes has the first @kept of the packet's @length. */
void pcap_add(FILE *file, uint64_t nanoseconds, const void *bytes, uint32_t kept, uint32_t length);

#endif
