// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <fcntl.h>
#include <net/ethernet.h>
#include <net/if.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <linux/rtnetlink.h>
#include <linux/veth.h>

#include "bridge.h"
#include "cluster.h"
#include "machine.h"
#include "netlink.h"

#define BRIDGE		"cluster"
#define BRIDGE_INDEX	999
/* Large enough for RoCE's largest MTU, which the device on lo has too. */
#define MTU		9000
/* 1 gives each new namespace the defaults of the initial one. */
#define INHERIT_SETTINGS "/proc/sys/net/core/devconf_inherit_init_net"

static int node_count, rtnl, bridge_netns;

int bridge_socket(void)
{
	return rtnl;
}

int bridge_port(int node)
{
	return BRIDGE_INDEX + 1 + node;
}

static void set_up_ipv6(void)
{
	char size[16];

	/* A link-local address then serves at once, and nobody asks for routers for ever. */
	write_file("/proc/sys/net/ipv6/conf/default/accept_dad", "0");
	write_file("/proc/sys/net/ipv6/conf/default/router_solicitations", "0");
	write_file(INHERIT_SETTINGS, "1");

	/* All namespaces share one table of neighbours, which by default fills up at 32 nodes. */
	snprintf(size, sizeof(size), "%d", 1024 + node_count * node_count);
	write_file("/proc/sys/net/ipv6/neigh/default/gc_thresh2", size);
	write_file("/proc/sys/net/ipv6/neigh/default/gc_thresh3", size);
}

/* Returns the attribute that the kind's own data belongs in. */
static struct nlattr *begin_link(struct request *request, struct ifinfomsg link, const char *name,
				 const char *kind)
{
	struct nlattr *info;

	request_begin(request, RTM_NEWLINK, NLM_F_CREATE | NLM_F_EXCL, &link, sizeof(link));
	request_add_text(request, IFLA_IFNAME, name);
	request_add_u32(request, IFLA_MTU, MTU);
	if (link.ifi_index != BRIDGE_INDEX)
		request_add_u32(request, IFLA_MASTER, BRIDGE_INDEX);
	info = request_add(request, IFLA_LINKINFO, NULL, 0);
	request_add_text(request, IFLA_INFO_KIND, kind);
	return info;
}

void bridge_make(int nodes)
{
	struct request request;
	struct nlattr *info;

	node_count = nodes;
	set_up_ipv6();
	if (unshare(CLONE_NEWNET))
		err(EXIT_FAILURE, "cannot make the bridge's namespace");
	bridge_netns = open("/proc/thread-self/ns/net", O_RDONLY | O_CLOEXEC);
	rtnl = netlink_open(NETLINK_ROUTE);
	write_file("/proc/sys/net/ipv6/conf/default/disable_ipv6", "1");

	info = begin_link(&request, (struct ifinfomsg){ .ifi_index = BRIDGE_INDEX }, BRIDGE,
			  "bridge");
	request_enclose(&request, info);
	if (!request_send(rtnl, &request))
		err(EXIT_FAILURE, "cannot make the bridge");
}

/* Last, or it would pass what each netdev announces as it comes up to all the others. */
void bridge_start(void)
{
	write_file(INHERIT_SETTINGS, "0");
	if (setns(bridge_netns, CLONE_NEWNET))
		err(EXIT_FAILURE, "cannot enter the bridge's namespace");
	bring_up(BRIDGE);
}

/* netem.c knows a frame's sender by the IPv4 address in this. */
static void add_mac(struct request *request, int type, int node)
{
	struct in_addr address = node_address(node);
	__u8 mac[ETH_ALEN] = { 0x02 };

	memcpy(mac + ETH_ALEN - sizeof(address), &address, sizeof(address));
	request_add(request, type, mac, sizeof(mac));
}

static void add_veth(int node, int netns)
{
	struct ifinfomsg port = {
		.ifi_index = bridge_port(node), .ifi_flags = IFF_UP, .ifi_change = IFF_UP,
	};
	struct nlattr *info, *data, *peer;
	struct request request;
	char name[IF_NAMESIZE];

	snprintf(name, sizeof(name), NODE_NAME, node);
	info = begin_link(&request, port, name, "veth");
	data = request_add(&request, IFLA_INFO_DATA, NULL, 0);
	peer = request_add(&request, VETH_INFO_PEER, &(struct ifinfomsg){}, sizeof(port));
	request_add_text(&request, IFLA_IFNAME, NODE_NETDEV);
	add_mac(&request, IFLA_ADDRESS, node);
	request_add_u32(&request, IFLA_MTU, MTU);
	request_add_u32(&request, IFLA_NET_NS_FD, netns);
	request_enclose(&request, peer);
	request_enclose(&request, data);
	request_enclose(&request, info);
	if (!request_send(rtnl, &request))
		err(EXIT_FAILURE, "cannot make the netdev of %s", name);
}

void give_address(int socket, int netdev, int node)
{
	struct ifaddrmsg header = {
		.ifa_family = AF_INET,
		.ifa_prefixlen = NODE_PREFIX,
		.ifa_index = netdev,
	};
	__u32 address = node_address(node).s_addr;
	struct request request;

	request_begin(&request, RTM_NEWADDR, NLM_F_CREATE, &header, sizeof(header));
	request_add_u32(&request, IFA_LOCAL, address);
	request_add_u32(&request, IFA_BROADCAST, address | htonl(~0U >> NODE_PREFIX));
	if (!request_send(socket, &request))
		err(EXIT_FAILURE, "cannot give " NODE_NAME " its address", node);
}

/*
 * On a veth, ARP is answered before the RDMA core has begun to wait for the answer. The first
 * connection to each peer would then sit out a whole timeout, of a second or two.
 */
static void add_neighbours(int socket, int netdev, int node)
{
	static struct request requests[MAX_NODES];
	struct ndmsg header = {
		.ndm_family = AF_INET, .ndm_ifindex = netdev, .ndm_state = NUD_PERMANENT,
	};
	struct request *next = requests;

	for (int peer = 0; peer < node_count; peer++) {
		if (peer == node)
			continue;
		request_begin(next, RTM_NEWNEIGH, NLM_F_CREATE, &header, sizeof(header));
		request_add_u32(next, NDA_DST, node_address(peer).s_addr);
		add_mac(next++, NDA_LLADDR, peer);
	}
	if (next > requests && !request_send_all(socket, requests, next - requests))
		err(EXIT_FAILURE, "cannot give " NODE_NAME " its neighbours", node);
}

void bridge_connect(int node, int netns, bool with_address)
{
	int socket = netlink_open(NETLINK_ROUTE), netdev;

	add_veth(node, netns);
	netdev = if_nametoindex(NODE_NETDEV);
	if (with_address)
		give_address(socket, netdev, node);
	bring_up(NODE_NETDEV);
	if (with_address)
		add_neighbours(socket, netdev, node);
	close(socket);
}
