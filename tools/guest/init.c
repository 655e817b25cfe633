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
#include "mounts.h"
#include "notes.h"
#include "streams.h"
#include "words.h"

/* A process that is still there then is stuck in the kernel, or has much to write. */
#define LAST_WAIT_MS 3000

static struct words arguments, variables;
static char *folder;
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
		case MSG_EXPORT:
			mounts_add_export(message->data);
			break;
		case MSG_MOUNT:
			mounts_add(message->value, message->data);
			break;
		case MSG_FOLDER:
			folder = strdup(message->data);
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

/* Guests share the host's /tmp, where programs name their files after their PIDs. */
static void scatter_pids(void)
{
	char last[16];

	snprintf(last, sizeof(last), "%lld", 1000000 + job.nanoseconds % 2999999);
	write_file("/proc/sys/kernel/pid_max", "4194304");
	write_file("/proc/sys/kernel/ns_last_pid", last);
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
	if (chdir(folder))
		err(EXIT_NO_GUEST, "%s", folder);
	if (setgroups(group_count, groups) || setgid(job.gid) || setuid(job.uid))
		err(EXIT_NO_GUEST, "cannot become user %u", job.uid);

	environ = variables.items;
	execvp(arguments.items[0], arguments.items);
	err(errno == ENOENT ? 127 : 126, "cannot run %s", arguments.items[0]);
}

static bool in_commands_group(pid_t pid)
{
	return getpgid(pid) == command;
}

/* Our session has the kernel's threads and our own helpers. The command has left it. */
static bool in_another_session(pid_t pid)
{
	return getsid(pid) != getsid(0);
}

/* To each process that is @chosen, but not to the command. Returns whether there were any. */
static bool signal_others(bool (*chosen)(pid_t pid), int number)
{
	bool sent = false;
	glob_t tasks;

	if (glob("/proc/[0-9]*", 0, NULL, &tasks))
		return false;
	for (size_t i = 0; i < tasks.gl_pathc; i++) {
		pid_t pid = atoi(tasks.gl_pathv[i] + strlen("/proc/"));

		if (pid != command && chosen(pid))
			sent |= !kill(pid, number);
	}
	globfree(&tasks);
	return sent;
}

/* A check would pass the signal on, and so its command would get it twice. */
static void signal_group(int number)
{
	bool sent = job.flags & JOB_CHECK ? signal_others(in_commands_group, number) :
					    !kill(-command, number);

	/* If there is no other, it has only just begun. */
	if (!sent)
		kill(command, number);
}

/* The last unmapping of a file writes its pages to the host. */
static void kill_and_reap(void)
{
	kill(-1, SIGKILL);
	for (int waited = 0; waited < LAST_WAIT_MS; waited++) {
		pid_t pid;

		do {
			pid = waitpid(-1, NULL, WNOHANG);
		} while (pid > 0);
		if (pid < 0)
			return;
		usleep(1000);
	}
	mounts_save();
}

static void end_processes(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, kill_and_reap);
}

/* It has a thread, as it sends, and the host may have stopped reading. */
static void *time_out(void *unused)
{
	notes_status();
	/* A check is spared, and finishes its report. */
	if (!signal_others(in_another_session, SIGKILL) || !(job.flags & JOB_CHECK))
		kill(command, SIGKILL);
	return unused;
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
		case MSG_TIME_IS_UP:
			start_thread(time_out, NULL);
			break;
		}
		free(message);
	}
	/* If the tool was killed, the command still runs, and main() may wait to send. */
	end_processes();
	stop_machine();
	return unused;
}

int main(void)
{
	pthread_t follower;
	int status = 0;
	pid_t pid;

	program_invocation_short_name = "rdma-loopback";
	atexit(stop_machine);
	machine_start();
	open_channel();
	receive_job();
	/* The RTC counts whole seconds, and make would find files from the future. */
	clock_settime(CLOCK_REALTIME, &(struct timespec){ job.seconds, job.nanoseconds });
	mounts_enter(&job);
	notes_open(channel);
	if (job.root_kind != ROOT_IMAGE)
		scatter_pids();

	streams_open(&job);
	if (job.flags & JOB_CAPTURE)
		notes_start_capture();
	command = fork();
	if (command < 0)
		err(EXIT_FAILURE, "fork");
	if (!command)
		become_command();
	streams_start(channel);
	follower = start_thread(follow_host, NULL);

	do {
		pid = wait(&status);
	} while (pid != command && pid > 0);
	notes_end_capture();
	end_processes();
	streams_finish();
	notes_tell_capture();
	/* A check has explained each error already. */
	if (status && !(job.flags & JOB_CHECK))
		notes_explain();
	if (job.flags & JOB_TELL_LOST)
		notes_lost_files(folder);
	channel_send(channel, MSG_EXITED, status, NULL, 0);
	pthread_join(follower, NULL);
}
