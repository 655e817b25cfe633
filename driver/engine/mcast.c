// SPDX-License-Identifier: GPL-2.0

#include <linux/hashtable.h>
#include <linux/jhash.h>
#include <linux/slab.h>

#include "engine/mcast.h"

static DEFINE_HASHTABLE(lb_groups, 8);
/* Guards changes to the table, to its groups, and to each device's count. */
static DEFINE_MUTEX(lb_groups_mutex);

static struct hlist_head *lb_group_bucket(const union ib_gid *gid)
{
	return &lb_groups[hash_32(jhash(gid, sizeof(*gid), 0), HASH_BITS(lb_groups))];
}

/* The next device's part of the group @gid after @last, which may be NULL. */
struct lb_group *lb_group_next(const union ib_gid *gid,
			       const struct lb_group *last)
{
	struct lb_group *group = (struct lb_group *)last;

	if (last) {
		hlist_for_each_entry_continue_rcu(group, node)
			if (!memcmp(&group->gid, gid, sizeof(*gid)))
				break;
	} else {
		hlist_for_each_entry_rcu(group, lb_group_bucket(gid), node)
			if (!memcmp(&group->gid, gid, sizeof(*gid)))
				break;
	}
	return group;
}

static struct lb_group *lb_group_find(const struct lb_device *dev,
				      const union ib_gid *gid)
{
	struct lb_group *group;

	hlist_for_each_entry(group, lb_group_bucket(gid), node)
		if (group->dev == dev && !memcmp(&group->gid, gid, sizeof(*gid)))
			break;
	return group;
}

static struct lb_group *lb_group_create(struct lb_device *dev,
					const union ib_gid *gid)
{
	struct lb_group *group;
	static u64 last_serial;

	if (dev->mcast_groups == LB_MAX_GROUPS)
		return lb_refuse(&dev->ibdev, NULL,
				 "all %u multicast groups are in use",
				 LB_MAX_GROUPS);

	/* Groups are few. A charge could sleep for long, with the mutex held. */
	group = kzalloc_obj(*group, GFP_KERNEL);
	if (!group)
		return NULL;
	group->serial = ++last_serial;
	group->gid = *gid;
	group->dev = dev;
	dev->mcast_groups++;
	hlist_add_head_rcu(&group->node, lb_group_bucket(gid));
	return group;
}

static struct lb_member *lb_member_find(struct lb_group *group, u32 qp_num)
{
	int i;

	for (i = 0; group && i < group->dev->limits[LB_LIMIT_GROUP_QPS]; i++)
		if (group->members[i].qp_num == qp_num)
			return &group->members[i];
	return NULL;
}

int lb_attach_mcast(struct ib_qp *ibqp, union ib_gid *gid, u16 lid)
{
	struct lb_device *dev = to_lb_device(ibqp->device);
	struct lb_member *member;
	struct lb_group *group;
	int err;

	err = lb_check_feature(ibqp->device, LB_HAS_MULTICAST);
	if (err)
		return err;

	mutex_lock(&lb_groups_mutex);
	group = lb_group_find(dev, gid) ?: lb_group_create(dev, gid);
	member = lb_member_find(group, ibqp->qp_num) ?: lb_member_find(group, 0);
	if (member) {
		WRITE_ONCE(member->qp_num, ibqp->qp_num);
		member->attaches++;
		group->attaches++;
	}
	mutex_unlock(&lb_groups_mutex);

	if (group && !member)
		return lb_refuse(ibqp->device, -ENOMEM,
				 "group %pI6c has %u QPs already%s", gid->raw,
				 dev->limits[LB_LIMIT_GROUP_QPS], dev->like);
	return member ? 0 : -ENOMEM;
}

int lb_detach_mcast(struct ib_qp *ibqp, union ib_gid *gid, u16 lid)
{
	struct lb_device *dev = to_lb_device(ibqp->device);
	struct lb_member *member;
	struct lb_group *group;

	mutex_lock(&lb_groups_mutex);
	group = lb_group_find(dev, gid);
	member = lb_member_find(group, ibqp->qp_num);
	if (member && !--member->attaches)
		WRITE_ONCE(member->qp_num, 0);
	if (member && !--group->attaches) {
		hlist_del_rcu(&group->node);
		kfree_rcu(group, rcu);
		dev->mcast_groups--;
	}
	mutex_unlock(&lb_groups_mutex);
	return member ? 0 : -EINVAL;
}
