// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "driver.h"
#include "stack.h"

/*
 * The checked process has chosen the file, and may belong to another user than root's
 * check. So whoever could have crafted the file is the one who parses it.
 */
static void become_addr2line(int file, const struct stat *status, char *address, int output)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", file);
	dup2(output, STDOUT_FILENO);
	dup2(open("/dev/null", O_WRONLY), STDERR_FILENO);
	/* A user namespace may forbid these, or lack the owner. It then has no more to lose. */
	if (!geteuid() && status->st_uid && !setgroups(0, NULL) &&
	    (setgid(status->st_gid ?: status->st_uid) || setuid(status->st_uid)) && errno != EINVAL)
		_exit(EXIT_FAILURE);
	execlp("addr2line", "addr2line", "-Cfip", "-e", path, "--", address, NULL);
	_exit(EXIT_FAILURE);
}

/* Returns addr2line's output, which is empty if it is not installed, or NULL. */
static FILE *look_up(const char *name, char *address, pid_t *pid)
{
	int file = open(name, O_PATH), ends[2];
	struct stat status;
	FILE *lines = NULL;

	/* A pipe would never end. */
	if (!fstat(file, &status) && S_ISREG(status.st_mode) && !pipe2(ends, O_CLOEXEC)) {
		*pid = fork();
		if (!*pid)
			become_addr2line(file, &status, address, ends[1]);
		close(ends[1]);
		lines = fdopen(ends[0], "r");
	}
	close(file);
	return lines;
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
	pid_t pid = 0;

	if (!plus)
		return;
	*plus = 0;
	if (!strncmp(plus + 1, "0x", 2))
		lines = look_up(frame, plus + 1, &pid);
	*plus = '+';

	while (lines && fgets(line, sizeof(line), lines)) {
		line[strcspn(line, "\n")] = 0;
		if (!strstr(line, "??:") && !strstr(line, ":?"))
			add_call(calls, line + strspn(line, " "));
	}
	if (lines)
		fclose(lines);
	if (pid > 0)
		waitpid(pid, NULL, 0);
	if (json_object_array_length(calls) == before)
		add_call(calls, frame);
}

struct json_object *stack_of_entry(int driver, unsigned int index)
{
	struct lb_entry_stack stack = { .index = index };
	struct json_object *calls;
	char *rest = stack.text;

	if (ioctl(driver, LB_IOCTL_ENTRY_STACK, &stack))
		return NULL;
	calls = json_object_new_array();
	while (rest)
		add_frame(calls, strsep(&rest, "\n"));
	return calls;
}
