// SPDX-License-Identifier: GPL-2.0
#include <arpa/inet.h>
#include <err.h>
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "bridge.h"
#include "cluster.h"
#include "devices.h"
#include "machine.h"
#include "mounts.h"
#include "nodes.h"

#define HOSTS		OUR_FOLDER "/hosts"
/* A process that is still there then is stuck in the kernel. */
#define KILL_WAIT_MS	5000
#define KILL_STEP_MS	10

static void (*prepare_node)(void);
static int node_count;
/* A path from the root costs several questions to the host's file server. These cost none. */
static int proc, nodes_folder;
static ino_t doomed_namespace;

static void copy_file(const char *from, const char *to, mode_t mode)
{
	int source = open(from, O_RDONLY | O_CLOEXEC);
	int copy = open(to, O_WRONLY | O_CREAT | O_CLOEXEC, 0);
	ssize_t size;

	do {
		size = sendfile(copy, source, NULL, INT_MAX);
	} while (size > 0);
	if (size || fchmod(copy, mode))
		err(EXIT_FAILURE, "cannot copy %s", from);
	close(source);
	close(copy);
}

static bool names_a_node(const char *line)
{
	int node, end;

	for (; *line; line++)
		if (strchr(" \t", *line) && sscanf(line, " " NODE_NAME "%n", &node, &end) == 1 &&
		    strchr(" \t\n#", line[end]) && node < node_count)
			return true;
	return false;
}

/* The user's own machines may have our names, and their lines are left out. */
static void write_hosts(enum root_kind root)
{
	FILE *old = fopen("/etc/hosts", "re"), *new = fopen(HOSTS, "we");
	char *line = NULL;
	size_t size;

	if (!new)
		err(EXIT_FAILURE, HOSTS);
	fputs("127.0.0.1 localhost\n", new);
	for (int node = 0; node < node_count; node++)
		fprintf(new, "%s " NODE_NAME "\n", inet_ntoa(node_address(node)), node);
	while (old && getline(&line, &size, old) > 0)
		if (!names_a_node(line))
			fputs(line, new);
	free(line);
	fclose(new);
	if (old)
		fclose(old);
	else if (root != ROOT_SHARED)
		close(creat("/etc/hosts", 0644));
	if (mount(HOSTS, "/etc/hosts", NULL, MS_BIND, NULL))
		err(EXIT_FAILURE, "cannot give the nodes an /etc/hosts");
}

static int own_namespace(const char *kind)
{
	char path[64];
	int fd;

	snprintf(path, sizeof(path), "thread-self/ns/%s", kind);
	fd = openat(proc, path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		err(EXIT_FAILURE, "%s", path);
	return fd;
}

/* Links, and not mounts, which each later node would get a copy of. */
static void publish_namespaces(const char *name)
{
	static const char * const kinds[] = { NODE_NAMESPACES };
	char path[32], held[32];

	mkdirat(nodes_folder, name, 0755);
	for (size_t i = 0; i < sizeof(kinds) / sizeof(*kinds); i++) {
		snprintf(held, sizeof(held), "/proc/1/fd/%d", own_namespace(kinds[i]));
		snprintf(path, sizeof(path), "%s/%s", name, kinds[i]);
		if (symlinkat(held, nodes_folder, path))
			err(EXIT_FAILURE, "%s", path);
	}
}

/* UCX and others take two processes with one boot ID for neighbours, and bypass RDMA. */
static void renew_boot_id(int node)
{
	char path[64];

	snprintf(path, sizeof(path), NODE_FOLDER "/boot_id", node);
	copy_file("/proc/sys/kernel/random/uuid", path, 0444);
	if (mount(path, "/proc/sys/kernel/random/boot_id", NULL, MS_BIND, NULL))
		err(EXIT_FAILURE, "cannot mount %s", path);
}

/* Moves this thread from the guest's own namespaces into those of a new node. */
static void make_node(int node)
{
	char name[16];
	int netns;

	snprintf(name, sizeof(name), NODE_NAME, node);
	if (unshare(CLONE_NEWIPC | CLONE_NEWNS | CLONE_NEWUTS | (node ? CLONE_NEWNET : 0)) ||
	    sethostname(name, strlen(name)))
		err(EXIT_FAILURE, "cannot make %s", name);
	publish_namespaces(name);

	bring_up("lo");
	netns = own_namespace("net");
	/* rdma_cm finds an InfiniBand port only by an address of its IPoIB netdev. */
	bridge_connect(node, netns, !devices_are_infiniband());
	close(netns);
	devices_add(node);

	/* sysfs shows the devices of the network namespace that has mounted it. */
	if (node) {
		mount_at("/sys", "sys", "sysfs", 0, NULL);
		mount_below_sys();
	}
	mounts_renew_shm();
	renew_boot_id(node);
	prepare_node();
}

static void return_to(int mounts, int network)
{
	if (setns(mounts, CLONE_NEWNS) || setns(network, CLONE_NEWNET))
		err(EXIT_FAILURE, "cannot return to the guest's namespaces");
}

static void *make_nodes(void *unused)
{
	int mounts = own_namespace("mnt"), network = own_namespace("net");

	if (unshare(CLONE_FS))
		err(EXIT_FAILURE, "unshare");
	devices_prepare(node_count);
	bridge_make(node_count);
	for (int node = 0; node < node_count; node++) {
		return_to(mounts, network);
		make_node(node);
	}
	return_to(mounts, network);
	bridge_start();
	return unused;
}

void nodes_start(const struct job *job, void (*within)(void))
{
	node_count = job->nodes;
	prepare_node = within;
	copy_file(BUNDLE "/bin/enter", ENTER_PROGRAM, S_ISUID | 0755);
	write_hosts(job->root_kind);
	make_folders(NODES_FOLDER);
	nodes_folder = open(NODES_FOLDER, O_PATH | O_CLOEXEC);
	proc = open("/proc", O_PATH | O_CLOEXEC);
	/* Namespaces belong to a thread, so the rest of init stays where it is. */
	pthread_join(start_thread(make_nodes, NULL), NULL);
}

/* Not by the network namespace, which node0 shares with init and the kernel's threads. */
static bool is_doomed(pid_t pid)
{
	struct stat namespace;
	char path[32];

	snprintf(path, sizeof(path), "%d/ns/uts", pid);
	return !fstatat(proc, path, &namespace, 0) && namespace.st_ino == doomed_namespace;
}

void nodes_kill(int node)
{
	struct stat namespace;
	char path[64];

	snprintf(path, sizeof(path), NODE_FOLDER "/uts", node);
	if (stat(path, &namespace))
		return;
	doomed_namespace = namespace.st_ino;
	for (int waited = 0; waited < KILL_WAIT_MS && signal_processes(is_doomed, SIGKILL);
	     waited += KILL_STEP_MS)
		usleep(1000 * KILL_STEP_MS);
}
