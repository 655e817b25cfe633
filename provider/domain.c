// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Protection, thread, parent and XRC domains, and address handles. */

#include "loopback.h"

DECLARE_DRV_CMD(lb_create_ah_cmd, IB_USER_VERBS_CMD_CREATE_AH, empty, lb_create_ah_resp);

static struct lb_pd *to_lb_pd(struct ibv_pd *pd)
{
	return container_of(pd, struct lb_pd, ibv);
}

/* The driver refuses to free a PD that is in use. For a parent domain, this count does so. */
void lb_pd_hold(struct ibv_pd *pd)
{
	if (pd)
		atomic_fetch_add(&to_lb_pd(pd)->users, 1);
}

void lb_pd_release(struct ibv_pd *pd)
{
	if (pd)
		atomic_fetch_sub(&to_lb_pd(pd)->users, 1);
}

/* The objects of a thread domain are used by one thread at a time. */
bool lb_pd_is_shared(struct ibv_pd *pd)
{
	return !pd || !to_lb_pd(pd)->td;
}

static struct ibv_pd *lb_alloc_pd(struct ibv_context *context)
{
	struct lb_pd *pd = calloc(1, sizeof(*pd));
	struct ib_uverbs_alloc_pd_resp resp;
	struct ibv_alloc_pd cmd;
	int err;

	if (!pd)
		return NULL;
	err = ibv_cmd_alloc_pd(context, &pd->ibv, &cmd, sizeof(cmd), &resp, sizeof(resp));
	return err ? lb_fail(pd, err) : &pd->ibv;
}

/* The rings are the driver's memory, so a domain's allocator is never called. */
static struct ibv_pd *lb_alloc_parent_domain(struct ibv_context *context,
					     struct ibv_parent_domain_init_attr *attr)
{
	struct lb_pd *pd;

	if (ibv_check_alloc_parent_domain(attr))
		return NULL;
	if (!check_comp_mask(attr->comp_mask, IBV_PARENT_DOMAIN_INIT_ATTR_ALLOCATORS |
					      IBV_PARENT_DOMAIN_INIT_ATTR_PD_CONTEXT))
		return lb_fail(NULL, EINVAL);
	pd = calloc(1, sizeof(*pd));
	if (!pd)
		return NULL;

	ibv_initialize_parent_domain(&pd->ibv, attr->pd);
	pd->inner = to_lb_pd(attr->pd);
	lb_pd_hold(attr->pd);
	if (attr->td) {
		pd->td = container_of(attr->td, struct lb_td, ibv);
		atomic_fetch_add(&pd->td->users, 1);
	}
	return &pd->ibv;
}

static int lb_dealloc_pd(struct ibv_pd *ibv)
{
	struct lb_pd *pd = to_lb_pd(ibv);
	int err;

	if (atomic_load(&pd->users))
		return errno = EBUSY;
	err = pd->inner ? 0 : ibv_cmd_dealloc_pd(ibv);
	if (err)
		return err;

	if (pd->inner)
		lb_pd_release(&pd->inner->ibv);
	if (pd->td)
		atomic_fetch_sub(&pd->td->users, 1);
	free(pd);
	return 0;
}

static struct ibv_td *lb_alloc_td(struct ibv_context *context, struct ibv_td_init_attr *attr)
{
	struct lb_td *td;

	if (attr->comp_mask)
		return lb_fail(NULL, EINVAL);
	td = calloc(1, sizeof(*td));
	if (!td)
		return NULL;
	td->ibv.context = context;
	return &td->ibv;
}

static int lb_dealloc_td(struct ibv_td *ibv)
{
	struct lb_td *td = container_of(ibv, struct lb_td, ibv);

	if (atomic_load(&td->users))
		return errno = EBUSY;
	free(td);
	return 0;
}

static struct ibv_xrcd *lb_open_xrcd(struct ibv_context *context, struct ibv_xrcd_init_attr *attr)
{
	struct verbs_xrcd *xrcd = calloc(1, sizeof(*xrcd));
	struct ib_uverbs_open_xrcd_resp resp;
	struct ibv_open_xrcd cmd;
	int err;

	if (!xrcd)
		return NULL;
	err = ibv_cmd_open_xrcd(context, xrcd, sizeof(*xrcd), attr, &cmd, sizeof(cmd), &resp,
				sizeof(resp));
	return err ? lb_fail(xrcd, err) : &xrcd->xrcd;
}

static int lb_close_xrcd(struct ibv_xrcd *ibv)
{
	struct verbs_xrcd *xrcd = container_of(ibv, struct verbs_xrcd, xrcd);
	int err = ibv_cmd_close_xrcd(xrcd);

	if (!err)
		free(xrcd);
	return err;
}

static struct ibv_ah *lb_create_ah(struct ibv_pd *pd, struct ibv_ah_attr *attr)
{
	struct lb_ah *ah = calloc(1, sizeof(*ah));
	struct lb_create_ah_cmd_resp resp = {};
	int err;

	if (!ah)
		return NULL;
	err = ibv_cmd_create_ah(pd, &ah->ibv, attr, &resp.ibv_resp, sizeof(resp));
	if (err)
		return lb_fail(ah, err);
	ah->number = resp.ah_num;
	return &ah->ibv;
}

static int lb_destroy_ah(struct ibv_ah *ah)
{
	int err = ibv_cmd_destroy_ah(ah);

	if (!err)
		free(container_of(ah, struct lb_ah, ibv));
	return err;
}

const struct verbs_context_ops lb_domain_ops = {
	.alloc_parent_domain = lb_alloc_parent_domain,
	.alloc_pd = lb_alloc_pd,
	.alloc_td = lb_alloc_td,
	.close_xrcd = lb_close_xrcd,
	.create_ah = lb_create_ah,
	.dealloc_pd = lb_dealloc_pd,
	.dealloc_td = lb_dealloc_td,
	.destroy_ah = lb_destroy_ah,
	.open_xrcd = lb_open_xrcd,
};
