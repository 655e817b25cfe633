// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <limits.h>
#include <signal.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <syslog.h>
#include <unistd.h>

#include "mounts.h"
#include "notes.h"

static int channel, kernel_log;
static struct {
	pid_t pid;
	FILE *output;
	char last_words[256];
} capture;

void notes_open(int to_host)
{
	channel = to_host;
	kernel_log = open("/dev/kmsg", O_RDONLY | O_NONBLOCK);
}

static void send_text(const char *text, size_t size)
{
	channel_send(channel, MSG_NOTE, 0, text, size);
}

void say(const char *format, ...)
{
	char sentence[PATH_MAX + 128], line[sizeof(sentence) + 32];
	va_list args;

	va_start(args, format);
	vsnprintf(sentence, sizeof(sentence), format, args);
	va_end(args);
	send_text(line, sprintf(line, "rdma-loopback: %s\n", sentence));
}

/* Returns both outputs of the bundle's tool, which runs as root. main() reaps it. */
static FILE *start_tool(char * const *words, pid_t *pid)
{
	posix_spawn_file_actions_t actions;
	int ends[2];

	if (pipe2(ends, O_CLOEXEC))
		err(EXIT_FAILURE, "pipe");
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);
	posix_spawn_file_actions_addclosefrom_np(&actions, 3);
	errno = posix_spawn(pid, words[0], &actions, NULL, words, environ);
	if (errno)
		dprintf(ends[1], "rdma-loopback: cannot run %s: %m\n", words[1]);
	posix_spawn_file_actions_destroy(&actions);
	close(ends[1]);
	return fdopen(ends[0], "r");
}

void notes_status(void)
{
	FILE *output = start_tool((char *[]){ BUNDLE_TOOL, "status", NULL }, NULL);
	static char chunk[CHUNK_SIZE];
	/* First, so that the command's output does not come in between. */
	size_t size = fread(chunk, 1, sizeof(chunk), output);

	say("the timeout has expired, and 'rdma-loopback status' shows:");
	for (; size; size = fread(chunk, 1, sizeof(chunk), output))
		send_text(chunk, size);
	fclose(output);
}

/* A record is "LEVEL,...;TEXT\n". */
static void repeat_log(bool (*wanted)(int level, const char *text))
{
	char record[8192], *text;
	ssize_t size;

	/* EPIPE: the oldest records have been overwritten. */
	while ((size = read(kernel_log, record, sizeof(record) - 1)) > 0 || errno == EPIPE) {
		record[size > 0 ? size : 0] = '\0';
		text = strchr(record, ';');
		if (!text++ || !wanted(atoi(record), text))
			continue;
		/* The log names an InfiniBand port's parent first, which is nothing to users. */
		if (*text == ' ' && strchr(text + 1, ' '))
			text = strchr(text + 1, ' ') + 1;
		say("the driver says: %.*s", (int)strcspn(text, "\n"), text);
	}
}

static bool explains_failure(int level, const char *text)
{
	return level == LOG_DEBUG &&
	       (strstr(text, ": QP ") || strstr(text, ": CQ ") || strstr(text, ": refused: "));
}

void notes_explain(void)
{
	repeat_log(explains_failure);
}

static bool explains_setting(int level, const char *text)
{
	return level == LOG_WARNING && strstr(text, "rdma_loopback: fault");
}

void notes_explain_rule(void)
{
	repeat_log(explains_setting);
}

/* Whether @path is beside @current, or both begin with the same two folders. */
static bool is_near(const char *path, const char *current)
{
	size_t shared = 0, folders = 0;

	for (size_t i = 1; path[i] && path[i] == current[i]; i++) {
		if (path[i] == '/') {
			shared = i + 1;
			folders++;
		}
	}
	return folders > 1 || (folders && !strchr(path + shared, '/') &&
			       !strchr(current + shared, '/'));
}

/* A project may lie in one of these too, as in /tmp/job/build. Its files are a user's. */
static bool is_the_systems(const char *path, const char *current_folder)
{
	static const char * const folders[] = {
		"/boot/", "/etc/", "/lib/", "/media/", "/mnt/", "/opt/", "/run/", "/srv/", "/tmp/",
		"/usr/", "/var/",
	};

	if (is_near(path, current_folder))
		return false;
	for (size_t i = 0; i < sizeof(folders) / sizeof(*folders); i++)
		if (!strncmp(path, folders[i], strlen(folders[i])))
			return true;
	return false;
}

void notes_lost_files(const char *current_folder)
{
	FTSENT *entry;
	FTS *tree;

	mounts_go_to_changes();
	tree = fts_open((char *[]){ ".", NULL }, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
	while (tree && (entry = fts_read(tree))) {
		const char *path = entry->fts_path + strlen(".");

		if (entry->fts_info == FTS_F && !is_the_systems(path, current_folder)) {
			say("--root threw away %s: to keep it, name its folder with --writable",
			    path);
			return;
		}
	}
}

/* Its first line says that it is capturing, or why it cannot. */
void notes_start_capture(void)
{
	char line[256] = "";

	capture.output = start_tool((char *[]){ BUNDLE_TOOL, "capture", "-w", CAPTURE_FIFO, NULL },
				    &capture.pid);
	if (!fgets(line, sizeof(line), capture.output) || !strstr(line, ": capturing to "))
		errx(EXIT_FAILURE, "cannot capture: %s", line);
}

void notes_end_capture(void)
{
	size_t size;

	if (!capture.output)
		return;
	kill(capture.pid, SIGTERM);
	size = fread(capture.last_words, 1, sizeof(capture.last_words) - 1, capture.output);
	if (!size)
		strcpy(capture.last_words, "rdma-loopback: the capture was killed\n");
}

void notes_tell_capture(void)
{
	if (capture.output)
		send_text(capture.last_words, strlen(capture.last_words));
}
