/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/* What /dev/infiniband/loopback offers. Every string ends with a zero. */
#ifndef RDMA_USER_LOOPBACK_H
#define RDMA_USER_LOOPBACK_H

#include <linux/ioctl.h>
#include <linux/types.h>

#define LB_NODE "infiniband/loopback"

struct lb_word {
	char text[32];
};

enum {
	LB_ENTRY_IS_FINDING	= 1 << 0,	/* else an error that the program was told of */
	LB_ENTRY_HAS_WR_ID	= 1 << 1,
	LB_ENTRY_IS_OBSERVED	= 1 << 2,	/* the process's observer was told of it */
};

/*
 * Once LB_IOCTL_CHECK is done, the file reads as an array of these, which only
 * grows. Of an entry that is there, only @count changes.
 */
struct lb_report_entry {
	__aligned_u64 count;
	__aligned_u64 wr_id;
	__u32 flags;
	__u32 qp_num;			/* or 0 */
	__u32 vendor_err;		/* or 0 */
	__s32 pid;
	char comm[16];
	struct lb_word name;
	char text[208];
	char fix[112];
};

/*
 * What an observer reads: each occurrence of a finding in its process, and the first of
 * each error of a request. An error has no text here.
 */
struct lb_observation {
	struct lb_report_entry entry;
	__u32 place;			/* among the QP's sends since its reset, from 1; or 0 */
	__u32 reserved;
};

/* What an observer maps. */
struct lb_observer_page {
	__u32 unread;			/* observations */
	__u32 openings;			/* of a device, under a check */
	__u32 holds;			/* posts that began to hold requests; see LB_IOCTL_POLL */
	__u32 writes;			/* to the process's memory by key, counted as they begin */
	__u32 writer;			/* the QP that has sent the last of them */
	__u32 last_of_others;		/* @writes, after the last that another QP has sent */
};

#define LB_MESSAGE_SIZE 32768

/*
 * What an observer has written, which can hold anything. A @size of 0 says that a process
 * with no observer has opened a device.
 */
struct lb_message {
	__s32 pid;
	__u32 size;
	char comm[16];
	__u8 data[LB_MESSAGE_SIZE];
};

struct lb_entry_device {
	__u32 index;
	__u32 reserved;
	char name[64];
};

struct lb_report_totals {
	__aligned_u64 lost_findings;
	__aligned_u64 lost_errors;
	__aligned_u64 checked;		/* openings of a device */
	__aligned_u64 unchecked;	/* those by processes with other privileges */
};

/* Each other seed stands for a mix of early and late, and of orders. */
enum {
	LB_SEED_LATE,			/* each request is held for as long as it can be */
	LB_SEED_EARLY,			/* none is held */
};

/* What has ended the holding of a request. */
enum lb_release {
	LB_RELEASE_POLL,		/* of its send CQ */
	LB_RELEASE_ARM,			/* of a CQ that it completes in */
	LB_RELEASE_SLEEP,		/* of its poster, with a CQ armed */
	LB_RELEASE_LIMIT,		/* of time */
	LB_RELEASE_POST,		/* of a request that was not to be held */
	LB_RELEASE_MODIFY,		/* of its QP, as a destruction begins with one too */
	LB_RELEASE_EXIT,		/* of its process */
};

struct lb_held_request {
	__u32 index;			/* the caller's; 0 is the oldest */
	__u32 release;
	__aligned_u64 wr_id;
	__aligned_u64 held_us;
	__u32 followers;		/* later requests that were held with it */
	__u32 length;
	__u32 qp_num;
	__s32 pid;
	char comm[16];
	struct lb_word opcode;
};

enum {
	LB_QP_OF_KERNEL		= 1 << 0,	/* then there is no wr_id either */
	LB_QP_HAS_SRQ		= 1 << 1,	/* the receives are the SRQ's */
	LB_QP_IS_STRICT		= 1 << 2,
	LB_QP_WAITS_FOR_EVER	= 1 << 3,	/* no timeout will fail the request that waits */
};

