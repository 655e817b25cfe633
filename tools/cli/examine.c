// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>
#include <infiniband/verbs.h>

#include "../guest/channel.h"
#include "examine.h"
#include "localhost.h"

#define NODES "/dev/infiniband/"
#define FIX "\n        fix:       "
#define OR  "\n        or:        "
#define USE_GUEST "use a guest: rdma-loopback run -- rdma-loopback doctor"

enum verdict { OK, LIMITED, FAILED };

static bool failed;

/* Returns whether what builds on @topic is worth a try. */
static bool report(enum verdict verdict, const char *topic, const char *format, ...)
{
	static const char * const words[] = { "ok", "limited", "FAILED" };
	va_list args;

	printf("%-8s%-11s", words[verdict], topic);
	va_start(args, format);
	vprintf(format, args);
	va_end(args);
	putchar('\n');
	failed |= verdict == FAILED;
	return verdict != FAILED;
}

/* In a container, /etc would tell of the image and not of the host. */
static bool kernel_is_from(const char *distribution)
{
	return strstr(first_line("/proc/sys/kernel/version"), distribution);
}

static const char *way_to_patched_core(void)
{
	if (kernel_is_from("Debian") || kernel_is_from("Ubuntu"))
		return "install rdma-loopback-core-dkms, and reboot";
	return "install the rdma_cm.ko of 'make core KSRC=<this kernel's source>', and reboot";
}

/* Secure Boot locks the kernel down, and it then loads only signed modules. */
static bool needs_signature(void)
{
	const char *lockdown = first_line("/sys/kernel/security/lockdown");

	return *lockdown && !strstr(lockdown, "[none]");
}

static bool report_no_module(void)
{
	if (!access("/sys/module/mlx_compat/holders/ib_core", F_OK))
		return report(FAILED, "module",
			      "rdma_loopback cannot load on the RDMA core of MLNX_OFED or DOCA" FIX
			      "remove that stack, and reboot" OR USE_GUEST);
	if (!needs_signature())
		return report(FAILED, "module", "rdma_loopback is not loaded" FIX
			      "sudo modprobe rdma_loopback" OR USE_GUEST);
	return report(FAILED, "module", "rdma_loopback is not loaded, and must be signed" FIX
		      "sudo modprobe rdma_loopback" OR
		      "if DKMS's key is rejected: sudo mokutil --import %s, and reboot" OR
		      USE_GUEST,
		      kernel_is_from("Ubuntu") ? "/var/lib/shim-signed/mok/MOK.der" :
						 "/var/lib/dkms/mok.pub");
}

/* @nodes gets the folders in sysfs of our devices' nodes. */
static bool check_module(glob_t *nodes)
{
	if (!module_is_loaded())
		return report_no_module();
	if (access("/sys/module/ib_uverbs", F_OK) || access("/sys/class/misc/rdma_cm", F_OK))
		return report(FAILED, "module", "the interfaces for programs are not loaded" FIX
			      "sudo modprobe -a ib_uverbs rdma_ucm");

	glob("/sys/class/infiniband_verbs/uverbs*", 0, NULL, nodes);
	for (size_t i = 0; i < nodes->gl_pathc; i++)
		if (device_is_ours(first_line("%s/ibdev", nodes->gl_pathv[i])))
			return report(OK, "module", "rdma_loopback is loaded");
	return report(FAILED, "module", "rdma_loopback is loaded, but has no device here" FIX
		      "sudo rdma link add lo type loopback netdev lo");
}

/* Only an open() shows what a container's cgroup forbids. */
static bool node_opens(const char *name)
{
	struct stat node = {};
	char path[128];
	int fd;

	snprintf(path, sizeof(path), NODES "%s", name);
	if (stat(path, &node))
		return report(FAILED, "nodes", "%s is missing" FIX
			      "start the container with -v /dev/infiniband:/dev/infiniband", path);
	fd = open(path, O_RDWR | O_CLOEXEC);
	if (fd >= 0)
		return !close(fd);
	if (errno == EPERM)
		return report(FAILED, "nodes", "the cgroup forbids %s" FIX
			      "start the container with --device-cgroup-rule 'c %u:%u rw'", path,
			      major(node.st_rdev), minor(node.st_rdev));
	return report(FAILED, "nodes", "%s: %m" FIX "sudo chmod a+rw %s", path, path);
}

static bool check_nodes(const glob_t *nodes)
{
	for (size_t i = 0; i < nodes->gl_pathc; i++) {
		const char *folder = nodes->gl_pathv[i];

		if (device_is_ours(first_line("%s/ibdev", folder)) && !node_opens(basename(folder)))
			return false;
	}
	return node_opens("rdma_cm") && report(OK, "nodes", "this user can open " NODES "*");
}

/* The path of the library that has @function, or nothing. It lasts until the next call. */
static const char *library_of(void *function)
{
	char **where = backtrace_symbols(&function, 1);
	static char path[PATH_MAX];

	*path = 0;
	if (where) {
		(*where)[strcspn(*where, "(")] = 0;
		snprintf(path, sizeof(path), "%s", *where);
	}
	free(where);
	return path;
}

