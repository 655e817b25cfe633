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

/* The text is what the process gave as its struct lb_call_stack, and can hold anything. */
struct lb_entry_stack {
	__u32 index;
	__u32 reserved;
	char text[2040];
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

enum {
	LB_QP_OF_KERNEL		= 1 << 0,	/* then there is no wr_id either */
	LB_QP_HAS_SRQ		= 1 << 1,	/* the receives are the SRQ's */
	LB_QP_IS_STRICT		= 1 << 2,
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

/* Devices that the caller and its descendants open from now on are strict. */
#define LB_IOCTL_CHECK		_IO(0x1b, 0xa0)
/* Neither look for the finding of this name, nor fail a request for it. */
#define LB_IOCTL_SUPPRESS	_IOW(0x1b, 0xa1, struct lb_word)
#define LB_IOCTL_TOTALS		_IOR(0x1b, 0xa2, struct lb_report_totals)
/* The next QP that the caller may see, or ENOENT. */
#define LB_IOCTL_NEXT_QP	_IOWR(0x1b, 0xa3, struct lb_qp_status)
/* The call stack of the post that an entry is about, or ENOENT. */
#define LB_IOCTL_ENTRY_STACK	_IOWR(0x1b, 0xa4, struct lb_entry_stack)
/* The device that an entry came from first, or ENOENT. */
#define LB_IOCTL_ENTRY_DEVICE	_IOWR(0x1b, 0xa5, struct lb_entry_device)

#endif /* RDMA_USER_LOOPBACK_H */
