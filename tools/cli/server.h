/* SPDX-License-Identifier: GPL-2.0 */
/* virtiofsd, which serves one of this machine's folders to the guest. */
#ifndef CLI_SERVER_H
#define CLI_SERVER_H

#include <stdnoreturn.h>

#include "files.h"

/* Returns a socket for the server to listen on. @client is connected to it, for QEMU. */
int server_listen(int *client);
/* In a new process. @bundle has the program. */
noreturn void server_become(const char *bundle, const struct export *export, int listener);
/* How many files a server can have open, or can let the guest cache. */
unsigned int server_file_limit(void);

#endif
