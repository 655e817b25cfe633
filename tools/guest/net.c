// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "cluster.h"
#include "devices.h"
#include "net.h"
#include "netem.h"
#include "nodes.h"
#include "settings.h"

/* Those in force, oldest first. The mutex is held for the whole of a request. */
static struct net_fault *faults;
static size_t fault_count;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int node_count, listener;

static bool lies_between(const struct net_fault *fault, int a, int b)
{
	return a != b && ((fault->node == a && (fault->other == b || fault->other == ALL_NODES)) ||
			  (fault->node == b && (fault->other == a || fault->other == ALL_NODES)));
}

static __u32 delay_of(const struct net_fault *fault)
{
	return fault->action == NET_DELAY ? fault->amount : 0;
}

static __u32 loss_of(const struct net_fault *fault)
{
	return fault->action == NET_DELAY ? 0 : fault->amount;
}

/* As the driver combines them: delays add up, and each fault may lose a message. */
static struct impairment sum_between(int a, int b)
{
	struct impairment sum = {};

	for (const struct net_fault *fault = faults; fault < faults + fault_count; fault++) {
		if (!lies_between(fault, a, b))
			continue;
		sum.delay_us += delay_of(fault);
		sum.loss = 1 - (1 - sum.loss) * (1 - (double)loss_of(fault) / ALL_LOST);
		sum.seed += fault->seed;
	}
	return sum;
}

static bool update_ip(const struct net_fault *changed)
{
	for (int peer = 0; peer < node_count; peer++) {
		struct impairment sum;

		if (!lies_between(changed, changed->node, peer))
			continue;
		sum = sum_between(changed->node, peer);
		if (!netem_set(changed->node, peer, &sum) || !netem_set(peer, changed->node, &sum))
			return false;
	}
	return true;
}

static bool update_rdma(const struct net_fault *fault)
{
	char folder[64], device[DEVICE_NAME_SIZE], peer[DEVICE_NAME_SIZE] = "any";

	snprintf(folder, sizeof(folder), "paths/net%u-%d-%d", fault->action, fault->node,
		 fault->other);
	if (!fault->amount)
		return settings_remove(folder);
	device_name(fault->node, device);
	if (fault->other != ALL_NODES)
		device_name(fault->other, peer);
	return setting_write(folder, "device", "%s", device) &&
	       setting_write(folder, "peer", "%s", peer) &&
	       setting_write(folder, "delay_us", "%u", delay_of(fault)) &&
	       setting_write(folder, "loss_ppm", "%u", loss_of(fault)) &&
	       setting_write(folder, "seed", "%u", fault->seed) &&
	       setting_write(folder, "enable", "1");
}

/* It takes the place of one of its kind between the same nodes. An amount of 0 only ends that. */
static bool set_fault(struct net_fault fault)
{
	struct net_fault *more = reallocarray(faults, fault_count + 1, sizeof(*faults));
	size_t kept = 0;

	if (!more)
		return false;
	faults = more;
	if (!update_rdma(&fault))
		return false;
	for (size_t i = 0; i < fault_count; i++)
		if (faults[i].action != fault.action || faults[i].node != fault.node ||
		    faults[i].other != fault.other)
			faults[kept++] = faults[i];
	if (fault.amount)
		faults[kept++] = fault;
	fault_count = kept;
	return update_ip(&fault);
}

static bool heal(void)
{
	while (fault_count) {
		struct net_fault last = faults[fault_count - 1];

		last.amount = 0;
		if (!set_fault(last))
			return false;
	}
	return true;
}

static bool obey(struct net_fault request)
{
	if (request.action == NET_LIST)
		return true;
	if (request.action == NET_HEAL)
		return heal();
	if (request.action > NET_LIST || request.node < 0 || request.node >= node_count ||
	    request.other < ALL_NODES || request.other >= node_count) {
		errno = EINVAL;
		return false;
	}
	if (!set_fault(request))
		return false;
	/* The node is cut off by now, so the kernel's goodbyes for its processes are lost. */
	if (request.action == NET_CRASH)
		nodes_kill(request.node);
	return true;
}

static void *serve(void *argument)
{
	int client = (long)argument, error;
	struct net_fault request;

	if (recv(client, &request, sizeof(request), 0) == sizeof(request)) {
		pthread_mutex_lock(&lock);
		error = obey(request) ? 0 : errno;
		send(client, &error, sizeof(error), 0);
		for (size_t i = 0; request.action == NET_LIST && i < fault_count; i++)
			send(client, &faults[i], sizeof(*faults), 0);
		pthread_mutex_unlock(&lock);
	}
	close(client);
	return NULL;
}

static void *accept_all(void *unused)
{
	for (;;) {
		long client = accept4(listener, NULL, NULL, SOCK_CLOEXEC);

		if (client >= 0)
			pthread_detach(start_thread(serve, (void *)client));
	}
	return unused;
}

void net_start(int nodes)
{
	struct sockaddr_un address = { AF_UNIX, NET_SOCKET };

	node_count = nodes;
	listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
	if (bind(listener, (struct sockaddr *)&address, sizeof(address)) ||
	    chmod(NET_SOCKET, 0666) || listen(listener, SOMAXCONN))
		err(EXIT_FAILURE, NET_SOCKET);
	start_thread(accept_all, NULL);
}
