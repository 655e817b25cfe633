/* SPDX-License-Identifier: GPL-2.0 */
/* The key check. */
#ifndef LB_MEMORY_ACCESS_H
#define LB_MEMORY_ACCESS_H

#include "memory/key.h"

enum lb_origin {
	LB_LOCAL,
	LB_REMOTE_KERNEL,
	LB_REMOTE_USER,
};

/* Who asks for memory, and what for. */
struct lb_access {
	const struct ib_qp *qp;		/* on the memory's side; NULL only with @quiet */
	const struct ib_pd *pd;		/* the QP's, or its SRQ's */
	struct lb_hint *hint;		/* into lb_keys */
	u32 rights;			/* 0 for a local read */
	enum lb_origin origin;
	bool quiet;			/* no request uses it yet, so nothing is explained */
};

enum lb_cause lb_key_get(const struct lb_access *access, u32 value, u64 addr, u64 length,
			 struct lb_key **found);
enum lb_cause lb_key_check(const struct lb_access *access, u32 value, u64 addr, u64 length);

/* The steps of the check, for the code that changes a key. */
enum lb_cause lb_key_find(const struct lb_access *access, u32 value, struct lb_key **found);
enum lb_cause lb_key_judge_holder(const struct lb_access *access, const struct lb_key *key,
				  u32 value);
__cold enum lb_cause lb_key_explain(const struct lb_access *access, const struct lb_key *key,
				    enum lb_cause cause, u32 value, u64 addr, u64 length);

#endif /* LB_MEMORY_ACCESS_H */
