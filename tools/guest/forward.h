/* SPDX-License-Identifier: GPL-2.0 */
/* The guest's end of "run --forward". */
#ifndef GUEST_FORWARD_H
#define GUEST_FORWARD_H

#include <stdint.h>

void forward_add(uint16_t port);
/* Listens on each port, at the 127.0.0.1 of the caller's network namespace. */
void forward_listen(void);
/* From now on, each connection gets a tunnel. */
void forward_start(void);
/* Once the processes have ended: sends on what they have left in their sockets. */
void forward_finish(int patience_ms);

#endif
