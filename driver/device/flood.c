// SPDX-License-Identifier: GPL-2.0
/*
 * Follows an imaginary broadcast through veths, VLANs, macvlans, ipvlans and
 * bridges. It ends at any other netdev: nothing says what lies behind a NIC or
 * a tunnel. Where a rule cannot be read, the frame is dropped.
 *
 * A container can build loops, and topologies of any size. So the walk goes
 * breadth first, takes no hop twice, and gives up at its limits.
 */

#include <linux/hashtable.h>
#include <linux/if_macvlan.h>
#include <linux/slab.h>
#include <net/rtnetlink.h>

#include "device/bridge.h"
#include "device/flood.h"

/* Four times the ports that a bridge can have. */
#define LB_MAX_HOPS 4096
/* How many ports, uppers and siblings one walk may look at. */
#define LB_MAX_LOOKS (16 * LB_MAX_HOPS)

enum lb_hop_kind {
	LB_SENDS,	/* the netdev is about to send a frame, with the tags in @frame */
	LB_RECEIVES,	/* it has received one */
	LB_FLOODED,	/* it is a bridge, which has passed on what @frame stands for */
};

struct lb_hop {
	struct hlist_node node;
	struct net_device *ndev;
	u64 frame;
	enum lb_hop_kind kind;
};

/**
 * struct lb_flood - the state of one survey
 * @segments: those that it has made so far
 * @size: of their bitmaps
 * @arrival: notes the devices on a netdev
 * @bridges: the means to ask them
 * @skb: room for the settings of an ipvlan
 * @segment: what the present walk has found
 * @twin: an earlier segment that serves in its place, or NULL
 * @bridged: the walk has met a bridge, which so is where its path is said to end
 * @done: the hops that have been followed
 * @looks: at ports, uppers and siblings
 * @count: of @hops
 * @seen: @hops, hashed
 * @hops: in the order in which they were found
 */
struct lb_flood {
	struct list_head *segments;
	unsigned int size;
	lb_arrival_t arrival;
	struct lb_bridges bridges;
	struct sk_buff *skb;

	struct lb_segment *segment;
	struct lb_segment *twin;
	bool bridged;
	unsigned int done;
	unsigned int looks;
	unsigned int count;
	DECLARE_HASHTABLE(seen, 10);
	struct lb_hop hops[LB_MAX_HOPS];
};

/* Returns false if the walk has had this hop, or has no room for it. */
static bool lb_add_hop(struct lb_flood *flood, struct net_device *ndev, u64 frame,
		       enum lb_hop_kind kind)
{
	u64 key = (unsigned long)ndev + frame;
	struct lb_hop *hop;

	hash_for_each_possible(flood->seen, hop, node, key)
		if (hop->ndev == ndev && hop->frame == frame && hop->kind == kind)
			return false;
	if (flood->count == LB_MAX_HOPS)
		return false;
	hop = &flood->hops[flood->count++];
	*hop = (struct lb_hop) { .ndev = ndev, .frame = frame, .kind = kind };
	hash_add(flood->seen, &hop->node, key);
	return true;
}

static void lb_hop(struct lb_flood *flood, struct net_device *ndev, u32 tags, bool sends)
{
	lb_add_hop(flood, ndev, tags, sends ? LB_SENDS : LB_RECEIVES);
}

static __printf(2, 3) void lb_ends_at(struct lb_flood *flood, const char *fmt, ...)
{
	va_list args;

	if (flood->bridged)
		return;
	va_start(args, fmt);
	vsnprintf(flood->segment->end, sizeof(flood->segment->end), fmt, args);
	va_end(args);
}

/*
 * Hundreds of containers may hang on one hub, and a walk for each would take the square of
 * that. But all that come straight in, in the same way and with nothing else on their branch,
 * reach the same devices. So the first such walk includes its own branch, for the others to
 * share. Returns the branch that the frame is to leave out, which otherwise is @from.
 */
static const struct net_device *lb_enter_hub(struct lb_flood *flood, const struct net_device *hub,
					     u64 entrance, const struct net_device *from)
{
	struct lb_segment *other, *segment = flood->segment;

	if (flood->done || netdev_has_any_upper_dev(flood->hops[0].ndev) ||
	    !bitmap_empty(segment->members, segment->size))
		return from;

	list_for_each_entry(other, flood->segments, node) {
		if (other->hub == hub && other->entrance == entrance) {
			flood->twin = other;
			break;
		}
	}
	segment->hub = hub;
	segment->entrance = entrance;
	return NULL;
}

/* @port may be @bridge itself. No frame goes back through its port, even in hairpin mode. */
static void lb_cross_bridge(struct lb_flood *flood, struct net_device *bridge,
			    struct net_device *port, u32 tags)
{
	struct lb_bridged frame;
	const struct net_device *from;
	struct list_head *iter;
	const char *refusal;
	u64 entrance;

