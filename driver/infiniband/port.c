// SPDX-License-Identifier: GPL-2.0
/* The port's addresses, and the verbs in which it differs from one for RoCE. */

#include <linux/xarray.h>

#include "device/gids.h"
#include "infiniband/subnet.h"
#include "verbs/verbs.h"

#ifdef LB_OUT_OF_TREE
#include "compat/parent.h"
#endif

/* A port's GUID ends in its LID, so this finds a port by either. */
static DEFINE_XARRAY_ALLOC1(lb_ports);

/* The caller is in an RCU section. The core frees a device only after a grace period. */
struct lb_device *lb_ib_port_find(u16 lid)
{
	return xa_load(&lb_ports, lid);
}

/* Returns 0 if no port has @gid. */
u16 lb_lid_of(const union ib_gid *gid)
{
	u16 lid = be64_to_cpu(gid->global.interface_id);
	const struct lb_device *dev;
	union ib_gid own = {};

	rcu_read_lock();
	dev = lb_ib_port_find(lid);
	if (dev)
		own = lb_ib_port_gid(dev);
	rcu_read_unlock();
	return lb_gid_equal(gid, &own) ? lid : 0;
}

/* Each port is its own subnet administrator, so no port's removal leaves another without one. */
static int lb_ib_query_port(struct ib_device *ibdev, u32 port, struct ib_port_attr *attr)
{
	struct lb_device *dev = to_lb_device(ibdev);
	int err = lb_query_port(ibdev, port, attr);

	attr->lid = dev->lid;
	attr->sm_lid = dev->lid;
	attr->subnet_prefix = LB_SUBNET_PREFIX;
	attr->subnet_timeout = LB_PACKET_LIFETIME;
	attr->port_cap_flags = atomic_read(&dev->port_caps);
	attr->bad_pkey_cntr = atomic_read(&dev->pkey_violations);
	attr->ip_gids = false;
	return err;
}

/* The core's services announce themselves here. */
static int lb_ib_modify_port(struct ib_device *ibdev, u32 port, int mask,
			     struct ib_port_modify *modify)
{
	struct lb_device *dev = to_lb_device(ibdev);

	if (mask)
		return -EOPNOTSUPP;
	atomic_or(modify->set_port_cap_mask, &dev->port_caps);
	atomic_andnot(modify->clr_port_cap_mask, &dev->port_caps);
	return 0;
}

/* There is no QP0, so no subnet manager can run and change a LID. */
static int lb_ib_get_port_immutable(struct ib_device *ibdev, u32 port,
				    struct ib_port_immutable *immutable)
{
	int err = lb_get_port_immutable(ibdev, port, immutable);

	immutable->core_cap_flags = RDMA_CORE_PORT_IBA_IB & ~RDMA_CORE_CAP_IB_SMI;
	return err;
}

static enum rdma_link_layer lb_ib_get_link_layer(struct ib_device *ibdev, u32 port)
{
	return IB_LINK_LAYER_INFINIBAND;
}

static int lb_ib_query_gid(struct ib_device *ibdev, u32 port, int index, union ib_gid *gid)
{
	if (index)
		return -EINVAL;
	*gid = lb_ib_port_gid(to_lb_device(ibdev));
	return 0;
}

static int lb_ib_process_mad(struct ib_device *ibdev, int flags, u32 port,
			     const struct ib_wc *wc, const struct ib_grh *grh,
			     const struct ib_mad *in, struct ib_mad *out, size_t *out_size,
			     u16 *out_pkey_index)
{
	/* Another port would learn what is in this one's reach. */
	if (wc && wc->slid == to_lb_device(ibdev)->lid &&
	    in->mad_hdr.mgmt_class == IB_MGMT_CLASS_SUBN_ADM)
		return lb_sa_answer(wc->qp, (const struct ib_sa_mad *)in, (struct ib_sa_mad *)out);
	return lb_process_mad(ibdev, flags, port, wc, grh, in, out, out_size, out_pkey_index);
}

static void lb_ib_replace_ops(struct ib_device *ibdev)
{
	ibdev->ops.get_link_layer = lb_ib_get_link_layer;
	ibdev->ops.get_netdev = NULL;
	ibdev->ops.get_port_immutable = lb_ib_get_port_immutable;
	ibdev->ops.modify_port = lb_ib_modify_port;
	ibdev->ops.process_mad = lb_ib_process_mad;
	ibdev->ops.query_gid = lb_ib_query_gid;
	ibdev->ops.query_port = lb_ib_query_port;
}

/* LIDs go round, so that a message for a port that has gone does not come to a new one. */
int lb_ib_port_add(struct lb_device *dev)
{
	struct ib_device *ibdev = &dev->ibdev;
	static u32 next_lid;
	u32 lid;
	int err;

	err = xa_alloc_cyclic(&lb_ports, &lid, NULL, XA_LIMIT(1, LB_FIRST_MULTICAST_LID - 1),
			      &next_lid, GFP_KERNEL);
	if (err < 0)
		return err;
	dev->lid = lid;
	dev->gids = 1;
	ibdev->node_guid = cpu_to_be64((be64_to_cpu(ibdev->node_guid) & ~(u64)U16_MAX) | lid);
	lb_ib_replace_ops(ibdev);
#ifdef LB_OUT_OF_TREE
	err = lb_parent_add(dev);
	if (err)
		return err;
#endif
	return xa_err(xa_store(&lb_ports, lid, dev, GFP_KERNEL));
}

/* This also undoes an addition that failed after it had taken a LID. */
void lb_ib_port_remove(struct lb_device *dev)
{
	xa_erase(&lb_ports, dev->lid);
#ifdef LB_OUT_OF_TREE
	lb_parent_remove(dev);
#endif
}
