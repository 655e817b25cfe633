// SPDX-License-Identifier: GPL-2.0
#include "window.h"

struct ibv_mw *window_alloc(struct ibv_pd *pd, enum ibv_mw_type type)
{
	struct ibv_mw *mw = ibv_alloc_mw(pd, type);

	must(mw);
	return mw;
}

void post_bind(struct endpoint *ep, struct ibv_mw *mw,
	       const struct ibv_mw_bind_info *info)
{
	struct ibv_mw_bind bind = { BIND_ID, IBV_SEND_SIGNALED, *info };
	struct request req;

	if (mw->type == IBV_MW_TYPE_1) {
		must(!ibv_bind_mw(ep->qp, mw, &bind));
		return;
	}

	request_init(&req, ep, IBV_WR_BIND_MW, BIND_ID, 0, 0);
	req.wr.bind_mw.mw = mw;
	req.wr.bind_mw.rkey = ibv_inc_rkey(mw->rkey);
	req.wr.bind_mw.bind_info = *info;
	post(ep, &req);
	mw->rkey = req.wr.bind_mw.rkey;
}

bool binds(struct endpoint *ep, struct ibv_mw *mw, size_t off, size_t len,
	   unsigned int access)
{
	struct ibv_mw_bind_info info = { ep->mr, ep->self.addr + off, len, access };

	post_bind(ep, mw, &info);
	return send_ok(ep, BIND_ID);
}

void post_invalidate(struct endpoint *ep, enum ibv_wr_opcode opcode, __u64 id,
		     __u32 rkey)
{
	struct request req;

	request_init(&req, ep, opcode, id, 0, 0);
	req.wr.invalidate_rkey = rkey;
	post(ep, &req);
}

bool remote_invalidation_fails(struct endpoint *a, struct endpoint *b, __u32 rkey)
{
	__u8 timeout = a->attr.timeout;
	bool failed;

	/* The responder sends no NAK. */
	a->attr.timeout = 8;
	pair_connect(a, b);
	post_recv(b, 2, 0, 0);
	post_recv(b, 3, 0, 0);
	post_invalidate(a, IBV_WR_SEND_WITH_INV, 1, rkey);
	failed = recv_ends(b, 2, IBV_WC_MW_BIND_ERR) && recv_ends(b, 3, IBV_WC_WR_FLUSH_ERR) &&
		 no_event(b->ctx) && fails_with(a, IBV_WC_RETRY_EXC_ERR);
	a->attr.timeout = timeout;
	pair_connect(a, b);
	return failed;
}
