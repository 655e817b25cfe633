// SPDX-License-Identifier: GPL-2.0
/* rdma-loopback run: its command line. */
#include <ctype.h>
#include <err.h>
#include <getopt.h>
#include <limits.h>
#include <regex.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>

#include "../guest/cluster.h"
#include "commands.h"
#include "profile.h"
#include "run.h"
#include "runs.h"

#define MIN_MEMORY	(256ULL << 20)
#define FAULT_SETTING	"[a-z_]{1,32}=[^,=]{1,64}"

static const struct command_option options[] = {
	{ 'c', "check", NULL, "name the command's mistakes, as 'check' does", false },
	{ 'j', "json", "FILE", "check, and also write the report to FILE", false },
	{ 'A', "sarif", "FILE", "check, and write the findings for a code host", false },
	{ 's', "suppress", "NAMES|FILE", "check, but switch these findings off", false },
	{ 'R', "runs", "NUMBER", "check so often, each time with another timing", false },
	{ 'S', "seed", "NUMBER", "check, with this timing in the first run", false },
	{ 'N', "fail-on", "NAME,...", "check, and make findings of these notes", false },
	{ 'u', "allow-unchecked", NULL, "check, but pass even if nothing was checked", false },
	{ 'a', "capture", "FILE", "write the traffic to FILE, for Wireshark", false },
	{ 'L', "like", "PROFILE|FILE", "behave as that adapter: see 'profiles'", false },
	{ 'D', "name", "NAME", "the device's name (default: lo, or its node's)", false },
	{ 'n', "nodes", "NUMBER", "make so many nodes, and run on node0", false },
	{ 'E', "each", NULL, "run on every node, and label the output", false },
	{ 'F', "forward", "PORT", "let the guest reach this TCP port of 127.0.0.1", false },
	{ 'i', "fault", "RULE", "inject a fault, as in opcode=send,nth=3", false },
	{ 't', "timeout", "SECONDS", "then show what waits, and stop with status 124", false },
	{ 'r', "root", NULL, "be root; discard writes to the system's folders", false },
	{ 'x', "throwaway", NULL, "discard writes outside the current folder", false },
	{ 'w', "writable", "FOLDER", "keep writes there all the same", false },
	{ 'l', "memlock", "SIZE", "limit registered memory (default: unlimited)", false },
	{ 'm', "memory", "SIZE", "the guest's memory (default: 2G)", false },
	{ 'p', "cpus", "NUMBER", "the guest's CPUs (default: 2)", false },
	{ 'b', "bundle", "FOLDER", "boot this bundle, not the installed one", false },
	{ 'f', "files", "FOLDER|IMAGE", "use these files in place of this machine's", false },
	{ 'o', "console", "FILE", "write the kernel's messages to FILE", false },
	{ 'e', "emulate", NULL, "do not use KVM", false },
	{ 'k', "kernel-option", "WORD", "add a word to the kernel's command line", false },
	{ 'q', "qemu-option", "WORD", "add a word to QEMU's command line", false },
	{}
};

static bool matches(const char *text, const char *pattern)
{
	regex_t regex;
	bool found;

	if (regcomp(&regex, pattern, REG_EXTENDED | REG_ICASE | REG_NOSUB))
		errx(EXIT_NO_GUEST, "out of memory");
	found = !regexec(&regex, text, 0, NULL, 0);
	regfree(&regex);
	return found;
}

/* A unit is required, as ulimit, prlimit and QEMU each assume another. */
static unsigned long long size_from(const char *text, const char *option)
{
	static const char units[] = "KMGT";
	unsigned long long number;
	char unit;

	if (!matches(text, "^\\s*[0-9]{1,7}\\s*[kmgt](i?b)?\\s*$") ||
	    sscanf(text, "%llu %c", &number, &unit) != 2)
		errx(EXIT_USAGE, "%s needs a size such as 64K, 512M or 2G, not '%s'", option, text);
	return number << 10 * (strchr(units, toupper(unit)) - units + 1);
}

bool run_forwards(const struct run *run, __u32 port)
{
	for (size_t i = 0; i < run->forward_count; i++)
		if (run->forwards[i] == port)
			return true;
	return false;
}

static void add_forward(struct run *run, const char *text)
{
	long port = number_from(text, "a TCP port", 1, UINT16_MAX);

	if (run_forwards(run, port))
		return;
	if (run->forward_count == MAX_FORWARDS)
		errx(EXIT_USAGE, "at most %d ports can be forwarded", MAX_FORWARDS);
	run->forwards[run->forward_count++] = port;
}

