// SPDX-License-Identifier: GPL-2.0
/* rdma-loopback exec: runs a command on a node. On the host, it first enters the guest. */
#include <err.h>
#include <getopt.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../guest/words.h"
#include "commands.h"
#include "each.h"
#include "nodes.h"
#include "proxy.h"
#include "visit.h"

static struct words command;
static const char *node_name = "0";
static bool each;
static pid_t tool;

static bool is_separator(const char *word)
{
	return word && !strcmp(word, "--");
}

/* Launchers such as mpirun count on what ssh does: it joins the words, for a shell. */
static void take_as_ssh(char * const *words)
{
	const char *shell = getenv("SHELL");
	static struct words line;
	char *joined;

	words_add(&command, "%s", shell && *shell ? shell : "/bin/sh");
	if (!*words)
		return;
	words_add_all(&line, words);
	joined = words_join(&line, ' ');
	words_add(&command, "-c");
	words_add(&command, "%s", joined);
	free(joined);
}

static void read_arguments(int argc, char **argv)
{
	int option;

	while ((option = next_option(&exec_command, argc, argv)) != -1) {
		if (option == 'e')
			each = true;
		else
			tool = number_from(optarg, "a PID", 1, INT32_MAX);
	}
	/* getopt() has passed over one that follows the options. */
	if (is_separator(argv[optind - 1]))
		optind--;
	else if (argv[optind] && !each)
		node_name = argv[optind++];

	if (is_separator(argv[optind]))
		words_add_all(&command, argv + optind + 1);
	else if (!each)
		take_as_ssh(argv + optind);
	if (!command.count)
		usage_error(&exec_command);
}

static int exec_from_host(void)
{
	static struct words words;
	int guest = visit_connect(tool);

	if (guest < 0)
		errx(EXIT_NO_GUEST,
		     "you have no guest running: start one with 'rdma-loopback run'");
	words_add_all(&words, (char *[]){ BUNDLE_TOOL, "exec", NULL });
	words_add(&words, "%s", each ? "--each" : node_name);
	words_add(&words, "--");
	words_add_all(&words, command.items);
	return visit_run(guest, words.items);
}

static int exec_main(int argc, char **argv)
{
	int nodes = count_nodes(), node;

	read_arguments(argc, argv);
	if (tool || !is_in_guest())
		return exec_from_host();
	if (each && !nodes)
		errx(EXIT_USAGE, "--each needs a guest that was started with --nodes");
	if (each)
		return proxy_end_as(run_on_each(nodes, command.items));

	/* A guest without nodes counts as node0. */
	node = node_from(node_name, nodes ?: 1);
	if (nodes)
		node_exec(node, command.items);
	setenv("RDMA_LOOPBACK_NODE", "0", true);
	execvp(command.items[0], command.items);
	cannot_run(command.items[0]);
}

static const struct command_option options[] = {
	{ 'e', "each", NULL, "run on every node, and label the output", false },
	GUEST_OPTION,
	{}
};

const struct command exec_command = {
	.name = "exec",
	.synopsis = "exec [OPTION...] [NODE] [-- COMMAND...]",
	.summary = "Run a command or a shell on a node, from the guest or from the host.",
	.options = options,
	.wraps = true,
	.main = exec_main,
};