/* The release of rdma-core is in the file's name, as in libibverbs.so.1.14.56.1. Else 0. */
static int rdma_core_release(void)
{
	char path[PATH_MAX], *number = NULL;
	int release = 0;

	if (realpath(library_of(ibv_get_device_name), path))
		number = strstr(path, ".so.1.");
	number = number ? strchr(number + strlen(".so.1."), '.') : NULL;
	while (number && isdigit(*++number) && release < 1000)
		release = 10 * release + *number - '0';
	return release;
}

static void report_rxes_faults(void)
{
	int release = rdma_core_release();

	if (release > 63 || strstr(library_of(ibv_open_device), LIBRARY_STEM))
		return;
	report(LIMITED, "rdma-core", "rxe's provider %s ibv_wr_set_inline_data_list()'s data%s" FIX
	       "install our provider, or use rdma-loopback run or check, which mend it",
	       release ? "loses" : "may lose",
	       release > 54 ? "" : ", and gives phantom completions after ibv_next_poll()");
}

/* Says which file has @device's verbs. */
static bool report_provider(struct ibv_device *device)
{
	struct ibv_context *context = ibv_open_device(device);
	const char *library;

	if (!context)
		return report(FAILED, "provider", "%s cannot be opened: %m" FIX
			      "see that the rdma cgroup's rdma.max has room", device->name);
	/* A check's library leaves this one to the provider. */
	library = library_of(verbs_get_ctx(context)->query_device_ex);
	if (strstr(library, "/libloopback-")) {
		report(OK, "provider", "libibverbs drives the devices by our own provider, %s",
		       library);
	} else {
		report(OK, "provider", "libibverbs drives the devices by rxe's provider");
		report_rxes_faults();
	}
	ibv_close_device(context);
	return true;
}

static bool check_provider(void)
{
	struct ibv_device **devices = ibv_get_device_list(NULL);
	bool found = false, works = false;

	for (int i = 0; devices && devices[i] && !found; i++) {
		found = device_is_ours(ibv_get_device_name(devices[i]));
		works = found && report_provider(devices[i]);
	}
	if (devices)
		ibv_free_device_list(devices);
	if (found)
		return works;
	return report(FAILED, "provider", "libibverbs has no provider for the devices" FIX "%s",
		      *first_line("/etc/debian_version") ? "sudo apt install ibverbs-providers" :
		      "install rdma-core's providers; on Fedora and RHEL, they are in libibverbs");
}

/* Only CAP_IPC_LOCK on the host lifts the limit, and a try is the way to tell. */
static bool can_lock(size_t size)
{
	void *memory = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	bool locked = memory != MAP_FAILED && !mlock2(memory, size, MLOCK_ONFAULT);

	if (memory != MAP_FAILED)
		munmap(memory, size);
	return locked;
}

static void check_memlock(void)
{
	size_t all = (size_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
	struct rlimit limit;

	getrlimit(RLIMIT_MEMLOCK, &limit);
	if (limit.rlim_cur >= all || can_lock(all))
		report(OK, "memlock", "a program can register any amount of memory");
	else
		report(limit.rlim_cur ? LIMITED : FAILED, "memlock",
		       "a program can register only %llu KiB" FIX "%s",
		       (unsigned long long)limit.rlim_cur >> 10,
		       netns_is_initial() ? "sudo prlimit --pid $$ --memlock=unlimited" :
					    "start the container with --ulimit memlock=-1");
}

static bool check_namespace(const struct localhost *localhost)
{
	struct stat self = {};

	if (!netns_lo_is_up())
		return report(FAILED, "namespace", "its lo is down" FIX "sudo ip link set lo up");
	if (netns_is_initial())
		return report(OK, "namespace", "this is the host's");
	if (localhost->works)
		return report(OK, "namespace", "it is attached");
	/* Our own PID may mean nothing to the host. */
	stat("/proc/self/ns/net", &self);
	return report(FAILED, "namespace", "it is not attached (%s)" FIX
		      "on the host, sudo rdma-loopback attach $(sudo lsns -no PID %lu | head -n 1)",
		      localhost->failure, self.st_ino);
}

static void check_localhost(const struct localhost *localhost)
{
	const char *device = localhost->device;

	if (*device && !device_is_ours(device))
		report(FAILED, "127.0.0.1", "%s has it, as the oldest device" FIX "%s", device,
		       way_to_patched_core());
	else if (!localhost->works)
		report(FAILED, "127.0.0.1", "rdma_cm does not work (%s)" FIX
		       "sudo rmmod rdma_loopback && sudo modprobe rdma_loopback companion=1",
		       localhost->failure);
	else if (localhost->iwarp)
		report(LIMITED, "127.0.0.1", "%s has it, over iWARP, which is unlike RoCE" FIX "%s",
		       device, way_to_patched_core());
	else
		report(OK, "127.0.0.1", "%s has it, over RoCE", device);
}

int examine_machine(void)
{
	glob_t nodes = {};
	bool usable;

	usable = check_module(&nodes) && check_nodes(&nodes) && check_provider();
	globfree(&nodes);
	check_memlock();
	if (usable) {
		struct localhost localhost = localhost_try();

		if (check_namespace(&localhost))
			check_localhost(&localhost);
	}
	return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
