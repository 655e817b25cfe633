/* SPDX-License-Identifier: GPL-2.0 */
/* The driver's own device file, and the JSON that is made of what it says. */
#ifndef CLI_DRIVER_H
#define CLI_DRIVER_H

#include <json-c/json_object.h>

#include "../../driver/uapi/rdma/rdma_user_loopback.h"

/* Returns the open file, or exits with @status and says what to do. */
int driver_open(int status);

struct json_object *json_add_object(struct json_object *parent, const char *key);
void json_text(struct json_object *object, const char *key, const char *text);
void json_number(struct json_object *object, const char *key, __u64 number);
/* As text, because many readers of JSON lose the low bits of so large a number. */
void json_wr_id(struct json_object *object, __u64 wr_id);
/* Writes @object and a newline, and frees it. Returns 0, or -1 with errno set. */
int json_write(int fd, struct json_object *object);

#endif
