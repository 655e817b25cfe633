/* SPDX-License-Identifier: GPL-2.0 */
/* Whether a QP's CQs are armed, and how many of their events are not acknowledged. */
#ifndef CLI_CQS_H
#define CLI_CQS_H

#include <stdio.h>

#include "driver.h"

/* Prints a line for each CQ that is armed or has had events. */
void cqs_print(FILE *out, int driver, const struct lb_qp_status *qp);
void cqs_add_to_json(int driver, const struct lb_qp_status *qp, struct json_object *object);

#endif
