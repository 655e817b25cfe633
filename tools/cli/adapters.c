// SPDX-License-Identifier: GPL-2.0
/*
 * ConnectX-5 and -6 (mlx5), Intel's E810 (irdma), and Broadcom's NetXtreme-E (bnxt_re). No card
 * has confirmed a figure. Where a maker's cards differ, this has the lower one.
 */
#include <limits.h>

#include "adapters.h"

/* A file in drivers/infiniband of Linux 7.3, in providers of rdma-core 64, or a public report. */
#define LINUX(file)	"Linux, " file
#define CORE(file)	"rdma-core, " file
#define REPORT(thread)	"github.com/" thread

#define CONNECTX_5	REPORT("open-mpi/ompi/pull/6137")
#define CONNECTX_6	REPORT("openucx/ucx/issues/10317")
#define MLX5_PORT	REPORT("openucx/ucx/issues/10430")
#define MLX5_WQE	CORE("mlx5/verbs.c: mlx5_calc_sq_size()")
#define MLX5_QUERY	LINUX("hw/mlx5/main.c: mlx5_ib_query_device()")
#define MLX5_OPS	CORE("mlx5/mlx5.c: its operations")
#define IRDMA_LIMITS	LINUX("hw/irdma/user.h")
#define IRDMA_DEPTHS	LINUX("hw/irdma/icrdma_hw.h")
#define IRDMA_QUERY	LINUX("hw/irdma/verbs.c: irdma_query_device()")
#define IRDMA_TYPES	LINUX("hw/irdma/verbs.c: irdma_validate_qp_attrs()")
#define IRDMA_OPS	CORE("irdma/umain.c: its operations")
#define BNXT_LIMITS	LINUX("hw/bnxt_re/qplib_sp.c: bnxt_qplib_get_dev_attr()")
#define BNXT_SIZES	LINUX("hw/bnxt_re/bnxt_re.h")
#define BNXT_QUERY	LINUX("hw/bnxt_re/ib_verbs.c: bnxt_re_query_device()")
#define BNXT_TYPES	CORE("bnxt_re/verbs.c: bnxt_re_check_qp_limits()")
#define BNXT_OPS	CORE("bnxt_re/main.c: its operations")
#define UMEM		LINUX("core/umem.c")
#define POLL_CQ		CORE("ibv_poll_cq(3)")

#define MOST_OBJECTS	16384

const char * const adapter_names[ADAPTERS] = { "connectx", "e810", "bnxt" };

