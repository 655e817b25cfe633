/* SPDX-License-Identifier: GPL-2.0 */
/* The findings and notes of a check in SARIF 2.1.0, which code hosts show on a pull request. */
#ifndef CLI_SARIF_H
#define CLI_SARIF_H

/* Before the command starts. */
void sarif_prepare(void);
/* Closes @fd. Exits if it cannot write. */
void sarif_write(int fd);

#endif
