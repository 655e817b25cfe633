/* SPDX-License-Identifier: GPL-2.0 */
/* The driver's folders in configfs. @folder is relative to its top, as in "rules/first". */
#ifndef GUEST_SETTINGS_H
#define GUEST_SETTINGS_H

#include <stdbool.h>

/* Makes the folder if need be. Returns false, with errno set, if the driver refuses. */
[[gnu::format(printf, 3, 4)]]
bool setting_write(const char *folder, const char *file, const char *format, ...);
/* Returns -1 if there is no such number. */
long long setting_read(const char *folder, const char *file);
bool settings_remove(const char *folder);

#endif
