// SPDX-License-Identifier: GPL-2.0
/* The counters as "rdma statistic" and sysfs show them. */

#include "trace/counters.h"

static const struct rdma_stat_desc lb_counter_descs[LB_NR_COUNTERS] = {
	[LB_SEND_REQUESTS].name		= "send_requests",
	[LB_SEND_BYTES].name		= "send_bytes",
	[LB_WRITE_REQUESTS].name	= "write_requests",
	[LB_WRITE_BYTES].name		= "write_bytes",
	[LB_READ_REQUESTS].name		= "read_requests",
	[LB_READ_BYTES].name		= "read_bytes",
	[LB_ATOMIC_REQUESTS].name	= "atomic_requests",
	[LB_ATOMIC_BYTES].name		= "atomic_bytes",
	[LB_RECV_REQUESTS].name		= "recv_requests",
	[LB_RECV_BYTES].name		= "recv_bytes",
	[LB_OTHER_REQUESTS].name	= "other_requests",
	[LB_RNR_WAITS].name		= "rnr_waits",
	[LB_RETRIES].name		= "retries",
	[LB_DROPS].name			= "drops",
	[LB_ERRORS].name		= "errors",
	[LB_PAGE_FAULTS].name		= "page_faults",
	[LB_HELPED_CHUNKS].name		= "helped_chunks",
};

struct lb_traffic lb_traffic_sum(const struct lb_traffic __percpu *traffic)
{
	struct lb_traffic sum = {};
	int cpu;

	for_each_possible_cpu(cpu) {
		const struct lb_traffic *part = per_cpu_ptr(traffic, cpu);

		sum.words += READ_ONCE(part->words);
		sum.unicast += READ_ONCE(part->unicast);
		sum.multicast += READ_ONCE(part->multicast);
	}
	return sum;
}

struct rdma_hw_stats *lb_alloc_hw_port_stats(struct ib_device *ibdev, u32 port)
{
	/* Reading is cheap, so the core need not keep old values for a while. */
	return rdma_alloc_hw_stats_struct(lb_counter_descs, LB_NR_COUNTERS, 0);
}

int lb_get_hw_stats(struct ib_device *ibdev, struct rdma_hw_stats *stats,
		    u32 port, int index)
{
	struct lb_counters __percpu *counters = to_lb_device(ibdev)->counters;
	int i, cpu;

	for (i = 0; i < LB_NR_COUNTERS; i++) {
		u64 sum = 0;

		for_each_possible_cpu(cpu)
			sum += READ_ONCE(per_cpu_ptr(counters, cpu)->values[i]);
		stats->value[i] = sum;
	}
	return LB_NR_COUNTERS;
}
