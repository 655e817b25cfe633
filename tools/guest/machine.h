/* SPDX-License-Identifier: GPL-2.0 */
/* Sets the guest up. A failure ends it, with a message on the console. */
#ifndef GUEST_MACHINE_H
#define GUEST_MACHINE_H

#include <stdbool.h>
#include <sys/types.h>

void load_module(const char *path, const char *parameters);
void write_file(const char *path, const char *text);
/* It says nothing if it fails, as the use of the folder then does. */
void make_folders(const char *path);
void mount_at(const char *path, const char *source, const char *type, unsigned long flags,
	      const char *options);
/* The file systems that lie within /sys. */
void mount_below_sys(void);
void bring_up(const char *netdev);
/* Opens a virtio port, and says READY on it. */
int open_port(int number);
/* Returns whether any process was @chosen. */
bool signal_processes(bool (*chosen)(pid_t pid), int number);

/* In the initramfs: its modules, the other CPUs, the network, and /dev, /proc and /sys. */
void machine_start(void);

#endif
