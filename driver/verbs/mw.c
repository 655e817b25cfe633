// SPDX-License-Identifier: GPL-2.0
/* The life of a memory window. */

#include "memory/rebind.h"
#include "verbs/verbs.h"

int lb_alloc_mw(struct ib_mw *ibmw, struct ib_udata *udata)
{
	struct lb_mw *mw = container_of(ibmw, struct lb_mw, ibmw);
	int err;

	err = lb_check_feature(ibmw->device, LB_HAS_WINDOWS) ?:
	      lb_quota_take(ibmw->device, LB_LIMIT_MW, true);
	if (err)
		return err;

	err = lb_key_reserve(&mw->key, ibmw->pd, ibmw->type == IB_MW_TYPE_1 ?
			     LB_KEY_WINDOW_1 : LB_KEY_WINDOW_2);
	if (err) {
		lb_quota_return(ibmw->device, LB_LIMIT_MW, true);
		return err;
	}
	ibmw->rkey = mw->key.value;
	lb_entry_publish(mw->key.entry);
	return 0;
}

int lb_dealloc_mw(struct ib_mw *ibmw)
{
	struct lb_mw *mw = container_of(ibmw, struct lb_mw, ibmw);

	lb_pd_note_destroyer(ibmw->pd, NULL);
	lb_key_remove(&mw->key);
	lb_mw_release_mr(mw);
	lb_quota_return(ibmw->device, LB_LIMIT_MW, true);
	return 0;
}
