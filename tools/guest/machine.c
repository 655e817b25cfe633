// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <net/if.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "channel.h"
#include "machine.h"
#include "settings.h"

void write_file(const char *path, const char *text)
{
	if (!try_write_file(path, text))
		err(EXIT_FAILURE, "%s", path);
}

bool signal_processes(bool (*chosen)(pid_t pid), int number)
{
	bool sent = false;
	glob_t tasks;

	if (glob("/proc/[0-9]*", 0, NULL, &tasks))
		return false;
	for (size_t i = 0; i < tasks.gl_pathc; i++) {
		pid_t pid = atoi(tasks.gl_pathv[i] + strlen("/proc/"));

		if (chosen(pid))
			sent |= !kill(pid, number);
	}
	globfree(&tasks);
	return sent;
}

void make_folders(const char *path)
{
	for (const char *end = path; *end;) {
		char *parent;

		end = strchrnul(end + 1, '/');
		parent = strndup(path, end - path);
		mkdir(parent, 0755);
		free(parent);
	}
}

void mount_at(const char *path, const char *source, const char *type, unsigned long flags,
	      const char *options)
{
	if (!mount(source, path, type, flags, options))
		return;
	make_folders(path);
	if (mount(source, path, type, flags, options))
		err(EXIT_FAILURE, "cannot mount %s on %s", source, path);
}

void load_module(const char *path, const char *parameters)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);

	/* ENODEV: it is made for another processor. */
	if (fd < 0 || (syscall(SYS_finit_module, fd, parameters, 0) && errno != ENODEV))
		err(EXIT_FAILURE, "cannot load %s", path);
	close(fd);
}

/* Each line of the list has a file and its parameters. */
static void load_modules(void)
{
	FILE *list = fopen("/modules/list", "re");
	char line[256];

	if (!list || chdir("/modules"))
		err(EXIT_FAILURE, "/modules/list");
	while (fgets(line, sizeof(line), list)) {
		char *parameters = line, *name = strsep(&parameters, "\n ");

		load_module(name, parameters);
	}
	fclose(list);
}

static void start_cpus(void)
{
	glob_t cpus;

	if (glob("/sys/devices/system/cpu/cpu[1-9]*/online", 0, NULL, &cpus))
		return;
	for (size_t i = 0; i < cpus.gl_pathc; i++)
		write_file(cpus.gl_pathv[i], "1");
	globfree(&cpus);
}

void bring_up(const char *netdev)
{
	int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	struct ifreq request = {};

	snprintf(request.ifr_name, sizeof(request.ifr_name), "%s", netdev);
	if (ioctl(fd, SIOCGIFFLAGS, &request))
		err(EXIT_FAILURE, "%s", netdev);
	request.ifr_flags |= IFF_UP;
	if (ioctl(fd, SIOCSIFFLAGS, &request))
		err(EXIT_FAILURE, "cannot bring %s up", netdev);
	close(fd);
}

void mount_below_sys(void)
{
	mount_at("/sys/fs/cgroup", "none", "cgroup2", 0, NULL);
	mount_at("/sys/kernel/config", "none", "configfs", 0, NULL);
	mount_at("/sys/kernel/debug", "none", "debugfs", 0, NULL);
	mount_at("/sys/kernel/tracing", "none", "tracefs", 0, NULL);
}

/* A port is found some time after its driver starts. */
int open_port(int number)
{
	char pattern[32];
	glob_t found;
	int port;

	snprintf(pattern, sizeof(pattern), "/dev/vport*p%d", number);
	while (glob(pattern, 0, NULL, &found))
		usleep(10000);
	port = open(found.gl_pathv[0], O_RDWR | O_CLOEXEC);
	/* A write waits until the host's end is known to be open; a read would not. */
	if (port < 0 || !channel_write(port, MSG_READY, 0, NULL, 0))
		err(EXIT_FAILURE, "%s", found.gl_pathv[0]);
	globfree(&found);
	return port;
}

static void mount_kernel_files(void)
{
	static const char *const links[][2] = {
		{ "/proc/self/fd", "/dev/fd" }, { "fd/0", "/dev/stdin" },
		{ "fd/1", "/dev/stdout" }, { "fd/2", "/dev/stderr" },
	};

	for (size_t i = 0; i < sizeof(links) / sizeof(*links); i++)
		if (symlink(links[i][0], links[i][1]))
			err(EXIT_FAILURE, "%s", links[i][1]);
	mount_at("/dev/pts", "none", "devpts", 0, "ptmxmode=666");
	mount_at("/dev/shm", "none", "tmpfs", 0, NULL);
	mount_below_sys();
}

void machine_start(void)
{
	mount_at("/dev", "dev", "devtmpfs", 0, NULL);
	mount_at("/proc", "proc", "proc", 0, NULL);
	mount_at("/sys", "sys", "sysfs", 0, NULL);
	bring_up("lo");
	/* The host's own name would resolve to an address that the guest lacks. */
	write_file("/proc/sys/kernel/hostname", "localhost");
	/* In this order: see retranslate/. */
	load_modules();
	start_cpus();
	mount_kernel_files();
}
