// SPDX-License-Identifier: GPL-2.0
/* The static tool's end of examine.c. */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../cli/bundle.h"
#include "../cli/examine.h"
#include "../cli/measure.h"
#include "../guest/words.h"

/* The dynamic loader's, after it has named what is missing. */
#define EXIT_NO_LIBRARY 127

/* @arguments ends with NULL. Returns whether the program has succeeded. */
static bool call(char * const *arguments, int output)
{
	posix_spawn_file_actions_t actions;
	struct words command = {};
	int status;
	pid_t pid;

	words_add(&command, "%s/bin/examine", bundle_own_path());
	words_add_all(&command, arguments);
	signal(SIGCHLD, SIG_DFL);
	posix_spawn_file_actions_init(&actions);
	if (output != STDOUT_FILENO)
		posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
	errno = posix_spawn(&pid, command.items[0], &actions, NULL, command.items, environ);
	if (errno || waitpid(pid, &status, 0) < 0)
		err(EXIT_FAILURE, "cannot run %s", command.items[0]);
	if (status == W_EXITCODE(EXIT_NO_LIBRARY, 0))
		warnx("install ibverbs-providers and rdmacm-utils, or with dnf librdmacm-utils");
	return !status;
}

int examine_machine(void)
{
	return call(NULL, STDOUT_FILENO) ? EXIT_SUCCESS : EXIT_FAILURE;
}

/* The result fits into the pipe. */
void measure_device(const char *device, struct measurement *result)
{
	int ends[2];

	if (pipe2(ends, O_CLOEXEC))
		err(EXIT_FAILURE, "pipe");
	if (!call((char *[]){ "measure", (char *)device, NULL }, ends[1]))
		exit(EXIT_FAILURE);
	close(ends[1]);
	if (read(ends[0], result, sizeof(*result)) != sizeof(*result))
		errx(EXIT_FAILURE, "the bundle's bin/examine is not this tool's");
	close(ends[0]);
}
