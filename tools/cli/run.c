// SPDX-License-Identifier: GPL-2.0
/* rdma-loopback run: its command line. */
#include <ctype.h>
#include <err.h>
#include <getopt.h>
#include <limits.h>
#include <regex.h>
#include <stdio.h>
#include <string.h>

#include "commands.h"
#include "run.h"

#define MIN_MEMORY (256ULL << 20)

static const struct command_option options[] = {
	{ 'c', "check", NULL, "name the command's mistakes, as 'check' does", false },
	{ 'j', "json", "FILE", "check, and also write the report to FILE", false },
	{ 's', "suppress", "NAME,...", "check, but switch these findings off", false },
	{ 'u', "allow-unchecked", NULL, "check, but pass even if nothing was checked", false },
	{ 'a', "capture", "FILE", "write the traffic to FILE, for Wireshark", false },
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

static void take_option(struct run *run, int option)
{
	struct guest *guest = &run->guest;

	switch (option) {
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
	case 'j':
		run->check = true;
		run->json = optarg;
		break;
	case 'k':
		words_add(&guest->kernel_options, "%s", optarg);
		break;
	case 'l':
		run->memlock = matches(optarg, "^\\s*unlimited\\s*$") ? RLIM_INFINITY :
			       size_from(optarg, "--memlock");
		break;
	case 'm':
		guest->memory = size_from(optarg, "--memory");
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
		.memlock = RLIM_INFINITY,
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
