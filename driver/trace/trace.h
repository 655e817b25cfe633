/* SPDX-License-Identifier: GPL-2.0 */
/*
 * These events take the place of a packet capture. They record words, not
 * numbers, so that a filter can say: opcode == "send".
 */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM rdma_loopback

#if !defined(LB_TRACE_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define LB_TRACE_TRACE_H

#include <linux/tracepoint.h>

#include "trace/cause.h"
#include "trace/names.h"

#define lb_trace_word(to, word) strscpy_pad(to, word, LB_NAME_SIZE)
#define lb_trace_name(to, names, value) lb_trace_word(to, lb_name(names, value))

/* A well-formed request has reached the head of its send queue. */
TRACE_EVENT(lb_post,
	    TP_PROTO(const struct ib_qp *qp, u64 wr_id, u32 opcode, u32 flags,
		     u32 length, u64 remote_addr, u32 rkey),
	    TP_ARGS(qp, wr_id, opcode, flags, length, remote_addr, rkey),
	    TP_STRUCT__entry(__array(char, dev, LB_NAME_SIZE)
			     __field(u32, qp)
			     __field(u64, wr_id)
			     __field(u64, remote_addr)
			     __field(u32, flags)
			     __field(u32, length)
			     __field(u32, rkey)
			     __array(char, opcode, LB_NAME_SIZE)),
	    TP_fast_assign(lb_trace_word(__entry->dev, qp->device->name);
			   __entry->qp = qp->qp_num;
			   __entry->wr_id = wr_id;
			   __entry->remote_addr = remote_addr;
			   __entry->flags = flags;
			   __entry->length = length;
			   __entry->rkey = rkey;
			   lb_trace_name(__entry->opcode, &lb_opcode_names, opcode);),
	    TP_printk("dev=%s qp=%u wr_id=%#llx opcode=%s flags=%#x length=%u remote_addr=%#llx rkey=%#x",
		      __entry->dev, __entry->qp,
		      __entry->wr_id, __entry->opcode, __entry->flags,
		      __entry->length, __entry->remote_addr, __entry->rkey)
);

/* A request, or the next slice of a long one, has passed its checks. */
TRACE_EVENT(lb_execute,
	    TP_PROTO(const struct ib_qp *qp, u64 wr_id, u32 opcode, u32 peer,
		     u32 offset, u32 length),
	    TP_ARGS(qp, wr_id, opcode, peer, offset, length),
	    TP_STRUCT__entry(__array(char, dev, LB_NAME_SIZE)
			     __field(u32, qp)
			     __field(u64, wr_id)
			     __field(u32, peer)
			     __field(u32, offset)
			     __field(u32, length)
			     __array(char, opcode, LB_NAME_SIZE)),
	    TP_fast_assign(lb_trace_word(__entry->dev, qp->device->name);
			   __entry->qp = qp->qp_num;
			   __entry->wr_id = wr_id;
			   __entry->peer = peer;
			   __entry->offset = offset;
			   __entry->length = length;
			   lb_trace_name(__entry->opcode, &lb_opcode_names, opcode);),
	    TP_printk("dev=%s qp=%u wr_id=%#llx opcode=%s peer=%u offset=%u length=%u",
		      __entry->dev, __entry->qp,
		      __entry->wr_id, __entry->opcode, __entry->peer,
		      __entry->offset, __entry->length)
);

/* A completion is about to enter a CQ. */
TRACE_EVENT(lb_complete,
	    TP_PROTO(const struct ib_qp *qp, const struct ib_wc *wc, u32 cq),
	    TP_ARGS(qp, wc, cq),
	    TP_STRUCT__entry(__array(char, dev, LB_NAME_SIZE)
			     __field(u32, qp)
			     __field(u64, wr_id)
			     __field(u32, cq)
			     __field(u32, length)
			     __field(bool, receive)
			     __array(char, status, LB_NAME_SIZE)
			     __array(char, cause, LB_NAME_SIZE)),
	    TP_fast_assign(lb_trace_word(__entry->dev, qp->device->name);
			   __entry->qp = qp->qp_num;
			   __entry->wr_id = wc->wr_id;
			   __entry->cq = cq;
			   __entry->length = wc->byte_len;
			   __entry->receive = wc->opcode & IB_WC_RECV;
			   lb_trace_name(__entry->status, &lb_status_names, wc->status);
			   lb_trace_name(__entry->cause, &lb_cause_names, wc->vendor_err);),
	    TP_printk("dev=%s qp=%u wr_id=%#llx queue=%s cq=%u length=%u status=%s cause=%s",
		      __entry->dev, __entry->qp,
		      __entry->wr_id, __entry->receive ? "recv" : "send",
		      __entry->cq, __entry->length, __entry->status,
		      __entry->cause)
);

DECLARE_EVENT_CLASS(lb_setback,
		    TP_PROTO(const struct ib_qp *qp, u64 wr_id, enum lb_cause cause),
		    TP_ARGS(qp, wr_id, cause),
		    TP_STRUCT__entry(__array(char, dev, LB_NAME_SIZE)
				     __field(u32, qp)
				     __field(u64, wr_id)
				     __array(char, cause, LB_NAME_SIZE)),
		    TP_fast_assign(lb_trace_word(__entry->dev, qp->device->name);
				   __entry->qp = qp->qp_num;
				   __entry->wr_id = wr_id;
				   lb_trace_name(__entry->cause, &lb_cause_names, cause);),
		    TP_printk("dev=%s qp=%u wr_id=%#llx cause=%s",
			      __entry->dev, __entry->qp,
			      __entry->wr_id, __entry->cause)
);

/* A request cannot run yet, for a new reason. */
DEFINE_EVENT(lb_setback, lb_wait,
	     TP_PROTO(const struct ib_qp *qp, u64 wr_id, enum lb_cause cause),
	     TP_ARGS(qp, wr_id, cause)
);

/* An unreliable message is lost, and its sender is not told. */
DEFINE_EVENT(lb_setback, lb_drop,
	     TP_PROTO(const struct ib_qp *qp, u64 wr_id, enum lb_cause cause),
	     TP_ARGS(qp, wr_id, cause)
);

/* A QP changes state. */
TRACE_EVENT(lb_state,
	    TP_PROTO(const struct ib_qp *qp, enum ib_qp_state from,
		     enum ib_qp_state to),
	    TP_ARGS(qp, from, to),
	    TP_STRUCT__entry(__array(char, dev, LB_NAME_SIZE)
			     __field(u32, qp)
			     __array(char, from, LB_NAME_SIZE)
			     __array(char, to, LB_NAME_SIZE)),
	    TP_fast_assign(lb_trace_word(__entry->dev, qp->device->name);
			   __entry->qp = qp->qp_num;
			   lb_trace_name(__entry->from, &lb_state_names, from);
			   lb_trace_name(__entry->to, &lb_state_names, to);),
	    TP_printk("dev=%s qp=%u from=%s to=%s",
		      __entry->dev, __entry->qp,
		      __entry->from, __entry->to)
);

#endif /* LB_TRACE_TRACE_H */

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH trace
#undef TRACE_INCLUDE_FILE
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>
