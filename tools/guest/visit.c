// SPDX-License-Identifier: GPL-2.0
#include <signal.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "command.h"
#include "streams.h"
#include "tunnel.h"
#include "visit.h"

#define CHANNEL 3

static pid_t command;
static atomic_bool has_ended;

/* Not by fork() alone, as the state of init's own job would come along. */
int visit_start(__u32 target)
{
	posix_spawn_file_actions_t actions;
	int ends[2];

	if (target != TUNNEL_TO_VISIT || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return -1;
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, ends[1], CHANNEL);
	posix_spawn_file_actions_addclosefrom_np(&actions, CHANNEL + 1);
	/* If this fails, the visitor finds its channel closed. */
	posix_spawn(NULL, "/proc/self/exe", &actions, NULL, (char *[]){ "visit", NULL }, environ);
	posix_spawn_file_actions_destroy(&actions);
	close(ends[1]);
	return ends[0];
}

static void kill_command(void)
{
	kill(-command, SIGKILL);
}

static void *follow_visitor(void *unused)
{
	command_follow(kill_command);
	/* The visitor has been killed, and a local command would have been. */
	if (!has_ended)
		kill_command();
	return unused;
}

static void do_nothing(int number)
{
	(void)number;
}

int visit_main(void)
{
	const struct job *job = command_receive(CHANNEL, NULL);
	int status;

	if (!job)
		return EXIT_FAILURE;
	streams_open(job);
	/* The command need not read all its input. Unlike SIG_IGN, a handler ends at exec(). */
	signal(SIGPIPE, do_nothing);
	command = command_start();
	start_thread(follow_visitor, NULL);
	if (waitpid(command, &status, 0) < 0)
		return EXIT_FAILURE;
	has_ended = true;
	streams_finish();
	return !channel_send(CHANNEL, MSG_EXITED, status, NULL, 0);
}
