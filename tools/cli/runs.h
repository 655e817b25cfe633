/* SPDX-License-Identifier: GPL-2.0 */
/* The runs of a check's command, each of which has a seed for the driver's timing. */
#ifndef CLI_RUNS_H
#define CLI_RUNS_H

#include <json-c/json_object.h>
#include <stdbool.h>

/* These exit if the option's value is wrong. */
void runs_set_count(const char *text);
void runs_set_seed(const char *text);

/* Gives the driver the next run's seed. Returns false if there is none. */
bool runs_begin_next(int driver);
/* Begin no further run. */
void runs_stop(void);
/* The present run has failed, and is the last. Says how to repeat it, and what may be behind it. */
void runs_explain(int driver, bool has_findings);
void runs_add_to_json(struct json_object *report);

#endif
