// SPDX-License-Identifier: GPL-2.0
/* Multicast groups of UD QPs. */
#include "lib/selftest.h"

#define MEMBERS 3
#define LEN 1000

/* The first member is also the sender. */
FIXTURE(group) {
	struct endpoint ep[MEMBERS];
	union ibv_gid gid;
};

FIXTURE_VARIANT(group) {
	const char *group, *source;
};

FIXTURE_VARIANT_ADD(group, roce_v1) { "ff0e::1234" };
FIXTURE_VARIANT_ADD(group, ipv4) { "::ffff:239.1.2.3", "::ffff:127.0.0.1" };

FIXTURE_SETUP(group)
{
	struct address group = { .gid = gid_of(variant->group), .qpn = MULTICAST_QPN };
	int index = variant->source ? find_gid(open_device(NULL), variant->source) : 0;

	self->gid = group.gid;
	for (int i = 0; i < MEMBERS; i++) {
		ep_open(&self->ep[i], OPTS(.type = IBV_QPT_UD, .gid_index = index));
		ep_connect(&self->ep[i], &group);
		ASSERT_EQ(0, ibv_attach_mcast(self->ep[i].qp, &self->gid, 0));
	}
}

/* Members are still attached here, and leave when their context closes. */
FIXTURE_TEARDOWN(group)
{
	for (int i = 0; i < MEMBERS; i++)
		EXPECT_EQ(0, ibv_close_device(self->ep[i].ctx));
}

static void post_receives(struct endpoint *ep, unsigned int members)
{
	for (int i = 0; i < MEMBERS; i++)
		if (members & 1 << i)
			post_recv(&ep[i], 2, 0, GRH_SIZE + LEN);
}

/* One datagram arrives at each of @members, a bit mask, and nowhere else. */
static bool reaches(struct endpoint *ep, unsigned int members)
{
	static __u64 seed;

	fill(ep->buf + 8192, LEN, ++seed);
	post_op(ep, IBV_WR_SEND, 1, 8192, LEN);
	if (!send_ok(ep, 1))
		return false;

	for (int i = 0; i < MEMBERS; i++)
		if (members & 1 << i &&
		    !(recv_ok(&ep[i], 2) && last_wc.src_qp == ep->self.qpn &&
		      is_filled(ep[i].buf + GRH_SIZE, LEN, seed)))
			return false;
	for (int i = 0; i < MEMBERS; i++)
		if (!cq_stays_empty(ep[i].rcq))
			return false;
	return true;
}

/* Together the members take more than the driver does in one turn. */
TEST(full_group_gets_one_copy_each)
{
	struct address group = { .gid = gid_of("ff0e::5678"), .qpn = MULTICAST_QPN };
	struct ibv_pd *pd = open_pd(NULL);
	int count = query_device(pd->context).max_mcast_qp_attach;
	struct endpoint sender, members[count];

	ep_open(&sender, OPTS(.type = IBV_QPT_UD, .pd = pd));
	ep_connect(&sender, &group);
	for (struct endpoint *ep = members; ep < members + count; ep++) {
		ep_open(ep, OPTS(.type = IBV_QPT_UD, .pd = pd));
		ep_connect(ep, &group);
		ASSERT_EQ(0, ibv_attach_mcast(ep->qp, &group.gid, 0));
		post_recv(ep, 2, 0, ep->size);
		post_recv(ep, 3, 0, ep->size);
	}

	fill(sender.buf, 4 * KIB, 1);
	post_op(&sender, IBV_WR_SEND, 1, 0, 4 * KIB);
	ASSERT_TRUE(send_ok(&sender, 1));
	for (struct endpoint *ep = members; ep < members + count; ep++) {
		ASSERT_TRUE(recv_ok(ep, 2) && is_filled(ep->buf + GRH_SIZE, 4 * KIB, 1));
		ASSERT_FALSE(poll_one(ep->rcq));
	}
}

TEST_F(group, every_member_gets_one_copy)
{
	/* Attaching again changes nothing. */
	ASSERT_EQ(0, ibv_attach_mcast(self->ep[1].qp, &self->gid, 0));
	post_receives(self->ep, 0b111);
	post_receives(self->ep, 0b111);
	ASSERT_TRUE(reaches(self->ep, 0b111));
	/* Both kinds of header end with the destination. */
	ASSERT_EQ(0, memcmp(self->ep[2].buf + GRH_SIZE - 4, self->gid.raw + 12, 4));
}

TEST_F(group, detached_qp_gets_nothing)
{
	union ibv_gid other = self->gid;

	other.raw[15]++;
	ASSERT_EQ(0, ibv_detach_mcast(self->ep[0].qp, &self->gid, 0));
	ASSERT_NE(0, ibv_detach_mcast(self->ep[0].qp, &self->gid, 0));
	ASSERT_EQ(0, ibv_attach_mcast(self->ep[0].qp, &other, 0));
	post_receives(self->ep, 0b111);
	ASSERT_TRUE(reaches(self->ep, 0b110));
}

TEST_F(group, needs_the_multicast_qp_number)
{
	post_receives(self->ep, 0b111);
	self->ep->peer.qpn = self->ep[1].self.qpn;
	ASSERT_TRUE(reaches(self->ep, 0));
}

TEST_F(group, one_members_drop_spares_the_others)
{
	post_receives(self->ep, 0b101);
	ASSERT_TRUE(reaches(self->ep, 0b101));

	self->ep[1].attr.qkey++;
	ASSERT_EQ(0, ep_modify(&self->ep[1], IBV_QPS_RTS, IBV_QP_QKEY));
	post_receives(self->ep, 0b111);
	ASSERT_TRUE(reaches(self->ep, 0b101));
}

TEST_F(group, member_cannot_be_destroyed)
{
	struct ibv_qp *qp = self->ep[1].qp;

	ASSERT_EQ(EBUSY, ibv_destroy_qp(qp));
	ASSERT_EQ(0, ibv_detach_mcast(qp, &self->gid, 0));
	ASSERT_EQ(0, ibv_destroy_qp(qp));
}

TEST_HARNESS_MAIN
