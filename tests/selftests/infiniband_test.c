// SPDX-License-Identifier: GPL-2.0
/* InfiniBand ports: LIDs, P_Keys, and messages with and without a GRH. */
#include <endian.h>

#include "lib/selftest.h"
#include "lib/config.h"
#include "lib/link.h"
#include "lib/observe.h"

#define NEAR "lbnear"
#define FAR "lbfar"
#define LEN 1000
#define GROUP_LID 0xc123
#define SERVICE_LEVEL 5

enum { INJECTED = 2, PEER_ABSENT = 30, WRONG_GID = 34, WRONG_LID = 42, WRONG_PKEY = 43 };

static void port_add(const char *name)
{
	device_set(name, "link_layer=InfiniBand");
	must(run("rdma link add %s type loopback netdev lo", name));
}

FIXTURE(ports) {
	struct endpoint a, b;
};

FIXTURE_VARIANT(ports) {
	bool no_grh;
};

FIXTURE_VARIANT_ADD(ports, lid_alone) { true };
FIXTURE_VARIANT_ADD(ports, with_grh) { false };

FIXTURE_SETUP(ports)
{
	port_add(NEAR);
	port_add(FAR);
	log_start();
}

FIXTURE_TEARDOWN_PARENT(ports)
{
	log_stop();
	config_clear();
	must(run("rdma link del " NEAR "; rdma link del " FAR));
}

/* A sender gives up on its peer after 8 ms. */
static void open_ends(struct endpoint *a, struct endpoint *b, enum ibv_qp_type type, bool no_grh)
{
	ep_open(a, OPTS(.type = type, .device = NEAR, .no_grh = no_grh));
	ep_open(b, OPTS(.type = type, .device = FAR, .no_grh = no_grh));
	a->attr.timeout = 8;
	a->attr.ah_attr.sl = SERVICE_LEVEL;
	fill(a->buf, a->size, 1);
}

#define OPEN(type) open_ends(&self->a, &self->b, type, variant->no_grh)

static bool times_out(struct endpoint *ep, __u32 cause)
{
	post_op(ep, IBV_WR_RDMA_WRITE, 1, 0, LEN);
	return fails_with(ep, IBV_WC_RETRY_EXC_ERR) &&
	       (last_wc.vendor_err == cause || complain("the cause is %u", last_wc.vendor_err));
}

static bool datagram_arrives(struct endpoint *from, struct endpoint *to)
{
	post_recv(to, 2, 0, GRH_SIZE + LEN);
	post_op(from, IBV_WR_SEND, 1, 0, LEN);
	must(send_ok(from, 1));
	return poll_one(to->rcq);
}

TEST_F(ports, are_active_with_addresses_of_their_own)
{
	struct ibv_port_attr port;
	__be16 pkey;

	OPEN(IBV_QPT_RC);
	port = query_port(self->a.ctx);
	EXPECT_EQ(IBV_LINK_LAYER_INFINIBAND, port.link_layer);
	EXPECT_EQ(IBV_PORT_ACTIVE, port.state);
	EXPECT_EQ(IBV_MTU_4096, port.active_mtu);
	EXPECT_EQ(IBV_PORT_CM_SUP, port.port_cap_flags);
	EXPECT_NE(0, port.sm_lid);
	EXPECT_NE(0, self->a.self.lid);
	EXPECT_NE(self->a.self.lid, self->b.self.lid);
	EXPECT_EQ(0xfe80000000000000, be64toh(self->a.self.gid.global.subnet_prefix));
	EXPECT_EQ(query_device(self->a.ctx).node_guid, self->a.self.gid.global.interface_id);

	ASSERT_EQ(0, ibv_query_pkey(self->a.ctx, PORT, 0, &pkey));
	EXPECT_EQ(0xffff, pkey);
	ASSERT_EQ(0, ibv_query_pkey(self->a.ctx, PORT, port.pkey_tbl_len - 1, &pkey));
	EXPECT_EQ(0, pkey);
}

