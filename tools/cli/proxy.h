/* SPDX-License-Identifier: GPL-2.0 */
/* Stands in for a command that runs in the guest: its streams, terminal and signals. */
#ifndef CLI_PROXY_H
#define CLI_PROXY_H

#include "../guest/channel.h"

bool same_file(int a, int b);

/* Has the guest make @stream, and writes that to @path. */
void proxy_add_file(struct job *job, enum stream_number stream, const char *path);
/* Ends the job after @seconds, and this process even if the guest is stuck. */
void proxy_set_timeout(unsigned int seconds);
/* Adds what our streams are to @job, and starts it. Returns its wait status, or -1. */
int proxy_run(int channel, struct job *job);
/* Dies of the signal that ended the command, or returns our exit status. */
int proxy_end_as(int status);

#endif
