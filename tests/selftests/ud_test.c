// SPDX-License-Identifier: GPL-2.0
/* Datagrams: the header, Q_Keys, drops and errors. */
#include <endian.h>
#include <netinet/ip.h>

#include "lib/ring.h"
#include "lib/selftest.h"

#define MTU 4096
#define NEXT_HEADER_IBA 0x1b
#define TRAFFIC_CLASS 0x28
#define HOP_LIMIT 33
#define FLOW_LABEL 0x54321
/* The BTH, the DETH, 101 bytes with their padding, the immediate data and the ICRC. */
#define PAYLOAD (12 + 8 + 104 + 4 + 4)
#define UDP_HEADER 8

FIXTURE(header) {
	struct endpoint a, b;
};

FIXTURE_VARIANT(header) {
	/* RoCE v2 addresses. With none, both ends use RoCE v1 and GID 0. */
	const char *address;
	int version;
	/* RoCE v2 gives the kind of packet in place of a service level. */
	int sl;
};

FIXTURE_VARIANT_ADD(header, roce_v1) { NULL, 6, 0 };
FIXTURE_VARIANT_ADD(header, ipv4) { "::ffff:127.0.0.1", 4, 0xa };
FIXTURE_VARIANT_ADD(header, ipv6) { "::1", 6, 0x9 };

FIXTURE_SETUP(header)
{
	int index = variant->address ? find_gid(open_device(NULL), variant->address) : 0;

	ASSERT_LE(0, index);
	ep_open(&self->a, OPTS(.type = IBV_QPT_UD, .gid_index = index));
	ep_open(&self->b, OPTS(.type = IBV_QPT_UD, .gid_index = index));
	self->a.attr.ah_attr.grh.traffic_class = TRAFFIC_CLASS;
	self->a.attr.ah_attr.grh.hop_limit = HOP_LIMIT;
	self->a.attr.ah_attr.grh.flow_label = FLOW_LABEL;
	pair_connect(&self->a, &self->b);

	post_recv(&self->b, 2, 0, GRH_SIZE + 101);
	post_op(&self->a, IBV_WR_SEND_WITH_IMM, 1, 0, 101);
	ASSERT_TRUE(send_ok(&self->a, 1));
	ASSERT_TRUE(recv_ok(&self->b, 2));
}

FIXTURE_TEARDOWN(header)
{
	pair_close(&self->a, &self->b);
}

static __u16 ones_complement_sum(const __u16 *words, int count)
{
	__u32 sum = 0;

	while (count--)
		sum += *words++;
	return sum % 0xffff;
}

TEST_F(header, describes_the_sender)
{
	const union ibv_gid *sgid = &self->a.self.gid, *dgid = &self->b.self.gid;
	const struct ibv_grh *grh = (void *)self->b.buf;
	const struct iphdr *ip = (void *)(grh + 1) - sizeof(*ip);

	EXPECT_EQ(variant->sl, last_wc.sl);
	if (variant->version == 4) {
		EXPECT_EQ(sizeof(*ip) + UDP_HEADER + PAYLOAD, be16toh(ip->tot_len));
		EXPECT_EQ(4, (int)ip->version);
		EXPECT_EQ(5, (int)ip->ihl);
		EXPECT_EQ(TRAFFIC_CLASS, ip->tos);
		EXPECT_EQ(IPPROTO_UDP, ip->protocol);
		EXPECT_EQ(0, memcmp(&ip->saddr, sgid->raw + 12, 4));
		EXPECT_EQ(0, memcmp(&ip->daddr, dgid->raw + 12, 4));
		EXPECT_EQ(0, ones_complement_sum((void *)ip, sizeof(*ip) / 2));
		return;
	}
	EXPECT_EQ(6 << 28 | TRAFFIC_CLASS << 20 | FLOW_LABEL, be32toh(grh->version_tclass_flow));
	EXPECT_EQ(PAYLOAD + (variant->address ? UDP_HEADER : 0), be16toh(grh->paylen));
	EXPECT_EQ(variant->address ? IPPROTO_UDP : NEXT_HEADER_IBA, grh->next_hdr);
	EXPECT_EQ(0, memcmp(&grh->sgid, sgid, sizeof(*sgid)));
	EXPECT_EQ(0, memcmp(&grh->dgid, dgid, sizeof(*dgid)));
	/* The core replaces a RoCE v2 hop limit with the route's. */
	if (!variant->address)
		EXPECT_EQ(HOP_LIMIT, grh->hop_limit);
}

TEST_F(header, is_enough_for_a_reply)
{
	struct endpoint *b = &self->b;

	ASSERT_EQ(0, ibv_destroy_ah(b->ah));
	b->ah = ibv_create_ah_from_wc(b->pd, &last_wc, (void *)b->buf, PORT);
	ASSERT_NE(NULL, b->ah);
	b->peer.qpn = last_wc.src_qp;
	ASSERT_TRUE(can_send(b, &self->a));
}

