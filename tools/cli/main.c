// SPDX-License-Identifier: GPL-2.0
/* rdma-loopback: picks the subcommand. */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "commands.h"

static const struct command * const commands[] = {
	&run_command, &exec_command, &net_command, &check_command, &status_command,
	&capture_command, &doctor_command, &profiles_command, &probe_command, &add_command,
/* It is for a host that has the module, and needs that host's librdmacm. */
#ifndef IN_BUNDLE
	&attach_command,
#endif
	NULL
};

static int usage(FILE *to, int status)
{
	fputs("Usage: rdma-loopback COMMAND [OPTION...]\n\n", to);
	for (size_t i = 0; commands[i]; i++)
		fprintf(to, "  %-8s %s\n", commands[i]->name, commands[i]->summary);
	fputs("\n  -h, --help     show this text, or after a command its options\n", to);
	fputs("      --version  show the version\n", to);
	return status;
}

static const struct command *find_command(const char *name)
{
	for (size_t i = 0; commands[i]; i++)
		if (!strcasecmp(name, commands[i]->name))
			return commands[i];
	warnx("there is no command '%s'", name);
	exit(usage(stderr, EXIT_USAGE));
}

static bool asks_for_help(const char *word)
{
	return !strcmp(word, "-h") || !strcmp(word, "--help") || !strcasecmp(word, "help");
}

int main(int argc, char **argv)
{
	if (argc < 2)
		return usage(stderr, EXIT_USAGE);
	if (!strcmp(argv[1], "--version"))
		return puts("rdma-loopback " VERSION) < 0;
	if (!asks_for_help(argv[1]))
		return find_command(argv[1])->main(argc - 1, argv + 1);
	if (argc > 2)
		show_help(find_command(argv[2]));
	return usage(stdout, EXIT_SUCCESS);
}
