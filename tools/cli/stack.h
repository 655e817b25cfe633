/* SPDX-License-Identifier: GPL-2.0 */
/* The call stack of the post that an entry of a report is about. */
#ifndef CLI_STACK_H
#define CLI_STACK_H

#include <json-c/json_object.h>

/* Returns an array with a line of text for each call, or NULL if the entry has no stack. */
struct json_object *stack_of_entry(int driver, unsigned int index);

#endif
