// SPDX-License-Identifier: GPL-2.0
/* rdma-loopback probe: says where a device, real or ours, differs from a profile. */
#include <err.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/sysinfo.h>

#include "commands.h"
#include "measure.h"

#define ROW "%-20s %12s %12s\n"

static const struct command_option options[] = {
	{ 'l', "like", "PROFILE|FILE", "compare with this (default: its maker's)", false },
	{}
};

struct comparison {
	struct measurement device;
	struct profile profile;
	int compared, different;
};

static void compare(struct comparison *of, const char *name, enum figure like, long long found,
		    long long expected)
{
	char texts[2][FIGURE_TEXT_SIZE];

	if (found == UNSET || expected == UNSET)
		return;
	of->compared++;
	if (found == expected)
		return;
	if (!of->different++)
		printf(ROW, "", of->device.device, of->profile.name);
	printf(ROW, name, figure_text(like, found, texts[0]),
	       figure_text(like, expected, texts[1]));
}

static long long machine_mib(void)
{
	struct sysinfo machine = {};

	sysinfo(&machine);
	return (long long)machine.totalram * machine.mem_unit >> 20;
}

static void compare_figure(struct comparison *of, enum figure figure)
{
	long long found = of->device.values[figure], expected = of->profile.values[figure];
	long long most = figure_rows[figure].most;

	if (figure == ROCE_LID && expected == UNSET)
		expected = 0;
	/* No larger region can be registered here. */
	if (figure == MAX_MR_MIB)
		most = machine_mib();
	/* Ours is lowered to that. */
	if (device_is_ours(of->device.device) && expected > most)
		expected = most;
	compare(of, figure_rows[figure].name, figure, found, expected);
}

/* With one SGE, which takes 16 bytes. An entry is made of blocks of 64. */
static long long expected_depth(const struct profile *profile, enum figure header)
{
	const long long *values = profile->values;

	if (values[SQ_BYTES] == UNSET)
		return values[MAX_QP_WR];
	return MIN(values[MAX_QP_WR], values[SQ_BYTES] / roundup(values[header] + 16, 64));
}

static void choose_profile(struct comparison *of)
{
	const struct measurement *device = &of->device;

	if (device_is_ours(device->device) ?
	    !profile_find(&of->profile, first_line("/sys/class/infiniband/%s/profile",
						   device->device)) :
	    !profile_of_maker(&of->profile, device->device, device->vendor, device->part))
		errx(EXIT_USAGE, "no profile is meant for %s: choose one with --like",
		     device->device);
	if (!device_is_ours(device->device) && device->values[INFINIBAND])
		profile_find(&of->profile, "connectx-ib");
}

static int probe_main(int argc, char **argv)
{
	struct comparison of = {};
	const char *like = NULL;

	while (next_option(&probe_command, argc, argv) != -1)
		like = optarg;
	if (argc - optind > 1)
		usage_error(&probe_command);
	if (like)
		profile_load(&of.profile, like);
	measure_device(argv[optind], &of.device);
	if (!like)
		choose_profile(&of);

	for (enum figure figure = 0; figure < FIGURES; figure++)
		compare_figure(&of, figure);
	compare(&of, "deepest RC queue", MAX_QP_WR, of.device.rc_depth,
		expected_depth(&of.profile, SQ_RC_HEADER));
	compare(&of, "deepest UD queue", MAX_QP_WR, of.device.ud_depth,
		expected_depth(&of.profile, SQ_UD_HEADER));
	printf("%s differs from %s in %d of %d figures\n", of.device.device, of.profile.name,
	       of.different, of.compared);
	return of.different ? EXIT_FAILURE : EXIT_SUCCESS;
}

const struct command probe_command = {
	.name = "probe",
	.synopsis = "probe [--like PROFILE|FILE] [DEVICE]",
	.summary = "Say where a device, real or ours, differs from a profile.",
	.options = options,
	.main = probe_main,
};
