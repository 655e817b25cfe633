/* SPDX-License-Identifier: GPL-2.0 */
/* Ends a check's report. */
#ifndef CLI_REPORT_H
#define CLI_REPORT_H

#include <stdbool.h>

/* The status of a check that could not be made, as env(1) and timeout(1) have it. */
#define EXIT_NO_CHECK 125

/* Whether one of the findings so far fails the check. */
bool report_has_findings(void);
/* Print the counts, and write all to @json unless it is -1. Returns the check's status. */
int report_finish(int driver, int json, int command_status, bool allow_unchecked);

#endif
