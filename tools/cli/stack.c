// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "node.h"
#include "stack.h"

/* Returns addr2line's output, which is empty if it is not installed. */
static FILE *look_up(char *file, char *address, pid_t *pid)
{
	char *const argv[] = { "addr2line", "-Cfip", "-e", file, "--", address, NULL };
	posix_spawn_file_actions_t actions;
	int ends[2];

	if (pipe2(ends, O_CLOEXEC))
		return NULL;
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
	posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
	if (posix_spawnp(pid, argv[0], &actions, NULL, argv, environ))
		*pid = 0;
	posix_spawn_file_actions_destroy(&actions);
	close(ends[1]);
	return fdopen(ends[0], "r");
}

static void add_call(struct json_object *calls, char *text)
{
	json_object_array_add(calls, json_object_new_string(printable(text)));
}

/* A frame gives a line for each call that is inlined in it, or else itself. */
static void add_frame(struct json_object *calls, char *frame)
{
	size_t before = json_object_array_length(calls);
	char *plus = strrchr(frame, '+'), line[1024];
	FILE *lines = NULL;
	struct stat file;
	pid_t pid = 0;

	if (!plus)
		return;
	*plus = 0;
	/* The checked process has chosen the name, and a pipe would never end. */
	if (!stat(frame, &file) && S_ISREG(file.st_mode) && !strncmp(plus + 1, "0x", 2))
		lines = look_up(frame, plus + 1, &pid);
	*plus = '+';

	while (lines && fgets(line, sizeof(line), lines)) {
		line[strcspn(line, "\n")] = 0;
		if (!strstr(line, "??:") && !strstr(line, ":?"))
			add_call(calls, line + strspn(line, " "));
	}
	if (lines)
		fclose(lines);
	if (pid)
		waitpid(pid, NULL, 0);
	if (json_object_array_length(calls) == before)
		add_call(calls, frame);
}

struct json_object *stack_of_entry(int node, unsigned int index)
{
	struct lb_entry_stack stack = { .index = index };
	struct json_object *calls;
	char *rest = stack.text;

	if (ioctl(node, LB_IOCTL_ENTRY_STACK, &stack))
		return NULL;
	calls = json_object_new_array();
	while (rest)
		add_frame(calls, strsep(&rest, "\n"));
	return calls;
}
