// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <grp.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>
#include <linux/capability.h>

#include "command.h"
#include "machine.h"
#include "streams.h"
#include "words.h"

static struct words arguments, variables;
static char *folder;
static gid_t groups[NGROUPS_MAX];
static size_t group_count;
static struct job job;
static pid_t command;
static int channel;

const struct job *command_receive(int to_host, void (*other)(const struct message *message))
{
	struct message *message;

	channel = to_host;
	while ((message = channel_receive(channel))) {
		switch (message->type) {
		case MSG_ARGUMENT:
			words_add(&arguments, "%s", message->data);
			break;
		case MSG_VARIABLE:
			words_add(&variables, "%s", message->data);
			break;
		case MSG_FOLDER:
			folder = strdup(message->data);
			break;
		case MSG_GROUP:
			groups[group_count++] = message->value;
			break;
		case MSG_START:
			memcpy(&job, message->data, sizeof(job));
			free(message);
			return &job;
		default:
			if (other)
				other(message);
		}
		free(message);
	}
	return NULL;
}

const char *command_folder(void)
{
	return folder;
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

static void enter_folder(void)
{
	if (!chdir(folder))
		return;
	/* With --files, the guest need not have the folder that a visitor is in. */
	if (!(job.flags & JOB_VISIT) || chdir("/"))
		err(EXIT_NO_GUEST, "%s", folder);
	warnx("the guest has no folder %s, so the command starts in /", folder);
}

static void become_command(void)
{
	setsid();
	streams_adopt(&job);
	take_limits();
	umask(job.umask);
	enter_folder();
	if (setgroups(group_count, groups) || setgid(job.gid) || setuid(job.uid))
		err(EXIT_NO_GUEST, "cannot become user %u", job.uid);

	environ = variables.items;
	execvp(arguments.items[0], arguments.items);
	cannot_run(arguments.items[0]);
}

pid_t command_start(void)
{
	command = fork();
	if (command < 0)
		err(EXIT_FAILURE, "fork");
	if (!command)
		become_command();
	streams_start(channel);
	return command;
}

static bool follows_command(pid_t pid)
{
	return pid != command && getpgid(pid) == command;
}

/* A check would pass the signal on, and so its command would get it twice. */
static void signal_group(int number)
{
	bool sent = job.flags & JOB_CHECK ? signal_processes(follows_command, number) :
					    !kill(-command, number);

	/* If there is no other, it has only just begun. */
	if (!sent)
		kill(command, number);
}

void command_follow(void (*time_is_up)(void))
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
			time_is_up();
			break;
		}
		free(message);
	}
}
