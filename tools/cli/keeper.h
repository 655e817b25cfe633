/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The keeper is the parent of QEMU and the file servers, which die with it. If the tool is
 * killed, the keeper outlives it for a moment, in which the guest saves its mapped files.
 */
#ifndef CLI_KEEPER_H
#define CLI_KEEPER_H

#include "qemu.h"

/* Boots the guest. Returns our end of the job's port, and that of the other in @tunnels. */
int keeper_start(struct guest *guest, int *tunnels);
/* From now on, the guest may have something to save. */
void keeper_begin_job(void);
/* Hangs up, and waits for the guest to stop by itself, so that its console is whole. */
void keeper_finish(int channel);

#endif
