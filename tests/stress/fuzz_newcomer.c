// SPDX-License-Identifier: GPL-2.0
/*
 * A new process's first registration, under signals. The kernel sets an address
 * space up for notifiers only once, and gives up on that if a signal is pending. The
 * fuzzer's own process would try that once in a whole run.
 */
#include <sys/mman.h>
#include <unistd.h>

#include "fuzz.h"
#include "lib/child.h"

#define REGION_SIZE (512 * KIB)
#define MAPPINGS 64
#define NEWCOMERS_MAX 200

static bool on_demand;

static bool register_first_region(int socket)
{
	__u8 *mem = map_fresh(NULL, REGION_SIZE, MAP_PRIVATE, -1);
	struct ibv_pd *pd = open_pd(NULL);
	unsigned int before;
	struct ibv_mr *mr;
	bool signalled;

	/* That set-up locks each mapping, so more of them give a signal more time. */
	for (int i = 0; i < MAPPINGS; i++)
		map_fresh(NULL, getpagesize(), MAP_SHARED, -1);

	signals_init();
	signals_start(1);
	before = signals_taken();
	mr = ibv_reg_mr(pd, mem, REGION_SIZE, on_demand ? ACCESS_PAGED : ACCESS_ALL);
	signalled = signals_taken() != before;
	must(mr || complain("a process's first region, %s, was refused",
			    on_demand ? "on demand" : "pinned"));
	must(!ibv_dereg_mr(mr) && !ibv_close_device(pd->context));
	signals_stop();
	return write(socket, &signalled, sizeof(signalled)) == sizeof(signalled);
}

static bool newcomer_meets_signal(void)
{
	bool signalled = false;
	struct child child;

	child_start(&child, register_first_region);
	must(read(child.socket, &signalled, sizeof(signalled)) >= 0);
	must(child_succeeds(&child));
	return signalled;
}

/*
 * An emulator on a busy host fires its timers late, and most signals then miss the
 * registration. No burst may be under way here, because it would interrupt the wait.
 */
void run_newcomers(bool paged)
{
	on_demand = paged;
	for (int i = 0; i < NEWCOMERS_MAX; i++) {
		if (newcomer_meets_signal()) {
			reach(paged ? SIGNAL_IN_FIRST_PAGED_MR : SIGNAL_IN_FIRST_PINNED_MR);
			return;
		}
	}
}
