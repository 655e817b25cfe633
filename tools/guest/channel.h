/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The messages between "rdma-loopback run" and its guest's init, over one virtio
 * port. Both ends are little-endian. Users keep bundles, so a change here needs
 * a new BUNDLE_FORMAT, and the host must go on speaking the old ones.
 *
 * The guest says READY, the host describes the job and ends with START, and the
 * guest's last message is EXITED. It stops when the host hangs up.
 */
#ifndef GUEST_CHANNEL_H
#define GUEST_CHANNEL_H

#include <stdbool.h>
#include <stddef.h>
#include <linux/types.h>

#define BUNDLE_FORMAT	1
/* Where the guest has the bundle. */
#define BUNDLE		"/run/rdma-loopback"
/* The mount tag of a writable folder, by its place among them. */
#define SHARE_TAG	"share%zu"
/* The status when the guest fails, not the command, as env(1) and timeout(1) have it. */
#define EXIT_NO_GUEST	125
/* The kernel's limit on one argument, with 64 KiB pages. */
#define MESSAGE_MAX	(2 << 20)
#define CHUNK_SIZE	(64 << 10)

enum message_type {
	/* From the host. A text includes its zero. */
	MSG_ARGUMENT,
	MSG_VARIABLE,
	MSG_SHARE,	/* a writable folder; the first is the current one */
	MSG_GROUP,	/* value: a supplementary group */
	MSG_START,	/* struct job */
	MSG_INPUT,	/* one chunk for each MSG_HUNGRY; an empty one ends the input */
	MSG_SIGNAL,	/* value: its number */
	MSG_SIGNAL_GROUP,
	MSG_RESIZE,	/* struct winsize */
	MSG_CLOSE,	/* value: the output that has lost its reader */

	/* From the guest. */
	MSG_READY,
	MSG_HUNGRY,
	MSG_OUTPUT,	/* value: 1 or 2 */
	MSG_EXPLAIN,	/* a sentence of the driver's, after all output */
	MSG_EXITED,	/* value: the wait status */
};

enum {
	JOB_CHECK	= 1 << 0,
	JOB_IMAGE	= 1 << 1,	/* the root is the disk, not the share "root" */
	JOB_ONE_OUTPUT	= 1 << 2,	/* both outputs are one file, so their order counts */
	JOB_TTY_OUTPUT	= 1 << 3,
	JOB_TTY_ERROR	= 1 << 4,
	JOB_INTERACTIVE	= 1 << 5,	/* the input is the output's terminal, and is raw */
};

#define JOB_LIMITS 4

struct job {
	__u32 flags;
	__u32 uid;
	__u32 gid;
	__u32 umask;
	__s64 seconds;
	__s64 nanoseconds;
	struct {
		__u64 resource, soft, hard;
	} limits[JOB_LIMITS];
	__u16 rows;
	__u16 columns;
	__u8 keys[32];			/* the terminal's c_cc, if interactive */
};

struct message {
	__u32 type;
	__u32 value;
	__u32 size;
	char data[];
};

/* These return false on an error, or when the other end is gone. Any thread may send. */
bool write_whole(int fd, const void *data, size_t size);
bool channel_send(int channel, enum message_type type, __u32 value, const void *data, size_t size);
/* Returns a message to be freed, or NULL. */
struct message *channel_receive(int channel);

#endif