const struct figure_row figure_rows[FIGURES] = {
	[INFINIBAND] = { "link_layer", LINK_LAYER, 0, 1, {} },
	/* An entry of mlx5 has 1024 bytes at most, less the header and 4. */
	[MAX_INLINE] = { "max_inline_data", LIMIT, 0, 1024, {
		{ 828, MLX5_WQE }, { 101, IRDMA_LIMITS }, { 96, BNXT_LIMITS } } },
	[MAX_SGE] = { "max_sge", LIMIT, 1, 32, {
		{ 30, CONNECTX_5 }, { 13, IRDMA_LIMITS }, { 6, BNXT_LIMITS } } },
	[MAX_SGE_RD] = { "max_sge_rd", LIMIT, 1, 32, {
		{ 30, CONNECTX_5 }, { 13, IRDMA_LIMITS }, { 6, BNXT_QUERY } } },
	[MAX_QP_WR] = { "max_qp_wr", LIMIT, 1, 32768, {
		{ 32768, CONNECTX_5 }, { 4063, LINUX("hw/irdma/defs.h: IRDMA_MAX_QP_WRS") },
		{ 4351, BNXT_LIMITS } } },
	/* As many blocks of 64 bytes as it advertises requests. */
	[SQ_BYTES] = { "sq_bytes", QUIRK, 0, 1 << 30, { [CONNECTX] = { 32768 * 64, MLX5_WQE } } },
	[SQ_RC_HEADER] = { "sq_rc_header", QUIRK, 0, 1024, { [CONNECTX] = { 192, MLX5_WQE } } },
	[SQ_UD_HEADER] = { "sq_ud_header", QUIRK, 0, 1024, { [CONNECTX] = { 64, MLX5_WQE } } },
	[MAX_CQE] = { "max_cqe", LIMIT, 1, 4194303, {
		{ 4194303, CONNECTX_5 }, { 1048574, IRDMA_QUERY }, { 1048575, BNXT_LIMITS } } },
	[READS_IN] = { "max_qp_rd_atom", LIMIT, 0, 255, {
		{ 16, CONNECTX_5 }, { 127, IRDMA_DEPTHS }, { 126, BNXT_LIMITS } } },
	[READS_OUT] = { "max_qp_init_rd_atom", LIMIT, 0, 255, {
		{ 16, CONNECTX_5 }, { 255, IRDMA_DEPTHS }, { 126, BNXT_LIMITS } } },
	[MAX_MESSAGE] = { "max_msg_sz", LIMIT, 4096, 1LL << 31, {
		{ 1 << 30, MLX5_PORT }, { INT_MAX, IRDMA_LIMITS }, { 1 << 30, BNXT_SIZES } } },
	[MAX_MR_MIB] = { "max_mr_mib", LIMIT, 1, INT_MAX, {
		[E810] = { 1 << 25, IRDMA_LIMITS }, { 1 << 19, BNXT_SIZES } } },
	[MTU] = { "mtu", LIMIT, 256, 4096, {} },
	[ROCE_LID] = { "roce_lid", QUIRK, 0, 65535, {
		[E810] = { 1, LINUX("hw/irdma/verbs.c: irdma_query_port()") } } },

	[HAS_UC] = { "uc", SWITCH, 0, 1, {
		{ 1, MLX5_WQE }, { 0, IRDMA_TYPES }, { 0, BNXT_TYPES } } },
	[HAS_XRC] = { "xrc", SWITCH, 0, 1, {
		{ 1, CONNECTX_5 }, { 0, IRDMA_TYPES }, { 0, BNXT_TYPES } } },
	/* Broadcom's newer cards have them if the machine has atomic operations on PCIe. */
	[HAS_ATOMICS] = { "atomics", SWITCH, 0, 1, {
		{ 1, CONNECTX_5 }, { 0, IRDMA_QUERY }, { 0, BNXT_QUERY } } },
	[HAS_FLUSH] = { "flush", SWITCH, 0, 1, {
		{ 0, MLX5_QUERY }, { 0, IRDMA_QUERY }, { 0, BNXT_QUERY } } },
	[HAS_SRQ] = { "srq", SWITCH, 0, 1, {
		{ 1, CONNECTX_6 }, { 0, IRDMA_OPS }, { 1, BNXT_OPS } } },
	[MAX_SRQ_WR] = { "max_srq_wr", LIMIT, 1, 32768, { [CONNECTX] = { 32767, CONNECTX_6 } } },
	[MAX_SRQ_SGE] = { "max_srq_sge", LIMIT, 1, 32, {
		[CONNECTX] = { 31, CONNECTX_6 }, [BNXT] = { 6, BNXT_LIMITS } } },
	[HAS_SRQ_RESIZE] = { "srq_resize", SWITCH, 0, 1, {
		{ 0, LINUX("hw/mlx5/srq.c: mlx5_ib_modify_srq()") }, { 0, IRDMA_QUERY },
		{ 0, BNXT_QUERY } } },
	[HAS_WINDOWS] = { "windows", SWITCH, 0, 1, {
		{ 1, CONNECTX_6 }, { 0, IRDMA_QUERY }, { 0, BNXT_OPS } } },
	[HAS_MULTICAST] = { "multicast", SWITCH, 0, 1, {
		{ 1, MLX5_OPS }, { 1, IRDMA_OPS }, { 0, BNXT_QUERY } } },
	[MAX_GROUP_QPS] = { "max_mcast_qp_attach", LIMIT, 1, 64, { [E810] = { 8, IRDMA_QUERY } } },
	[HAS_PAGING] = { "paging", SWITCH, 0, 1, {
		{ 1, MLX5_QUERY }, { 0, IRDMA_QUERY }, { 0, BNXT_QUERY } } },
	[HAS_REREG] = { "rereg", SWITCH, 0, 1, {
		{ 1, MLX5_OPS }, { 1, IRDMA_OPS }, { 0, BNXT_OPS } } },
	[HAS_EMPTY_MR] = { "empty_mr", SWITCH, 0, 1, { { 0, UMEM }, { 0, UMEM }, { 0, UMEM } } },
	[HAS_QP_EX] = { "qp_ex", SWITCH, 0, 1, {
		{ 1, MLX5_OPS }, { 0, IRDMA_OPS }, { 1, BNXT_OPS } } },
	/* mlx5 also has those of VLANs, flows and tags, which the driver lacks. */
	[CQ_EX_FLAGS] = { "cq_ex_flags", MASK, 0, 0x8ff, {
		{ 0x8ff, CORE("mlx5/verbs.c: CREATE_CQ_SUPPORTED_WC_FLAGS") },
		{ 0x3f, CORE("irdma/umain.h: IRDMA_STANDARD_WC_FLAGS_EX") }, { 0, BNXT_OPS } } },
	[HAS_MODERATION] = { "cq_moderation", SWITCH, 0, 1, {
		{ 1, MLX5_OPS }, { 0, IRDMA_OPS }, { 0, BNXT_OPS } } },
	[HAS_ERROR_FIELDS] = { "error_fields", SWITCH, 0, 1, {
		{ 0, POLL_CQ }, { 0, POLL_CQ }, { 0, POLL_CQ } } },

	/* These depend on a card's firmware and on its set-up, so only a file gives them. */
	[MAX_QP] = { "max_qp", LIMIT, 0, MOST_OBJECTS, {} },
	[MAX_CQ] = { "max_cq", LIMIT, 0, MOST_OBJECTS, {} },
	[MAX_MR] = { "max_mr", LIMIT, 0, 131072, {} },
	[MAX_PD] = { "max_pd", LIMIT, 0, MOST_OBJECTS, {} },
	[MAX_SRQ] = { "max_srq", LIMIT, 0, MOST_OBJECTS, {} },
	[MAX_MW] = { "max_mw", LIMIT, 0, MOST_OBJECTS, {} },
	[MAX_AH] = { "max_ah", LIMIT, 0, MOST_OBJECTS, {} },
};
