// SPDX-License-Identifier: GPL-2.0
/*
 * SMC-R used to pass a software device's dma_device, which is NULL, to
 * dma_need_sync() (CVE-2025-39857). Any user gets there by connecting an AF_SMC
 * socket over a netdev that has such a device, and with this driver lo has one.
 *
 * SMC makes a PD before it maps a buffer, and falls back to TCP if it gets none.
 */

#include <linux/module.h>
#include <linux/version.h>

#include "compat/smc.h"

/* No header shows the fix, so a distribution's own backport needs the parameter. */
#define LB_STABLE_FROM(series, release)						\
	(LINUX_VERSION_MAJOR == 6 && LINUX_VERSION_PATCHLEVEL == (series) &&	\
	 LINUX_VERSION_SUBLEVEL >= (release))

static bool smc = LINUX_VERSION_MAJOR * 100 + LINUX_VERSION_PATCHLEVEL >= 617 ||
		  LB_STABLE_FROM(16, 6) || LB_STABLE_FROM(12, 46) ||
		  LB_STABLE_FROM(6, 105) || LB_STABLE_FROM(1, 151);
module_param(smc, bool, 0644);
MODULE_PARM_DESC(smc, "Let SMC-R use the devices (default: on if the kernel's version has the fix for CVE-2025-39857)");

bool lb_smc_is_kept_out(const struct ib_pd *pd)
{
	if (READ_ONCE(smc) || pd->uobject || strcmp(pd->res.kern_name, "smc"))
		return false;
	dev_warn_once(&pd->device->dev,
		      "SMC-R is kept out, and uses TCP; if this kernel has the fix for CVE-2025-39857, set the parameter smc=1\n");
	return true;
}
