// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <fcntl.h>
#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <infiniband/verbs.h>

#include "measure.h"

#define PORT		1
#define MOST_INLINE	4096
#define FLUSH_WAIT_MS	2000
/* Those that the driver can have. */
#define CQ_FLAGS (IBV_WC_STANDARD_FLAGS | IBV_WC_EX_WITH_COMPLETION_TIMESTAMP | \
		  IBV_WC_EX_WITH_COMPLETION_TIMESTAMP_WALLCLOCK)

static struct ibv_context *context;
static struct ibv_pd *pd;
static struct ibv_cq *cq;
/* At the start of a page of any size. */
static alignas(65536) char page[1];

/* Makes an object, and destroys it if that has worked. */
#define CAN_MAKE(object, destroy) ({ typeof(object) made = (object); made && !(destroy)(made); })

static struct ibv_qp *make_qp(enum ibv_qp_type type, int depth, int inline_bytes)
{
	struct ibv_qp_init_attr attr = {
		.send_cq = cq, .recv_cq = cq, .qp_type = type,
		.cap = { depth, 1, 1, 1, inline_bytes },
	};

	return ibv_create_qp(pd, &attr);
}

static bool takes_inline(int bytes)
{
	return CAN_MAKE(make_qp(IBV_QPT_RC, 1, bytes), ibv_destroy_qp);
}

static bool takes_rc_depth(int depth)
{
	return CAN_MAKE(make_qp(IBV_QPT_RC, depth, 0), ibv_destroy_qp);
}

static bool takes_ud_depth(int depth)
{
	return CAN_MAKE(make_qp(IBV_QPT_UD, depth, 0), ibv_destroy_qp);
}

static int largest(bool (*takes)(int), int most)
{
	int good = 0;

	if (takes(most))
		return most;
	while (most - good > 1) {
		int middle = good + (most - good) / 2;

		*(takes(middle) ? &good : &most) = middle;
	}
	return good;
}

static bool has_xrc(void)
{
	struct ibv_xrcd_init_attr attr = {
		.comp_mask = IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS,
		.fd = -1, .oflags = O_CREAT,
	};

	return CAN_MAKE(ibv_open_xrcd(context, &attr), ibv_close_xrcd);
}

static bool has_qp_ex(void)
{
	struct ibv_qp_init_attr_ex attr = {
		.send_cq = cq, .recv_cq = cq, .qp_type = IBV_QPT_RC, .cap = { 1, 1, 1, 1, 0 },
		.comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
		.pd = pd, .send_ops_flags = IBV_QP_EX_WITH_SEND,
	};

	return CAN_MAKE(ibv_create_qp_ex(context, &attr), ibv_destroy_qp);
}

static int cq_ex_flags(void)
{
	int flags = 0;

	for (int flag = 1; flag <= CQ_FLAGS; flag <<= 1) {
		struct ibv_cq_init_attr_ex attr = { .cqe = 1, .wc_flags = flag };

		if (flag & CQ_FLAGS &&
		    CAN_MAKE(ibv_cq_ex_to_cq(ibv_create_cq_ex(context, &attr)), ibv_destroy_cq))
			flags |= flag;
	}
	return flags;
}

static long long has_rereg(void)
{
	struct ibv_mr *mr = ibv_reg_mr(pd, page, 1, 0);
	bool has;

	if (!mr)
		return UNSET;
	has = !ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0, IBV_ACCESS_LOCAL_WRITE);
	ibv_dereg_mr(mr);
	return has;
}

/* Whether a flushed receive says that it is one, and of no bytes. */
static long long has_error_fields(void)
{
	struct ibv_qp_attr init = { .qp_state = IBV_QPS_INIT, .port_num = PORT };
	struct ibv_qp_attr fail = { .qp_state = IBV_QPS_ERR };
	struct ibv_qp *qp = make_qp(IBV_QPT_RC, 1, 0);
	struct ibv_recv_wr wr = {}, *bad;
	struct ibv_wc wc;
	int polled = 0;

	if (!qp)
		return UNSET;
	memset(&wc, 0x55, sizeof(wc));
	if (!ibv_modify_qp(qp, &init, IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT |
				      IBV_QP_ACCESS_FLAGS) &&
	    !ibv_post_recv(qp, &wr, &bad) && !ibv_modify_qp(qp, &fail, IBV_QP_STATE))
		for (int ms = 0; ms < FLUSH_WAIT_MS && !(polled = ibv_poll_cq(cq, 1, &wc)); ms++)
			usleep(1000);
	ibv_destroy_qp(qp);
	return polled > 0 ? wc.opcode == IBV_WC_RECV && !wc.byte_len : UNSET;
}

