/* SPDX-License-Identifier: GPL-2.0 */
/* The QPs that the driver shows to this user. */
#ifndef CLI_STATUS_H
#define CLI_STATUS_H

#include <stdio.h>

#include "driver.h"

/* In the order of their numbers. The next call overwrites them. */
const struct lb_qp_status *status_read_qps(int from, size_t *count);
/* For one of those. */
void status_print_qp(FILE *out, const struct lb_qp_status *qp);

#endif
