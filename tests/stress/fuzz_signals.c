// SPDX-License-Identifier: GPL-2.0
/*
 * Signals from an interval timer, as under a profiler. No verb may fail for them.
 * The handler has no SA_RESTART, which would hide a verb that returns ERESTARTSYS.
 *
 * They come in bursts of a fixed count, which bounds their cost. Periods are multiples
 * of what one signal takes: a fixed period would miss the verbs of a fast machine, or
 * keep an emulated one in the handler until the burst is over.
 */
#include <signal.h>
#include <stdatomic.h>
#include <sys/param.h>
#include <time.h>

#include "fuzz.h"

#define TICKS_PER_BURST 32
#define PERIOD_MIN_US 20
#define PERIOD_MAX_US 20000
#define PERIOD_IN_SIGNALS 8

static timer_t timer;
static __u64 shortest_period_us;
static atomic_uint ticks, burst_end;

void signals_stop(void)
{
	must(!timer_settime(timer, 0, &(struct itimerspec){}, NULL));
}

static void tick(int signal)
{
	(void)signal;
	if (++ticks == burst_end)
		signals_stop();
}

static __u64 measure_period(void)
{
	__u64 best = PERIOD_MAX_US;

	for (int i = 0; i < 16; i++) {
		__u64 start = now_us(), period;

		must(!raise(SIGPROF));
		period = PERIOD_IN_SIGNALS * (now_us() - start);
		best = MIN(best, period);
	}
	return MAX(best, PERIOD_MIN_US);
}

/* A forked process inherits no timer, and calls this again. */
void signals_init(void)
{
	struct sigevent event = { .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGPROF };

	must(!sigaction(SIGPROF, &(struct sigaction){ .sa_handler = tick }, NULL));
	must(!timer_create(CLOCK_MONOTONIC, &event, &timer));
	shortest_period_us = shortest_period_us ?: measure_period();
}

/* Leave the signals to the thread that makes the verbs. */
void signals_block(void)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGPROF);
	must(!pthread_sigmask(SIG_BLOCK, &set, NULL));
}

/* @slowdown is from 1 to 32. */
void signals_start(unsigned int slowdown)
{
	struct timespec period = { .tv_nsec = slowdown * shortest_period_us * 1000 };
	/* A whole period would always let a short verb that comes next get through. */
	struct timespec first = { .tv_nsec = 1 + below(period.tv_nsec) };

	/* Or the last burst could run past the new end before that is stored. */
	signals_stop();
	burst_end = ticks + TICKS_PER_BURST;
	must(!timer_settime(timer, 0, &(struct itimerspec){ period, first }, NULL));
}

void send_signals(void)
{
	signals_start(1 + random_size(31));
}

unsigned int signals_taken(void)
{
	return ticks;
}