FIXTURE(ud) {
	struct endpoint a, b;
	struct request req;
};

FIXTURE_SETUP(ud)
{
	pair_open(&self->a, &self->b, OPTS(.type = IBV_QPT_UD));
	fill(self->a.buf, self->a.size, 1);
	request_init(&self->req, &self->a, IBV_WR_SEND, 1, 0, 8);
}

FIXTURE_TEARDOWN(ud)
{
	pair_close(&self->a, &self->b);
}

TEST_F(ud, data_follows_the_header)
{
	static const __u32 sizes[] = { 0, 1, 63, 1024, MTU - 1, MTU };
	struct endpoint *a = &self->a, *b = &self->b;

	for (unsigned int i = 0; i < ARRAY_SIZE(sizes); i++) {
		__u32 len = sizes[i];
		bool imm = i % 2;

		ep_blank(b);
		post_recv(b, 2, 4090, GRH_SIZE + len);
		request_init(&self->req, a, imm ? IBV_WR_SEND_WITH_IMM : IBV_WR_SEND, 1, 0, len);
		if (len == 63)
			self->req.wr.send_flags |= IBV_SEND_INLINE;
		post(a, &self->req);
		ASSERT_TRUE(send_ok(a, 1));
		ASSERT_EQ(IBV_WC_SEND, last_wc.opcode);

		ASSERT_TRUE(recv_ok(b, 2));
		ASSERT_EQ(IBV_WC_RECV, last_wc.opcode);
		ASSERT_EQ(GRH_SIZE + len, last_wc.byte_len);
		ASSERT_EQ(a->self.qpn, last_wc.src_qp);
		ASSERT_EQ(IBV_WC_GRH | (imm ? IBV_WC_WITH_IMM : 0), last_wc.wc_flags);
		if (imm)
			ASSERT_EQ(IMM, be32toh(last_wc.imm_data));
		memset(b->buf + 4090, BLANK, GRH_SIZE);
		ASSERT_TRUE(ep_holds(b, 4090 + GRH_SIZE, len, 1));
	}
}

TEST_F(ud, header_spans_sges)
{
	struct endpoint *b = &self->b;
	struct ibv_sge sge[] = { ep_sge(b, 0, 8), ep_sge(b, 100, 32), ep_sge(b, 200, 8) };

	ASSERT_EQ(0, try_post_recv(b, 2, sge, ARRAY_SIZE(sge)));
	post(&self->a, &self->req);
	ASSERT_TRUE(recv_ok(b, 2));
	ASSERT_TRUE(is_blank(b->buf + 8, 92));
	ASSERT_EQ(0, memcmp(b->buf + 100, &self->a.self.gid, sizeof(union ibv_gid)));
	ASSERT_TRUE(is_filled(b->buf + 200, 8, 1));
}

static bool is_dropped(struct endpoint *a, struct request *req, struct endpoint *b)
{
	post(a, req);
	return send_ok(a, 1) && cq_stays_empty(b->rcq) && ep_untouched(b);
}

TEST_F(ud, q_key_must_match)
{
	struct endpoint *a = &self->a, *b = &self->b;
	__u32 violations = query_port(b->ctx).qkey_viol_cntr;

	b->attr.qkey = QKEY + 1;
	ASSERT_EQ(0, ep_modify(b, IBV_QPS_RTS, IBV_QP_QKEY));
	post_recv(b, 2, 0, 100);
	ASSERT_TRUE(is_dropped(a, &self->req, b));
	EXPECT_EQ(violations + 1, query_port(b->ctx).qkey_viol_cntr);

	self->req.wr.wr.ud.remote_qkey = QKEY + 1;
	post(a, &self->req);
	ASSERT_TRUE(recv_ok(b, 2));
}

TEST_F(ud, top_bit_selects_the_senders_q_key)
{
	post_recv(&self->b, 2, 0, 100);
	self->req.wr.wr.ud.remote_qkey = 1U << 31;
	post(&self->a, &self->req);
	ASSERT_TRUE(recv_ok(&self->b, 2));
}

TEST_F(ud, undeliverable_datagrams_are_dropped)
{
	struct endpoint *a = &self->a, *b = &self->b, rc;

	/* No receive. */
	ASSERT_TRUE(is_dropped(a, &self->req, b));

	ep_bring_up(b, IBV_QPS_INIT);
	post_recv(b, 2, 0, 100);
	ASSERT_TRUE(is_dropped(a, &self->req, b));

	ep_open(&rc, NULL);
	ep_connect(&rc, &a->self);
	post_recv(&rc, 2, 0, 100);
	self->req.wr.wr.ud.remote_qpn = rc.self.qpn;
	ASSERT_TRUE(is_dropped(a, &self->req, &rc));

	ep_close(&rc);
	ASSERT_TRUE(is_dropped(a, &self->req, b));
	ep_bring_up(b, IBV_QPS_RTS);
	ASSERT_TRUE(can_send(a, b));
}

