// SPDX-License-Identifier: GPL-2.0
/* A fuzzer whose calls are all refused at once passes too. These counts tell. */
#include "fuzz.h"

static struct {
	const char *name;
	__u64 count;
} goals[NR_GOALS] = {
	[RC_SEND] = { "RC sends" },
	[RC_WRITE] = { "RC writes" },
	[RC_READ] = { "RC reads" },
	[RC_ATOMIC] = { "atomic operations" },
	[UC_SEND] = { "UC sends" },
	[UC_WRITE] = { "UC writes" },
	[UD_RECEIVE] = { "datagrams received" },
	[SRQ_RECEIVE] = { "receives from an SRQ" },
	[MULTICAST] = { "multicast attaches" },
	[WINDOW_BIND] = { "windows bound" },
	[WINDOW_ACCESS] = { "accesses through a window" },
	[WINDOW_INVALIDATE] = { "windows invalidated" },
	[CQ_RESIZE] = { "CQs resized" },
	[SRQ_RESIZE] = { "SRQs resized" },
	[LOCAL_ERROR] = { "local errors" },
	[REMOTE_ERROR] = { "remote errors" },
	[FLUSH] = { "requests flushed" },
	[PAGES_TAKEN] = { "ranges taken from an on-demand region" },
	[PREFETCH] = { "prefetches" },
};

void reach(enum goal goal)
{
	goals[goal].count++;
}

bool goals_reached(void)
{
	for (int i = 0; i < NR_GOALS; i++)
		if (!goals[i].count)
			return false;
	return true;
}

void goals_print(void)
{
	for (int i = 0; i < NR_GOALS; i++)
		printf("# %10llu %s\n", goals[i].count, goals[i].name);
}
