// SPDX-License-Identifier: GPL-2.0
#include <execinfo.h>
#include <stdlib.h>
#include <string.h>

#include "endpoint.h"
#include "provider.h"

static bool ask_libibverbs(void)
{
	struct ibv_context *ctx = open_device(NULL);
	void *verb = verbs_get_ctx(ctx)->query_device_ex;
	char **where = backtrace_symbols(&verb, 1);
	bool ours;

	must(where);
	ours = strstr(*where, "/libloopback-");
	free(where);
	must(!ibv_close_device(ctx));
	/* Or a provider that fails to load would only make its tests skip. */
	must(ours || !getenv("RDMAV_DRIVERS"));
	return ours;
}

bool provider_is_ours(void)
{
	static int ours = -1;

	if (ours < 0)
		ours = ask_libibverbs();
	return ours;
}
