// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <net/if.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/utsname.h>
#include <unistd.h>
#include <linux/rtnetlink.h>

#include "bridge.h"
#include "channel.h"
#include "ipoib.h"
#include "machine.h"
#include "netlink.h"

#define NETDEV		"ib0"
/* The name that a further port's netdev gets beside node0's. */
#define NEWCOMER	"ib1"
#define JOIN_WAIT_MS	60000

static int initial_rtnl;

/* modprobe would need a /lib/modules, which the host's root may lack. */
static void load_bundled(const char *name)
{
	struct utsname kernel;
	char path[256];

	uname(&kernel);
	snprintf(path, sizeof(path), BUNDLE "/modules/%s/%s.ko", kernel.release, name);
	load_module(path, "");
}

/* ibstat needs ib_umad. */
void ipoib_prepare(void)
{
	load_bundled("ib_ipoib");
	load_bundled("ib_umad");
	initial_rtnl = netlink_open(NETLINK_ROUTE);
}

/* Linux 6.12 makes the netdev in the initial namespace, wherever its port is. */
static void fetch_netdev(int rtnl)
{
	struct ifinfomsg link = {};
	struct request request;

	request_begin(&request, RTM_SETLINK, 0, &link, sizeof(link));
	request_add_text(&request, IFLA_IFNAME, NEWCOMER);
	request_add_u32(&request, IFLA_NET_NS_PID, gettid());
	if (!request_send(initial_rtnl, &request))
		err(EXIT_FAILURE, "cannot give a node its " NETDEV);

	link.ifi_index = if_nametoindex(NEWCOMER);
	request_begin(&request, RTM_SETLINK, 0, &link, sizeof(link));
	request_add_text(&request, IFLA_IFNAME, NETDEV);
	if (!request_send(rtnl, &request))
		err(EXIT_FAILURE, "cannot name a node's " NETDEV);
}

/* It runs once it has joined its broadcast group. */
static void await_carrier(int socket)
{
	struct ifreq request = { .ifr_name = NETDEV };

	for (int waited = 0; waited < JOIN_WAIT_MS; waited++) {
		if (!ioctl(socket, SIOCGIFFLAGS, &request) && request.ifr_flags & IFF_RUNNING)
			return;
		usleep(1000);
	}
	errx(EXIT_FAILURE, NETDEV " has not come up");
}

void ipoib_start(int node)
{
	int rtnl = netlink_open(NETLINK_ROUTE);

	if (node && !if_nametoindex(NETDEV))
		fetch_netdev(rtnl);
	give_address(rtnl, if_nametoindex(NETDEV), node);
	bring_up(NETDEV);
	await_carrier(rtnl);
	close(rtnl);
}
