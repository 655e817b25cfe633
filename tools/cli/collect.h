/* SPDX-License-Identifier: GPL-2.0 */
/* Gathers what the driver and the checked processes tell a check, and prints what is new. */
#ifndef CLI_COLLECT_H
#define CLI_COLLECT_H

#include "../guest/words.h"
#include "../preload/finding.h"

/* What to poll the driver's file for. */
#define COLLECT_EVENTS (POLLIN | POLLPRI)

/* Returns the milliseconds after which it wants another call in any case, or -1. */
int collect_news(int driver);
/* For when a run of the command has ended. */
void collect_rest(int driver);

size_t collected_count(void);
/* Returns NULL if that one is suppressed. */
const struct finding *collected(size_t index);
size_t collected_at(enum level level);
/* How many there was no room for. */
size_t collected_lost(enum level level);
/* The names of the programs that opened a device without our library. */
const struct words *collected_unreached(void);

#endif
