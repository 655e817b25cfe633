// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <rdma/rdma_netlink.h>

#include "bridge.h"
#include "cluster.h"
#include "devices.h"
#include "ipoib.h"
#include "netlink.h"
#include "settings.h"

static struct words settings;
static char own_name[DEVICE_NAME_SIZE];
static bool infiniband;

void devices_add_setting(const char *setting)
{
	words_add(&settings, "%s", setting);
	infiniband |= !strcmp(setting, "link_layer=InfiniBand");
}

bool devices_are_infiniband(void)
{
	return infiniband;
}

void devices_set_name(const char *name)
{
	snprintf(own_name, sizeof(own_name), "%s", name);
}

static void begin(struct request *request, int command)
{
	request_begin(request, RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, command), 0, NULL, 0);
}

static void submit(struct request *request, const char *purpose)
{
	int socket = netlink_open(NETLINK_RDMA);

	if (!request_send(socket, request))
		err(EXIT_FAILURE, "cannot %s", purpose);
	close(socket);
}

static void write_settings(const char *folder)
{
	const char *refused = settings_write_all(folder, &settings);

	if (refused)
		err(EXIT_FAILURE, "the guest's driver does not take the setting %s", refused);
}

/* UCX would send half of a large message to 127.0.0.1, if both of a node's were as fast. */
static void configure(int node)
{
	char folder[2 * DEVICE_NAME_SIZE];

	snprintf(folder, sizeof(folder), "devices/" NODE_DEVICE, node);
	write_settings(folder);
	/* Such a node has no second device. */
	if (infiniband)
		return;
	snprintf(folder, sizeof(folder), "devices/" NODE_LO_DEVICE, node);
	write_settings(folder);
	if (!setting_write(folder, "speed", "10"))
		err(EXIT_FAILURE, "cannot set the speed in %s", folder);
}

/* The driver has made it, as the guest's only device. */
static void delete_lo(void)
{
	struct request request;

	begin(&request, RDMA_NLDEV_CMD_DELLINK);
	request_add_u32(&request, RDMA_NLDEV_ATTR_DEV_INDEX, 0);
	submit(&request, "delete the RDMA device lo");
}

void devices_prepare(int nodes)
{
	struct request request;

	/* Each namespace then sees only its own devices. */
	begin(&request, RDMA_NLDEV_CMD_SYS_SET);
	request_add(&request, RDMA_NLDEV_SYS_ATTR_NETNS_MODE, &(__u8){ 0 }, sizeof(__u8));
	submit(&request, "make the RDMA devices exclusive");

	/* It would be node0's first. */
	delete_lo();
	if (infiniband)
		ipoib_prepare();

	/* Now, because each setting makes the driver look at all devices that exist. */
	for (int node = 0; node < nodes; node++)
		configure(node);
}

static void add_device(const char *name, const char *netdev)
{
	struct request request;

	begin(&request, RDMA_NLDEV_CMD_NEWLINK);
	request_add_text(&request, RDMA_NLDEV_ATTR_DEV_NAME, name);
	request_add_text(&request, RDMA_NLDEV_ATTR_LINK_TYPE, "loopback");
	request_add_text(&request, RDMA_NLDEV_ATTR_NDEV_NAME, netdev);
	submit(&request, "add an RDMA device");
}

/* A device reads its limits when it is made. */
void devices_remake_lo(void)
{
	const char *name = *own_name ? own_name : "lo";
	char folder[2 * DEVICE_NAME_SIZE];

	if (!settings.count && !*own_name)
		return;
	snprintf(folder, sizeof(folder), "devices/%s", name);
	write_settings(folder);
	delete_lo();
	add_device(name, "lo");
	if (infiniband) {
		ipoib_prepare();
		ipoib_start(0);
	}
}

void device_name(int node, char name[DEVICE_NAME_SIZE])
{
	snprintf(name, DEVICE_NAME_SIZE, NODE_DEVICE, node);
}

/* Programs take the first device, and libibverbs lists them by age. */
void devices_add(int node)
{
	char name[DEVICE_NAME_SIZE];

	device_name(node, name);
	add_device(name, NODE_NETDEV);
	/* Such a port serves 127.0.0.1 too. */
	if (infiniband) {
		ipoib_start(node);
		return;
	}
	snprintf(name, sizeof(name), NODE_LO_DEVICE, node);
	add_device(name, "lo");
}
