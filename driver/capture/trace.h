/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The packets that an adapter would have sent, for "rdma-loopback capture". These events
 * are a separate trace system, so that tracing the driver's other events records nobody's
 * data.
 */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM rdma_loopback_wire

#if !defined(LB_CAPTURE_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define LB_CAPTURE_TRACE_H

#include <linux/tracepoint.h>
#include <rdma/ib_verbs.h>

#ifndef TRACE_HEADER_MULTI_READ
/* Only InfiniBand has LIDs. Its GIDs are zero in a packet with no GRH. */
struct lb_packet_route {
	const union ib_gid *from;
	const union ib_gid *to;
	u16 slid;
	u16 dlid;
	u8 sl;
};
#endif

/* A packet's addresses and transport headers. Its payload follows on the same CPU. */
TRACE_EVENT(lb_packet,
	    TP_PROTO(const struct lb_packet_route *route, u32 qp,
		     const void *headers, u32 size, u32 payload),
	    TP_ARGS(route, qp, headers, size, payload),
	    TP_STRUCT__entry(__array(u8, from, sizeof(union ib_gid))
			     __array(u8, to, sizeof(union ib_gid))
			     __field(u32, qp)
			     __field(u32, payload)
			     __field(u16, slid)
			     __field(u16, dlid)
			     __field(u8, sl)
			     __dynamic_array(u8, headers, size)),
	    TP_fast_assign(memcpy(__entry->from, route->from, sizeof(*route->from));
			   memcpy(__entry->to, route->to, sizeof(*route->to));
			   __entry->slid = route->slid;
			   __entry->dlid = route->dlid;
			   __entry->sl = route->sl;
			   __entry->qp = qp;
			   __entry->payload = payload;
			   memcpy(__get_dynamic_array(headers), headers, size);),
	    TP_printk("from=%pI6c to=%pI6c qp=%u payload=%u headers=%s slid=%u dlid=%u sl=%u",
		      __entry->from, __entry->to, __entry->qp, __entry->payload,
		      __print_hex_str(__get_dynamic_array(headers),
				      __get_dynamic_array_len(headers)),
		      __entry->slid, __entry->dlid, __entry->sl)
);

/* A piece of that payload. A filter on @offset cuts packets short. */
TRACE_EVENT(lb_payload,
	    TP_PROTO(u32 qp, u32 offset, const void *bytes, u32 size),
	    TP_ARGS(qp, offset, bytes, size),
	    TP_STRUCT__entry(__field(u32, qp)
			     __field(u32, offset)
			     __dynamic_array(u8, bytes, size)),
	    TP_fast_assign(__entry->qp = qp;
			   __entry->offset = offset;
			   memcpy(__get_dynamic_array(bytes), bytes, size);),
	    TP_printk("qp=%u offset=%u size=%u", __entry->qp, __entry->offset,
		      __get_dynamic_array_len(bytes))
);

#endif /* LB_CAPTURE_TRACE_H */

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH capture
#undef TRACE_INCLUDE_FILE
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>