TEST_F(ud, destination_gid_must_be_the_receivers)
{
	struct address wrong = self->b.self;

	wrong.gid.raw[15] ^= 0x55;
	ep_aim(&self->a, &wrong);
	self->req.wr.wr.ud.ah = self->a.ah;
	post_recv(&self->b, 2, 0, 100);
	ASSERT_TRUE(is_dropped(&self->a, &self->req, &self->b));
}

TEST_F(ud, receive_needs_room_for_the_header)
{
	post_recv(&self->b, 2, 0, GRH_SIZE + 7);
	post_recv(&self->b, 3, 0, GRH_SIZE + 8);
	post(&self->a, &self->req);
	ASSERT_TRUE(send_ok(&self->a, 1));
	ASSERT_TRUE(recv_ends(&self->b, 2, IBV_WC_LOC_LEN_ERR));
	ASSERT_TRUE(is_blank(self->b.buf + GRH_SIZE + 7, GUARD));

	ASSERT_EQ(IBV_QPS_RTS, ep_state(&self->b));
	post(&self->a, &self->req);
	ASSERT_TRUE(recv_ok(&self->b, 3));
}

TEST_F(ud, above_the_mtu_leads_to_sqe_and_back)
{
	struct endpoint *a = &self->a, *b = &self->b;
	struct request oversized;

	request_init(&oversized, a, IBV_WR_SEND, 1, 0, MTU + 1);
	oversized.wr.next = &self->req.wr;
	self->req.wr.wr_id = 2;
	post_recv(a, 9, 8192, 100);
	post(a, &oversized);
	ASSERT_TRUE(fails_with(a, IBV_WC_LOC_LEN_ERR));
	ASSERT_TRUE(send_ends(a, 2, IBV_WC_WR_FLUSH_ERR));
	post_op(a, IBV_WR_SEND, 3, 0, 8);
	ASSERT_TRUE(send_ends(a, 3, IBV_WC_WR_FLUSH_ERR));

	/* The receive queue lives on. */
	post_op(b, IBV_WR_SEND, 4, 0, 8);
	ASSERT_TRUE(recv_ok(a, 9));

	ASSERT_EQ(0, ep_modify(a, IBV_QPS_RTS, 0));
	ASSERT_TRUE(can_send(a, b));
}

TEST_F(ud, ah_of_another_pd_is_refused)
{
	struct endpoint *a = &self->a;

	self->req.wr.wr.ud.ah = ibv_create_ah(ibv_alloc_pd(a->ctx), &a->attr.ah_attr);
	ASSERT_NE(NULL, self->req.wr.wr.ud.ah);
	post(a, &self->req);
	ASSERT_TRUE(fails_with(a, IBV_WC_LOC_QP_OP_ERR));
}

/* As rdma-core before release 39 sends, on the endpoint that was opened last. */
static void post_with_address(struct endpoint *ep, const struct rxe_av *av)
{
	struct ring sq = ep_rings().sq;
	struct rxe_send_wqe *wqe = wqe_draft();
	struct request req;

	request_init(&req, ep, IBV_WR_SEND, 1, 0, 8);
	wqe_init(wqe, &req);
	wqe->wr.wr.ud = (typeof(wqe->wr.wr.ud)){ ep->peer.qpn, QKEY, .av = *av };
	must(!ring_post(&sq, wqe, ep->qp));
}

TEST_F(ud, address_in_place_of_an_ah)
{
	struct endpoint *from = &self->b, *to = &self->a;
	struct rxe_av av = { .port_num = PORT, .grh.hop_limit = HOP_LIMIT };
	const struct ibv_grh *grh = (void *)to->buf;

	if (provider_is_ours())
		SKIP(return, "only rxe's provider has ever posted an address");
	memcpy(&av.grh.dgid, &to->self.gid, sizeof(av.grh.dgid));
	/* The source is the table's, whatever the request claims. */
	memset(&av.sgid_addr, 0x77, sizeof(av.sgid_addr));
	fill(from->buf, 8, 2);
	post_recv(to, 2, 0, 100);
	post_with_address(from, &av);
	ASSERT_TRUE(send_ok(from, 1) && recv_ok(to, 2));
	ASSERT_TRUE(is_filled(to->buf + GRH_SIZE, 8, 2));
	ASSERT_EQ(0, memcmp(&grh->sgid, &from->self.gid, sizeof(grh->sgid)));
	ASSERT_EQ(HOP_LIMIT, grh->hop_limit);

	for (int flaw = 0; flaw < 3; flaw++) {
		struct rxe_av bad = av;

		if (flaw == 0)
			bad.port_num++;
		else if (flaw == 1)
			bad.grh.sgid_index = 255;
		else
			bad.grh.dgid = (union rxe_gid){};
		post_with_address(from, &bad);
		ASSERT_TRUE(fails_with(from, IBV_WC_LOC_QP_OP_ERR))
			TH_LOG("case %d", flaw);
		ASSERT_EQ(0, ep_modify(from, IBV_QPS_RTS, 0));
	}
}

TEST_HARNESS_MAIN