struct lb_qp_status {
	__aligned_u64 wr_id;		/* of the request that waits, if @cause is not empty */
	__aligned_u64 waited_ms;
	__u32 cursor;			/* 0 at first; each call moves it on */
	__u32 flags;
	__u32 qp_num;
	__u32 peer_qp_num;
	__s32 pid;			/* 0 for the kernel */
	__s32 peer_pid;			/* 0 if it is unknown, too */
	__u32 sends;
	__u32 max_sends;
	__u32 receives;
	__u32 max_receives;
	__u32 send_cq_entries;		/* not polled yet */
	__u32 recv_cq_entries;
	char device[64];
	struct lb_word type;
	struct lb_word state;
	struct lb_word peer_state;	/* empty if there is no such QP within reach */
	struct lb_word opcode;
	struct lb_word cause;
};

enum {
	LB_CQ_IS_ARMED		= 1 << 0,
	LB_CQ_ONLY_SOLICITED	= 1 << 1,
};

struct lb_cq_status {
	__aligned_u64 user_handle;	/* its owner's name for it; 0 for the kernel */
	__u32 cq_num;
	__u32 flags;
	__u32 size;			/* 0 if the QP has no such CQ */
	__u32 events;			/* sent to its completion channel so far */
};

struct lb_qp_cqs {
	__u32 qp_num;			/* the caller's */
	__u32 reserved;
	struct lb_cq_status send;
	struct lb_cq_status recv;
};

/* Devices that the caller and its descendants open from now on are strict. */
#define LB_IOCTL_CHECK		_IO(0x1b, 0xa0)
/* Neither look for the finding of this name, nor fail a request for it. */
#define LB_IOCTL_SUPPRESS	_IOW(0x1b, 0xa1, struct lb_word)
#define LB_IOCTL_TOTALS		_IOR(0x1b, 0xa2, struct lb_report_totals)
/* The next QP that the caller may see, or ENOENT. */
#define LB_IOCTL_NEXT_QP	_IOWR(0x1b, 0xa3, struct lb_qp_status)
/* The device that an entry came from first, or ENOENT. */
#define LB_IOCTL_ENTRY_DEVICE	_IOWR(0x1b, 0xa5, struct lb_entry_device)
/* Choose the timing for devices that are opened from now on, and forget the held requests. */
#define LB_IOCTL_SEED		_IOW(0x1b, 0xc0, __u64)
/* One of the last requests that were held in contexts that are closed now, or ENOENT. */
#define LB_IOCTL_HELD		_IOWR(0x1b, 0xc1, struct lb_held_request)
/* The CQs of a QP that the caller may see, or ENOENT. */
#define LB_IOCTL_QP_CQS		_IOWR(0x1b, 0xc2, struct lb_qp_cqs)
/* ENOENT unless the driver has a finding of this name. */
#define LB_IOCTL_KNOWS_FINDING	_IOW(0x1b, 0xc3, struct lb_word)
/*
 * Returns a file of the calling process's observer, which covers the devices that it opens
 * from now on, and lasts while such a file is open or mapped. Fails with ENOENT outside a check.
 * A write to that file gives each check a message. It waits while one has many unread, and
 * fails with EPIPE once all have ended.
 */
#define LB_IOCTL_OBSERVE	_IO(0x1b, 0xa6)
/* Takes the check's oldest struct lb_message, or ENOENT. While there is one, poll() has POLLPRI. */
#define LB_IOCTL_NEXT_MESSAGE	_IO(0x1b, 0xa7)
/*
 * An observer says that its process polls the send CQ of the QP with this number. The driver then
 * no longer watches that QP's polls. It counts in @holds each post after which it must hear of one.
 */
#define LB_IOCTL_POLL		_IOW(0x1b, 0xa8, __u32)

#endif /* RDMA_USER_LOOPBACK_H */
