// SPDX-License-Identifier: GPL-2.0
/*
 * An index of the GID tables of all our devices. The core can only search one
 * table after another, each under its lock, which is too slow for a datagram
 * among hundreds of devices.
 */

#include <linux/hashtable.h>
#include <linux/slab.h>
#include <rdma/ib_cache.h>

#include "device/gids.h"

static DEFINE_HASHTABLE(lb_gids, 10);
/* For changes. It nests inside the mutex of the core's table. */
static DEFINE_MUTEX(lb_gids_mutex);

static struct hlist_head *lb_gid_bucket(const union ib_gid *gid, enum ib_gid_type type)
{
	u64 key = be64_to_cpu(gid->global.subnet_prefix ^ gid->global.interface_id);

	return &lb_gids[hash_64(key, HASH_BITS(lb_gids)) ^ type];
}

/* The next entry for @gid after @last, which may be NULL. The caller is in an RCU section. */
const struct lb_gid *lb_gid_next(const union ib_gid *gid, enum ib_gid_type type,
				 const struct lb_gid *last)
{
	struct hlist_node *node = last ? rcu_dereference_raw(hlist_next_rcu(&last->node)) :
				  rcu_dereference_raw(hlist_first_rcu(lb_gid_bucket(gid, type)));
	const struct lb_gid *entry = hlist_entry_safe(node, struct lb_gid, node);

	hlist_for_each_entry_from_rcu(entry, node)
		if (entry->type == type && lb_gid_equal(&entry->gid, gid))
			break;
	return entry;
}

int lb_add_gid(const struct ib_gid_attr *attr, void **context)
{
	struct lb_gid *entry = kzalloc_obj(*entry, GFP_KERNEL);

	if (!entry)
		return -ENOMEM;
	entry->gid = attr->gid;
	entry->type = attr->gid_type;
	entry->vlan_id = U16_MAX;
	rdma_read_gid_l2_fields(attr, &entry->vlan_id, NULL);
	entry->dev = to_lb_device(attr->device);
	*context = entry;

	mutex_lock(&lb_gids_mutex);
	hlist_add_head_rcu(&entry->node, lb_gid_bucket(&entry->gid, entry->type));
	mutex_unlock(&lb_gids_mutex);
	return 0;
}

/* The core frees the device itself only after a grace period. */
int lb_del_gid(const struct ib_gid_attr *attr, void **context)
{
	struct lb_gid *entry = *context;

	mutex_lock(&lb_gids_mutex);
	hlist_del_rcu(&entry->node);
	mutex_unlock(&lb_gids_mutex);
	kfree_rcu(entry, rcu);
	return 0;
}
