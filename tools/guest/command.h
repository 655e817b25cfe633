/* SPDX-License-Identifier: GPL-2.0 */
/* The command of a job. A process has one job: init the first, and each visit another. */
#ifndef GUEST_COMMAND_H
#define GUEST_COMMAND_H

#include <sys/types.h>

#include "channel.h"

/* Reads up to MSG_START. Messages that are not about the command go to @other, if it is set. */
const struct job *command_receive(int channel, void (*other)(const struct message *message));
const char *command_folder(void);
/* After streams_open(). The command leads a session of its own. */
pid_t command_start(void);
/* Passes on input and signals until the host hangs up. */
void command_follow(void (*time_is_up)(void));

#endif
