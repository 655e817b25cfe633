// SPDX-License-Identifier: GPL-2.0
/*
 * Devices of different namespaces reach each other if Ethernet frames would pass
 * between their netdevs, in both directions. Addresses and routes play no part,
 * as a container can choose its own.
 *
 * A station is a device that takes part, which is any that is not on a loopback
 * netdev. When the topology has changed, a survey gives each station a new
 * segment. A sender then only tests two bits, and never waits for RTNL.
 */

#include <linux/hashtable.h>
#include <linux/idr.h>
#include <linux/rtnetlink.h>
#include <net/switchdev.h>

#include "device/flood.h"

/* RTNL guards these. The stations are hashed by their netdev. */
static DEFINE_HASHTABLE(lb_stations, 8);
static DEFINE_IDA(lb_station_ids);
static LIST_HEAD(lb_segments);

/* Any container can ask for surveys, which so may take half of RTNL's time at most. */
static u64 lb_next_survey;

static void lb_survey_later(struct work_struct *work);
static DECLARE_DELAYED_WORK(lb_survey_work, lb_survey_later);

static const struct lb_segment *lb_segment_of(const struct lb_device *dev)
{
	return rcu_dereference_check(dev->segment, rcu_read_lock_any_held());
}

static bool lb_is_heard_by(const struct lb_device *from, const struct lb_device *to)
{
	const struct lb_segment *segment = lb_segment_of(from);

	return segment && to->station < segment->size && test_bit(to->station, segment->members);
}

bool lb_devices_are_joined(const struct lb_device *a, const struct lb_device *b)
{
	u32 fabric = READ_ONCE(a->fabric);

	return (lb_is_heard_by(a, b) && lb_is_heard_by(b, a)) ||
	       (fabric && fabric == READ_ONCE(b->fabric));
}

/* NULL for a device from which no path starts. */
const char *lb_path_end(const struct lb_device *dev)
{
	const struct lb_segment *segment = lb_segment_of(dev);

	return segment ? segment->end : NULL;
}

static void lb_note_stations(const struct net_device *ndev, struct lb_segment *segment)
{
	struct lb_device *dev;

	hash_for_each_possible(lb_stations, dev, station_node, (unsigned long)ndev)
		if (dev->ndev == ndev)
			__set_bit(dev->station, segment->members);
}

/* A device that is being unregistered keeps its netdev, and is not told if that goes. */
static bool lb_has_netdev(const struct lb_device *dev)
{
	return dev->ndev && dev->ndev->reg_state == NETREG_REGISTERED &&
	       dev_net(dev->ndev)->net_cookie == dev->net_cookie;
}

/* A station for which memory is short reaches nobody, until the survey is repeated. */
static void lb_survey(void)
{
	struct lb_segment *segment, *next;
	unsigned int bucket, size = 0;
	struct lb_flood *flood;
	struct lb_device *dev;
	LIST_HEAD(old);

	ASSERT_RTNL();

	hash_for_each(lb_stations, bucket, dev, station_node)
		size = max(size, dev->station + 1);
	list_splice_init(&lb_segments, &old);

	flood = size ? lb_flood_create(&lb_segments, size, lb_note_stations) : NULL;
	hash_for_each(lb_stations, bucket, dev, station_node) {
		segment = flood && lb_has_netdev(dev) ? lb_flood_from(flood, dev->ndev) : NULL;
		if (!segment && lb_has_netdev(dev))
			schedule_delayed_work(&lb_survey_work, HZ);
		rcu_assign_pointer(dev->segment, segment);
	}
	lb_flood_destroy(flood);

	list_for_each_entry_safe(segment, next, &old, node)
		kfree_rcu(segment, rcu);
}

static void lb_survey_later(struct work_struct *work)
{
	u64 start;

	rtnl_lock();
	start = get_jiffies_64();
	if (time_before64(start, lb_next_survey)) {
		schedule_delayed_work(&lb_survey_work, lb_next_survey - start);
	} else {
		lb_survey();
		lb_next_survey = 2 * get_jiffies_64() - start;
	}
	rtnl_unlock();
}

/* Some changes are announced before they are made, so the survey waits for RTNL. */
void lb_segments_changed(void)
{
	if (!hash_empty(lb_stations))
		schedule_delayed_work(&lb_survey_work, 0);
}

/* The device reaches its segment as soon as this returns. */
int lb_station_add(struct lb_device *dev)
{
	int id;

	if (dev->on_loopback)
		return 0;
	id = ida_alloc(&lb_station_ids, GFP_KERNEL);
	if (id < 0)
		return id;
	dev->station = id;
	hash_add(lb_stations, &dev->station_node, (unsigned long)dev->ndev);
	lb_survey();
	return 0;
}

/* The device has no QPs left. Its bit can stay, as whoever gets its number starts a survey. */
void lb_station_remove(struct lb_device *dev)
{
	ASSERT_RTNL();

	if (!hash_hashed(&dev->station_node))
		return;
	hash_del(&dev->station_node);
	RCU_INIT_POINTER(dev->segment, NULL);
	ida_free(&lb_station_ids, dev->station);
}

/* A bridge tells only switchdev of its ports' states, flags and VLANs. */
static int lb_bridge_event(struct notifier_block *nb, unsigned long event, void *info)
{
	const struct switchdev_notifier_port_obj_info *object = info;

	if (event == SWITCHDEV_PORT_ATTR_SET ||
	    ((event == SWITCHDEV_PORT_OBJ_ADD || event == SWITCHDEV_PORT_OBJ_DEL) &&
	     object->obj->id == SWITCHDEV_OBJ_ID_PORT_VLAN))
		lb_segments_changed();
	return NOTIFY_DONE;
}

static struct notifier_block lb_bridge_nb = { .notifier_call = lb_bridge_event };

int __init lb_segments_start(void)
{
	return register_switchdev_blocking_notifier(&lb_bridge_nb);
}

/* Every station has been removed, so a last survey frees all segments. */
void lb_segments_stop(void)
{
	unregister_switchdev_blocking_notifier(&lb_bridge_nb);
	cancel_delayed_work_sync(&lb_survey_work);
	rtnl_lock();
	lb_survey();
	rtnl_unlock();
}
