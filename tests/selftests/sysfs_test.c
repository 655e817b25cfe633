// SPDX-License-Identifier: GPL-2.0
/* The files that tools read of an adapter: its identity and its port's counters. */
#include "lib/selftest.h"

#define NEAR "lbnear"
#define FAR "lbfar"
#define FOLDER "/sys/class/infiniband/"

static const char *file_of(const char *device, const char *name)
{
	char path[256];

	snprintf(path, sizeof(path), FOLDER "%s/%s", device, name);
	return read_file(path);
}

static long port_counter(const char *device, const char *format, const char *direction)
{
	char name[64] = "ports/1/counters/";

	sprintf(name + strlen(name), format, direction);
	return atol(file_of(device, name));
}

/* @direction is "xmit" or "rcv". */
static bool carried(const char *device, const char *direction, long words, long unicast,
		    long multicast)
{
	const struct {
		const char *name;
		long value;
	} expected[] = {
		{ "port_%s_data", words },
		{ "port_%s_packets", unicast + multicast },
		{ "unicast_%s_packets", unicast },
		{ "multicast_%s_packets", multicast },
	};

	for (unsigned int i = 0; i < ARRAY_SIZE(expected); i++) {
		long value = port_counter(device, expected[i].name, direction);

		if (value != expected[i].value)
			return complain("%s of %s, for %s, is %ld and not %ld", expected[i].name,
					device, direction, value, expected[i].value);
	}
	return true;
}

TEST(identity)
{
	char text[128];

	ASSERT_STREQ("rdma_loopback\n", file_of("lo", "board_id"));
	ASSERT_STREQ("rdma_loopback\n", file_of("lo", "hca_type"));
	ASSERT_STREQ("0\n", file_of("lo", "hw_rev"));
	ASSERT_STREQ("1.0.0\n", file_of("lo", "fw_ver"));
	ASSERT_STREQ("1.0.0", query_device(open_device("lo")).fw_ver);
	ASSERT_STREQ("-1\n", file_of("lo", "device/numa_node"));

	snprintf(text, sizeof(text), "%s", read_file("/sys/devices/system/cpu/online"));
	ASSERT_STREQ(text, file_of("lo", "device/local_cpulist"));
	ASSERT_EQ(sysconf(_SC_NPROCESSORS_ONLN),
		  __builtin_popcountl(strtoul(file_of("lo", "device/local_cpus"), NULL, 16)));
}

FIXTURE(ports) {
	struct endpoint near, far;
};

FIXTURE_SETUP(ports)
{
	link_add(NEAR);
	link_add(FAR);
}

FIXTURE_TEARDOWN_PARENT(ports)
{
	link_del(NEAR);
	link_del(FAR);
}

/* The path's MTU is 1024. */
TEST_F(ports, connected)
{
	static const struct {
		enum ibv_wr_opcode opcode;
		__u32 len;
		long words_out, packets_out, words_back, packets_back;
	} totals[] = {
		{ IBV_WR_SEND, 0, 0, 1, 0, 0 },
		{ IBV_WR_SEND, 5, 2, 2, 0, 0 },
		{ IBV_WR_RDMA_WRITE, 1024, 258, 3, 0, 0 },
		{ IBV_WR_RDMA_WRITE, MIB + 1, 262403, 1028, 0, 0 },
		{ IBV_WR_RDMA_READ, 2049, 262403, 1028, 513, 3 },
		{ IBV_WR_ATOMIC_FETCH_AND_ADD, 8, 262403, 1028, 515, 4 },
	};
	struct endpoint *a = &self->near, *b = &self->far;

	ep_open(a, OPTS(.device = NEAR, .size = 2 * MIB));
	ep_open(b, OPTS(.device = FAR, .size = 2 * MIB));
	pair_connect(a, b);
	for (unsigned int i = 0; i < ARRAY_SIZE(totals); i++) {
		const typeof(totals[0]) *t = &totals[i];

		if (takes_recv(t->opcode))
			post_recv(b, 2, 0, 100);
		post_op(a, t->opcode, 1, 0, t->len);
		ASSERT_TRUE(completes_exactly(a, b, t->opcode, t->len));
		ASSERT_TRUE(carried(NEAR, "xmit", t->words_out, t->packets_out, 0));
		ASSERT_TRUE(carried(FAR, "rcv", t->words_out, t->packets_out, 0));
		ASSERT_TRUE(carried(FAR, "xmit", t->words_back, t->packets_back, 0));
		ASSERT_TRUE(carried(NEAR, "rcv", t->words_back, t->packets_back, 0));
	}
}

TEST_F(ports, datagrams)
{
	struct address group = { .gid = gid_of("ff0e::1"), .qpn = MULTICAST_QPN };
	struct endpoint *a = &self->near, *b = &self->far, c;

	ep_open(a, OPTS(.device = NEAR, .type = IBV_QPT_UD));
	ep_open(b, OPTS(.device = FAR, .type = IBV_QPT_UD));
	ep_open(&c, OPTS(.device = FAR, .type = IBV_QPT_UD));
	pair_connect(a, b);
	ASSERT_TRUE(can_send(a, b));
	ASSERT_TRUE(carried(NEAR, "xmit", 25, 1, 0) && carried(FAR, "rcv", 25, 1, 0));

	ep_connect(a, &group);
	ep_connect(&c, &group);
	ASSERT_EQ(0, ibv_attach_mcast(b->qp, &group.gid, 0));
	ASSERT_EQ(0, ibv_attach_mcast(c.qp, &group.gid, 0));
	post_op(a, IBV_WR_SEND, 1, 0, 8);
	ASSERT_TRUE(send_ok(a, 1));
	ASSERT_TRUE(carried(NEAR, "xmit", 27, 1, 1) && carried(FAR, "rcv", 27, 1, 1));
	ASSERT_TRUE(carried(NEAR, "rcv", 0, 0, 0) && carried(FAR, "xmit", 0, 0, 0));
}

TEST_F(ports, link_downed)
{
	for (int i = 0; i < 2; i++) {
		ASSERT_EQ(i, port_counter(NEAR, "link_%s", "downed"));
		must(run("ip link set " NEAR " down && ip link set " NEAR " up"));
	}
	ASSERT_EQ(2, port_counter(NEAR, "link_%s", "downed"));
}

TEST_HARNESS_MAIN
