// SPDX-License-Identifier: GPL-2.0
/* rdma-loopback net: asks the guest's init for a fault between the nodes. */
#include <err.h>
#include <getopt.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "commands.h"
#include "nodes.h"

struct unit {
	const char *name;
	double size;
};

struct amount {
	const char *what;
	__u32 most;
	/* The largest first. It ends with an empty one. */
	struct unit units[4];
};

static const struct amount time_amount = {
	"a time such as 500us, 20ms or 1.5s, up to 60s", MAX_DELAY_US,
	{ { "s", 1000000 }, { "ms", 1000 }, { "us", 1 } },
};

static const struct amount share_amount = {
	"a percentage from 0.0001 to 100, or 0", ALL_LOST,
	{ { "%", ALL_LOST / 100 }, { "", ALL_LOST / 100 } },
};

static const struct action {
	const char *name, *arguments;
	int most_nodes;
	const struct amount *amount;
} actions[NET_LIST] = {
	[NET_CUT] = { "cut", " NODE [NODE]", 2, NULL },
	[NET_DELAY] = { "delay", " NODE [NODE] TIME", 2, &time_amount },
	[NET_LOSS] = { "loss", " NODE [NODE] PERCENT", 2, &share_amount },
	[NET_CRASH] = { "crash", " NODE", 1, NULL },
	[NET_HEAL] = { "heal", "", 0, NULL },
};

static __u32 amount_from(const char *text, const struct amount *amount)
{
	char *end;
	double number = strtod(text, &end);

	if (!strcmp(text, "0"))
		return 0;
	for (const struct unit *unit = amount->units; end != text && unit->name; unit++) {
		double size = number * unit->size;

		/* What is too small to count must not pass for the end of the fault. */
		if (!strcasecmp(end, unit->name) && (!size || size >= 0.5) && size <= amount->most)
			return size + 0.5;
	}
	errx(EXIT_USAGE, "'%s' is not %s", text, amount->what);
}

static enum net_action action_from(const char *word)
{
	for (int i = 0; i < NET_LIST; i++)
		if (!strcasecmp(word, actions[i].name))
			return i;
	errx(EXIT_USAGE, "net has no action '%s': use cut, delay, loss, crash or heal", word);
}

static struct net_fault fault_from(char **words, int count)
{
	struct net_fault fault = { action_from(*words), 0, ALL_NODES, ALL_LOST, 0 };
	const struct action *action = &actions[fault.action];
	int named = count - 1 - !!action->amount, nodes = count_nodes(), other;

	if (named > action->most_nodes || named < !!action->most_nodes)
		errx(EXIT_USAGE, "usage: rdma-loopback net %s%s", action->name, action->arguments);
	if (action->amount)
		fault.amount = amount_from(words[count - 1], action->amount);
	if (named)
		fault.node = node_from(words[1], nodes);
	if (named < 2)
		return fault;

	other = node_from(words[2], nodes);
	if (other == fault.node)
		errx(EXIT_USAGE, "a fault lies between two different nodes");
	/* Either order names the same fault. */
	fault.other = MAX(fault.node, other);
	fault.node = MIN(fault.node, other);
	return fault;
}

/* In the words that would set it. */
static void print_fault(const struct net_fault *fault)
{
	const struct action *action = &actions[fault->action];

	printf("%s " NODE_NAME, action->name, fault->node);
	if (fault->other != ALL_NODES)
		printf(" " NODE_NAME, fault->other);
	if (action->amount) {
		const struct unit *unit = action->amount->units;

		while (fault->amount < unit->size && *unit[1].name)
			unit++;
		printf(" %.8g%s", fault->amount / unit->size, unit->name);
	}
	if (fault->seed)
		printf(" --seed %u", fault->seed);
	putchar('\n');
}

static int ask_init(struct net_fault fault)
{
	int init = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0), error;
	struct sockaddr_un address = { AF_UNIX, NET_SOCKET };

	if (connect(init, (struct sockaddr *)&address, sizeof(address)) ||
	    send(init, &fault, sizeof(fault), 0) < 0 || recv(init, &error, sizeof(error), 0) <= 0)
		err(EXIT_FAILURE, "cannot ask the guest's init");
	if (error)
		errx(EXIT_FAILURE, "cannot change the network: %s", strerror(error));
	while (recv(init, &fault, sizeof(fault), 0) == sizeof(fault))
		print_fault(&fault);
	if (fflush(stdout))
		err(EXIT_FAILURE, "cannot write");
	return EXIT_SUCCESS;
}

static int net_main(int argc, char **argv)
{
	struct net_fault fault = { .action = NET_LIST };
	const char *seed = NULL;

	while (next_option(&net_command, argc, argv) != -1)
		seed = optarg;
	if (!is_in_guest())
		errx(EXIT_FAILURE,
		     "net works inside 'rdma-loopback run --nodes': from here, use 'rdma-loopback exec -- rdma-loopback net'");
	if (!count_nodes())
		errx(EXIT_FAILURE, "this guest has no nodes: start it with --nodes");
	if (optind < argc)
		fault = fault_from(argv + optind, argc - optind);
	if (seed && fault.action != NET_LOSS)
		errx(EXIT_USAGE, "only loss takes a seed");
	if (seed)
		fault.seed = number_from(seed, "a seed", 0, UINT32_MAX);
	return ask_init(fault);
}

static const struct command_option options[] = {
	{ 's', "seed", "NUMBER", "for loss: choose other messages to lose (default: 0)", false },
	{}
};

const struct command net_command = {
	.name = "net",
	.synopsis = "net [cut A [B] | delay A [B] TIME | loss A [B] PERCENT | crash A | heal]",
	.summary = "Break or slow the network between nodes, or list the faults in force.",
	.options = options,
	.main = net_main,
};
