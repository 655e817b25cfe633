/* SPDX-License-Identifier: GPL-2.0 */
/* A device's counters. Each CPU has its own, so that counting shares nothing. */
#ifndef LB_TRACE_COUNTERS_H
#define LB_TRACE_COUNTERS_H

#include "device/device.h"

/* Each count of requests is followed by the count of their bytes. */
enum lb_counter {
	LB_SEND_REQUESTS,
	LB_SEND_BYTES,
	LB_WRITE_REQUESTS,
	LB_WRITE_BYTES,
	LB_READ_REQUESTS,
	LB_READ_BYTES,
	LB_ATOMIC_REQUESTS,
	LB_ATOMIC_BYTES,
	LB_RECV_REQUESTS,
	LB_RECV_BYTES,
	LB_OTHER_REQUESTS,
	LB_RNR_WAITS,
	LB_RETRIES,
	LB_DROPS,
	LB_ERRORS,
	LB_PAGE_FAULTS,
	LB_HELPED_CHUNKS,
	LB_NR_COUNTERS
};

/* One direction of a port: payload in words of 4 bytes, and the packets it would fill. */
struct lb_traffic {
	u64 words;
	u64 unicast;
	u64 multicast;
};

struct lb_counters {
	u64 values[LB_NR_COUNTERS];
	struct lb_traffic xmit;
	struct lb_traffic rcv;
};

static inline void lb_count(struct lb_device *dev, enum lb_counter counter)
{
	this_cpu_inc(dev->counters->values[counter]);
}

static inline void lb_count_bytes(struct lb_device *dev, enum lb_counter requests, u32 bytes)
{
	this_cpu_add(dev->counters->values[requests + 1], bytes);
}

static inline void lb_count_request(struct lb_device *dev,
				    enum lb_counter requests, u32 bytes)
{
	lb_count(dev, requests);
	if (bytes)
		lb_count_bytes(dev, requests, bytes);
}

static inline void lb_count_traffic(struct lb_traffic __percpu *traffic, u32 bytes,
				    u32 packets, bool multicast)
{
	this_cpu_add(traffic->words, DIV_ROUND_UP(bytes, 4));
	if (multicast)
		this_cpu_add(traffic->multicast, packets);
	else
		this_cpu_add(traffic->unicast, packets);
}

struct lb_traffic lb_traffic_sum(const struct lb_traffic __percpu *traffic);
struct rdma_hw_stats *lb_alloc_hw_port_stats(struct ib_device *ibdev, u32 port);
int lb_get_hw_stats(struct ib_device *ibdev, struct rdma_hw_stats *stats,
		    u32 port, int index);

#endif /* LB_TRACE_COUNTERS_H */
