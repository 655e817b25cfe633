/* SPDX-License-Identifier: GPL-2.0 */
/* Reads what --suppress is given: names of findings, or a file of rules. */
#ifndef CLI_SUPPRESS_H
#define CLI_SUPPRESS_H

#include "../guest/words.h"
#include "driver.h"

#define NAME_SEPARATORS ", \t\n"

/* A name as people type it, in the form that the driver and the library have. */
struct lb_word word_from(const char *name);
/* Adds a "NAME" or a "NAME:PATTERN" to @rules for each, or exits and says what is wrong. */
void suppress(int driver, const char *argument, struct words *rules);

#endif
