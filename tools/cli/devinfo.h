/* SPDX-License-Identifier: GPL-2.0 */
/* Makes a profile of what "ibv_devinfo -v" has printed. */
#ifndef CLI_DEVINFO_H
#define CLI_DEVINFO_H

#include <stdio.h>

#include "profile.h"

/* Says what it has had to assume, and exits if the file will not do. */
void devinfo_read(struct profile *profile, FILE *file, const char *path);

#endif
