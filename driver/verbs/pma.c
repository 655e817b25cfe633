// SPDX-License-Identifier: GPL-2.0
/* The standard port counters, which sysfs asks for as performance MADs. */

#include <rdma/ib_pma.h>

#include "trace/counters.h"
#include "verbs/verbs.h"

static void lb_pma_traffic(struct lb_device *dev, struct ib_pma_portcounters_ext *pma)
{
	struct lb_traffic xmit = lb_traffic_sum(&dev->counters->xmit);
	struct lb_traffic rcv = lb_traffic_sum(&dev->counters->rcv);

	*pma = (struct ib_pma_portcounters_ext) {
		.port_xmit_data = cpu_to_be64(xmit.words),
		.port_rcv_data = cpu_to_be64(rcv.words),
		.port_xmit_packets = cpu_to_be64(xmit.unicast + xmit.multicast),
		.port_rcv_packets = cpu_to_be64(rcv.unicast + rcv.multicast),
		.port_unicast_xmit_packets = cpu_to_be64(xmit.unicast),
		.port_unicast_rcv_packets = cpu_to_be64(rcv.unicast),
		.port_multicast_xmit_packets = cpu_to_be64(xmit.multicast),
		.port_multicast_rcv_packets = cpu_to_be64(rcv.multicast),
	};
}

/* Of the errors, only one can happen without a wire. */
static void lb_pma_errors(struct lb_device *dev, struct ib_pma_portcounters *pma)
{
	pma->link_downed_counter = READ_ONCE(dev->times_down);
}

/* @out is zeroed. What arrives on QP1 has a completion, and is left to the core. */
int lb_process_mad(struct ib_device *ibdev, int flags, u32 port,
		   const struct ib_wc *wc, const struct ib_grh *grh,
		   const struct ib_mad *in, struct ib_mad *out, size_t *out_size,
		   u16 *out_pkey_index)
{
	void *data = ((struct ib_pma_mad *)out)->data;
	__be16 wanted = in->mad_hdr.attr_id;

	if (wc || in->mad_hdr.mgmt_class != IB_MGMT_CLASS_PERF_MGMT)
		return IB_MAD_RESULT_SUCCESS;

	if (wanted == IB_PMA_CLASS_PORT_INFO)
		((struct ib_class_port_info *)data)->capability_mask = IB_PMA_CLASS_CAP_EXT_WIDTH;
	else if (wanted == IB_PMA_PORT_COUNTERS_EXT)
		lb_pma_traffic(to_lb_device(ibdev), data);
	else if (wanted == IB_PMA_PORT_COUNTERS)
		lb_pma_errors(to_lb_device(ibdev), data);
	else
		return IB_MAD_RESULT_FAILURE;
	return IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_REPLY;
}
