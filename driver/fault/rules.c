// SPDX-License-Identifier: GPL-2.0
/* Decides which rule fires. What a fault then does is up to the caller. */

#include "fault/rules.h"
#include "trace/explain.h"

/* A request, or a creation, that rules are matched against. */
struct lb_occasion {
	const struct ib_device *ibdev;
	unsigned int actions;		/* a mask of those that apply */
	const struct ib_qp *qp;		/* NULL for a creation */
	const struct ib_device *destination;	/* NULL if no one QP would get it */
	u32 opcode;
	pid_t pid;			/* 0 for the kernel */
};

atomic_t lb_nr_faults __read_mostly;

/* The enabled rules, oldest first. The lock is taken last of all. */
static LIST_HEAD(lb_rules);
static DEFINE_SPINLOCK(lb_rules_lock);

/* Enabling starts a rule afresh. Callers serialise the updates of one rule. */
void lb_rule_update(struct lb_rule *rule, const struct lb_rule_spec *spec)
{
	bool starts = spec->enable && !rule->spec.enable;
	bool stops = !spec->enable && rule->spec.enable;

	spin_lock_irq(&lb_rules_lock);
	if (starts || spec->seed != rule->spec.seed)
		prandom_seed_state(&rule->random, spec->seed);
	rule->spec = *spec;
	if (starts) {
		WRITE_ONCE(rule->matches, 0);
		WRITE_ONCE(rule->hits, 0);
		list_add_tail(&rule->node, &lb_rules);
	} else if (stops) {
		list_del(&rule->node);
	}
	atomic_add(starts - stops, &lb_nr_faults);
	spin_unlock_irq(&lb_rules_lock);
}

static bool lb_selects(u32 selector, u32 value)
{
	return selector == LB_ANY || selector == value;
}

static bool lb_selects_device(const char *name, const struct ib_device *ibdev)
{
	return !*name || (ibdev && !strcmp(name, ibdev->name));
}

static bool lb_rule_matches(const struct lb_rule_spec *spec,
			    const struct lb_occasion *occasion)
{
	const struct ib_qp *qp = occasion->qp;

	if (!(occasion->actions & BIT(spec->fault.action)) ||
	    !lb_selects(spec->pid, occasion->pid))
		return false;
	if (!lb_selects_device(spec->device, occasion->ibdev))
		return false;
	/* The kernel's requests carry mounted file systems, so a rule has to ask for them. */
	if (!occasion->pid && spec->pid == LB_ANY && (!qp || spec->qp == LB_ANY))
		return false;
	if (!qp)
		return true;
	/* Nothing revives a failed QP1, so a rule has to ask for it. */
	if (qp->qp_type == IB_QPT_GSI && spec->qp == LB_ANY)
		return false;
	return lb_selects(spec->qp, qp->qp_num) &&
	       lb_selects_device(spec->destination, occasion->destination) &&
	       lb_selects(spec->opcode, occasion->opcode);
}

static bool lb_rule_is_due(struct lb_rule *rule)
{
	const struct lb_rule_spec *spec = &rule->spec;

	if (rule->matches < spec->nth)
		return false;
	if (spec->every && (rule->matches - spec->nth) % spec->every)
		return false;
	if (!spec->every && spec->nth && rule->matches != spec->nth)
		return false;
	return prandom_u32_state(&rule->random) % 100 < spec->probability;
}

static bool lb_rules_fire(const struct lb_occasion *occasion,
			  struct lb_fault *fault)
{
	struct lb_rule *rule;
	unsigned long flags;
	bool fired = false;

	spin_lock_irqsave(&lb_rules_lock, flags);
	list_for_each_entry(rule, &lb_rules, node) {
		if (!lb_rule_matches(&rule->spec, occasion))
			continue;
		WRITE_ONCE(rule->matches, rule->matches + 1);
		if (!lb_rule_is_due(rule) || fired)
			continue;
		WRITE_ONCE(rule->hits, rule->hits + 1);
		*fault = rule->spec.fault;
		fired = true;
	}
	spin_unlock_irqrestore(&lb_rules_lock, flags);
	return fired;
}

bool lb_fault_on_request(const struct ib_qp *qp, pid_t owner, u32 opcode,
			 const struct ib_device *destination, struct lb_fault *fault)
{
	struct lb_occasion occasion = {
		.ibdev = qp->device,
		.actions = GENMASK(LB_ACTION_BREAK, LB_ACTION_ERROR),
		.qp = qp,
		.destination = destination,
		.opcode = opcode,
		.pid = owner,
	};

	return lb_rules_fire(&occasion, fault);
}

int lb_fault_on_create(struct ib_device *ibdev, enum lb_limit kind, bool user)
{
	static const unsigned int actions[LB_NR_QUOTAS] = {
		[LB_LIMIT_CQ] = BIT(LB_ACTION_FAIL_CQ),
		[LB_LIMIT_MR] = BIT(LB_ACTION_FAIL_MR),
		[LB_LIMIT_QP] = BIT(LB_ACTION_FAIL_QP),
	};
	struct lb_occasion occasion = {
		.ibdev = ibdev,
		.actions = actions[kind],
		.pid = user ? task_tgid_nr(current) : 0,
	};
	struct lb_fault fault;

	if (!lb_faults_enabled() || !lb_rules_fire(&occasion, &fault))
		return 0;
	return lb_refuse(ibdev, -ENOMEM, "a rule fails this creation");
}
