// SPDX-License-Identifier: GPL-2.0
/*
 * When rxe is unloaded, it unregisters every device that has its driver ID, including ours.
 * This notifier is called next, in the same task, and creates those devices again. We
 * cannot tell them from a device that the same task has deleted earlier, so such a device
 * comes back too.
 */

#include <linux/module.h>

#include "device/life.h"
#include "rxe/hooks.h"

static int lb_module_event(struct notifier_block *nb, unsigned long state, void *module)
{
#ifdef CONFIG_MODULES
	if (state != MODULE_STATE_GOING || strcmp(((struct module *)module)->name, "rdma_rxe"))
		return NOTIFY_DONE;
#endif
	while (lb_device_restore_one())
		cond_resched();
	return NOTIFY_OK;
}

static struct notifier_block lb_module_nb = { .notifier_call = lb_module_event };

void lb_rxe_watch(void)
{
	register_module_notifier(&lb_module_nb);
}

void lb_rxe_unwatch(void)
{
	unregister_module_notifier(&lb_module_nb);
}
