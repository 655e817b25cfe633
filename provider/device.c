// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Which devices are ours, and their contexts. */

#define _GNU_SOURCE
#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "loopback.h"

DECLARE_DRV_CMD(lb_get_context, IB_USER_VERBS_CMD_GET_CONTEXT, lb_alloc_context_cmd,
		lb_alloc_context_resp);

/* The clock of completions counts nanoseconds. */
#define LB_CLOCK_KHZ 1000000

/* A program that was built for an older libibverbs has a shorter structure. */
#define LB_HAS_ROOM(size, field) ((size) > offsetof(struct ibv_device_attr_ex, field))

static int lb_query_device(struct ibv_context *context,
			   const struct ibv_query_device_ex_input *input,
			   struct ibv_device_attr_ex *attr, size_t size)
{
	uint64_t flags = to_lb_context(context)->flags;
	struct ib_uverbs_ex_query_device_resp resp;
	size_t resp_size = sizeof(resp);
	int err;

	err = ibv_cmd_query_device_any(context, input, attr, size, &resp, &resp_size);
	if (err)
		return err;
	snprintf(attr->orig_attr.fw_ver, sizeof(attr->orig_attr.fw_ver), "%u.%u.%u",
		 (uint16_t)(resp.base.fw_ver >> 32), (uint16_t)(resp.base.fw_ver >> 16),
		 (uint16_t)resp.base.fw_ver);
	if (LB_HAS_ROOM(size, cq_mod_caps) && flags & LB_CONTEXT_MODERATES) {
		attr->cq_mod_caps.max_cq_count = LB_MAX_CQ_COUNT;
		attr->cq_mod_caps.max_cq_period = LB_MAX_CQ_PERIOD_US;
	}
	if (LB_HAS_ROOM(size, hca_core_clock) && !(flags & LB_CONTEXT_LACKS_CLOCK)) {
		attr->completion_timestamp_mask = UINT64_MAX;
		attr->hca_core_clock = LB_CLOCK_KHZ;
	}
	if (!(flags & LB_CONTEXT_HAS_XRC))
		return 0;

	attr->orig_attr.device_cap_flags |= IBV_DEVICE_XRC;
	if (LB_HAS_ROOM(size, device_cap_flags_ex))
		attr->device_cap_flags_ex |= IBV_DEVICE_XRC;
	if (LB_HAS_ROOM(size, xrc_odp_caps))
		attr->xrc_odp_caps = attr->odp_caps.per_transport_caps.rc_odp_caps;
	return 0;
}

static int lb_query_port(struct ibv_context *context, uint8_t port, struct ibv_port_attr *attr)
{
	struct ibv_query_port cmd;

	return ibv_cmd_query_port(context, port, attr, &cmd, sizeof(cmd));
}

/* As with adapters, the whole count is in tv_nsec. */
static int lb_query_rt_values(struct ibv_context *context, struct ibv_values_ex *values)
{
	__u64 now;

	if (to_lb_context(context)->flags & LB_CONTEXT_LACKS_CLOCK)
		return EOPNOTSUPP;
	if (!check_comp_mask(values->comp_mask, IBV_VALUES_MASK_RAW_CLOCK))
		return EINVAL;
	if (!values->comp_mask)
		return 0;
	if (ioctl(to_lb_context(context)->doorbell, LB_DOORBELL_READ_CLOCK, &now))
		return errno;
	values->raw_clock = (struct timespec){ .tv_nsec = now };
	return 0;
}

static void lb_free_context(struct ibv_context *ibv)
{
	struct lb_context *context = to_lb_context(ibv);

	close(context->doorbell);
	verbs_uninit_context(&context->verbs);
	free(context);
}

static const struct verbs_context_ops lb_device_ops = {
	.free_context = lb_free_context,
	.query_device_ex = lb_query_device,
	.query_port = lb_query_port,
	.query_rt_values = lb_query_rt_values,
};

static struct verbs_context *lb_alloc_context(struct ibv_device *device, int cmd_fd, void *data)
{
	/* The ID is rxe's, unless the driver is built without rxe's ABI. Only netlink gives it. */
	uint32_t driver_id = verbs_get_device(device)->sysfs->driver_id ?: RDMA_DRIVER_RXE;
	struct lb_get_context cmd = { .version = LB_ABI_VERSION };
	struct lb_get_context_resp resp = {};
	struct lb_context *context;
	int err;

	context = verbs_init_and_alloc_context(device, cmd_fd, context, verbs, driver_id);
	if (!context)
		return NULL;
	err = ibv_cmd_get_context(&context->verbs, &cmd.ibv_cmd, sizeof(cmd), NULL, &resp.ibv_resp,
				  sizeof(resp));
	if (err) {
		verbs_uninit_context(&context->verbs);
		return lb_fail(context, err);
	}

	context->doorbell = resp.doorbell_fd;
	context->flags = resp.flags;
	verbs_set_ops(&context->verbs, &lb_device_ops);
	verbs_set_ops(&context->verbs, &lb_cq_ops);
	verbs_set_ops(&context->verbs, &lb_domain_ops);
	verbs_set_ops(&context->verbs, &lb_memory_ops);
	verbs_set_ops(&context->verbs, &lb_qp_ops);
	verbs_set_ops(&context->verbs, &lb_receive_ops);
	verbs_set_ops(&context->verbs, &lb_send_ops);
	return &context->verbs;
}

/* Real rxe devices lack this file. Leave them to rxe's provider. */
static bool lb_match_device(struct verbs_sysfs_dev *sysfs)
{
	char version[16];

	return ibv_read_ibdev_sysfs_file(version, sizeof(version), sysfs, "provider_abi") > 0;
}

static struct verbs_device *lb_alloc_device(struct verbs_sysfs_dev *sysfs)
{
	return calloc(1, sizeof(struct verbs_device));
}

static void lb_free_device(struct verbs_device *device)
{
	free(device);
}

/* Providers that name a device's ID are asked before all others. */
static const struct verbs_match_ent lb_ids[] = {
	VERBS_DRIVER_ID(RDMA_DRIVER_RXE),
	{}
};

static const struct verbs_device_ops lb_provider = {
	.name = "loopback",
	.match_min_abi_version = 1,
	.match_max_abi_version = 2,
	.match_table = lb_ids,
	.match_device = lb_match_device,
	.alloc_device = lb_alloc_device,
	.uninit_device = lb_free_device,
	.alloc_context = lb_alloc_context,
};

#ifndef LB_RELEASE
PROVIDER_DRIVER(loopback, lb_provider);
#else
/*
 * When we are built outside rdma-core, libibverbs can be upgraded under us. Its private
 * structures have often changed with no new ABI number, and only the library's file name
 * tells its release. If that is not the one that we were built for, we do not register, and
 * rxe's provider gets the devices.
 */
static __attribute__((constructor)) void lb_register(void)
{
	char path[PATH_MAX] = "libibverbs";
	unsigned int release = 0;
	Dl_info library;

	if (dladdr(verbs_register_driver, &library) && realpath(library.dli_fname, path) &&
	    sscanf(strrchr(path, '/'), "/libibverbs.so.%*u.%*u.%u", &release) == 1 &&
	    release == LB_RELEASE) {
		verbs_register_driver(&lb_provider);
		return;
	}
	fprintf(stderr,
		"libloopback: not used: it was built for rdma-core %d, and %s is not named as that release. To use it, build it again.\n",
		LB_RELEASE, path);
}
#endif
