// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "random.h"

static __thread unsigned short state[3];

void random_seed(__u64 seed, __u64 stream)
{
	/* Neighbouring seeds would otherwise start with related numbers. */
	__u64 mixed = (seed * 0x9e3779b97f4a7c15ULL + stream) * 0xd1342543de82ef95ULL;

	mixed = (mixed ^ mixed >> 32) * 0x9e3779b97f4a7c15ULL;
	for (unsigned int i = 0; i < ARRAY_SIZE(state); i++)
		state[i] = mixed >> 16 * (i + 1);
}

__u64 random_word(void)
{
	__u64 low = (__u32)jrand48(state);

	/* The generator's high bits are its best, and below() uses the low ones. */
	return __builtin_bswap64((__u64)jrand48(state) << 32 | low);
}

__u32 random_size(__u32 max)
{
	__u64 limit = 2ULL << below(32 - __builtin_clz(max | 1));

	return below(limit > max ? max + 1ULL : limit);
}

__u64 parse_number(const char *what, const char *text)
{
	__u64 number;
	char *end;

	errno = 0;
	number = strtoull(text, &end, 10);
	if (errno || end == text || strchr(text, '-') || end[strspn(end, " \t\n")])
		errx(2, "%s must be a whole number, not \"%s\"", what, text);
	return number;
}
