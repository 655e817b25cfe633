// SPDX-License-Identifier: GPL-2.0
/* The port and its GID table follow the netdev. */
#include <net/if.h>

#include "lib/selftest.h"

#define LINK "porttest0"
#define IPV4 "192.0.2.77"
#define IPV6 "2001:db8::77"

/* Changes to a netdev also cause GID events, in numbers that the core decides. */
static bool among_events(struct ibv_context *ctx, enum ibv_event_type type)
{
	struct ibv_async_event event;

	while (eventually(!ibv_get_async_event(ctx, &event))) {
		ibv_ack_async_event(&event);
		if (event.event_type == type)
			return event.element.port_num == PORT;
		if (event.event_type != IBV_EVENT_GID_CHANGE)
			return complain("unexpected \"%s\"", ibv_event_type_str(event.event_type));
	}
	return complain("no event \"%s\"", ibv_event_type_str(type));
}

/* @address is for ip(8), and @gid is the same address as a GID. */
static bool gid_comes(const char *device, const char *address, const char *gid)
{
	struct ibv_context *ctx = open_device(device);
	struct endpoint a, b;

	must(run("ip address add %s dev %s", address, device));
	if (!eventually(find_gid(ctx, gid) >= 0))
		return complain("no GID for %s", address);
	if (!among_events(ctx, IBV_EVENT_GID_CHANGE))
		return false;

	pair_open(&a, &b, OPTS(.device = device, .gid_index = find_gid(ctx, gid)));
	if (!can_send(&a, &b))
		return false;
	pair_close(&a, &b);
	return true;
}

static bool gid_comes_and_goes(const char *device, const char *address, const char *gid)
{
	struct ibv_context *ctx = open_device(device);

	must(run("ip address add %s dev %s", address, device));
	must(eventually(find_gid(ctx, gid) >= 0));
	must(run("ip address del %s dev %s", address, device));
	return eventually(find_gid(ctx, gid) < 0) || complain("the GID for %s stays", address);
}

TEST(lo_looks_like_a_roce_adapter)
{
	struct ibv_context *ctx = open_device("lo");
	struct ibv_port_attr port = query_port(ctx);
	struct ibv_gid_entry entry;

	EXPECT_EQ(IBV_TRANSPORT_IB, ctx->device->transport_type);
	EXPECT_EQ(IBV_LINK_LAYER_ETHERNET, port.link_layer);
	EXPECT_EQ(IBV_PORT_ACTIVE, port.state);
	EXPECT_EQ(IBV_MTU_4096, port.active_mtu);
	EXPECT_NE(0, query_device(ctx).node_guid);
	EXPECT_EQ(3, find_gid(ctx, "::ffff:127.0.0.1"));
	EXPECT_LT(3, find_gid(ctx, "::1"));

	ASSERT_EQ(0, ibv_query_gid_ex(ctx, PORT, 0, &entry, 0));
	EXPECT_EQ(IBV_GID_TYPE_ROCE_V1, entry.gid_type);
	EXPECT_EQ(if_nametoindex("lo"), entry.ndev_ifindex);
}

FIXTURE(lo) {};

FIXTURE_SETUP(lo)
{
}

FIXTURE_TEARDOWN_PARENT(lo)
{
	EXPECT_TRUE(run("ip address flush dev lo scope global to %s", IPV4));
	EXPECT_TRUE(run("ip address flush dev lo scope global to %s", IPV6));
}

TEST_F(lo, new_address_gets_a_gid)
{
	ASSERT_TRUE(gid_comes("lo", IPV4 "/32", "::ffff:" IPV4));
	ASSERT_TRUE(gid_comes("lo", IPV6 "/128", IPV6));
}

TEST_F(lo, gid_goes_with_its_address)
{
	/* Only a module that is built out of tree has this parameter. */
	if (!access("/sys/module/rdma_loopback/parameters/companion", F_OK))
		SKIP(return, "without the core patch, nothing can remove a GID of lo");

	ASSERT_TRUE(gid_comes_and_goes("lo", IPV4 "/32", "::ffff:" IPV4));
	ASSERT_TRUE(gid_comes_and_goes("lo", IPV6 "/128", IPV6));
}

/* Add addresses until the table is full, and delete them. Returns their number. */
static int fill_gid_table(struct ibv_context *ctx, const char *netdev)
{
	int entries = query_port(ctx).gid_tbl_len;
	struct ibv_gid_entry table[entries];
	int count = (entries - ibv_query_gid_table(ctx, table, entries, 0)) / 2;

	must(run("seq -f 'address add 198.51.100.%%g/32 dev %s' %d | ip -batch -", netdev, count));
	must(eventually(ibv_query_gid_table(ctx, table, entries, 0) == entries));
	must(run("ip address flush dev %s to 198.51.100.0/24", netdev));
	return count;
}

/* The core never follows the addresses of a TUN device, nor a stock one those of lo. */
FIXTURE(tun) {};

FIXTURE_SETUP(tun)
{
	ASSERT_TRUE(run("modprobe tun && ip tuntap add %s mode tun", LINK));
	ASSERT_TRUE(run("ip link set %s addrgenmode none up", LINK));
	ASSERT_TRUE(run("rdma link add %s type loopback netdev %s", LINK, LINK));
}

