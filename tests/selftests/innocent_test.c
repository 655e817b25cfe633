// SPDX-License-Identifier: GPL-2.0
/* Strict mode blames no correct program and no correct request, whatever happens around it. */
#include <pthread.h>
#include <signal.h>
#include <sys/time.h>

#include "lib/paged.h"
#include "lib/report.h"
#include "lib/selftest.h"

FIXTURE(checked) {
	struct endpoint a, b;
	int report;
};

FIXTURE_SETUP(checked)
{
	self->report = report_open();
	pair_open(&self->a, &self->b, NULL);
}

FIXTURE_TEARDOWN(checked)
{
}

static void tick(int signal)
{
	(void)signal;
}

static int region_access;

/* Only a process's first region is in danger, and for longer if it has many mappings. */
static bool registers_under_a_timer(int socket)
{
	const struct itimerval timer = { { .tv_usec = 1000 }, { .tv_usec = 1000 } };
	struct ibv_pd *pd = open_pd(NULL);
	sigset_t blocked;

	for (int i = 0; i < 2000; i++)
		map_fresh(NULL, KIB, MAP_SHARED, -1);
	signal(SIGALRM, tick);
	must(!setitimer(ITIMER_REAL, &timer, NULL));
	must(ibv_reg_mr(pd, map_fresh(NULL, 6 * MIB, MAP_PRIVATE, -1), 6 * MIB, region_access));
	must(!sigprocmask(SIG_BLOCK, NULL, &blocked));
	return !sigismember(&blocked, SIGALRM) && !close(socket);
}

TEST_F(checked, signals_do_not_fail_a_registration)
{
	struct child child;

	for (int i = 0; i < 4; i++) {
		region_access = i % 2 ? ACCESS_PAGED : ACCESS_ALL;
		child_start(&child, registers_under_a_timer);
		EXPECT_TRUE(child_succeeds(&child));
	}
	EXPECT_TRUE(report_ends(self->report));
}

TEST_HARNESS_MAIN
