// SPDX-License-Identifier: GPL-2.0
/* Here a bridge's own netdev counts as one of its ports. */

#include <linux/module.h>

#include "device/bridge.h"

/*
 * Direct calls would load the bridge's module on every machine that loads this one.
 * Without switchdev we would not hear that a port has been isolated, so no bridge is crossed.
 */
void lb_bridges_get(struct lb_bridges *ask)
{
	*ask = (struct lb_bridges) {};
#if IS_ENABLED(CONFIG_BRIDGE) && IS_ENABLED(CONFIG_NET_SWITCHDEV)
	/* Once this holds the module, the others cannot fail. */
	ask->port_state = symbol_get(br_port_get_stp_state);
	if (!ask->port_state)
		return;
	ask->port_flag = symbol_get(br_port_flag_is_set);
#ifdef CONFIG_BRIDGE_VLAN_FILTERING
	ask->filters = symbol_get(br_vlan_enabled);
	ask->protocol = symbol_get(br_vlan_get_proto);
	ask->pvid = symbol_get(br_vlan_get_pvid);
	ask->vlan = symbol_get(br_vlan_get_info);
#endif
#endif
}

void lb_bridges_put(struct lb_bridges *ask)
{
	void *held[] = { ask->port_state, ask->port_flag, ask->filters, ask->protocol,
			 ask->pvid, ask->vlan };
	int i;

	for (i = 0; i < ARRAY_SIZE(held); i++)
		if (held[i])
			symbol_put_addr(held[i]);
}

static bool lb_port_forwards(const struct lb_bridges *ask, const struct net_device *port)
{
	return netif_is_bridge_master(port) || ask->port_state(port) == BR_STATE_FORWARDING;
}

static bool lb_port_is(const struct lb_bridges *ask, const struct net_device *port,
		       unsigned long flag)
{
	return !netif_is_bridge_master(port) && ask->port_flag(port, flag);
}

/* A bridge lists its ports' VLANs beside those that it is in itself. */
static bool lb_port_is_in(const struct lb_bridges *ask, const struct net_device *port, u16 tag,
			  struct bridge_vlan_info *info)
{
	return !ask->vlan(port, tag & VLAN_VID_MASK, info) &&
	       (!netif_is_bridge_master(port) || info->flags & BRIDGE_VLAN_INFO_BRENTRY);
}

/* Fills in @frame and returns NULL, or else says why @port drops it. */
const char *lb_bridge_ingress(const struct lb_bridges *ask, const struct net_device *bridge,
			      const struct net_device *port, u32 tags, struct lb_bridged *frame)
{
	struct bridge_vlan_info info;
	u16 protocol, pvid = 0;

	if (!ask->port_state)
		return "this kernel cannot follow";
	if (!lb_port_forwards(ask, port))
		return "does not forward";
	/* It admits frames by their MAC address, and ours have none. */
	if (lb_port_is(ask, port, BR_PORT_LOCKED))
		return "is locked";

	*frame = (struct lb_bridged) {
		.tags = tags,
		.isolated = lb_port_is(ask, port, BR_ISOLATED),
	};
	if (!ask->filters || !ask->filters(bridge))
		return NULL;

	ask->protocol(bridge, &protocol);
	if (tags & lb_tag(protocol, 0)) {
		frame->vlan = lb_outer_tag(tags);
		frame->tags = lb_inner_tags(tags);
	} else {
		ask->pvid(port, &pvid);
		frame->vlan = lb_tag(protocol, pvid);
	}
	return lb_port_is_in(ask, port, frame->vlan, &info) ? NULL : "is not in that VLAN";
}

/* Whether @frame leaves through @port, and with which tags. */
bool lb_bridge_egress(const struct lb_bridges *ask, const struct net_device *port,
		      const struct lb_bridged *frame, u32 *tags)
{
	struct bridge_vlan_info info;

	if (!lb_port_forwards(ask, port) || (frame->isolated && lb_port_is(ask, port, BR_ISOLATED)))
		return false;
	*tags = frame->tags;
	if (!frame->vlan)
		return true;
	return lb_port_is_in(ask, port, frame->vlan, &info) &&
	       (info.flags & BRIDGE_VLAN_INFO_UNTAGGED || lb_push_tag(tags, frame->vlan));
}
