/* SPDX-License-Identifier: GPL-2.0 */
/* What the benchmark's programs share. */
#ifndef BENCH_H
#define BENCH_H

#include <err.h>
#include <errno.h>
#include <sched.h>
#include <stdlib.h>
#include <time.h>

#include "lib/util.h"

/* Nothing reads a copy, so the compiler could drop it. */
static inline void keep(void *copy)
{
	asm volatile("" : : "r" (copy) : "memory");
}

static inline double seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec + now.tv_nsec / 1e9;
}

static inline void move_to(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	must(!sched_setaffinity(0, sizeof(set), &set));
}

static inline int ascending(const void *a, const void *b)
{
	double first = *(const double *)a, second = *(const double *)b;

	return (first > second) - (first < second);
}

static inline double median(double *values, size_t count)
{
	qsort(values, count, sizeof(*values), ascending);
	return values[count / 2];
}

/* The first tenth of the time is for warming up, and does not count. */
static inline double calls_per_second(void (*job)(void))
{
	const double duration = 0.5;
	double start = seconds(), taken;
	unsigned long calls = 0;

	while (seconds() - start < duration / 10)
		job();
	start = seconds();
	do {
		job();
		calls++;
		taken = seconds() - start;
	} while (taken < duration);
	return calls / taken;
}

static inline size_t number(const char *text, long least)
{
	char *end;
	long value;

	errno = 0;
	value = strtol(text, &end, 10);
	if (errno || end == text || *end || value < least)
		errx(EXIT_FAILURE, "'%s' is not an integer of %ld or more", text, least);
	return value;
}

#endif
