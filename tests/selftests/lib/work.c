// SPDX-License-Identifier: GPL-2.0
#include <endian.h>

#include "work.h"

__thread struct ibv_wc last_wc;

struct ibv_sge ep_sge(const struct endpoint *ep, size_t off, __u32 len)
{
	return (struct ibv_sge){ (uintptr_t)ep->buf + off, len, ep->mr->lkey };
}

void request_init(struct request *req, const struct endpoint *ep,
		  enum ibv_wr_opcode opcode, __u64 id, size_t off,
		  __u32 len)
{
	req->sge = ep_sge(ep, off, len);
	req->wr = (struct ibv_send_wr){
		.wr_id = id,
		.sg_list = &req->sge,
		.num_sge = !!len,
		.opcode = opcode,
		.send_flags = IBV_SEND_SIGNALED,
	};
	if (opcode == IBV_WR_SEND_WITH_IMM || opcode == IBV_WR_RDMA_WRITE_WITH_IMM)
		req->wr.imm_data = htobe32(IMM);

	if (ep->qp->qp_type == IBV_QPT_UD) {
		req->wr.wr.ud.ah = ep->ah;
		req->wr.wr.ud.remote_qpn = ep->peer.qpn;
		req->wr.wr.ud.remote_qkey = QKEY;
	} else {
		request_target(req, ep->peer.addr + off, ep->peer.rkey);
	}
}

void request_target(struct request *req, __u64 addr, __u32 rkey)
{
	if (req->wr.opcode == IBV_WR_ATOMIC_CMP_AND_SWP ||
	    req->wr.opcode == IBV_WR_ATOMIC_FETCH_AND_ADD) {
		req->wr.wr.atomic.remote_addr = addr;
		req->wr.wr.atomic.rkey = rkey;
	} else {
		req->wr.wr.rdma.remote_addr = addr;
		req->wr.wr.rdma.rkey = rkey;
	}
}

int try_post(struct endpoint *ep, struct ibv_send_wr *wr)
{
	struct ibv_send_wr *bad;

	return ibv_post_send(ep->qp, wr, &bad);
}

int try_post_recv(struct endpoint *ep, __u64 id, struct ibv_sge *sge, int n)
{
	struct ibv_recv_wr wr = { .wr_id = id, .sg_list = sge, .num_sge = n }, *bad;

	if (ep->qp->srq)
		return ibv_post_srq_recv(ep->qp->srq, &wr, &bad);
	return ibv_post_recv(ep->qp, &wr, &bad);
}

void post(struct endpoint *ep, struct request *req)
{
	must(!try_post(ep, &req->wr));
}

void post_op(struct endpoint *ep, enum ibv_wr_opcode opcode, __u64 id,
	     size_t off, __u32 len)
{
	struct request req;

	request_init(&req, ep, opcode, id, off, len);
	post(ep, &req);
}

void post_recv(struct endpoint *ep, __u64 id, size_t off, __u32 len)
{
	struct ibv_sge sge = ep_sge(ep, off, len);

	must(!try_post_recv(ep, id, &sge, !!len));
}

void post_at(struct endpoint *ep, enum ibv_wr_opcode opcode, __u32 len,
	     __u64 addr, __u32 rkey)
{
	struct request req;

	request_init(&req, ep, opcode, 1, 0, len);
	request_target(&req, addr, rkey);
	post(ep, &req);
}

struct ibv_qp_ex *start_request(struct endpoint *ep)
{
	struct ibv_qp_ex *qp = ibv_qp_to_qp_ex(ep->qp);

	ibv_wr_start(qp);
	qp->wr_id = 1;
	qp->wr_flags = IBV_SEND_SIGNALED;
	return qp;
}

bool poll_one(struct ibv_cq *cq)
{
	return ibv_poll_cq(cq, 1, &last_wc) == 1;
}

static bool unexpected_wc(void)
{
	return complain("request %llu of QP %u ended with \"%s\", vendor_err %u",
			(__u64)last_wc.wr_id, last_wc.qp_num,
			ibv_wc_status_str(last_wc.status), last_wc.vendor_err);
}

static bool ends(struct ibv_cq *cq, __u32 qpn, __u64 id,
		 enum ibv_wc_status status)
{
	if (!eventually(poll_one(cq)))
		return complain("request %llu did not complete", id);
	if (last_wc.wr_id == id && last_wc.status == status && last_wc.qp_num == qpn)
		return true;

	unexpected_wc();
	return complain("expected request %llu of QP %u to end with \"%s\"",
			id, qpn, ibv_wc_status_str(status));
}

bool send_ends(struct endpoint *ep, __u64 id, enum ibv_wc_status status)
{
	return ends(ep->scq, ep->self.qpn, id, status);
}

bool recv_ends(struct endpoint *ep, __u64 id, enum ibv_wc_status status)
{
	return ends(ep->rcq, ep->self.qpn, id, status);
}

