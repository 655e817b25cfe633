/* SPDX-License-Identifier: GPL-2.0 */
/* Sets the guest up. A failure ends it, with a message on the console. */
#ifndef GUEST_MACHINE_H
#define GUEST_MACHINE_H

void write_file(const char *path, const char *text);
/* It says nothing if it fails, as the use of the folder then does. */
void make_folders(const char *path);
void mount_at(const char *path, const char *source, const char *type, unsigned long flags,
	      const char *options);

/* In the initramfs: its modules, the other CPUs, the network, and /dev, /proc and /sys. */
void machine_start(void);

#endif