FIXTURE_TEARDOWN_PARENT(tun)
{
	link_del(LINK);
}

TEST_F(tun, deleted_addresses_do_not_fill_the_table_for_good)
{
	struct ibv_context *ctx = open_device(LINK);

	ASSERT_LE(100, fill_gid_table(ctx, LINK));
	ASSERT_TRUE(run("ip address add %s/32 dev %s", IPV4, LINK));
	/* The device stays for as long as it is open. */
	ASSERT_FALSE(within(2000000, find_gid(ctx, "::ffff:" IPV4) >= 0));
	ASSERT_EQ(0, ibv_dealloc_pd(ibv_alloc_pd(ctx)));

	ASSERT_EQ(0, ibv_close_device(ctx));
	ASSERT_TRUE(eventually(run("grep -qs :c000:024d /sys/class/infiniband/%s/ports/1/gids/3",
				   LINK)));
	ASSERT_TRUE(eventually(run("ibv_devinfo -d %s >/dev/null 2>&1", LINK)));
	ASSERT_EQ(3, find_gid(open_device(LINK), "::ffff:" IPV4));
}

FIXTURE(link) {};

FIXTURE_SETUP(link)
{
	link_add(LINK);
}

FIXTURE_TEARDOWN_PARENT(link)
{
	link_del(LINK);
}

TEST_F(link, new_address_gets_a_gid)
{
	ASSERT_TRUE(gid_comes(LINK, IPV4 "/32", "::ffff:" IPV4));
}

TEST_F(link, gid_goes_with_its_address)
{
	ASSERT_TRUE(gid_comes_and_goes(LINK, IPV4 "/32", "::ffff:" IPV4));
}

TEST_F(link, state_and_mtu_follow_the_netdev)
{
	struct ibv_context *ctx = open_device(LINK);

	ASSERT_EQ(IBV_PORT_ACTIVE, query_port(ctx).state);
	ASSERT_EQ(IBV_MTU_4096, query_port(ctx).active_mtu);

	ASSERT_TRUE(run("ip link set %s down", LINK));
	ASSERT_TRUE(among_events(ctx, IBV_EVENT_PORT_ERR));
	ASSERT_EQ(IBV_PORT_DOWN, query_port(ctx).state);

	ASSERT_TRUE(run("ip link set %s mtu 1500 up", LINK));
	ASSERT_TRUE(among_events(ctx, IBV_EVENT_PORT_ACTIVE));
	ASSERT_EQ(IBV_PORT_ACTIVE, query_port(ctx).state);
	ASSERT_EQ(IBV_MTU_1024, query_port(ctx).active_mtu);
}

TEST_F(link, nothing_moves_without_carrier)
{
	struct endpoint a, b;

	pair_open(&a, &b, OPTS(.device = LINK));
	a.attr.timeout = 10;
	pair_connect(&a, &b);
	ASSERT_TRUE(run("ip link set %s carrier off", LINK));
	ASSERT_TRUE(among_events(a.ctx, IBV_EVENT_PORT_ERR));
	fill(a.buf, 8, 1);
	post_op(&a, IBV_WR_RDMA_WRITE, 1, 0, 8);
	ASSERT_TRUE(fails_with(&a, IBV_WC_RETRY_EXC_ERR));
	ASSERT_TRUE(ep_untouched(&b));

	ASSERT_TRUE(run("ip link set %s carrier on", LINK));
	ASSERT_TRUE(among_events(a.ctx, IBV_EVENT_PORT_ACTIVE));
	pair_connect(&a, &b);
	ASSERT_TRUE(can_send(&a, &b));
}

TEST_F(link, nothing_arrives_without_carrier)
{
	struct endpoint a, b;

	ep_open(&a, OPTS(.device = "lo"));
	ep_open(&b, OPTS(.device = LINK));
	a.attr.timeout = 10;
	pair_connect(&a, &b);
	ASSERT_TRUE(run("ip link set %s carrier off", LINK));
	ASSERT_TRUE(among_events(b.ctx, IBV_EVENT_PORT_ERR));
	post_op(&a, IBV_WR_RDMA_WRITE, 1, 0, 8);
	ASSERT_TRUE(fails_with(&a, IBV_WC_RETRY_EXC_ERR));
}

TEST_F(link, devices_reach_each_other)
{
	struct endpoint a, b;

	ep_open(&a, OPTS(.device = "lo"));
	ep_open(&b, OPTS(.device = LINK));
	ASSERT_NE(query_device(a.ctx).node_guid, query_device(b.ctx).node_guid);
	pair_connect(&a, &b);
	ASSERT_TRUE(can_send(&a, &b));
	ASSERT_TRUE(can_send(&b, &a));
}

TEST_F(link, node_description_can_be_set)
{
	const char *path = "/sys/class/infiniband/" LINK "/node_desc";

	ASSERT_EQ(0, write_file(path, "rack 7"));
	ASSERT_STREQ("rack 7\n", read_file(path));
}

TEST_HARNESS_MAIN
