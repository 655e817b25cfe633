/* SPDX-License-Identifier: GPL-2.0 */
/* A frame's VLAN tags, and what a bridge lets through. All of it is for use under RTNL. */
#ifndef LB_DEVICE_BRIDGE_H
#define LB_DEVICE_BRIDGE_H

#include <linux/if_bridge.h>
#include <linux/if_vlan.h>

/* A tag is a VLAN ID and one of these. A u32 holds up to two tags, the outer one lowest. */
#define LB_TAG_8021Q	BIT(12)
#define LB_TAG_8021AD	BIT(13)

static inline u16 lb_tag(u16 protocol, u16 id)
{
	return (protocol == ETH_P_8021AD ? LB_TAG_8021AD : LB_TAG_8021Q) | id;
}

static inline u16 lb_outer_tag(u32 tags)
{
	return lower_16_bits(tags);
}

static inline u32 lb_inner_tags(u32 tags)
{
	return upper_16_bits(tags);
}

/* Returns false if there is no room. */
static inline bool lb_push_tag(u32 *tags, u16 tag)
{
	if (lb_inner_tags(*tags))
		return false;
	*tags = *tags << 16 | tag;
	return true;
}

/**
 * struct lb_bridged - a frame within a bridge
 * @tags: those that the bridge does not look at
 * @vlan: the tag of its VLAN, or 0 if the bridge does not filter
 * @isolated: it has come through an isolated port
 */
struct lb_bridged {
	u32 tags;
	u16 vlan;
	bool isolated;
};

/* Functions of the bridge's module, each NULL if the kernel lacks it now. */
struct lb_bridges {
	typeof(br_port_get_stp_state) *port_state;
	typeof(br_port_flag_is_set) *port_flag;
	typeof(br_vlan_enabled) *filters;
	typeof(br_vlan_get_proto) *protocol;
	typeof(br_vlan_get_pvid) *pvid;
	typeof(br_vlan_get_info) *vlan;
};

void lb_bridges_get(struct lb_bridges *ask);
void lb_bridges_put(struct lb_bridges *ask);

const char *lb_bridge_ingress(const struct lb_bridges *ask, const struct net_device *bridge,
			      const struct net_device *port, u32 tags, struct lb_bridged *frame);
bool lb_bridge_egress(const struct lb_bridges *ask, const struct net_device *port,
		      const struct lb_bridged *frame, u32 *tags);

#endif /* LB_DEVICE_BRIDGE_H */
