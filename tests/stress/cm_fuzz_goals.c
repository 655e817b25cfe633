// SPDX-License-Identifier: GPL-2.0
/* A run that never got somewhere proves nothing about that place. */
#include <stdatomic.h>
#include <sys/mman.h>

#include "cm_fuzz.h"

static const char * const texts[NR_GOALS] = {
	[GOAL_ESTABLISHED] = "ends established",
	[GOAL_MESSAGE] = "messages received",
	[GOAL_REJECTED] = "connects rejected by a program",
	[GOAL_REFUSED] = "connects refused without a word",
	[GOAL_ABORTED] = "connects ended through their QP",
	[GOAL_DISCONNECTED] = "ends disconnected",
	[GOAL_LATE_ACCEPT] = "accepts after the client had gone",
	[GOAL_MISTIMED] = "calls at a wrong moment",
	[GOAL_LISTENER_DESTROYED] = "listeners destroyed",
	[GOAL_DESTROYED_CONNECTING] = "IDs destroyed while connecting",
	[GOAL_DESTROYED_CONNECTED] = "IDs destroyed while connected",
	[GOAL_DESTROYED_QP] = "QPs destroyed while connected",
	[GOAL_KILLED_CONNECTING] = "processes killed while connecting",
	[GOAL_KILLED_REQUESTED] = "processes killed holding a request",
	[GOAL_KILLED_CONNECTED] = "processes killed while connected",
};

static atomic_ulong *counts;

void goals_open(void)
{
	counts = mmap(NULL, NR_GOALS * sizeof(*counts), PROT_READ | PROT_WRITE,
		      MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	must(counts != MAP_FAILED);
}

void reach(enum goal goal)
{
	counts[goal]++;
}

bool goals_reached(void)
{
	for (int i = 0; i < NR_GOALS; i++)
		if (!counts[i])
			return false;
	return true;
}

void goals_print(void)
{
	for (int i = 0; i < NR_GOALS; i++)
		printf("# %8lu %s\n", atomic_load(&counts[i]), texts[i]);
}
