/* SPDX-License-Identifier: GPL-2.0 */
/* The subcommands, and their command lines. One table gives both the options and the help. */
#ifndef CLI_COMMANDS_H
#define CLI_COMMANDS_H

#include <stdbool.h>
#include <stdnoreturn.h>

#include "../guest/channel.h"

struct command_option {
	int key;
	const char *name;
	const char *value;	/* what the help calls its argument, if it has one */
	const char *help;
	bool key_is_short_form;
};

struct command {
	const char *name, *synopsis, *summary;
	/* Ends with an empty one. */
	const struct command_option *options;
	/* The options end at the first other word, which begins a command line of the user's. */
	bool wraps;
	/* Gets the words from its name on, and returns the exit status. */
	int (*main)(int argc, char **argv);
};

extern const struct command attach_command, capture_command, check_command, doctor_command;
extern const struct command add_command, probe_command, profiles_command;
extern const struct command exec_command, net_command, run_command, status_command;

/* As getopt(), but it exits after --help or a wrong option. */
int next_option(const struct command *command, int argc, char **argv);
noreturn void usage_error(const struct command *command);
noreturn void show_help(const struct command *command);
/* Exits unless @text is @what, from @min to @max. */
long number_from(const char *text, const char *what, long min, long max);

#endif
