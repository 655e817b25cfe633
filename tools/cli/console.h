/* SPDX-License-Identifier: GPL-2.0 */
/* The messages of the guest's kernel, and what they tell a user. */
#ifndef CLI_CONSOLE_H
#define CLI_CONSOLE_H

#include <stdbool.h>

/* Returns a descriptor to write them to. They stay in memory if @path is NULL. */
int console_open(const char *path);
/* Once the guest has stopped. @too_soon: before the command had ended. */
void console_explain(int console, bool too_soon, unsigned long long memory);

#endif
