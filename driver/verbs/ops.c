// SPDX-License-Identifier: GPL-2.0

#include <linux/dma-mapping.h>
#include <linux/module.h>

#include "device/gids.h"
#include "engine/mcast.h"
#include "paging/hooks.h"
#include "profile/hooks.h"
#include "strict/hooks.h"
#include "verbs/verbs.h"
#include "xrc/hooks.h"

#ifdef LB_OUT_OF_TREE
#include "compat/ops.h"
#endif

static const struct ib_device_ops lb_verbs_ops = {
	.owner = THIS_MODULE,
	.driver_id = LB_DRIVER_ID,
	.uverbs_abi_ver = LB_UVERBS_ABI_VERSION,

	.add_gid = lb_add_gid,
	.alloc_hw_port_stats = lb_alloc_hw_port_stats,
	.alloc_mr = lb_alloc_mr,
	.alloc_mw = lb_alloc_mw,
	.alloc_pd = lb_alloc_pd,
	.alloc_ucontext = lb_alloc_ucontext,
	.attach_mcast = lb_attach_mcast,
	.create_ah = lb_create_ah,
	.create_cq = lb_create_cq,
	.create_qp = lb_create_qp,
	.create_srq = lb_create_srq,
	.create_user_ah = lb_create_user_ah,
	.dealloc_mw = lb_dealloc_mw,
	.dealloc_pd = lb_dealloc_pd,
	.dealloc_ucontext = lb_dealloc_ucontext,
	.del_gid = lb_del_gid,
	.dereg_mr = lb_dereg_mr,
	.destroy_ah = lb_destroy_ah,
	.destroy_cq = lb_destroy_cq,
	.destroy_qp = lb_destroy_qp,
	.destroy_srq = lb_destroy_srq,
	.detach_mcast = lb_detach_mcast,
	.device_group = &lb_identity_group,
	/* Without this, a device's removal would wait for every process. */
	.disassociate_ucontext = lb_disassociate_ucontext,
	.get_dev_fw_str = lb_get_dev_fw_str,
	.get_dma_mr = lb_get_dma_mr,
	.get_hw_stats = lb_get_hw_stats,
	.get_link_layer = lb_get_link_layer,
	.get_netdev = lb_get_netdev,
	.get_port_immutable = lb_get_port_immutable,
	.map_mr_sg = lb_map_mr_sg,
	.mmap = lb_mmap,
	.mmap_free = lb_mmap_free,
	.modify_ah = lb_modify_ah,
	.modify_device = lb_modify_device,
	.modify_qp = lb_modify_qp,
	.modify_srq = lb_modify_srq,
	.poll_cq = lb_poll_cq,
	.post_recv = lb_post_recv,
	.post_send = lb_post_send,
	.post_srq_recv = lb_post_srq_recv,
	.process_mad = lb_process_mad,
	.query_ah = lb_query_ah,
	.query_device = lb_query_device,
	.query_pkey = lb_query_pkey,
	.query_port = lb_query_port,
	.query_qp = lb_query_qp,
	.query_srq = lb_query_srq,
	.reg_user_mr = lb_reg_user_mr,
	.reg_user_mr_dmabuf = lb_reg_user_mr_dmabuf,
	.req_notify_cq = lb_req_notify_cq,
	.rereg_user_mr = lb_rereg_user_mr,
	.resize_user_cq = lb_resize_cq,

	INIT_RDMA_OBJ_SIZE(ib_ah, lb_ah, ibah),
	INIT_RDMA_OBJ_SIZE(ib_cq, lb_cq, ibcq),
	INIT_RDMA_OBJ_SIZE(ib_mw, lb_mw, ibmw),
	INIT_RDMA_OBJ_SIZE(ib_pd, lb_pd, ibpd),
	INIT_RDMA_OBJ_SIZE(ib_qp, lb_qp, ibqp),
	INIT_RDMA_OBJ_SIZE(ib_srq, lb_srq, ibsrq),
	INIT_RDMA_OBJ_SIZE(ib_ucontext, lb_ucontext, ibucontext),
};

void lb_verbs_setup(struct ib_device *ibdev)
{
	strscpy(ibdev->node_desc, KBUILD_MODNAME, sizeof(ibdev->node_desc));
	ibdev->node_type = RDMA_NODE_IB_CA;
	/* MAC addresses repeat, so this is a random, locally administered EUI-64. */
	ibdev->node_guid = cpu_to_be64(0x02ULL << 56 | get_random_u64() >> 8);
	ibdev->phys_port_cnt = 1;
	ibdev->num_comp_vectors = num_possible_cpus();
	ibdev->local_dma_lkey = LB_DMA_LKEY;
	ibdev->uverbs_cmd_mask |= BIT_ULL(IB_USER_VERBS_CMD_POST_SEND) |
				  BIT_ULL(IB_USER_VERBS_CMD_REQ_NOTIFY_CQ);
	ib_set_device_ops(ibdev, &lb_verbs_ops);
	lb_paging_setup(ibdev);
	lb_profile_setup(ibdev);
	lb_strict_setup(ibdev);
	lb_xrc_setup(ibdev);
	lb_sysfs_setup(ibdev);
	/* Without a mask, no exporter could map a dma-buf for the device. */
	dma_coerce_mask_and_coherent(&ibdev->dev, DMA_BIT_MASK(64));
}