static void read_advertised(struct measurement *result)
{
	struct ibv_device_attr_ex all = {};
	struct ibv_device_attr *attr = &all.orig_attr;
	long long *values = result->values;
	struct ibv_port_attr port;

	if (ibv_query_device_ex(context, NULL, &all) || ibv_query_port(context, PORT, &port))
		errx(EXIT_FAILURE, "cannot query %s", result->device);
	result->vendor = attr->vendor_id;
	result->part = attr->vendor_part_id;
	values[INFINIBAND] = port.link_layer == IBV_LINK_LAYER_INFINIBAND;
	values[MAX_MESSAGE] = port.max_msg_sz;
	values[MTU] = 128 << port.active_mtu;
	values[ROCE_LID] = values[INFINIBAND] ? UNSET : port.lid;
	values[MAX_SGE] = attr->max_sge;
	values[MAX_SGE_RD] = attr->max_sge_rd;
	values[MAX_QP_WR] = attr->max_qp_wr;
	values[MAX_CQE] = attr->max_cqe;
	values[READS_IN] = attr->max_qp_rd_atom;
	values[READS_OUT] = attr->max_qp_init_rd_atom;
	values[MAX_MR_MIB] = attr->max_mr_size >> 20;
	values[HAS_ATOMICS] = attr->atomic_cap != IBV_ATOMIC_NONE;
	values[HAS_FLUSH] = !!(all.device_cap_flags_ex & CAP_ATOMIC_WRITE);
	values[HAS_SRQ_RESIZE] = !!(attr->device_cap_flags & IBV_DEVICE_SRQ_RESIZE);
	values[HAS_MULTICAST] = !!attr->max_mcast_qp_attach;
	values[HAS_PAGING] = !!(all.odp_caps.general_caps & IBV_ODP_SUPPORT);
	values[MAX_QP] = (unsigned int)attr->max_qp;
	values[MAX_CQ] = (unsigned int)attr->max_cq;
	values[MAX_MR] = (unsigned int)attr->max_mr;
	values[MAX_PD] = (unsigned int)attr->max_pd;
	values[MAX_AH] = (unsigned int)attr->max_ah;
	/* Of a feature that is absent, these say nothing more. */
	values[MAX_GROUP_QPS] = attr->max_mcast_qp_attach ?: UNSET;
	values[MAX_MW] = (unsigned int)attr->max_mw ?: UNSET;
	if (attr->max_srq) {
		values[MAX_SRQ] = (unsigned int)attr->max_srq;
		values[MAX_SRQ_WR] = attr->max_srq_wr;
		values[MAX_SRQ_SGE] = attr->max_srq_sge;
	}
}

static void try_verbs(struct measurement *result)
{
	struct ibv_modify_cq_attr moderation = { IBV_CQ_ATTR_MODERATE, { 1, 1 } };
	struct ibv_srq_init_attr srq = { .attr = { .max_wr = 1, .max_sge = 1 } };
	long long *values = result->values;

	result->rc_depth = largest(takes_rc_depth, values[MAX_QP_WR]);
	result->ud_depth = largest(takes_ud_depth, values[MAX_QP_WR]);
	values[MAX_INLINE] = largest(takes_inline, MOST_INLINE);
	values[HAS_UC] = CAN_MAKE(make_qp(IBV_QPT_UC, 1, 0), ibv_destroy_qp);
	values[HAS_XRC] = has_xrc();
	values[HAS_SRQ] = CAN_MAKE(ibv_create_srq(pd, &srq), ibv_destroy_srq);
	values[HAS_WINDOWS] = CAN_MAKE(ibv_alloc_mw(pd, IBV_MW_TYPE_2), ibv_dealloc_mw);
	values[HAS_REREG] = has_rereg();
	values[HAS_EMPTY_MR] = CAN_MAKE(ibv_reg_mr(pd, page, 0, 0), ibv_dereg_mr);
	values[HAS_QP_EX] = has_qp_ex();
	values[CQ_EX_FLAGS] = cq_ex_flags();
	values[HAS_ERROR_FIELDS] = has_error_fields();
	values[HAS_MODERATION] = !ibv_modify_cq(cq, &moderation);
}

static void open_device(const char *name, struct measurement *result)
{
	struct ibv_device **devices = ibv_get_device_list(NULL), **device = devices;

	while (device && *device && name && strcmp(name, ibv_get_device_name(*device)))
		device++;
	if (!device || !*device)
		errx(EXIT_FAILURE, "there is no RDMA device%s%s", name ? " " : "", name ?: "");
	snprintf(result->device, sizeof(result->device), "%s", ibv_get_device_name(*device));
	context = ibv_open_device(*device);
	ibv_free_device_list(devices);
	pd = context ? ibv_alloc_pd(context) : NULL;
	cq = pd ? ibv_create_cq(context, 4, NULL, NULL, 0) : NULL;
	if (!cq)
		err(EXIT_FAILURE, "cannot use %s", result->device);
}

void measure_device(const char *device, struct measurement *result)
{
	for (enum figure figure = 0; figure < FIGURES; figure++)
		result->values[figure] = UNSET;
	open_device(device, result);
	read_advertised(result);
	try_verbs(result);
	ibv_destroy_cq(cq);
	ibv_dealloc_pd(pd);
	ibv_close_device(context);
}
