// SPDX-License-Identifier: GPL-2.0
/*
 * enter NODE STACK-LIMIT COMMAND...: the part of "rdma-loopback exec" that needs privilege.
 * init makes a copy that is set-user-ID root, which exists only in the guest.
 *
 * The command takes this process's place. So it keeps the caller's descriptors, terminal and
 * process group, and is a descendant of any check that the caller is under.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "../guest/cluster.h"
#include "../guest/words.h"

/* For a program like this, the C library hides LD_LIBRARY_PATH, TMPDIR and more. */
static char **original_variables(void)
{
	FILE *file = fopen("/proc/self/environ", "re");
	struct words variables = {};
	char *variable = NULL;
	size_t size;

	if (!file)
		err(EXIT_NO_GUEST, "/proc/self/environ");
	while (getdelim(&variable, &size, '\0', file) > 0)
		words_add(&variables, "%s", variable);
	fclose(file);
	return variables.items;
}

static void join(int node)
{
	static const char * const kinds[] = { NODE_NAMESPACES };
	char path[64];

	for (size_t i = 0; i < sizeof(kinds) / sizeof(*kinds); i++) {
		snprintf(path, sizeof(path), NODE_FOLDER "/%s", node, kinds[i]);
		if (setns(open(path, O_RDONLY | O_CLOEXEC), 0))
			err(EXIT_NO_GUEST, "cannot enter " NODE_NAME, node);
	}
}

/* The kernel has lowered it to 8 MB, as for any set-user-ID program. */
static void restore_stack_limit(const char *soft)
{
	struct rlimit limit;

	getrlimit(RLIMIT_STACK, &limit);
	limit.rlim_cur = strtoull(soft, NULL, 10);
	if (setrlimit(RLIMIT_STACK, &limit))
		err(EXIT_NO_GUEST, "cannot restore the limit on the stack");
}

int main(int argc, char **argv)
{
	char folder[PATH_MAX], **variables;

	program_invocation_short_name = "rdma-loopback";
	if (argc < 4)
		errx(EXIT_USAGE, "use 'rdma-loopback exec'");
	if (geteuid())
		errx(EXIT_NO_GUEST,
		     "exec cannot work under a debugger, or in a sandbox that forbids new privileges: start that on the node");
	if (!getcwd(folder, sizeof(folder)))
		err(EXIT_NO_GUEST, "cannot find the current folder");
	variables = original_variables();
	join(atoi(argv[1]));
	if (setuid(getuid()))
		err(EXIT_NO_GUEST, "setuid");

	restore_stack_limit(argv[2]);
	if (chdir(folder))
		err(EXIT_NO_GUEST, NODE_NAME " has no folder %s", atoi(argv[1]), folder);
	environ = variables;
	execvp(argv[3], argv + 3);
	cannot_run(argv[3]);
}
