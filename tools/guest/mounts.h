/* SPDX-License-Identifier: GPL-2.0 */
/* Makes the guest's tree of files from the host's exports. */
#ifndef GUEST_MOUNTS_H
#define GUEST_MOUNTS_H

#include "channel.h"

/* As the messages of these names say. */
void mounts_add_export(const char *path);
void mounts_add(size_t export, const char *path);

/* Leaves the initramfs for that tree. */
void mounts_enter(const struct job *job);
/* Gives this mount namespace a /dev/shm of its own, but for the host's folders in it. */
void mounts_renew_shm(void);
/* Changes to the folder that holds what has been written over a ROOT_OVERLAY. */
void mounts_go_to_changes(void);
/* Writes out mapped pages. It also makes the host write to its disks, which can be slow. */
void mounts_save(void);

#endif
