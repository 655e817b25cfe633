// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>

#include "driver.h"
#include "machine.h"

#define NODE "/dev/" LB_NODE

int driver_open(int status)
{
	int fd = open(NODE, O_RDONLY | O_CLOEXEC);

	if (fd >= 0)
		return fd;
	if (errno == EPERM)
		errx(status,
		     "the cgroup forbids %s: start the container with --device-cgroup-rule 'c %s rw'",
		     NODE, first_line("/sys/class/misc/rdma_loopback/dev"));
	if (errno != ENOENT)
		err(status, NODE);
	if (!module_is_loaded())
		errx(status, "rdma_loopback is not loaded: run sudo modprobe rdma_loopback");
	if (!*first_line("/sys/class/misc/rdma_loopback/dev"))
		errx(status, "the rdma_loopback that is loaded is older than this tool: reload it");
	errx(status, "%s is missing: start the container with -v /dev/infiniband:/dev/infiniband",
	     NODE);
}

struct json_object *json_add_object(struct json_object *parent, const char *key)
{
	struct json_object *object = json_object_new_object();

	json_object_object_add(parent, key, object);
	return object;
}

void json_text(struct json_object *object, const char *key, const char *text)
{
	json_object_object_add(object, key, json_object_new_string(text));
}

void json_number(struct json_object *object, const char *key, __u64 number)
{
	json_object_object_add(object, key, json_object_new_uint64(number));
}

void json_wr_id(struct json_object *object, __u64 wr_id)
{
	char text[24];

	snprintf(text, sizeof(text), "0x%llx", wr_id);
	json_text(object, "wr_id", text);
}

int json_write(int fd, struct json_object *object)
{
	int flags = JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED |
		    JSON_C_TO_STRING_NOSLASHESCAPE;
	int written = dprintf(fd, "%s\n", json_object_to_json_string_ext(object, flags));

	json_object_put(object);
	return written < 0 ? -1 : 0;
}