	refusal = lb_bridge_ingress(&flood->bridges, bridge, port, tags, &frame);
	if (refusal) {
		lb_ends_at(flood, "the port %s of %s, which %s", port->name, bridge->name, refusal);
		flood->bridged = true;
		return;
	}
	entrance = (u64)frame.tags << 32 | frame.vlan << 1 | frame.isolated;
	from = lb_enter_hub(flood, bridge, entrance, port);
	if (flood->twin || !lb_add_hop(flood, bridge, entrance, LB_FLOODED))
		return;
	lb_ends_at(flood, frame.vlan ? "%s ports of the bridge %s, in VLAN %u" :
				       "%s ports of the bridge %s",
		   frame.isolated ? "the non-isolated" : "the", bridge->name,
		   frame.vlan & VLAN_VID_MASK);
	flood->bridged = true;

	if (bridge != from && lb_bridge_egress(&flood->bridges, bridge, &frame, &tags))
		lb_hop(flood, bridge, tags, false);
	netdev_for_each_lower_dev(bridge, port, iter) {
		flood->looks++;
		if (port != from && lb_bridge_egress(&flood->bridges, port, &frame, &tags))
			lb_hop(flood, port, tags, true);
	}
}

static bool lb_is_kind(const struct net_device *ndev, const char *kind)
{
	return ndev->rtnl_link_ops && !strcmp(ndev->rtnl_link_ops->kind, kind);
}

static bool lb_is_ipvlan(const struct net_device *ndev)
{
	return lb_is_kind(ndev, "ipvlan") || lb_is_kind(ndev, "ipvtap");
}

/* ipvlan shows its settings only to netlink. Returns U16_MAX for one that it lacks. */
static u16 lb_ipvlan_setting(struct lb_flood *flood, const struct net_device *ndev, int type)
{
	struct sk_buff *skb = flood->skb;
	struct nlattr *attr;

	skb_trim(skb, 0);
	if (ndev->rtnl_link_ops->fill_info(skb, ndev))
		return U16_MAX;
	attr = nla_find((struct nlattr *)skb->data, skb->len, type);
	return attr ? nla_get_u16(attr) : U16_MAX;
}

static bool lb_is_macvlan_in(const struct net_device *ndev, enum macvlan_mode mode)
{
	return netif_is_macvlan(ndev) && ((struct macvlan_dev *)netdev_priv(ndev))->mode == mode;
}

/* Whether a macvlan or ipvlan exchanges frames directly with the others of its parent. */
static bool lb_is_sociable(struct lb_flood *flood, const struct net_device *ndev)
{
	return lb_is_macvlan_in(ndev, MACVLAN_MODE_BRIDGE) ||
	       (lb_is_ipvlan(ndev) && !lb_ipvlan_setting(flood, ndev, IFLA_IPVLAN_FLAGS));
}

static struct net_device *lb_parent_of(struct net_device *ndev)
{
	struct list_head *iter = ndev->adj_list.lower.next;

	return netdev_lower_get_next(ndev, &iter);
}

/* The parent itself hears nothing of what a macvlan or ipvlan sends. */
static void lb_send_through_parent(struct lb_flood *flood, struct net_device *ndev, u32 tags)
{
	struct net_device *sibling, *parent = lb_parent_of(ndev);
	bool sociable = lb_is_sociable(flood, ndev);
	const struct net_device *from;
	struct list_head *iter;

	if (!parent)
		return;
	from = lb_enter_hub(flood, parent, BIT_ULL(31) | sociable, ndev);
	if (flood->twin)
		return;
	lb_ends_at(flood, "the parent %s", parent->name);

	/* In its other modes, ipvlan routes what it sends out. */
	if (netif_is_macvlan(ndev) ||
	    lb_ipvlan_setting(flood, ndev, IFLA_IPVLAN_MODE) == IPVLAN_MODE_L2)
		lb_hop(flood, parent, tags, true);
	if (!sociable)
		return;
	netdev_for_each_upper_dev_rcu(parent, sibling, iter) {
		flood->looks++;
		if (sibling != from && lb_is_sociable(flood, sibling))
			lb_hop(flood, sibling, tags, false);
	}
}

static u16 lb_tag_of(const struct net_device *vlan)
{
	return lb_tag(ntohs(vlan_dev_vlan_proto(vlan)), vlan_dev_vlan_id(vlan));
}

/* A device serves the VLANs on its netdev too, as the core puts their GIDs into its table. */
static bool lb_is_own_vlan(const struct net_device *vlan, const struct net_device *parent)
{
	return parent && is_vlan_dev(vlan) && netif_running(vlan) &&
	       net_eq(dev_net(vlan), dev_net(parent));
}

