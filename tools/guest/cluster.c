// SPDX-License-Identifier: GPL-2.0
#include <sys/stat.h>

#include "cluster.h"

#define FIRST_ADDRESS 0x0a000001

struct in_addr node_address(int node)
{
	return (struct in_addr){ htonl(FIRST_ADDRESS + node) };
}

/* A folder has two links, and one more for each folder in it. */
int count_nodes(void)
{
	struct stat folder;

	return stat(NODES_FOLDER, &folder) ? 0 : folder.st_nlink - 2;
}
