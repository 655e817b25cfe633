/* SPDX-License-Identifier: GPL-2.0 */
/* The subcommands. Each gets its operands, and returns the exit status. */
#ifndef CLI_COMMANDS_H
#define CLI_COMMANDS_H

#define EXIT_USAGE 2

int attach_main(char **operands);
int doctor_main(char **operands);

#endif
