/* SPDX-License-Identifier: GPL-2.0 */
/* Rules that inject faults. */
#ifndef LB_FAULT_RULES_H
#define LB_FAULT_RULES_H

#include <linux/prandom.h>

#include "configfs/setting.h"
#include "fault/hooks.h"

enum lb_action {
	/* On a send request */
	LB_ACTION_ERROR,
	LB_ACTION_DROP,
	LB_ACTION_DELAY,
	LB_ACTION_BREAK,
	/* On the creation of an object */
	LB_ACTION_FAIL_QP,
	LB_ACTION_FAIL_CQ,
	LB_ACTION_FAIL_MR,
};

/* What a rule does when it fires. */
struct lb_fault {
	u32 action;		/* enum lb_action */
	u32 status;		/* enum ib_wc_status, for LB_ACTION_ERROR */
	u32 delay_us;		/* for LB_ACTION_DELAY */
	u32 event;		/* enum ib_event_type, for LB_ACTION_BREAK */
};

/* Everything that root can set. */
struct lb_rule_spec {
	char device[IB_DEVICE_NAME_MAX];	/* empty for any */
	char destination[IB_DEVICE_NAME_MAX];	/* the same */
	u32 qp;
	u32 opcode;
	u32 pid;
	u32 nth;
	u32 every;
	u32 probability;			/* in percent */
	u32 seed;
	u32 enable;
	struct lb_fault fault;
};

/* Only lb_rule_update() and the matching change this, under a common lock. */
struct lb_rule {
	struct list_head node;
	struct lb_rule_spec spec;
	struct rnd_state random;
	u64 matches;
	u64 hits;
};

void lb_rule_update(struct lb_rule *rule, const struct lb_rule_spec *spec);

bool lb_fault_on_request(const struct ib_qp *qp, pid_t owner, u32 opcode,
			 const struct ib_device *destination, struct lb_fault *fault);

#endif /* LB_FAULT_RULES_H */
