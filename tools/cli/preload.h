/* SPDX-License-Identifier: GPL-2.0 */
/* Gives the commands that this process starts our library. */
#ifndef CLI_PRELOAD_H
#define CLI_PRELOAD_H

/* Returns the path of the library that belongs to this tool, or NULL after a warning. */
const char *preload_find(void);
/* Put @path into the environment, in the place of any other copy of the library. */
void preload_set(const char *path);

#endif
