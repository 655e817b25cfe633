/* SPDX-License-Identifier: GPL-2.0 */
/* Tells when a checked command hangs, and what each of its threads waits for. */
#ifndef CLI_HANG_H
#define CLI_HANG_H

#include "../preload/waits.h"

/* @message is a struct wait_news, and can hold anything. */
void hang_take_news(pid_t pid, const void *message);
/* Returns the milliseconds after which it wants another call, or -1. */
int hang_look(int driver);

#endif
