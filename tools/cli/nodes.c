// SPDX-License-Identifier: GPL-2.0
#include <arpa/inet.h>
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "../guest/words.h"
#include "nodes.h"

bool is_in_guest(void)
{
	return !access(BUNDLE, F_OK);
}

int node_from(const char *text, int count)
{
	char name[16], number[16];

	for (int node = 0; node < count; node++) {
		snprintf(name, sizeof(name), NODE_NAME, node);
		snprintf(number, sizeof(number), "%d", node);
		if (!strcasecmp(text, name) || !strcmp(text, number) ||
		    !strcmp(text, inet_ntoa(node_address(node))))
			return node;
	}
	if (count == 1)
		errx(EXIT_USAGE, "there is no node '%s': the only one is " NODE_NAME, text, 0);
	errx(EXIT_USAGE, "there is no node '%s': the nodes are " NODE_NAME " to " NODE_NAME, text,
	     0, count - 1);
}

const char *node_of_device(const char *device)
{
	static char name[16];
	int node;

	if ((sscanf(device, NODE_DEVICE, &node) < 1 && sscanf(device, NODE_LO_DEVICE, &node) < 1) ||
	    node >= count_nodes())
		return NULL;
	snprintf(name, sizeof(name), NODE_NAME, node);
	return name;
}

void node_exec(int node, char * const *command)
{
	struct words words = {};
	struct rlimit stack;
	char number[16];

	snprintf(number, sizeof(number), "%d", node);
	setenv("RDMA_LOOPBACK_NODE", number, true);
	getrlimit(RLIMIT_STACK, &stack);
	words_add(&words, ENTER_PROGRAM);
	words_add(&words, "%s", number);
	words_add(&words, "%llu", (unsigned long long)stack.rlim_cur);
	words_add_all(&words, command);
	execv(ENTER_PROGRAM, words.items);
	err(EXIT_NO_GUEST, ENTER_PROGRAM);
}