/* The driver judges the names and values. A name must not lead out of the rule's folder. */
static void add_fault(struct run *run, const char *rule)
{
	if (!matches(rule, "^" FAULT_SETTING "(," FAULT_SETTING ")*$"))
		errx(EXIT_USAGE, "--fault needs settings such as opcode=send,nth=3, not '%s'",
		     rule);
	words_add(&run->faults, "%s", rule);
}

static void take_profile(struct run *run, const char *like)
{
	struct profile profile;

	if (run->device_settings.count)
		errx(EXIT_USAGE, "--like can be given only once");
	profile_load(&profile, like);
	profile_fit(&profile);
	profile_settings(&profile, &run->device_settings);
}

static void take_option(struct run *run, int option)
{
	struct guest *guest = &run->guest;

	switch (option) {
	case 'A':
		run->check = true;
		run->sarif = optarg;
		break;
	case 'D':
		strcpy(run->surroundings.device_name, device_name_from(optarg));
		break;
	case 'E':
		run->each = true;
		break;
	case 'F':
		add_forward(run, optarg);
		break;
	case 'L':
		take_profile(run, optarg);
		break;
	case 'R':
		run->check = true;
		runs_set_count(optarg);
		words_add(&run->check_options, "--runs=%s", optarg);
		break;
	case 'S':
		run->check = true;
		runs_set_seed(optarg);
		words_add(&run->check_options, "--seed=%s", optarg);
		break;
	case 'N':
		run->check = true;
		words_add(&run->check_options, "--fail-on=%s", optarg);
		break;
	case 'a':
		run->capture = optarg;
		break;
	case 'b':
		run->bundle = optarg;
		break;
	case 'c':
		run->check = true;
		break;
	case 'e':
		guest->emulate = true;
		break;
	case 'f':
		guest->files.root = optarg;
		break;
	case 'i':
		add_fault(run, optarg);
		break;
	case 'j':
		run->check = true;
		run->json = optarg;
		break;
	case 'k':
		words_add(&guest->kernel_options, "%s", optarg);
		break;
	case 'l':
		run->surroundings.memlock = matches(optarg, "^\\s*unlimited\\s*$") ? RLIM_INFINITY :
					    size_from(optarg, "--memlock");
		break;
	case 'm':
		guest->memory = size_from(optarg, "--memory");
		break;
	case 'n':
		run->surroundings.nodes = number_from(optarg, "a number of nodes", 1, MAX_NODES);
		break;
	case 'o':
		run->console = optarg;
		break;
	case 'p':
		guest->cpus = number_from(optarg, "a number of CPUs", 1, 255);
		break;
	case 'q':
		words_add(&guest->qemu_options, "%s", optarg);
		break;
	case 'r':
		guest->files.as_root = true;
		run->surroundings.as_root = true;
		break;
	case 's':
		run->check = true;
		words_add(&run->check_options, "--suppress=%s", optarg);
		break;
	case 't':
		run->timeout = number_from(optarg, "a number of seconds", 0, INT_MAX);
		break;
	case 'u':
		run->check = true;
		words_add(&run->check_options, "--allow-unchecked");
		break;
	case 'w':
		files_add_writable(&guest->files, optarg);
		break;
	case 'x':
		guest->files.throwaway = true;
		break;
	}
}

static int run_main(int argc, char **argv)
{
	static struct run run = {
		.guest = { .cpus = 2, .memory = 2ULL << 30 },
		.surroundings.memlock = RLIM_INFINITY,
	};
	int option;

	files_add_writable(&run.guest.files, ".");
	while ((option = next_option(&run_command, argc, argv)) != -1)
		take_option(&run, option);
	if (optind == argc)
		usage_error(&run_command);
	if (run.guest.memory < MIN_MEMORY)
		errx(EXIT_USAGE, "--memory must be at least %lluM", MIN_MEMORY >> 20);
	if (run.capture && !strcmp(run.capture, "-"))
		errx(EXIT_USAGE, "--capture needs a file, as standard output is the command's");
	if (run.each && !run.surroundings.nodes)
		errx(EXIT_USAGE, "--each needs --nodes");
	run.command = argv + optind;
	return run_in_guest(&run);
}

const struct command run_command = {
	.name = "run",
	.synopsis = "run [OPTION...] -- COMMAND...",
	.summary = "Run a command on your files, in a guest that has the device.",
	.options = options,
	.wraps = true,
	.main = run_main,
};
