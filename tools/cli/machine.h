/* SPDX-License-Identifier: GPL-2.0 */
/* What the kernel says about devices, and about the caller's network namespace. */
#ifndef CLI_MACHINE_H
#define CLI_MACHINE_H

#include <stdbool.h>

#define NAME_SIZE 64

/* The file's first line, or "" if there is none. The next call overwrites it. */
const char *first_line(const char *path_format, ...);
/* A clock that is never set. */
long long now_ms(void);

/* It is safe in a path, on a command line and on a terminal. */
bool name_is_plain(const char *name);

bool module_is_loaded(void);
bool device_is_ours(const char *name);
bool device_is_infiniband(const char *name);

bool netns_is_initial(void);
bool netns_lo_is_up(void);
/* The name that a device has when it is made for this namespace. */
void netns_device_name(char name[NAME_SIZE]);

#endif
