// SPDX-License-Identifier: GPL-2.0
/* rdma-loopback doctor: says what works here. */
#include <getopt.h>

#include "commands.h"
#include "examine.h"

static int doctor_main(int argc, char **argv)
{
	if (next_option(&doctor_command, argc, argv) != -1 || optind != argc)
		usage_error(&doctor_command);
	return examine_machine();
}

const struct command doctor_command = {
	.name = "doctor",
	.synopsis = "doctor",
	.summary = "Say what works here, and how to fix the rest.",
	.main = doctor_main,
};