TEST_F(ports, connections_carry_data_and_name_their_source)
{
	for (enum ibv_qp_type type = IBV_QPT_RC; type <= IBV_QPT_UC; type++) {
		struct ibv_qp_init_attr init;
		struct ibv_qp_attr attr;

		OPEN(type);
		pair_connect(&self->a, &self->b);
		ASSERT_TRUE(can_send(&self->a, &self->b));
		post_op(&self->a, IBV_WR_RDMA_WRITE, 1, 0, LEN);
		ASSERT_TRUE(completes_exactly(&self->a, &self->b, IBV_WR_RDMA_WRITE, LEN));

		post_recv(&self->b, 2, 0, LEN);
		post_op(&self->a, IBV_WR_SEND, 1, 0, LEN);
		ASSERT_TRUE(recv_ok(&self->b, 2));
		EXPECT_EQ(self->a.self.lid, last_wc.slid);
		EXPECT_EQ(SERVICE_LEVEL, last_wc.sl);

		ASSERT_EQ(0, ibv_query_qp(self->a.qp, &attr, IBV_QP_AV, &init));
		EXPECT_EQ(self->b.self.lid, attr.ah_attr.dlid);
		EXPECT_EQ(!variant->no_grh, attr.ah_attr.is_global);
	}
}

TEST_F(ports, a_datagram_has_its_40_bytes_and_can_be_answered)
{
	struct endpoint *a = &self->a, *b = &self->b;
	struct ibv_grh *grh;

	OPEN(IBV_QPT_UD);
	pair_connect(a, b);
	ASSERT_TRUE(datagram_arrives(a, b));
	grh = (void *)b->buf;
	EXPECT_EQ(GRH_SIZE + LEN, last_wc.byte_len);
	EXPECT_EQ(a->self.lid, last_wc.slid);
	EXPECT_EQ(SERVICE_LEVEL, last_wc.sl);
	EXPECT_EQ(variant->no_grh ? 0 : IBV_WC_GRH, last_wc.wc_flags);
	EXPECT_EQ(0, memcmp(b->buf + GRH_SIZE, a->buf, LEN));
	if (variant->no_grh) {
		for (int i = 0; i < GRH_SIZE; i++)
			ASSERT_EQ(BLANK, b->buf[i]);
	} else {
		EXPECT_EQ(0, memcmp(&grh->sgid, &a->self.gid, sizeof(grh->sgid)));
		EXPECT_EQ(0, memcmp(&grh->dgid, &b->self.gid, sizeof(grh->dgid)));
		EXPECT_EQ(0x1b, grh->next_hdr);
		/* The BTH, the DETH, the data and the ICRC. */
		EXPECT_EQ(12 + 8 + LEN + 4, be16toh(grh->paylen));
	}

	b->ah = ibv_create_ah_from_wc(b->pd, &last_wc, grh, PORT);
	ASSERT_NE(NULL, b->ah);
	EXPECT_TRUE(datagram_arrives(b, a));
}

TEST_F(ports, a_wrong_lid_at_either_end_times_out)
{
	struct endpoint *a = &self->a, *b = &self->b;

	OPEN(IBV_QPT_RC);
	b->self.lid++;
	pair_connect(a, b);
	EXPECT_TRUE(times_out(a, WRONG_LID));
	EXPECT_TRUE(logged("*the address has LID %u, but QP %u is at LID %u *", b->self.lid,
			   b->self.qpn, b->self.lid - 1));

	b->self.lid--;
	a->self.lid = 0;
	pair_connect(a, b);
	EXPECT_TRUE(times_out(a, WRONG_LID));
	EXPECT_TRUE(logged("*QP %u is connected to LID 0, *", b->self.qpn));
	EXPECT_TRUE(ep_untouched(b));
}

TEST_F(ports, a_datagram_to_a_wrong_address_is_lost)
{
	struct endpoint *a = &self->a, *b = &self->b;
	struct address wrong;

	OPEN(IBV_QPT_UD);
	pair_connect(a, b);
	wrong = b->self;
	wrong.lid = a->self.lid;
	ep_aim(a, &wrong);
	EXPECT_FALSE(datagram_arrives(a, b));

	wrong = b->self;
	wrong.gid = a->self.gid;
	ep_aim(a, &wrong);
	EXPECT_EQ(variant->no_grh, datagram_arrives(a, b));
}

