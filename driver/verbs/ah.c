// SPDX-License-Identifier: GPL-2.0
/*
 * Address handles. The kernel's are made in any context and named by pointer.
 * A process names its own by number, and has no way to modify one.
 */

#include "verbs/verbs.h"

int lb_modify_ah(struct ib_ah *ibah, struct rdma_ah_attr *attr)
{
	lb_av_init(&to_lb_ah(ibah)->av, attr);
	return 0;
}

int lb_query_ah(struct ib_ah *ibah, struct rdma_ah_attr *attr)
{
	lb_av_query(&to_lb_ah(ibah)->av, ibah->device, attr);
	return 0;
}

int lb_create_ah(struct ib_ah *ibah, struct rdma_ah_init_attr *init,
		 struct ib_udata *udata)
{
	return lb_modify_ah(ibah, init->ah_attr);
}

int lb_create_user_ah(struct ib_ah *ibah, struct rdma_ah_init_attr *init,
		      struct ib_udata *udata)
{
	struct lb_ah *ah = to_lb_ah(ibah);
	int err;

	err = lb_quota_take(ibah->device, LB_LIMIT_AH, true);
	if (err)
		return err;

	ah->entry = lb_table_reserve(&lb_ahs, ah);
	if (!ah->entry) {
		lb_quota_return(ibah->device, LB_LIMIT_AH, true);
		return -ENOMEM;
	}

	lb_av_init(&ah->av, init->ah_attr);
	err = lb_tell_ah(udata, ah->entry->id);
	if (err)
		lb_destroy_ah(ibah, RDMA_DESTROY_AH_SLEEPABLE);
	else
		lb_entry_publish(ah->entry);
	return err;
}

int lb_destroy_ah(struct ib_ah *ibah, u32 flags)
{
	struct lb_ah *ah = to_lb_ah(ibah);

	if (ah->entry) {
		lb_pd_note_destroyer(ibah->pd, NULL);
		lb_table_remove(&lb_ahs, ah->entry);
		lb_quota_return(ibah->device, LB_LIMIT_AH, true);
	}
	return 0;
}
