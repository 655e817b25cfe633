// SPDX-License-Identifier: GPL-2.0
/* The static tool's end of examine.c. */
#include <err.h>
#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../cli/bundle.h"
#include "../cli/examine.h"
#include "../guest/words.h"

/* The dynamic loader's, after it has named what is missing. */
#define EXIT_NO_LIBRARY 127

int examine_machine(void)
{
	struct words command = {};
	int status;
	pid_t pid;

	words_add(&command, "%s/bin/examine", bundle_own_path());
	signal(SIGCHLD, SIG_DFL);
	errno = posix_spawn(&pid, command.items[0], NULL, NULL, command.items, environ);
	if (errno || waitpid(pid, &status, 0) < 0)
		err(EXIT_FAILURE, "cannot run %s", command.items[0]);
	if (status == W_EXITCODE(EXIT_NO_LIBRARY, 0))
		warnx("install ibverbs-providers and rdmacm-utils, or with dnf librdmacm-utils");
	return status ? EXIT_FAILURE : EXIT_SUCCESS;
}
