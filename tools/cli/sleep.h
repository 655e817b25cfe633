/* SPDX-License-Identifier: GPL-2.0 */
/* Where a thread of another process sleeps, as /proc tells it. */
#ifndef CLI_SLEEP_H
#define CLI_SLEEP_H

#include <sys/types.h>

enum sleep {
	THREAD_IS_GONE,
	/* It runs, or its sleep has a timeout, or may be ended from outside, as by a key. */
	THREAD_GOES_ON,
	SLEEPS_FOR_CQ_EVENT,
	SLEEPS_FOR_CM_EVENT,
	SLEEPS_IN_POLL,
	SLEEPS_FOR_DATA,
	SLEEPS_FOR_THREAD,
	SLEEPS_FOR_CHILD,
};

/* For a sleep, *@wakeups is set to a number that changes if the thread runs at all. */
enum sleep sleep_of(pid_t pid, pid_t tid, unsigned long *wakeups);
/* The words that follow the thread's name. */
const char *sleep_words(enum sleep sleep);

#endif
