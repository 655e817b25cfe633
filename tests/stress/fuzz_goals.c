// SPDX-License-Identifier: GPL-2.0
/* A fuzzer whose calls are all refused at once passes too. These counts tell. */
#include "fuzz.h"

static struct {
	const char *name;
	__u64 count;
	bool waived;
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
	[SIGNAL_IN_VERB] = { "verbs that met a signal" },
	[SIGNAL_IN_FIRST_PINNED_MR] = { "first pinned regions that met a signal" },
	[SIGNAL_IN_FIRST_PAGED_MR] = { "first on-demand regions that met a signal" },
	[WRITE_DOWN] = { "overlapping writes down" },
	[READ_DOWN] = { "overlapping reads down" },
	[SEND_DOWN] = { "overlapping sends down" },
	[PINNED_DOWN] = { "moves down within pinned regions" },
	[PAGED_DOWN] = { "moves down with pages taken away" },
	[MOVE_UP] = { "overlapping moves up" },
	[XRC_RECEIVE] = { "XRC receives" },
	[XRC_WRITE] = { "XRC writes" },
	[XRC_READ] = { "XRC reads" },
	[XRC_ATOMIC] = { "XRC atomic operations" },
	[XRC_SRQ_REFUSED] = { "XRC requests refused for their SRQ" },
	[XRC_SRQ_REPLACED] = { "XRC SRQs destroyed before their target" },
	[XRC_TARGET_OPENED] = { "XRC targets opened" },
};

void reach(enum goal goal)
{
	goals[goal].count++;
}

void waive(enum goal goal)
{
	goals[goal].waived = true;
}

bool goals_reached(void)
{
	for (int i = 0; i < NR_GOALS; i++)
		if (!goals[i].count && !goals[i].waived)
			return false;
	return true;
}

void goals_print(void)
{
	for (int i = 0; i < NR_GOALS; i++)
		if (goals[i].waived)
			printf("# %10s %s\n", "n/a", goals[i].name);
		else
			printf("# %10llu %s\n", goals[i].count, goals[i].name);
}
