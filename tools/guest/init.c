// SPDX-License-Identifier: GPL-2.0
/* Process 1 of the guest: takes a job from the host, runs it, and tells how it ended. */
#include <err.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <termios.h>
#include <time.h>
#include <unistd.h>

#include "command.h"
#include "devices.h"
#include "faults.h"
#include "forward.h"
#include "machine.h"
#include "mounts.h"
#include "net.h"
#include "nodes.h"
#include "notes.h"
#include "streams.h"
#include "tunnel.h"
#include "visit.h"

/* A process that is still there then is stuck in the kernel, or has much to write. */
#define LAST_WAIT_MS 3000
/* Each node and each forwarded connection takes some. */
#define MOST_DESCRIPTORS 1048576

static const struct job *job;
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

static void take_setting(const struct message *message)
{
	switch (message->type) {
	case MSG_EXPORT:
		mounts_add_export(message->data);
		break;
	case MSG_MOUNT:
		mounts_add(message->value, message->data);
		break;
	case MSG_FORWARD:
		forward_add(message->value);
		break;
	case MSG_RULE:
		faults_add(message->data);
		break;
	case MSG_DEVICE_SETTING:
		devices_add_setting(message->data);
		break;
	case MSG_DEVICE_NAME:
		devices_set_name(message->data);
		break;
	}
}

/* Guests share the host's /tmp, where programs name their files after their PIDs. */
static void scatter_pids(void)
{
	char last[16];

	snprintf(last, sizeof(last), "%lld", 1000000 + job->nanoseconds % 2999999);
	write_file("/proc/sys/kernel/pid_max", "4194304");
	write_file("/proc/sys/kernel/ns_last_pid", last);
}

static void prepare_machine(void)
{
	/* The RTC counts whole seconds, and make would find files from the future. */
	clock_settime(CLOCK_REALTIME, &(struct timespec){ job->seconds, job->nanoseconds });
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ MOST_DESCRIPTORS, MOST_DESCRIPTORS });
	mounts_enter(job);
	notes_open(channel);
	if (job->root_kind != ROOT_IMAGE)
		scatter_pids();
	if (job->nodes) {
		nodes_start(job, forward_listen);
		net_start(job->nodes);
	} else {
		devices_remake_lo();
		forward_listen();
	}
	tunnels_start(open_port(TUNNEL_PORT), TUNNEL_GUEST, visit_start);
	forward_start();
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

/* Our session has the kernel's threads and our own helpers. The command has left it. */
static bool was_started_by_user(pid_t pid)
{
	return pid != command && getsid(pid) != getsid(0);
}

/* It has a thread, as it sends, and the host may have stopped reading. */
static void *time_out(void *unused)
{
	notes_status();
	/* A check is spared, and finishes its report. */
	if (!signal_processes(was_started_by_user, SIGKILL) || !(job->flags & JOB_CHECK))
		kill(command, SIGKILL);
	return unused;
}

static void begin_time_out(void)
{
	start_thread(time_out, NULL);
}

static void *follow_host(void *unused)
{
	command_follow(begin_time_out);
	/* If the tool was killed, the command still runs, and main() may wait to send. */
	end_processes();
	stop_machine();
	return unused;
}

static int await_command(void)
{
	int status = 0;
	pid_t pid;

	do {
		pid = wait(&status);
	} while (pid != command && pid > 0);
	notes_end_capture();
	end_processes();
	streams_finish();
	forward_finish(LAST_WAIT_MS);
	notes_tell_capture();
	/* A check has explained each error already. */
	if (status && !(job->flags & JOB_CHECK))
		notes_explain();
	faults_tell_unused();
	if (job->flags & JOB_TELL_LOST)
		notes_lost_files(command_folder());
	return status;
}

/* The host must have read all before the machine stops, and hangs up when it has. */
static void refuse_job(void)
{
	channel_send(channel, MSG_EXITED, W_EXITCODE(EXIT_USAGE, 0), NULL, 0);
	while (channel_receive(channel))
		;
	exit(EXIT_FAILURE);
}

int main(void)
{
	pthread_t follower;

	program_invocation_short_name = "rdma-loopback";
	if (getpid() != 1)
		return visit_main();
	atexit(stop_machine);
	machine_start();
	channel = open_port(JOB_PORT);
	job = command_receive(channel, take_setting);
	if (!job)
		errx(EXIT_FAILURE, "the host sent no job");
	prepare_machine();
	if (!faults_enable())
		refuse_job();

	streams_open(job);
	if (job->flags & JOB_CAPTURE)
		notes_start_capture();
	command = command_start();
	follower = start_thread(follow_host, NULL);
	channel_send(channel, MSG_EXITED, await_command(), NULL, 0);
	pthread_join(follower, NULL);
}
