// SPDX-License-Identifier: GPL-2.0
/*
 * The bundle's tool is static, and doctor must try the machine's own libibverbs. So
 * there, a program of its own does that. It uses nothing that is newer than glibc 2.34.
 */
#include "../cli/examine.h"

int main(void)
{
	return examine_machine();
}
