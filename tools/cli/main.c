// SPDX-License-Identifier: GPL-2.0
/* rdma-loopback: picks the subcommand. */
#include <err.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "commands.h"

static const struct command {
	const char *name, *synopsis, *summary;
	int operands;
	int (*run)(char **operands);
} commands[] = {
	{ "attach", "attach PID|NETNS-PATH",
	  "give a network namespace rdma_cm on its own 127.0.0.1", 1, attach_main },
	{ "doctor", "doctor", "say what works here, and how to fix the rest", 0, doctor_main },
	{}
};

static int usage(FILE *to, int status)
{
	fprintf(to, "Usage: rdma-loopback COMMAND\n\n");
	for (const struct command *command = commands; command->name; command++)
		fprintf(to, "  %-23s%s\n", command->synopsis, command->summary);
	return status;
}

static bool asks_for_help(const char *word)
{
	return !strcmp(word, "-h") || !strcmp(word, "--help") || !strcasecmp(word, "help");
}

int main(int argc, char **argv)
{
	if (argc < 2)
		return usage(stderr, EXIT_USAGE);
	if (asks_for_help(argv[1]) || (argc == 3 && asks_for_help(argv[2])))
		return usage(stdout, EXIT_SUCCESS);

	for (const struct command *command = commands; command->name; command++) {
		if (strcasecmp(argv[1], command->name))
			continue;
		if (argc - 2 != command->operands)
			errx(EXIT_USAGE, "usage: rdma-loopback %s", command->synopsis);
		return command->run(argv + 2);
	}
	warnx("there is no command '%s'", argv[1]);
	return usage(stderr, EXIT_USAGE);
}
