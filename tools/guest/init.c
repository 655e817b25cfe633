// SPDX-License-Identifier: GPL-2.0
/* Process 1 of the guest: takes a job from the host, runs it, and tells how it ended. */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <grp.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <termios.h>
#include <time.h>
#include <unistd.h>
#include <linux/capability.h>

#include "channel.h"
#include "machine.h"
#include "streams.h"
#include "words.h"

static struct words arguments, variables, shares;
static gid_t groups[NGROUPS_MAX];
static size_t group_count;
static struct job job;
static pid_t command;
static int channel;

/* An orderly shutdown could wait for a server that the command has taken with it. */
static void stop_machine(void)
{
	if (getpid() != 1)
		return;
	tcdrain(STDERR_FILENO);
	write_file("/proc/sysrq-trigger", "b");
}

/* The port is found some time after its driver starts. */
static void open_channel(void)
{
	glob_t port;

	while (glob("/dev/vport*", 0, NULL, &port))
		usleep(10000);
	channel = open(port.gl_pathv[0], O_RDWR);
	/* A write waits until the host's end is known to be open; a read would not. */
	if (channel < 0 || !channel_send(channel, MSG_READY, 0, NULL, 0))
		err(EXIT_FAILURE, "%s", port.gl_pathv[0]);
	globfree(&port);
}

static void receive_job(void)
{
	struct message *message;

	while ((message = channel_receive(channel))) {
		switch (message->type) {
		case MSG_ARGUMENT:
			words_add(&arguments, "%s", message->data);
			break;
		case MSG_VARIABLE:
			words_add(&variables, "%s", message->data);
			break;
		case MSG_SHARE:
			words_add(&shares, "%s", message->data);
			break;
		case MSG_GROUP:
			groups[group_count++] = message->value;
			break;
		case MSG_START:
			memcpy(&job, message->data, sizeof(job));
			return;
		}
		free(message);
	}
	errx(EXIT_FAILURE, "the host sent no job");
}

static void take_limits(void)
{
	for (int i = 0; i < JOB_LIMITS; i++) {
		struct rlimit limit = { job.limits[i].soft, job.limits[i].hard };

		/* The host's limit can be above the guest's ceiling. */
		if (job.limits[i].resource == RLIMIT_NOFILE && limit.rlim_max > 1 << 20)
			write_file("/proc/sys/fs/nr_open", "2147483584");
		if (setrlimit(job.limits[i].resource, &limit))
			err(EXIT_NO_GUEST, "cannot set a resource limit");
		/* In a container the caller is often root, whom the limit would not bind. */
		if (job.limits[i].resource == RLIMIT_MEMLOCK && limit.rlim_cur != RLIM_INFINITY)
			prctl(PR_CAPBSET_DROP, CAP_IPC_LOCK);
	}
}

static void become_command(void)
{
	setsid();
	streams_adopt(&job);
	take_limits();
	umask(job.umask);
	if (chdir(shares.items[0]))
		err(EXIT_NO_GUEST, "%s", shares.items[0]);
	if (setgroups(group_count, groups) || setgid(job.gid) || setuid(job.uid))
		err(EXIT_NO_GUEST, "cannot become user %u", job.uid);

	environ = variables.items;
	execvp(arguments.items[0], arguments.items);
	err(errno == ENOENT ? 127 : 126, "cannot run %s", arguments.items[0]);
}

/* A check would pass the signal on, and so its command would get it twice. */
static void signal_group(int number)
{
	bool sent = false;
	glob_t tasks;

	if (!(job.flags & JOB_CHECK)) {
		sent = !kill(-command, number);
	} else if (!glob("/proc/[0-9]*", 0, NULL, &tasks)) {
		for (size_t i = 0; i < tasks.gl_pathc; i++) {
			pid_t pid = atoi(tasks.gl_pathv[i] + strlen("/proc/"));

			if (pid != command && getpgid(pid) == command)
				sent |= !kill(pid, number);
		}
		globfree(&tasks);
	}
	/* It has only just begun. */
	if (!sent)
		kill(command, number);
}

static void *follow_host(void *unused)
{
	struct message *message;

	while ((message = channel_receive(channel))) {
		switch (message->type) {
		case MSG_INPUT:
			streams_feed(message);
			continue;
		case MSG_SIGNAL:
			kill(command, message->value);
			break;
		case MSG_SIGNAL_GROUP:
			signal_group(message->value);
			break;
		case MSG_RESIZE:
			streams_resize((void *)message->data);
			break;
		case MSG_CLOSE:
			streams_close(message->value);
			break;
		}
		free(message);
	}
	return unused;
}

/* A record is "LEVEL,...;TEXT\n", and the driver's sentences are at the debug level. */
static void explain(int log)
{
	char record[8192], *text;
	ssize_t size;

	/* EPIPE: the oldest records have been overwritten. */
	while ((size = read(log, record, sizeof(record) - 1)) > 0 || errno == EPIPE) {
		record[size > 0 ? size : 0] = '\0';
		text = strchr(record, ';');
		if (text++ && !strncmp(record, "7,", 2) &&
		    (strstr(text, ": QP ") || strstr(text, ": CQ ") || strstr(text, ": refused: ")))
			channel_send(channel, MSG_EXPLAIN, 0, text, strcspn(text, "\n"));
	}
}

static void save_shares(void)
{
	for (size_t i = 0; i < shares.count; i++) {
		int fd = open(shares.items[i], O_RDONLY);

		if (fd >= 0 && syncfs(fd))
			err(EXIT_FAILURE, "cannot write to %s", shares.items[i]);
	}
}

int main(void)
{
	pthread_t follower;
	int log, status;

	program_invocation_short_name = "rdma-loopback";
	atexit(stop_machine);
	machine_start();
	open_channel();
	receive_job();
	/* The RTC counts whole seconds, and make would find files from the future. */
	clock_settime(CLOCK_REALTIME, &(struct timespec){ job.seconds, job.nanoseconds });
	machine_mount(job.flags & JOB_IMAGE, shares.items);
	log = open("/dev/kmsg", O_RDONLY | O_NONBLOCK);

	streams_open(&job);
	command = fork();
	if (command < 0)
		err(EXIT_FAILURE, "fork");
	if (!command)
		become_command();
	streams_start(channel);
	errno = pthread_create(&follower, NULL, follow_host, NULL);
	if (errno)
		err(EXIT_FAILURE, "cannot start a thread");

	while (wait(&status) != command)
		;
	kill(-1, SIGKILL);
	streams_finish();
	/* A check has explained each error already. */
	if (status && !(job.flags & JOB_CHECK))
		explain(log);
	save_shares();
	channel_send(channel, MSG_EXITED, status, NULL, 0);
	pthread_join(follower, NULL);
}
