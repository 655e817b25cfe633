/* SPDX-License-Identifier: GPL-2.0 */
/*
 * How "exec" and "status" on the host find a running guest: through a Unix socket of the tool
 * that runs it. Each end insists that the other is of its own user, and outside any container
 * that it is not in itself.
 */
#ifndef CLI_ENTRANCE_H
#define CLI_ENTRANCE_H

#include <sys/types.h>

/* Returns the listener, or -1 if this machine does not allow one. */
int entrance_open(void);
/* Waits for a visitor who may come in. */
int entrance_accept(int listener);

/*
 * Connects to the guest of the process @tool. If that is 0, to the user's only guest, and
 * returns -1 if there is none. Exits on any other failure.
 */
int entrance_connect(pid_t tool);

#endif