bool send_ok(struct endpoint *ep, __u64 id)
{
	return send_ends(ep, id, IBV_WC_SUCCESS);
}

bool recv_ok(struct endpoint *ep, __u64 id)
{
	return recv_ends(ep, id, IBV_WC_SUCCESS);
}

bool cq_stays_empty(struct ibv_cq *cq)
{
	return !within(QUIET_US, poll_one(cq)) || unexpected_wc();
}

static bool take_event(struct ibv_context *ctx, struct ibv_async_event *event)
{
	if (ibv_get_async_event(ctx, event))
		return false;
	ibv_ack_async_event(event);
	return true;
}

static bool unexpected_event(const struct ibv_async_event *event)
{
	return complain("unexpected event \"%s\"", ibv_event_type_str(event->event_type));
}

bool event_comes(struct ibv_context *ctx, enum ibv_event_type type,
		 const void *object)
{
	struct ibv_async_event event;

	if (!eventually(take_event(ctx, &event)))
		return complain("no event \"%s\"", ibv_event_type_str(type));
	if (event.event_type != type)
		return unexpected_event(&event);
	/* The element's pointers share a union, so one stands for them all. */
	return !object || event.element.qp == object ||
	       complain("event \"%s\" names another object", ibv_event_type_str(type));
}

bool no_event(struct ibv_context *ctx)
{
	struct ibv_async_event event;

	return !within(QUIET_US, take_event(ctx, &event)) || unexpected_event(&event);
}

static bool field_is(const char *name, __u32 seen, __u32 expected)
{
	return seen == expected ||
	       complain("the completion's %s is %#x, not %#x", name, seen, expected);
}

bool completes_exactly(struct endpoint *a, struct endpoint *b,
		       enum ibv_wr_opcode opcode, __u32 len)
{
	static const struct {
		enum ibv_wc_opcode sent, received;
		unsigned int flags;
	} expected[] = {
		[IBV_WR_SEND] = { IBV_WC_SEND, IBV_WC_RECV },
		[IBV_WR_SEND_WITH_IMM] = { IBV_WC_SEND, IBV_WC_RECV, IBV_WC_WITH_IMM },
		[IBV_WR_SEND_WITH_INV] = { IBV_WC_SEND, IBV_WC_RECV, IBV_WC_WITH_INV },
		[IBV_WR_RDMA_WRITE] = { IBV_WC_RDMA_WRITE },
		[IBV_WR_RDMA_WRITE_WITH_IMM] = { IBV_WC_RDMA_WRITE, IBV_WC_RECV_RDMA_WITH_IMM,
						 IBV_WC_WITH_IMM },
		[IBV_WR_RDMA_READ] = { IBV_WC_RDMA_READ },
		[IBV_WR_ATOMIC_CMP_AND_SWP] = { IBV_WC_COMP_SWAP },
		[IBV_WR_ATOMIC_FETCH_AND_ADD] = { IBV_WC_FETCH_ADD },
	};

	if (!send_ok(a, 1) || !field_is("opcode", last_wc.opcode, expected[opcode].sent) ||
	    !field_is("vendor_err", last_wc.vendor_err, 0))
		return false;
	/* On the send side, byte_len is defined only where data comes back. */
	if (!takes_recv(opcode))
		return opcode == IBV_WR_RDMA_WRITE || field_is("byte_len", last_wc.byte_len, len);

	return recv_ok(b, 2) && field_is("opcode", last_wc.opcode, expected[opcode].received) &&
	       field_is("byte_len", last_wc.byte_len, len) &&
	       field_is("wc_flags", last_wc.wc_flags, expected[opcode].flags) &&
	       (last_wc.wc_flags != IBV_WC_WITH_IMM ||
		field_is("imm_data", be32toh(last_wc.imm_data), IMM));
}

bool fails_with(struct endpoint *ep, enum ibv_wc_status status)
{
	bool reliable = ep->qp->qp_type == IBV_QPT_RC || ep->qp->qp_type == IBV_QPT_XRC_SEND;
	enum ibv_qp_state state = reliable ? IBV_QPS_ERR : IBV_QPS_SQE;

	return send_ends(ep, 1, status) &&
	       (ep_state(ep) == state || complain("the QP is in state %d", ep_state(ep)));
}

bool can_send(struct endpoint *a, struct endpoint *b)
{
	size_t header = b->qp->qp_type == IBV_QPT_UD ? GRH_SIZE : 0, len = 100;
	const __u64 id = 0xca5e;

	ep_blank(b);
	fill(a->buf, len, id);
	post_recv(b, id, 0, header + len);
	post_op(a, IBV_WR_SEND, id, 0, len);
	return send_ok(a, id) && recv_ok(b, id) && is_filled(b->buf + header, len, id);
}
