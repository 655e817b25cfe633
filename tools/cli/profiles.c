// SPDX-License-Identifier: GPL-2.0
/* rdma-loopback profiles: prints them side by side. */
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "commands.h"
#include "profile.h"

#define NAME_COLUMN	20
#define VALUE_COLUMN	11
#define MAX_COLUMNS	16

static const struct command_option options[] = {
	{ 's', "sources", NULL, "say where each figure comes from", false },
	{}
};

static void print_sources(void)
{
	char text[FIGURE_TEXT_SIZE];

	for (enum adapter adapter = 0; adapter < ADAPTERS; adapter++)
		for (enum figure figure = 0; figure < FIGURES; figure++) {
			const struct figure_row *row = &figure_rows[figure];

			if (row->of[adapter].source)
				printf("%-8s %-*s %*s  %s\n", adapter_names[adapter], NAME_COLUMN,
				       row->name, VALUE_COLUMN,
				       figure_text(figure, row->of[adapter].value, text),
				       row->of[adapter].source);
		}
}

static int width_of(const struct profile *profile)
{
	return strlen(profile->name) > VALUE_COLUMN ? (int)strlen(profile->name) : VALUE_COLUMN;
}

static void print_row(enum figure figure, const struct profile *profiles, int count)
{
	char text[FIGURE_TEXT_SIZE];
	bool wanted = false;

	for (int i = 0; i < count; i++)
		wanted |= profiles[i].values[figure] != UNSET;
	if (!wanted)
		return;
	printf("%-*s", NAME_COLUMN, figure_rows[figure].name);
	for (int i = 0; i < count; i++)
		printf(" %*s", width_of(&profiles[i]),
		       figure_text(figure, profiles[i].values[figure], text));
	putchar('\n');
}

static void print_table(const char * const *names)
{
	struct profile profiles[MAX_COLUMNS];
	int count;

	for (count = 0; names[count]; count++) {
		profile_load(&profiles[count], names[count]);
		profile_fit(&profiles[count]);
	}
	printf("%*s", NAME_COLUMN, "");
	for (int i = 0; i < count; i++)
		printf(" %*s", width_of(&profiles[i]), profiles[i].name);
	putchar('\n');
	for (enum figure figure = 0; figure < FIGURES; figure++)
		print_row(figure, profiles, count);
}

static int profiles_main(int argc, char **argv)
{
	bool sources = false;

	while (next_option(&profiles_command, argc, argv) != -1)
		sources = true;
	if (argc - optind > (sources ? 0 : MAX_COLUMNS))
		usage_error(&profiles_command);
	if (sources)
		print_sources();
	else
		print_table(optind < argc ? (const char * const *)argv + optind : profile_names);
	return fflush(stdout) ? EXIT_FAILURE : EXIT_SUCCESS;
}

const struct command profiles_command = {
	.name = "profiles",
	.synopsis = "profiles [--sources | PROFILE|FILE...]",
	.summary = "Show the adapters that a device can be like.",
	.options = options,
	.main = profiles_main,
};
