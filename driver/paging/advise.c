// SPDX-License-Identifier: GPL-2.0
/*
 * ibv_advise_mr(). Removing a device waits for every running verb, so this one takes at
 * most a second. Any remaining pages are fetched in the background, where errors are not
 * reported.
 */

#include <linux/sched/signal.h>

#include "memory/access.h"
#include "paging/pager.h"

#define LB_ADVICE_JIFFIES	HZ
/* Advice is only a hint. Once this many ranges of a call are waiting, slow ones are skipped. */
#define LB_ADVICE_PAGERS	16

static int lb_refuse_advice(struct ib_pd *pd, const struct ib_sge *sge, enum lb_cause cause)
{
	switch (cause) {
	case LB_CAUSE_KEY_OTHER_PD:
		return lb_refuse(pd->device, -EPERM, "key %#x belongs to another PD", sge->lkey);
	case LB_CAUSE_KEY_LACKS_RIGHT:
		return lb_refuse(pd->device, -EPERM, "MR %#x is not writable", sge->lkey);
	case LB_CAUSE_KEY_OUT_OF_RANGE:
		return lb_refuse(pd->device, -EFAULT, "%u bytes at %#llx are not within MR %#x",
				 sge->length, sge->addr, sge->lkey);
	default:
		return lb_refuse(pd->device, -ENOENT, "key %#x is not the key of an MR", sge->lkey);
	}
}

static int lb_advice_read(struct ib_pd *pd, const struct ib_sge *sge, struct lb_miss *miss)
{
	const struct lb_access access = {
		.pd = pd,
		.hint = &(struct lb_hint) {},
		.rights = miss->write ? IB_ACCESS_LOCAL_WRITE : 0,
		.quiet = true,
	};
	bool on_demand = false;
	enum lb_cause cause;
	struct lb_key *key;

	lb_keep_cpu();
	cause = lb_key_get(&access, sge->lkey, sge->addr, sge->length, &key);
	if (!cause) {
		on_demand = key->rights & IB_ACCESS_ON_DEMAND;
		if (on_demand)
			miss->addr = lb_key_user_address(key, sge->addr);
		lb_key_put(key);
	}
	lb_release_cpu();

	if (cause)
		return lb_refuse_advice(pd, sge, cause);
	if (!on_demand)
		return lb_refuse(pd->device, -EINVAL, "MR %#x is not on demand", sge->lkey);
	miss->region = sge->lkey >> LB_KEY_BYTE_BITS;
	miss->length = sge->length;
	return 0;
}

static int lb_prefetch(struct lb_miss *miss, bool flush, unsigned long deadline, int *pagers)
{
	struct lb_pager *pager;
	long bytes = 0, left;
	int err;

	while (miss->length && bytes >= 0 && time_before(jiffies, deadline) &&
	       !fatal_signal_pending(current)) {
		bytes = lb_fetch(miss);
		if (bytes > 0)
			lb_miss_advance(miss, bytes);
		cond_resched();
	}
	if (bytes == -EFAULT)
		return flush ? -EFAULT : 0;
	if (!miss->length || *pagers == LB_ADVICE_PAGERS)
		return 0;

	pager = lb_pager_start(miss, NULL, 0);
	if (!pager)
		return -ENOMEM;
	left = deadline - jiffies;
	err = lb_pager_wait(pager, flush ? max(left, 0L) : 0);
	lb_pager_put(pager);
	*pagers += err == -EINPROGRESS;
	return flush && err == -EFAULT ? err : 0;
}

static int lb_advise_mr(struct ib_pd *pd, enum ib_uverbs_advise_mr_advice advice, u32 flags,
			struct ib_sge *sge, u32 num_sge, struct uverbs_attr_bundle *attrs)
{
	bool write = advice == IB_UVERBS_ADVISE_MR_ADVICE_PREFETCH_WRITE;
	unsigned long deadline = jiffies + LB_ADVICE_JIFFIES;
	struct lb_miss miss = { .pd = pd, .write = write };
	int err = 0, pagers = 0;

	if (advice > IB_UVERBS_ADVISE_MR_ADVICE_PREFETCH_NO_FAULT)
		return lb_refuse(pd->device, -EOPNOTSUPP, "advice %u is not supported", advice);

	for (; num_sge-- && !err; sge++) {
		err = lb_advice_read(pd, sge, &miss);
		/* NO_FAULT would gain little, as a request fetches a mapped page quickly. */
		if (!err && advice != IB_UVERBS_ADVISE_MR_ADVICE_PREFETCH_NO_FAULT)
			err = lb_prefetch(&miss, flags & IB_UVERBS_ADVISE_MR_FLAG_FLUSH, deadline,
					  &pagers);
	}
	return err;
}

void lb_paging_setup(struct ib_device *ibdev)
{
	static const struct ib_device_ops ops = { .advise_mr = lb_advise_mr };

	ib_set_device_ops(ibdev, &ops);
}
