// SPDX-License-Identifier: GPL-2.0
#include <arpa/inet.h>
#include <string.h>

#include "link.h"

void link_add(const char *name)
{
	must(run("ip link add %s up mtu 9000 type dummy", name));
	must(run("rdma link add %s type loopback netdev %s", name, name));
}

void link_del(const char *name)
{
	must(run("rdma link del %s; ip link del %s", name, name));
}

union ibv_gid gid_of(const char *address)
{
	union ibv_gid gid;

	must(inet_pton(AF_INET6, address, gid.raw) == 1);
	return gid;
}

int find_gid(struct ibv_context *ctx, const char *address)
{
	int entries = query_port(ctx).gid_tbl_len;
	union ibv_gid gid = gid_of(address);
	struct ibv_gid_entry table[entries];
	int used = ibv_query_gid_table(ctx, table, entries, 0);

	for (int i = 0; i < used; i++)
		if (table[i].gid_type == IBV_GID_TYPE_ROCE_V2 &&
		    !memcmp(&table[i].gid, &gid, sizeof(gid)))
			return table[i].gid_index;
	return -1;
}

struct ibv_port_attr query_port(struct ibv_context *ctx)
{
	struct ibv_port_attr attr;

	must(!ibv_query_port(ctx, PORT, &attr));
	return attr;
}

struct ibv_device_attr query_device(struct ibv_context *ctx)
{
	struct ibv_device_attr attr;

	must(!ibv_query_device(ctx, &attr));
	return attr;
}
