// SPDX-License-Identifier: GPL-2.0
/* rdma-loopback check: runs a command in strict mode. */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <poll.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../guest/words.h"
#include "collect.h"
#include "commands.h"
#include "driver.h"
#include "hang.h"
#include "preload.h"
#include "report.h"
#include "runs.h"
#include "sarif.h"
#include "signals.h"
#include "suppress.h"

static struct words suppressed, failing;
static const char *json_path, *sarif_path;
static bool allow_unchecked;

static void fail_on(char *names)
{
	for (char *name = strtok(names, NAME_SEPARATORS); name;
	     name = strtok(NULL, NAME_SEPARATORS)) {
		const struct kind_of_finding *kind = kind_named(word_from(name).text);

		if (!kind || kind->level != LEVEL_NOTE)
			errx(EXIT_USAGE, "no note is named '%s': see man rdma-loopback", name);
		words_add(&failing, "%s", kind->name);
	}
}

static void set_rules(const char *variable, const struct words *rules)
{
	char *lines = words_join(rules, '\n');

	setenv(variable, lines, true);
	free(lines);
}

/* The library and this tool both read the rules from the environment. */
static void prepare_library(int driver)
{
	const char *library = preload_find();
	static struct words rules;

	for (size_t i = 0; i < suppressed.count; i++)
		suppress(driver, suppressed.items[i], &rules);
	set_rules(SUPPRESS_VARIABLE, &rules);
	set_rules(FAIL_VARIABLE, &failing);
	if (library)
		preload_set(library);
}

static void read_options(int argc, char **argv)
{
	int option;

	while ((option = next_option(&check_command, argc, argv)) != -1) {
		if (option == 'j')
			json_path = optarg;
		else if (option == 'A')
			sarif_path = optarg;
		else if (option == 'f')
			fail_on(optarg);
		else if (option == 'u')
			allow_unchecked = true;
		else if (option == 'R')
			runs_set_count(optarg);
		else if (option == 'S')
			runs_set_seed(optarg);
		else
			words_add(&suppressed, "%s", optarg);
	}
	if (optind == argc)
		usage_error(&check_command);
}

/* The command gets the signal mask that we got. */
static pid_t start(char **command, const sigset_t *mask)
{
	posix_spawnattr_t attributes;
	pid_t pid;

	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, mask);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
	errno = posix_spawnp(&pid, command[0], NULL, &attributes, command, environ);
	if (errno)
		cannot_run(command[0]);
	posix_spawnattr_destroy(&attributes);
	return pid;
}

/* Returns the command's status as a shell has it, or -1 while it runs. */
static int take_signal(int signals, pid_t command)
{
	struct signalfd_siginfo info = signals_next(signals);
	int status;
	pid_t pid;

	/* What the terminal sends, the command has had too. */
	if (info.ssi_signo != SIGCHLD && info.ssi_code != SI_KERNEL)
		kill(command, info.ssi_signo);
	if (info.ssi_signo != SIGCHLD && info.ssi_signo != SIGUSR1 && info.ssi_signo != SIGUSR2)
		runs_stop();

	while ((pid = waitpid(-1, &status, WNOHANG)) > 0)
		if (pid == command)
			return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
	return -1;
}

static int supervise(int driver, int signals, pid_t pid)
{
	struct pollfd fds[] = { { driver, COLLECT_EVENTS, 0 }, { signals, POLLIN, 0 } };
	int status = -1;

	while (status < 0) {
		unsigned int news = collect_news(driver), hang = hang_look(driver);

		/* Without its sign, -1 is the longest wait. */
		if (poll(fds, 2, news < hang ? news : hang) < 0 && errno != EINTR)
			err(EXIT_NO_CHECK, "poll");
		if (fds[1].revents)
			status = take_signal(fds[1].fd, pid);
	}
	return status;
}

/* Returns the status of the last run, which is the first that fails. */
static int repeat(int driver, char **command)
{
	sigset_t original;
	int signals = signals_open(&original), status = 0;

	while (runs_begin_next(driver)) {
		status = supervise(driver, signals, start(command, &original));
		collect_rest(driver);
		if (status || report_has_findings())
			runs_explain(driver, report_has_findings());
	}
	return status;
}

/* Returns -1 without a @path. */
static int open_output(const char *path)
{
	int fd = path ? open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666) : -1;

	if (path && fd < 0)
		err(EXIT_NO_CHECK, "%s", path);
	return fd;
}

static int check_main(int argc, char **argv)
{
	int driver, json, sarif, status;

	read_options(argc, argv);
	driver = driver_open(EXIT_NO_CHECK);
	/* The command writes there too, and must not come into the middle of a line. */
	setlinebuf(stderr);
	/* The driver goes by ancestry, so a daemon must stay our descendant. */
	if (prctl(PR_SET_CHILD_SUBREAPER, 1) || ioctl(driver, LB_IOCTL_CHECK))
		err(EXIT_NO_CHECK, "cannot begin the check");
	prepare_library(driver);
	json = open_output(json_path);
	sarif = open_output(sarif_path);
	if (sarif >= 0)
		sarif_prepare();

	status = report_finish(driver, json, repeat(driver, argv + optind), allow_unchecked);
	if (sarif >= 0)
		sarif_write(sarif);
	return status;
}

static const struct command_option options[] = {
	{ 'j', "json", "FILE", "also write the report to FILE, as JSON", false },
	{ 'A', "sarif", "FILE", "also write the findings to FILE, for a code host", false },
	{ 's', "suppress", "NAMES|FILE", "switch findings off, or some of them by rules", false },
	{ 'R', "runs", "NUMBER", "run it so often, each time with another timing", false },
	{ 'S', "seed", "NUMBER", "the first run's timing (0: late, 1: early)", false },
	{ 'f', "fail-on", "NAME,...", "make findings of these notes, such as leak", false },
	{ 'u', "allow-unchecked", NULL, "pass even if nothing, or not all, was checked", false },
	{}
};

const struct command check_command = {
	.name = "check",
	.synopsis = "check [OPTION...] -- COMMAND...",
	.summary = "Run a command as an adapter would at worst, and name its mistakes.",
	.options = options,
	.wraps = true,
	.main = check_main,
};
