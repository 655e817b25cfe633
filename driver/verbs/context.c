// SPDX-License-Identifier: GPL-2.0
/* Contexts, and the domains, which hold no more than a checker. */

#include "profile/hooks.h"
#include "strict/hooks.h"
#include "verbs/verbs.h"

/* rxe's provider says nothing of itself, and ours says which version it has. */
static int lb_greet_provider(struct lb_ucontext *context, struct ib_udata *udata)
{
	struct ib_device *ibdev = context->ibucontext.device;
	struct lb_alloc_context_resp resp = {};
	struct lb_alloc_context_cmd cmd;

	context->abi = udata->inlen ? LB_ABI_OWN : LB_ABI_RXE;
	if (lb_is_rxe(context->abi))
		return 0;
	if (udata->inlen < sizeof(cmd) || udata->outlen < sizeof(resp))
		return lb_refuse(ibdev, -EINVAL, "the provider is not one for this driver");
	if (ib_copy_from_udata(&cmd, udata, sizeof(cmd)))
		return -EFAULT;
	/* What a later version adds here is for a later driver. */
	if (!cmd.version || (cmd.version <= LB_ABI_VERSION && cmd.reserved))
		return lb_refuse(ibdev, -EINVAL, "the provider asks for ABI %u with the flags %#x",
				 cmd.version, cmd.reserved);

	resp.version = min_t(u32, cmd.version, LB_ABI_VERSION);
	if (lb_has_xrc(ibdev) && to_lb_device(ibdev)->limits[LB_HAS_XRC])
		resp.flags |= LB_CONTEXT_HAS_XRC;
	resp.flags |= lb_checker_flags(context->checker) | lb_profile_flags(ibdev);
	return lb_doorbell_open(context, &resp, udata);
}

int lb_alloc_ucontext(struct ib_ucontext *ibcontext, struct ib_udata *udata)
{
	struct lb_ucontext *context = container_of(ibcontext, struct lb_ucontext, ibucontext);
	struct lb_checker *checker = lb_checker_create(ibcontext->device, true);
	int err;

	if (IS_ERR(checker))
		return PTR_ERR(checker);
	context->checker = checker;
	err = lb_greet_provider(context, udata);
	if (err)
		lb_checker_destroy(checker);
	return err;
}

void lb_dealloc_ucontext(struct ib_ucontext *context)
{
	lb_checker_destroy(container_of(context, struct lb_ucontext, ibucontext)->checker);
}

void lb_disassociate_ucontext(struct ib_ucontext *context)
{
}

int lb_alloc_pd(struct ib_pd *pd, struct ib_udata *udata)
{
	struct lb_checker *checker = pd->uobject ? lb_context_of(udata)->checker :
						   lb_checker_create(pd->device, false);

	if (IS_ERR(checker))
		return PTR_ERR(checker);
	to_lb_pd(pd)->checker = checker;
	return lb_quota_take(pd->device, LB_LIMIT_PD, pd->uobject);
}

int lb_dealloc_pd(struct ib_pd *pd, struct ib_udata *udata)
{
	if (!pd->uobject)
		lb_checker_destroy(lb_checker_of(pd));
	lb_quota_return(pd->device, LB_LIMIT_PD, pd->uobject);
	return 0;
}
