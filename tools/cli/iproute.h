/* SPDX-License-Identifier: GPL-2.0 */
/* iproute2 speaks netlink for us, and gives its own reasons. */
#ifndef CLI_IPROUTE_H
#define CLI_IPROUTE_H

#include <stdbool.h>

#define iproute(...) iproute_words((char *[]){ __VA_ARGS__, NULL })

/* Returns false if the command fails, and exits if there is no such command. */
bool iproute_words(char **words);

#endif
