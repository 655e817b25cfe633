/* SPDX-License-Identifier: GPL-2.0 */
/* Runs one command on every node at once, and labels each line of output with its node. */
#ifndef CLI_EACH_H
#define CLI_EACH_H

/* Returns when all have ended, with the wait status of the first that failed, or 0. */
int run_on_each(int nodes, char * const *command);

#endif
