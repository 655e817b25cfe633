/* SPDX-License-Identifier: GPL-2.0 */
/* A device's structure, which every layer of the driver sees. */
#ifndef LB_DEVICE_DEVICE_H
#define LB_DEVICE_DEVICE_H

#include <linux/netdevice.h>
#include <linux/sizes.h>
#include <rdma/ib_verbs.h>

#ifdef LB_OUT_OF_TREE
#include "compat/compat.h"
#endif

#define LB_PORT 1

/* The limits that configfs can change. The first ones count objects. */
enum lb_limit {
	LB_LIMIT_PD,
	LB_LIMIT_CQ,
	LB_LIMIT_QP,
	LB_LIMIT_SRQ,
	LB_LIMIT_MR,
	LB_LIMIT_MW,
	LB_LIMIT_AH,
	LB_NR_QUOTAS,

	LB_LIMIT_INLINE = LB_NR_QUOTAS,
	LB_LIMIT_SGE,
	LB_LIMIT_WR,
	LB_LIMIT_CQE,
	LB_LIMIT_READ_SGE,
	LB_LIMIT_SRQ_SGE,
	LB_LIMIT_SRQ_WR,
	LB_LIMIT_READS_IN,
	LB_LIMIT_READS_OUT,
	LB_LIMIT_MESSAGE,
	LB_LIMIT_MR_MIB,
	LB_LIMIT_GROUP_QPS,
	LB_LIMIT_MTU,		/* an enum ib_mtu */
	LB_LIMIT_ROCE_LID,
	LB_LIMIT_CQ_FIELDS,	/* the wc_flags of libibverbs' extended CQ */
	LB_LIMIT_SQ_BYTES,	/* or 0; see lb_profile_size_qp() */
	LB_LIMIT_RC_HEADER,
	LB_LIMIT_UD_HEADER,

	/* Each is 0 or 1. */
	LB_HAS_UC,
	LB_HAS_XRC,
	LB_HAS_ATOMICS,
	LB_HAS_FLUSH,
	LB_HAS_SRQ,
	LB_HAS_SRQ_RESIZE,
	LB_HAS_WINDOWS,
	LB_HAS_MULTICAST,
	LB_HAS_PAGING,
	LB_HAS_REREG,
	LB_HAS_EMPTY_MR,
	LB_HAS_QP_EX,
	LB_HAS_MODERATION,
	LB_HAS_ERROR_FIELDS,
	LB_NR_LIMITS
};

#define LB_PROFILE_SIZE 32

/* Gives a new device its type and its operations. */
typedef void (*lb_setup_t)(struct ib_device *ibdev);

/**
 * struct lb_device - an RDMA device on a netdev
 * @ibdev: the core's part
 * @ndev: the netdev, held until it is unregistered and NULL from then on. Read
 *	it under RTNL or RCU.
 * @net_cookie: the netdev's namespace. A netdev that moves loses its device.
 * @segment: what its netdev's frames would reach, or NULL; see device/segment.c
 * @station: its bit in segments
 * @fabric: stands for the name of its fabric, or is 0
 * @gsi: the number of its QP1 in lb_qps, or 0
 * @counters: what "rdma statistic" shows
 * @defer_us: how long each batch of requests is delayed, or 0
 * @speed: what the port claims for each of its four lanes
 * @strict: contexts, and PDs of the kernel, that are made now are strict
 * @mtu: the port's active MTU
 * @port_up: whether the port carries anything
 * @announced_up: what the core was last told of that; under RTNL
 * @times_down: how often the port has gone down, up to 255
 * @on_loopback: whether @ndev is a namespace's loopback netdev
 * @gids: the size of its GID table
 * @lid: of an InfiniBand port, else 0
 * @limits: fixed when the device is made
 * @profile: the name of the adapter that those stand for, or empty
 * @like: what ends the explanation of a limit: that name, or nothing
 * @used: user space's objects, counted against @limits
 * @mcast_groups: the number of multicast groups with members here
 * @qkey_violations: datagrams dropped for their Q_Key
 * @pkey_violations: messages dropped for their P_Key
 * @port_caps: the capability mask of an InfiniBand port
 * @config_folder: the folder in configfs that the device follows; under RTNL
 * @node: on the list of devices
 * @station_node: among the stations
 * @setup: what the device was made with
 * @remover: the task that unregistered the device, or NULL until one has
 * @lost_address: the GID table may hold an address that the netdev has lost
 * @rescan_work: adds the netdev's addresses to the GID table
 * @renew_work: replaces a device whose GID table such addresses have filled
 * @reap_work: unregisters and frees the device, once it is off the list
 *
 * @fabric, @defer_us, @speed, @strict, @mtu, @port_up and @times_down change under
 * RTNL and are read with no lock.
 */
struct lb_device {
	struct ib_device ibdev;
	struct net_device *ndev;
	u64 net_cookie;
	const struct lb_segment __rcu *segment;
	u32 station;
	u32 fabric;
	u32 gsi;
	struct lb_counters __percpu *counters;
	u32 defer_us;
	enum ib_mtu mtu;
	u16 speed;
	bool strict;
	bool port_up;
	bool announced_up;
	u8 times_down;
	bool on_loopback;
	u16 gids;
	u16 lid;
	u32 limits[LB_NR_LIMITS];
	char profile[LB_PROFILE_SIZE];
	char like[LB_PROFILE_SIZE + 16];

	atomic_t used[LB_NR_QUOTAS] ____cacheline_aligned_in_smp;
	unsigned int mcast_groups;
	atomic_t qkey_violations;
	atomic_t pkey_violations;
	atomic_t port_caps;

	u64 config_folder;
	struct list_head node;
	struct hlist_node station_node;
	lb_setup_t setup;
	struct pid *remover;
	bool lost_address;
	struct work_struct rescan_work;
	struct delayed_work renew_work;
	struct work_struct reap_work;
#ifdef LB_OUT_OF_TREE
	/* private: for compat/xrc.c */
	struct super_block *parked_sb;
	const void *parked_by;
#endif
};

static inline struct lb_device *to_lb_device(struct ib_device *ibdev)
{
	return container_of(ibdev, struct lb_device, ibdev);
}

#endif /* LB_DEVICE_DEVICE_H */
