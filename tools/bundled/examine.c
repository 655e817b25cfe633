// SPDX-License-Identifier: GPL-2.0
/*
 * The bundle's tool is static, and doctor and probe must try the machine's own libibverbs. So
 * there, a program of its own does that. It uses nothing that is newer than glibc 2.34.
 *
 * With "measure [DEVICE]" it writes a struct measurement to standard output.
 */
#include <stdio.h>

#include "../cli/examine.h"
#include "../cli/measure.h"

int main(int argc, char **argv)
{
	static struct measurement result;

	if (argc < 2)
		return examine_machine();
	measure_device(argv[2], &result);
	return fwrite(&result, sizeof(result), 1, stdout) != 1;
}