TEST_F(ports, both_ends_must_agree_on_the_grh)
{
	OPEN(IBV_QPT_RC);
	self->b.attr.ah_attr.is_global = variant->no_grh;
	pair_connect(&self->a, &self->b);
	EXPECT_TRUE(times_out(&self->a, WRONG_GID));
	EXPECT_TRUE(logged("*is_global is %d here, *", !variant->no_grh));
}

TEST_F(ports, an_invalid_pkey_at_either_end_is_a_violation)
{
	struct endpoint *a = &self->a, *b = &self->b;

	OPEN(IBV_QPT_RC);
	for (int i = 0; i < 2; i++) {
		a->attr.pkey_index = i;
		b->attr.pkey_index = !i;
		pair_connect(a, b);
		EXPECT_TRUE(times_out(a, WRONG_PKEY));
		EXPECT_TRUE(logged("*QP %u has pkey_index 1, *", (i ? a : b)->self.qpn));
		EXPECT_EQ(i + 1, query_port(b->ctx).bad_pkey_cntr);
	}
	a->attr.pkey_index = query_port(a->ctx).pkey_tbl_len;
	ASSERT_EQ(0, ep_move(a, IBV_QPS_RESET));
	EXPECT_EQ(EINVAL, ep_move(a, IBV_QPS_INIT));
}

TEST_F(ports, a_multicast_needs_its_lid_and_a_grh)
{
	struct address group = { gid_of("ff12::1234"), MULTICAST_QPN, .lid = GROUP_LID };
	struct endpoint *a = &self->a, *b = &self->b, roce;

	OPEN(IBV_QPT_UD);
	ep_open(&roce, OPTS(.type = IBV_QPT_UD));
	ep_bring_up(&roce, IBV_QPS_RTS);
	ep_connect(a, &group);
	ep_connect(b, &group);
	EXPECT_EQ(EINVAL, ibv_attach_mcast(b->qp, &group.gid, b->self.lid));
	ASSERT_EQ(0, ibv_attach_mcast(b->qp, &group.gid, GROUP_LID));
	ASSERT_EQ(0, ibv_attach_mcast(roce.qp, &group.gid, GROUP_LID));
	post_recv(&roce, 2, 0, GRH_SIZE + LEN);

	EXPECT_EQ(!variant->no_grh, datagram_arrives(a, b));
	EXPECT_TRUE(variant->no_grh ? logged("*a multicast to LID %u needs a GRH*", GROUP_LID) :
		    last_wc.slid == a->self.lid);
	EXPECT_TRUE(cq_stays_empty(roce.rcq));

	group.lid = b->self.lid;
	ep_aim(a, &group);
	EXPECT_FALSE(datagram_arrives(a, b));
}

TEST_F(ports, roce_is_out_of_reach)
{
	struct endpoint roce;

	OPEN(IBV_QPT_RC);
	ep_open(&roce, NULL);
	ep_connect(&self->a, &roce.self);
	ep_connect(&roce, &roce.self);
	EXPECT_TRUE(times_out(&self->a, PEER_ABSENT));
}

TEST_F(ports, a_path_can_be_delayed_and_cut)
{
	__u64 start;

	OPEN(IBV_QPT_RC);
	self->a.attr.timeout = 14;
	pair_connect(&self->a, &self->b);
	path_set("p", "device=" NEAR " peer=" FAR " delay_us=50000 enable=1");
	start = now_us();
	post_op(&self->a, IBV_WR_RDMA_WRITE, 1, 0, LEN);
	EXPECT_TRUE(send_ok(&self->a, 1));
	EXPECT_GE(now_us() - start, 50000);

	path_set("p", "enable=0 delay_us=0 loss_ppm=1000000 enable=1");
	EXPECT_TRUE(times_out(&self->a, INJECTED));
}

TEST_HARNESS_MAIN
