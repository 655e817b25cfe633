// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "commands.h"

#define HELP_COLUMN 28

static const struct command_option help_option = { 'h', "help", NULL, "show this text", true };

static size_t count_options(const struct command *command)
{
	size_t count = 0;

	while (command->options && command->options[count].name)
		count++;
	return count + 1;
}

/* Every command's last option is --help. */
static const struct command_option *option_at(const struct command *command, size_t index)
{
	return index + 1 < count_options(command) ? &command->options[index] : &help_option;
}

void show_help(const struct command *command)
{
	printf("Usage: rdma-loopback %s\n%s\n\n", command->synopsis, command->summary);
	for (size_t i = 0; i < count_options(command); i++) {
		const struct command_option *option = option_at(command, i);
		int width = option->key_is_short_form ? printf("  -%c, ", option->key) :
							printf("      ");

		width += printf("--%s %s", option->name, option->value ?: "");
		printf("%*s %s\n", HELP_COLUMN - width, "", option->help);
	}
	puts("\n'man rdma-loopback' says more.");
	exit(EXIT_SUCCESS);
}

void usage_error(const struct command *command)
{
	errx(EXIT_USAGE, "usage: rdma-loopback %s\n'rdma-loopback %s --help' lists the options.",
	     command->synopsis, command->name);
}

int next_option(const struct command *command, int argc, char **argv)
{
	size_t count = count_options(command);
	char letters[2 * count + 2], *end = stpcpy(letters, command->wraps ? "+" : "");
	struct option names[count + 1];
	int key;

	for (size_t i = 0; i < count; i++) {
		const struct command_option *option = option_at(command, i);

		names[i] = (struct option){ option->name, !!option->value, NULL, option->key };
		if (option->key_is_short_form)
			end += sprintf(end, "%c%s", option->key, option->value ? ":" : "");
	}
	names[count] = (struct option){};

	key = getopt_long(argc, argv, letters, names, NULL);
	if (key == help_option.key)
		show_help(command);
	if (key == '?')
		usage_error(command);
	return key;
}

long number_from(const char *text, const char *what, long min, long max)
{
	char *end;
	long value = strtol(text, &end, 10);

	if (end == text || end[strspn(end, " \t\n")] || value < min || value > max)
		errx(EXIT_USAGE, "'%s' is not %s from %ld to %ld", text, what, min, max);
	return value;
}
