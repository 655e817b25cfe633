/* SPDX-License-Identifier: GPL-2.0 */
/* Follows a range of the calling process's addresses. */
#ifndef LB_PAGING_NOTIFIER_H
#define LB_PAGING_NOTIFIER_H

#include <linux/mmu_notifier.h>

int lb_notifier_insert(struct mmu_interval_notifier *notifier, unsigned long start,
		       unsigned long length, const struct mmu_interval_notifier_ops *ops);

#endif /* LB_PAGING_NOTIFIER_H */
