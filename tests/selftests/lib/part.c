// SPDX-License-Identifier: GPL-2.0
#include <unistd.h>

#include "config.h"
#include "endpoint.h"
#include "part.h"
#include "report.h"

bool driver_has_configfs(void)
{
	return !access(CONFIG, F_OK);
}

bool driver_has_fault(void)
{
	return !access(CONFIG "/rules", F_OK);
}

bool driver_has_paging(void)
{
	struct ibv_context *ctx = open_device(NULL);
	struct ibv_device_attr_ex attr;

	must(!ibv_query_device_ex(ctx, NULL, &attr) && !ibv_close_device(ctx));
	return attr.odp_caps.general_caps & IBV_ODP_SUPPORT;
}

bool driver_has_strict(void)
{
	return !access("/dev/" LB_NODE, F_OK);
}
