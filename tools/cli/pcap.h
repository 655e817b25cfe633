/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Writes the format of pcap-savefile(5). libpcap would bring D-Bus and libibverbs with it,
 * which the bundle's static tool cannot have. Errors stay in the stream.
 */
#ifndef CLI_PCAP_H
#define CLI_PCAP_H

#include <stdio.h>

#include "frame.h"

/*
 * With @nodes or @infiniband the format is pcapng, which can hold the names of addresses, and
 * packets of two link layers.
 */
void pcap_begin(FILE *file, int nodes, bool infiniband);
/* Writes the first @kept bytes. Returns false if the format cannot hold such a frame. */
bool pcap_add(FILE *file, uint64_t nanoseconds, const struct frame *frame, uint32_t kept);

#endif
