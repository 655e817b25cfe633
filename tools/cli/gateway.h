/* SPDX-License-Identifier: GPL-2.0 */
/* The host's end of the tunnels: visitors go in, and connections to forwarded ports come out. */
#ifndef CLI_GATEWAY_H
#define CLI_GATEWAY_H

#include "run.h"

/* Serves both from threads of its own, for as long as this process runs. */
void gateway_start(int port, const struct run *run);

#endif
