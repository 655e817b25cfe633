/* SPDX-License-Identifier: GPL-2.0 */
/* For a process that stands between its caller and the commands that it has started. */
#ifndef CLI_SIGNALS_H
#define CLI_SIGNALS_H

#include <signal.h>
#include <sys/signalfd.h>

/*
 * Returns a file that gives SIGCHLD and the signals that are meant for a command. The
 * command should get the mask that is left in @original.
 */
int signals_open(sigset_t *original);
struct signalfd_siginfo signals_next(int signals);

#endif
