// SPDX-License-Identifier: GPL-2.0
/*
 * The least that a completion event can take: two processes on CPUs 0 and 1 wake each other
 * through eventfds. Prints the median of half a round trip in microseconds, as ib_send_lat does.
 */
#include <sys/eventfd.h>
#include <unistd.h>

#include "bench.h"

#define TRIPS 2000

int main(void)
{
	int there = eventfd(0, 0), back = eventfd(0, 0);
	static double trips[TRIPS];
	pid_t child = fork();
	eventfd_t value;

	must(child >= 0);
	move_to(!child);
	for (int i = 0; i < TRIPS; i++) {
		double start = seconds();

		if (child)
			must(!eventfd_write(there, 1) && !eventfd_read(back, &value));
		else
			must(!eventfd_read(there, &value) && !eventfd_write(back, 1));
		trips[i] = seconds() - start;
	}
	if (child)
		printf("%f\n", median(trips, TRIPS) / 2 * 1e6);
	return 0;
}
