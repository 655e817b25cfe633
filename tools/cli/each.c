// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "each.h"
#include "nodes.h"
#include "proxy.h"
#include "signals.h"

/* A node's standard output is at twice its number, and its standard error follows. */
#define OUTPUTS (2 * MAX_NODES)

static struct pollfd sources[OUTPUTS + 1];
static struct line {
	char *text;
	size_t size;
} unfinished[OUTPUTS];
static pid_t processes[MAX_NODES];
static int node_count, running, first_failure;
static bool is_starting = true;
/* The signals that we have had. Whoever sent one needs no word of each death by it. */
static bool was_sent[NSIG];

/* Returns the end that the command writes to. */
static int open_output(int index)
{
	int ends[2];

	if (pipe2(ends, O_CLOEXEC))
		err(EXIT_NO_GUEST, "pipe");
	sources[index] = (struct pollfd){ .fd = ends[0], .events = POLLIN };
	return ends[1];
}

static void launch(int node, char * const *command, const sigset_t *mask)
{
	int output = open_output(2 * node), error = output;

	/* If ours are one file, the order between the two counts. */
	sources[2 * node + 1].fd = -1;
	if (!same_file(STDOUT_FILENO, STDERR_FILENO))
		error = open_output(2 * node + 1);
	processes[node] = fork();
	if (processes[node] < 0)
		err(EXIT_NO_GUEST, "cannot start the command on " NODE_NAME, node);
	if (!processes[node]) {
		if (node)
			dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
		dup2(output, STDOUT_FILENO);
		dup2(error, STDERR_FILENO);
		sigprocmask(SIG_SETMASK, mask, NULL);
		node_exec(node, command);
	}
	running++;
	close(output);
	if (error != output)
		close(error);
}

/* A line that is too long to wait for is broken. */
static void print_lines(int index, bool to_the_end)
{
	FILE *stream = index % 2 ? stderr : stdout;
	struct line *line = &unfinished[index];
	char *next = line->text, *end = next + line->size;

	while (next < end) {
		char *stop = memchr(next, '\n', end - next);

		if (!stop && !to_the_end && end - next < CHUNK_SIZE)
			break;
		fprintf(stream, NODE_NAME ": ", index / 2);
		fwrite(next, (stop ?: end) - next, 1, stream);
		fputc('\n', stream);
		next = stop ? stop + 1 : end;
	}
	line->size = end - next;
	memmove(line->text, next, line->size);
	/* A stream that is buffered by lines has met its error already. */
	if (!fflush(stream) && !ferror(stream))
		return;
	if (errno != EPIPE)
		err(EXIT_NO_GUEST, "cannot write the command's output");
	clearerr(stream);
	/* The command's next write gets SIGPIPE, as ours would have. */
	close(sources[index].fd);
	sources[index].fd = -1;
}

/* Takes what is there now, as a process that was left behind may write for ever. */
static void relay(int index, bool is_last)
{
	struct line *line = &unfinished[index];
	int waiting;

	if (sources[index].fd < 0 || ioctl(sources[index].fd, FIONREAD, &waiting))
		return;
	line->text = realloc(line->text, line->size + waiting + 1);
	if (!line->text || read(sources[index].fd, line->text + line->size, waiting) != waiting)
		err(EXIT_NO_GUEST, "cannot read the command's output");
	line->size += waiting;
	print_lines(index, is_last);
}

static void take_output(int index)
{
	bool has_ended = !(sources[index].revents & POLLIN);

	relay(index, has_ended);
	if (has_ended && sources[index].fd >= 0) {
		close(sources[index].fd);
		sources[index].fd = -1;
	}
}

/* It is told at once, as the other nodes may now wait for this one for ever. */
static void tell_failure(int node, int status)
{
	if (WIFEXITED(status))
		warnx("the command failed on " NODE_NAME ", with status %d", node,
		      WEXITSTATUS(status));
	else if (!was_sent[WTERMSIG(status)] && WTERMSIG(status) != SIGPIPE)
		warnx("the command died on " NODE_NAME ": %s", node, strsignal(WTERMSIG(status)));
}

static void reap(int node)
{
	int status;

	if (!processes[node] || waitpid(processes[node], &status, WNOHANG) <= 0)
		return;
	processes[node] = 0;
	running--;
	relay(2 * node, true);
	relay(2 * node + 1, true);
	if (status)
		tell_failure(node, status);
	first_failure = first_failure ?: status;
}

/*
 * The terminal signals our whole process group. So do the guest's init and the helpers in its
 * session, except with SIGUSR1 and SIGUSR2. That misses a command that has left the group, or
 * that had not started yet.
 */
static bool needs_passing_on(const struct signalfd_siginfo *info, pid_t command)
{
	if (is_starting || getpgid(command) != getpgrp() ||
	    info->ssi_signo == SIGUSR1 || info->ssi_signo == SIGUSR2)
		return true;
	return info->ssi_code != SI_KERNEL && getsid(info->ssi_pid) != getsid(1);
}

static void take_signal(int signals)
{
	struct signalfd_siginfo info = signals_next(signals);

	was_sent[info.ssi_signo] = true;
	/* Of several that have ended since we last looked, the signal names the first. */
	for (int node = 0; node < node_count; node++) {
		if (info.ssi_signo == SIGCHLD && processes[node] == (pid_t)info.ssi_pid)
			reap(node);
		else if (info.ssi_signo != SIGCHLD && processes[node] &&
			 needs_passing_on(&info, processes[node]))
			kill(processes[node], info.ssi_signo);
	}
	for (int node = 0; info.ssi_signo == SIGCHLD && node < node_count; node++)
		reap(node);
}

int run_on_each(int nodes, char * const *command)
{
	struct pollfd *signals = &sources[2 * nodes];
	sigset_t original;

	node_count = nodes;
	*signals = (struct pollfd){ .fd = signals_open(&original), .events = POLLIN };
	for (int node = 0; node < nodes; node++)
		launch(node, command, &original);
	signal(SIGPIPE, SIG_IGN);
	setvbuf(stderr, NULL, _IOLBF, BUFSIZ);
	while (poll(signals, 1, 0) > 0)
		take_signal(signals->fd);
	is_starting = false;

	while (running) {
		if (poll(sources, 2 * nodes + 1, -1) < 0 && errno != EINTR)
			err(EXIT_NO_GUEST, "poll");
		for (int index = 0; index < 2 * nodes; index++)
			if (sources[index].revents)
				take_output(index);
		if (signals->revents)
			take_signal(signals->fd);
	}
	return first_failure;
}
