/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The messages between "rdma-loopback run" and its guest's init, over one virtio
 * port. Both ends are little-endian. Users keep bundles, so a change here needs
 * a new BUNDLE_FORMAT. A tool boots only its own format.
 *
 * The guest says READY, the host describes the job and ends with START, and the
 * guest's last message is EXITED. It stops when the host hangs up, even before that.
 *
 * A second port carries the connections of tunnel.h. A visit is a further job, which
 * "rdma-loopback exec" describes through one of those, in the same messages.
 */
#ifndef GUEST_CHANNEL_H
#define GUEST_CHANNEL_H

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdnoreturn.h>
#include <linux/types.h>

#define BUNDLE_FORMAT	4
/* Ours are in /dev, which is the guest's own even when all other files are the host's. */
#define OUR_FOLDER	"/dev/rdma-loopback"
#define BUNDLE		OUR_FOLDER "/bundle"
#define BUNDLE_TOOL	BUNDLE "/rdma-loopback"
/* What the commands of a guest or a check preload. A bundle has it beside its tool. */
#define LIBRARY_STEM	"librdma-loopback"
#define JSON_FIFO	OUR_FOLDER "/json"
#define SARIF_FIFO	OUR_FOLDER "/sarif"
#define CAPTURE_FIFO	OUR_FOLDER "/capture"
#define JOB_PORT	1
#define TUNNEL_PORT	2
/* The mount tag of an export, by its place among them. */
#define EXPORT_TAG	"host%zu"
#define BUNDLE_EXPORT	0
#define ROOT_EXPORT	1	/* unless the root is an image */
/* The status when the guest fails, not the command, as env(1) and timeout(1) have it. */
#define EXIT_NO_GUEST	125
#define EXIT_USAGE	2
/* The kernel's limit on one argument, with 64 KiB pages. */
#define MESSAGE_MAX	(2 << 20)
#define CHUNK_SIZE	(64 << 10)

enum message_type {
	/* From the host. A text includes its zero. */
	MSG_ARGUMENT,
	MSG_VARIABLE,
	MSG_EXPORT,	/* the host's path of the next export */
	MSG_MOUNT,	/* a folder to show at the same path; value: its export */
	MSG_FOLDER,	/* the current one */
	MSG_GROUP,	/* value: a supplementary group */
	MSG_FORWARD,	/* value: a TCP port of the host's */
	MSG_RULE,	/* a fault rule, as the user gave it */
	MSG_START,	/* struct job */
	MSG_INPUT,	/* one chunk for each MSG_HUNGRY; an empty one ends the input */
	MSG_SIGNAL,	/* value: its number */
	MSG_SIGNAL_GROUP,
	MSG_RESIZE,	/* struct winsize */
	MSG_CLOSE,	/* value: the output that has lost its reader */
	MSG_TIME_IS_UP,

	/* From the guest. */
	MSG_READY,
	MSG_HUNGRY,
	MSG_OUTPUT,	/* value: the stream */
	MSG_NOTE,	/* whole lines for the user, which are not the command's */
	MSG_EXITED,	/* value: the wait status */

	/* From either end of the second port. value: the tunnel */
	MSG_TUNNEL_OPEN,	/* a __u32: where it leads */
	MSG_TUNNEL_DATA,	/* one chunk, which the next waits for; an empty one is the last */
	MSG_TUNNEL_TAKEN,
	MSG_TUNNEL_REFUSED,	/* the chunk had no reader */

	/* From the host, before MSG_START. */
	MSG_DEVICE_SETTING,	/* FILE=VALUE, for every RDMA device */
	MSG_DEVICE_NAME,	/* in place of "lo" */
};

/* These follow the command's three. */
enum stream_number { STREAM_JSON = 3, STREAM_CAPTURE, STREAM_SARIF, STREAMS };

enum root_kind {
	ROOT_SHARED,	/* ROOT_EXPORT itself */
	ROOT_OVERLAY,	/* the same, but changes stay in the guest's memory */
	ROOT_IMAGE,	/* the first disk */
};

enum {
	JOB_CHECK	= 1 << 0,
	JOB_TELL_LOST	= 1 << 1,	/* name a user's file that is thrown away */
	JOB_ONE_OUTPUT	= 1 << 2,	/* both outputs are one file, so their order counts */
	JOB_TTY_OUTPUT	= 1 << 3,
	JOB_TTY_ERROR	= 1 << 4,
	JOB_INTERACTIVE	= 1 << 5,	/* the input is the output's terminal, and is raw */
	JOB_JSON	= 1 << 6,
	JOB_CAPTURE	= 1 << 7,
	JOB_VISIT	= 1 << 8,
	JOB_SARIF	= 1 << 9,
};

#define JOB_LIMITS 4

struct job {
	__u32 flags;
	__u32 uid;
	__u32 gid;
	__u32 umask;
	__u32 root_kind;
	__u32 file_limit;		/* of each export's server */
	__u32 nodes;			/* 0 without --nodes */
	__u32 reserved;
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

/* These return false on an error, or when the other end is gone. */
bool write_whole(int fd, const void *data, size_t size);
/* The caller keeps other threads from writing to @channel meanwhile. */
bool channel_write(int channel, enum message_type type, __u32 value, const void *data, size_t size);
/* For the channel of this process's job, to which any thread may send. */
bool channel_send(int channel, enum message_type type, __u32 value, const void *data, size_t size);
/* Returns a message to be freed, or NULL. */
struct message *channel_receive(int channel);
/* Each end gives a thread to whatever may block. Exits if it cannot. */
pthread_t start_thread(void *(*function)(void *), void *argument);
/* After exec() has failed: says why, and exits with the status that a shell would give. */
noreturn void cannot_run(const char *program);

#endif
