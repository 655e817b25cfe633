/* SPDX-License-Identifier: GPL-2.0 */
/* The driver's folders in configfs. @folder is relative to its top, as in "rules/first". */
#ifndef GUEST_SETTINGS_H
#define GUEST_SETTINGS_H

#include <stdbool.h>

#include "words.h"

#define SETTINGS "/sys/kernel/config/rdma_loopback"

/* For any of the kernel's settings. Returns false, with errno set, if it refuses. */
bool try_write_file(const char *path, const char *text);

/* Makes the folder if need be. Returns false, with errno set, if the driver refuses. */
[[gnu::format(printf, 3, 4)]]
bool setting_write(const char *folder, const char *file, const char *format, ...);
/* Each is FILE=VALUE. Returns the one that is refused, or NULL. */
const char *settings_write_all(const char *folder, const struct words *settings);
/* Returns -1 if there is no such number. */
long long setting_read(const char *folder, const char *file);
bool settings_remove(const char *folder);

#endif
