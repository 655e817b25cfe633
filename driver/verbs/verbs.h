/* SPDX-License-Identifier: GPL-2.0 */
/* The operations that the core calls. */
#ifndef LB_VERBS_VERBS_H
#define LB_VERBS_VERBS_H

#include "abi/user.h"
#include "device/limits.h"

struct lb_qp;

/* The driver's version, which stands where an adapter has that of its firmware. */
#define LB_VERSION_MAJOR	1
#define LB_VERSION_MINOR	0

#define LB_PKEY			0xffff

static inline bool lb_has_xrc(const struct ib_device *ibdev)
{
	return IS_ENABLED(CONFIG_RDMA_LOOPBACK_XRC) && ibdev->ops.alloc_xrcd;
}

/* ops.c */
void lb_verbs_setup(struct ib_device *ibdev);

/* device.c */
u64 lb_max_mr_size(struct ib_device *ibdev);
int lb_query_device(struct ib_device *ibdev, struct ib_device_attr *attr,
		    struct ib_udata *udata);
int lb_modify_device(struct ib_device *ibdev, int mask,
		     struct ib_device_modify *modify);
int lb_query_port(struct ib_device *ibdev, u32 port, struct ib_port_attr *attr);
int lb_get_port_immutable(struct ib_device *ibdev, u32 port,
			  struct ib_port_immutable *immutable);
enum rdma_link_layer lb_get_link_layer(struct ib_device *ibdev, u32 port);
struct net_device *lb_get_netdev(struct ib_device *ibdev, u32 port);
int lb_query_pkey(struct ib_device *ibdev, u32 port, u16 index, u16 *pkey);

/* context.c */
int lb_alloc_ucontext(struct ib_ucontext *context, struct ib_udata *udata);
void lb_dealloc_ucontext(struct ib_ucontext *context);
void lb_disassociate_ucontext(struct ib_ucontext *context);
int lb_alloc_pd(struct ib_pd *pd, struct ib_udata *udata);
int lb_dealloc_pd(struct ib_pd *pd, struct ib_udata *udata);

/* doorbell.c */
int lb_doorbell_open(struct lb_ucontext *context, struct lb_alloc_context_resp *resp,
		     struct ib_udata *udata);
int lb_ring_all_sends(struct lb_qp *qp);

/* sysfs.c */
extern const struct attribute_group lb_identity_group;
void lb_get_dev_fw_str(struct ib_device *ibdev, char *text);
void lb_sysfs_setup(struct ib_device *ibdev);

/* pma.c */
int lb_process_mad(struct ib_device *ibdev, int flags, u32 port,
		   const struct ib_wc *wc, const struct ib_grh *grh,
		   const struct ib_mad *in, struct ib_mad *out, size_t *out_size,
		   u16 *out_pkey_index);

/* ah.c */
int lb_create_ah(struct ib_ah *ibah, struct rdma_ah_init_attr *init,
		 struct ib_udata *udata);
int lb_create_user_ah(struct ib_ah *ibah, struct rdma_ah_init_attr *init,
		      struct ib_udata *udata);
int lb_modify_ah(struct ib_ah *ibah, struct rdma_ah_attr *attr);
int lb_query_ah(struct ib_ah *ibah, struct rdma_ah_attr *attr);
int lb_destroy_ah(struct ib_ah *ibah, u32 flags);

/* cq.c */
int lb_create_cq(struct ib_cq *ibcq, const struct ib_cq_init_attr *init,
		 struct uverbs_attr_bundle *attrs);
int lb_resize_cq(struct ib_cq *ibcq, unsigned int entries, struct ib_udata *udata);
int lb_destroy_cq(struct ib_cq *ibcq, struct ib_udata *udata);

/* mr.c */
struct ib_mr *lb_reg_user_mr(struct ib_pd *pd, u64 start, u64 length, u64 iova,
			     int access, struct ib_dmah *dmah,
			     struct ib_udata *udata);
struct ib_mr *lb_reg_user_mr_dmabuf(struct ib_pd *pd, u64 offset, u64 length, u64 iova, int fd,
				    int access, struct ib_dmah *dmah,
				    struct uverbs_attr_bundle *attrs);
struct ib_mr *lb_rereg_user_mr(struct ib_mr *ibmr, int flags, u64 start, u64 length, u64 iova,
			       int access, struct ib_pd *pd, struct ib_udata *udata);
struct ib_mr *lb_get_dma_mr(struct ib_pd *pd, int access);
struct ib_mr *lb_alloc_mr(struct ib_pd *pd, enum ib_mr_type type, u32 max_pages);
int lb_map_mr_sg(struct ib_mr *ibmr, struct scatterlist *sg, int nents,
		 unsigned int *offset);
int lb_dereg_mr(struct ib_mr *ibmr, struct ib_udata *udata);

/* mw.c */
int lb_alloc_mw(struct ib_mw *ibmw, struct ib_udata *udata);
int lb_dealloc_mw(struct ib_mw *ibmw);

/* post.c */
int lb_refuse_early(struct lb_qp *qp, const char *what);
int lb_post_send(struct ib_qp *ibqp, const struct ib_send_wr *wr,
		 const struct ib_send_wr **bad_wr);
int lb_post_recv(struct ib_qp *ibqp, const struct ib_recv_wr *wr,
		 const struct ib_recv_wr **bad_wr);
int lb_post_srq_recv(struct ib_srq *ibsrq, const struct ib_recv_wr *wr,
		     const struct ib_recv_wr **bad_wr);

/* qp.c */
int lb_create_qp(struct ib_qp *ibqp, struct ib_qp_init_attr *init,
		 struct ib_udata *udata);
int lb_query_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask,
		struct ib_qp_init_attr *init);
int lb_destroy_qp(struct ib_qp *ibqp, struct ib_udata *udata);

/* qp_modify.c */
int lb_modify_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask,
		 struct ib_udata *udata);

/* srq.c */
int lb_create_srq(struct ib_srq *ibsrq, struct ib_srq_init_attr *init,
		  struct ib_udata *udata);
int lb_modify_srq(struct ib_srq *ibsrq, struct ib_srq_attr *attr,
		  enum ib_srq_attr_mask mask, struct ib_udata *udata);
int lb_query_srq(struct ib_srq *ibsrq, struct ib_srq_attr *attr);
int lb_destroy_srq(struct ib_srq *ibsrq, struct ib_udata *udata);

#endif /* LB_VERBS_VERBS_H */
