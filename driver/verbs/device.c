// SPDX-License-Identifier: GPL-2.0
/* The device and its port. */

#include <linux/mm.h>
#include <rdma/ib_mad.h>

#include "infiniband/hooks.h"
#include "paging/hooks.h"
#include "profile/hooks.h"
#include "verbs/verbs.h"

/* No maker has this number. Some programs take 0 for a broken device. */
#define LB_VENDOR_ID	0xffffff

u64 lb_max_mr_size(struct ib_device *ibdev)
{
	return min((u64)totalram_pages() << PAGE_SHIFT,
		   (u64)to_lb_device(ibdev)->limits[LB_LIMIT_MR_MIB] * SZ_1M);
}

/* Every process is told the same, so our provider adds what only it can do. */
int lb_query_device(struct ib_device *ibdev, struct ib_device_attr *attr,
		    struct ib_udata *udata)
{
	const u32 *limits = to_lb_device(ibdev)->limits;

	*attr = (struct ib_device_attr) {
		.fw_ver = (u64)LB_VERSION_MAJOR << 32 | LB_VERSION_MINOR << 16,
		.sys_image_guid = ibdev->node_guid,
		.vendor_id = LB_VENDOR_ID,
		.device_cap_flags = IB_DEVICE_BAD_QKEY_CNTR |
				    IB_DEVICE_CURR_QP_STATE_MOD |
				    IB_DEVICE_PORT_ACTIVE_EVENT |
				    IB_DEVICE_SYS_IMAGE_GUID |
				    IB_DEVICE_RC_RNR_NAK_GEN |
				    IB_DEVICE_SRQ_RESIZE |
				    IB_DEVICE_MEM_MGT_EXTENSIONS |
				    IB_DEVICE_MEM_WINDOW |
				    IB_DEVICE_MEM_WINDOW_TYPE_2B |
				    IB_DEVICE_FLUSH_GLOBAL |
				    IB_DEVICE_ATOMIC_WRITE,
		.kernel_cap_flags = IBK_LOCAL_DMA_LKEY | IBK_ALLOW_USER_UNREG,
		/*
		 * They are atomic against the CPU too, but UCX takes only
		 * this value to mean that a device has them.
		 */
		.atomic_cap = IB_ATOMIC_HCA,
		.masked_atomic_cap = IB_ATOMIC_HCA,

		.max_pd = limits[LB_LIMIT_PD],
		.max_ah = limits[LB_LIMIT_AH],
		.max_cq = limits[LB_LIMIT_CQ],
		.max_cqe = limits[LB_LIMIT_CQE],
		.max_qp = limits[LB_LIMIT_QP],
		.max_qp_wr = limits[LB_LIMIT_WR],
		.max_send_sge = limits[LB_LIMIT_SGE],
		.max_recv_sge = limits[LB_LIMIT_SGE],
		.max_sge_rd = limits[LB_LIMIT_READ_SGE],
		.max_qp_rd_atom = limits[LB_LIMIT_READS_IN],
		.max_qp_init_rd_atom = limits[LB_LIMIT_READS_OUT],
		.max_res_rd_atom = limits[LB_LIMIT_READS_IN] * limits[LB_LIMIT_QP],
		.max_srq = limits[LB_LIMIT_SRQ],
		.max_srq_wr = limits[LB_LIMIT_SRQ_WR],
		.max_srq_sge = limits[LB_LIMIT_SRQ_SGE],

		.max_mr = limits[LB_LIMIT_MR],
		.max_mw = limits[LB_LIMIT_MW],
		.max_mr_size = lb_max_mr_size(ibdev),
		.page_size_cap = GENMASK_ULL(31, ilog2(SZ_4K)),
		.max_fast_reg_page_list_len = LB_MAX_FAST_REG_PAGES,

		.max_mcast_grp = LB_MAX_GROUPS,
		.max_mcast_qp_attach = limits[LB_LIMIT_GROUP_QPS],
		.max_total_mcast_qp_attach = LB_MAX_GROUPS * limits[LB_LIMIT_GROUP_QPS],
		.max_pkeys = lb_pkeys(to_lb_device(ibdev)),
	};
	lb_paging_advertise(attr);
	lb_profile_advertise(ibdev, attr);
	return lb_profile_answer(ibdev, udata);
}

int lb_modify_device(struct ib_device *ibdev, int mask,
		     struct ib_device_modify *modify)
{
	if (mask != IB_DEVICE_MODIFY_NODE_DESC)
		return -EOPNOTSUPP;
	memcpy(ibdev->node_desc, modify->node_desc, sizeof(ibdev->node_desc));
	return 0;
}

int lb_query_port(struct ib_device *ibdev, u32 port, struct ib_port_attr *attr)
{
	struct lb_device *dev = to_lb_device(ibdev);
	bool up = READ_ONCE(dev->port_up);

	*attr = (struct ib_port_attr) {
		.state = up ? IB_PORT_ACTIVE : IB_PORT_DOWN,
		.phys_state = up ? IB_PORT_PHYS_STATE_LINK_UP :
				   IB_PORT_PHYS_STATE_DISABLED,
		.max_mtu = IB_MTU_4096,
		.active_mtu = READ_ONCE(dev->mtu),
		.max_msg_sz = dev->limits[LB_LIMIT_MESSAGE],
		.lid = dev->limits[LB_LIMIT_ROCE_LID],
		.port_cap_flags = IB_PORT_CM_SUP,
		.gid_tbl_len = to_lb_device(ibdev)->gids,
		.ip_gids = true,
		.pkey_tbl_len = lb_pkeys(dev),
		.qkey_viol_cntr = atomic_read(&dev->qkey_violations),
		.max_vl_num = 1,
		.active_width = IB_WIDTH_4X,
		.active_speed = READ_ONCE(dev->speed),
	};
	return 0;
}

/* RoCE v1 needs no route, so GID 0 works on a netdev that has no address. */
int lb_get_port_immutable(struct ib_device *ibdev, u32 port,
			  struct ib_port_immutable *immutable)
{
	immutable->core_cap_flags = RDMA_CORE_PORT_IBA_ROCE |
				    RDMA_CORE_PORT_IBA_ROCE_UDP_ENCAP;
	immutable->gid_tbl_len = to_lb_device(ibdev)->gids;
	immutable->pkey_tbl_len = lb_pkeys(to_lb_device(ibdev));
	immutable->max_mad_size = IB_MGMT_MAD_SIZE;
	return 0;
}

enum rdma_link_layer lb_get_link_layer(struct ib_device *ibdev, u32 port)
{
	return IB_LINK_LAYER_ETHERNET;
}

/*
 * ib_device_set_netdev() would let rxe find the device by its netdev and driver
 * ID, and take it for a structure of its own.
 */
struct net_device *lb_get_netdev(struct ib_device *ibdev, u32 port)
{
	struct net_device *ndev;

	rcu_read_lock();
	ndev = READ_ONCE(to_lb_device(ibdev)->ndev);
	dev_hold(ndev);
	rcu_read_unlock();
	return ndev;
}

int lb_query_pkey(struct ib_device *ibdev, u32 port, u16 index, u16 *pkey)
{
	if (index >= lb_pkeys(to_lb_device(ibdev)))
		return -EINVAL;
	*pkey = index ? 0 : LB_PKEY;
	return 0;
}
