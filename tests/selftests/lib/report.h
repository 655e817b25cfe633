/* SPDX-License-Identifier: GPL-2.0 */
/* Strict mode's report, and the status of QPs, as the driver's node gives them. */
#ifndef SELFTESTS_REPORT_H
#define SELFTESTS_REPORT_H

#include <rdma/rdma_user_loopback.h>
#include "util.h"

int node_open(void);
/* Devices that this process and its descendants open from now on are strict. */
int report_open(void);
void report_suppress(int report, const char *name);
struct lb_report_totals report_totals(int report);

/* The entry that this thread matched last, for further checks. */
extern __thread struct lb_report_entry last_entry;

/* The next entry has this name, and a text that matches: see observe.h. */
bool reported(int report, const char *name, const char *pattern, ...);
/* The same for the next finding, after any errors. */
bool found(int report, const char *name, const char *pattern, ...);
bool report_ends(int report);
/* The rest of the report has only errors. */
bool finds_nothing(int report);

/* Whether the caller is shown the QP. */
bool qp_status(__u32 qpn, struct lb_qp_status *status);

#endif
