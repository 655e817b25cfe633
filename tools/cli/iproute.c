// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <errno.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "iproute.h"

bool iproute_words(char **words)
{
	int status;
	pid_t pid;

	errno = posix_spawnp(&pid, words[0], NULL, NULL, words, environ);
	if (errno)
		err(EXIT_FAILURE, "cannot run %s, of the package iproute2", words[0]);
	return waitpid(pid, &status, 0) == pid && !status;
}
