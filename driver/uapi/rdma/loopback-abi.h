/* SPDX-License-Identifier: ((GPL-2.0 WITH Linux-syscall-note) OR Linux-OpenIB) */
/*
 * What rdma_loopback shares with its provider.
 *
 * The provider names the newest version that it knows, and the driver answers with the
 * one that both will use. A later version may add to the end of a command or a response,
 * and give a meaning to what is reserved, which is zero until then. A ring's slots have
 * the size that its header gives.
 */
#ifndef LOOPBACK_ABI_H
#define LOOPBACK_ABI_H

#include <linux/ioctl.h>
#include <linux/types.h>
#include <rdma/ib_user_verbs.h>

/* A device has the newest in the sysfs file "provider_abi". */
#define LB_ABI_VERSION 1

struct lb_alloc_context_cmd {
	__u32 version;
	__u32 reserved;
};

enum {
	LB_CONTEXT_HAS_XRC	= 1 << 0,
	LB_CONTEXT_IS_STRICT	= 1 << 1,
	/* The device stands for an adapter that lacks some verbs: see struct lb_ask_cmd. */
	LB_CONTEXT_MUST_ASK	= 1 << 8,
	LB_CONTEXT_LACKS_CLOCK	= 1 << 9,
	LB_CONTEXT_MODERATES	= 1 << 10,
	LB_CONTEXT_LACKS_ATOMICS = 1 << 11,
};

/* The limits of CQ moderation. */
#define LB_MAX_CQ_COUNT		65535
#define LB_MAX_CQ_PERIOD_US	4095

enum {
	LB_ASK_FLAGS,
	LB_ASK_CREATE_CQ_EX,	/* argument: wc_flags */
	LB_ASK_CREATE_QP_EX,	/* argument: send_ops_flags */
	LB_ASK_POST_ATOMIC,
};

/*
 * The driver's part of IB_USER_VERBS_EX_CMD_QUERY_DEVICE. Of some verbs, the core passes on
 * too little for the driver to refuse them. So user space asks first, and the query fails
 * as the verb should. That also works in a context of rxe's provider.
 */
struct lb_ask_cmd {
	__u32 verb;
	__u32 reserved;
	__aligned_u64 argument;
};

/* To LB_ASK_FLAGS: the context's flags from LB_CONTEXT_MUST_ASK on. */
struct lb_ask_resp {
	__aligned_u64 flags;
};

struct lb_alloc_context_resp {
	__u32 version;
	__s32 doorbell_fd;
	__aligned_u64 flags;
};

/* What to pass to mmap() of the uverbs file. A size of 0 means that there is no ring. */
struct lb_ring_location {
	__aligned_u64 offset;
	__u32 size;
	__u32 reserved;
};

struct lb_create_ah_resp {
	__u32 ah_num;
	__u32 reserved;
};

/* For a new CQ or a resized one. */
struct lb_cq_resp {
	struct lb_ring_location ring;
};

struct lb_create_qp_resp {
	struct lb_ring_location recv_ring;
	struct lb_ring_location send_ring;
};

struct lb_create_srq_resp {
	struct lb_ring_location ring;
	__u32 srq_num;
	__u32 reserved;
};

/* The command has no response, so this is where a resize puts a struct lb_ring_location. */
struct lb_modify_srq_cmd {
	__aligned_u64 location_addr;
};

enum {
	LB_ARM_SOLICITED	= 1 << 0,
	LB_ARM_NEXT		= 1 << 1,
	LB_ARM_OPEN		= 1 << 2,
};

/*
 * The indices go from 0 to @mask, and the ring is empty while they are equal. Whoever
 * has posted receives reads @wanted after a full barrier, and rings if it is not 0.
 *
 * While @arming has LB_ARM_OPEN, a compare-and-swap that adds one of the other two bits arms
 * the CQ. At other times only the core's command does. Nobody arms by it during a resize.
 */
struct lb_ring_header {
	__u32 slot_shift;
	__u32 mask;
	__u32 reserved1[30];
	__u32 producer;
	__u32 arming;
	__u32 reserved2[30];
	__u32 consumer;
	__u32 wanted;
	__u32 reserved3[30];
	__u8 slots[];
};

/* Opcodes and flags are those of struct ib_uverbs_send_wr. */
struct lb_send_slot {
	__aligned_u64 wr_id;
	__u32 opcode;
	__u32 flags;
	__u32 count;			/* of SGEs, or of bytes if they are inline */
	union {
		__be32 imm_data;
		__u32 invalidate_rkey;
		__u32 new_rkey;		/* of a window */
	};
	__u32 reserved0;
	__u32 srq_num;			/* on XRC */
	__aligned_u64 remote_addr;	/* or where a window starts */
	__u32 rkey;			/* or the window's present key */
	__u32 reserved;
	union {
		struct {
			__aligned_u64 compare_add;
			__aligned_u64 swap;	/* also the value of an atomic write */
		} atomic;
		struct {
			__u32 ah_num;
			__u32 qp_num;
			__u32 qkey;
		} ud;
		struct {
			__aligned_u64 length;
			__u32 mr_lkey;
			__u32 access;
		} bind;
		struct {
			__u32 length;
			__u8 type;
			__u8 level;
		} flush;
	};
	__u8 data[];			/* the bytes, or each struct ib_uverbs_sge */
};

struct lb_recv_slot {
	__aligned_u64 wr_id;
	__u32 num_sge;
	__u32 reserved;
	struct ib_uverbs_sge sge[];
};

/* @wc has the flags of libibverbs. The times are set only if the CQ was made for them. */
struct lb_completion_slot {
	struct ib_uverbs_wc wc;
	__aligned_u64 clock_ns;
	__aligned_u64 wall_ns;
};

/*
 * The doorbell's commands. The first four take the number of a QP or an SRQ, and fail
 * with EIO if the context has no such object, as after the device's removal.
 *
 * LB_DOORBELL_SEND returns how many of the latest requests a strict QP has no room for.
 * The caller takes those back. LB_DOORBELL_SEND_ALL instead drops all that are new and
 * fails with ENOMEM, or if it cannot yet tell them from earlier ones accepts them all.
 * Both drop them, and fail with EINVAL, if the QP cannot send yet.
 */
#define LB_DOORBELL_SEND	_IO(0x1b, 0xb0)
#define LB_DOORBELL_SEND_ALL	_IO(0x1b, 0xb1)
#define LB_DOORBELL_RECV	_IO(0x1b, 0xb2)
#define LB_DOORBELL_SRQ		_IO(0x1b, 0xb3)
/* The clock of completions, in nanoseconds. */
#define LB_DOORBELL_READ_CLOCK	_IOR(0x1b, 0xb4, __u64)

#endif /* LOOPBACK_ABI_H */