static void lb_receive(struct lb_flood *flood, struct net_device *ndev, u32 tags)
{
	struct net_device *upper;
	struct list_head *iter;

	if (!tags) {
		flood->arrival(ndev, flood->segment);
		if (lb_is_own_vlan(ndev, lb_parent_of(ndev)))
			flood->arrival(lb_parent_of(ndev), flood->segment);
	} else {
		/* A VLAN takes its frames before a bridge or a macvlan sees them. */
		netdev_for_each_upper_dev_rcu(ndev, upper, iter) {
			flood->looks++;
			if (is_vlan_dev(upper) && lb_tag_of(upper) == lb_outer_tag(tags))
				return lb_hop(flood, upper, lb_inner_tags(tags), false);
		}
	}

	netdev_for_each_upper_dev_rcu(ndev, upper, iter) {
		flood->looks++;
		if (netif_is_bridge_master(upper))
			lb_cross_bridge(flood, upper, ndev, tags);
		else if (lb_is_ipvlan(upper) ||
			 (netif_is_macvlan(upper) && !lb_is_macvlan_in(upper, MACVLAN_MODE_SOURCE)))
			lb_hop(flood, upper, tags, false);
	}
}

/* RTNL keeps the peer. netkit has one too, but its programs decide what passes. */
static struct net_device *lb_peer_of(struct net_device *ndev)
{
	struct net_device *peer = NULL;

	rcu_read_lock();
	if (lb_is_kind(ndev, "veth"))
		peer = ndev->netdev_ops->ndo_get_peer_dev(ndev);
	rcu_read_unlock();
	return peer;
}

static void lb_send(struct lb_flood *flood, struct net_device *ndev, u32 tags)
{
	struct net_device *peer = lb_peer_of(ndev);

	if (peer) {
		/* A bridge has more to say, and words are most of the cost of a shared walk. */
		if (!netif_is_bridge_port(peer))
			lb_ends_at(flood, "%s, the other end of %s", peer->name, ndev->name);
		lb_receive(flood, peer, tags);
	} else if (netif_is_bridge_master(ndev)) {
		lb_cross_bridge(flood, ndev, ndev, tags);
	} else if (netif_is_macvlan(ndev) || lb_is_ipvlan(ndev)) {
		lb_send_through_parent(flood, ndev, tags);
	} else if (is_vlan_dev(ndev) && lb_parent_of(ndev) && lb_push_tag(&tags, lb_tag_of(ndev))) {
		lb_hop(flood, lb_parent_of(ndev), tags, true);
	} else {
		lb_ends_at(flood, "the netdev %s", ndev->name);
	}
}

static void lb_walk(struct lb_flood *flood)
{
	for (flood->done = 0; flood->done < flood->count; flood->done++) {
		const struct lb_hop *hop = &flood->hops[flood->done];

		if (hop->kind == LB_SENDS)
			lb_send(flood, hop->ndev, hop->frame);
		else if (hop->kind == LB_RECEIVES)
			lb_receive(flood, hop->ndev, hop->frame);
		if (flood->twin || flood->looks > LB_MAX_LOOKS)
			break;
	}
	if (flood->count == LB_MAX_HOPS || flood->looks > LB_MAX_LOOKS)
		strscpy(flood->segment->end, "the most netdevs that the driver follows",
			sizeof(flood->segment->end));
	cond_resched();
}

/* Returns the segment of @ndev, which is on the survey's list, or NULL if memory is short. */
struct lb_segment *lb_flood_from(struct lb_flood *flood, struct net_device *ndev)
{
	struct lb_segment *segment = flood->segment;
	struct net_device *upper;
	struct list_head *iter;

	/* One that was not needed is still empty. */
	if (!segment)
		segment = kzalloc(struct_size(segment, members, BITS_TO_LONGS(flood->size)),
				  GFP_KERNEL);
	if (!segment)
		return NULL;
	segment->size = flood->size;
	segment->hub = NULL;
	flood->segment = segment;
	flood->twin = NULL;
	flood->bridged = false;
	flood->looks = 0;
	while (flood->count)
		hash_del(&flood->hops[--flood->count].node);

	lb_hop(flood, ndev, 0, true);
	netdev_for_each_upper_dev_rcu(ndev, upper, iter)
		if (lb_is_own_vlan(upper, ndev))
			lb_hop(flood, upper, 0, true);
	lb_walk(flood);
	if (flood->twin)
		return flood->twin;
	flood->segment = NULL;
	list_add(&segment->node, flood->segments);
	return segment;
}

/* Its segments have room for @size devices, and are added to @segments. */
struct lb_flood *lb_flood_create(struct list_head *segments, unsigned int size,
				 lb_arrival_t arrival)
{
	struct lb_flood *flood = kvmalloc(sizeof(*flood), GFP_KERNEL);

	if (!flood)
		return NULL;
	flood->skb = alloc_skb(SZ_256, GFP_KERNEL);
	if (!flood->skb) {
		kvfree(flood);
		return NULL;
	}
	flood->segments = segments;
	flood->size = size;
	flood->arrival = arrival;
	flood->segment = NULL;
	flood->count = 0;
	hash_init(flood->seen);
	lb_bridges_get(&flood->bridges);
	return flood;
}

/* @flood may be NULL. */
void lb_flood_destroy(struct lb_flood *flood)
{
	if (!flood)
		return;
	lb_bridges_put(&flood->bridges);
	consume_skb(flood->skb);
	kfree(flood->segment);
	kvfree(flood);
}
