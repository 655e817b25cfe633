// SPDX-License-Identifier: GPL-2.0
/* rules/NAME in configfs: one fault rule. */

#include <linux/module.h>
#include <linux/slab.h>

#include "configfs/setting.h"
#include "fault/paths.h"
#include "fault/rules.h"

struct lb_rule_item {
	struct config_item item;
	struct lb_rule rule;
};

/* Held to read a rule's spec, and from reading it to updating it. */
static DEFINE_MUTEX(lb_rule_mutex);

static struct lb_rule *to_lb_rule(struct config_item *item)
{
	return &container_of(item, struct lb_rule_item, item)->rule;
}

static ssize_t lb_rule_show(struct config_item *item,
			    const struct lb_setting *setting, char *page)
{
	ssize_t len;

	mutex_lock(&lb_rule_mutex);
	len = lb_setting_format(setting, &to_lb_rule(item)->spec, page);
	mutex_unlock(&lb_rule_mutex);
	return len;
}

static int lb_rule_store(struct config_item *item,
			 const struct lb_setting *setting, const char *page)
{
	struct lb_rule *rule = to_lb_rule(item);
	struct lb_rule_spec spec;
	int err;

	mutex_lock(&lb_rule_mutex);
	spec = rule->spec;
	err = lb_setting_parse(item, setting, page, &spec);
	if (!err)
		lb_rule_update(rule, &spec);
	mutex_unlock(&lb_rule_mutex);
	return err;
}

static ssize_t lb_rule_matches_show(struct config_item *item, char *page)
{
	return sysfs_emit(page, "%llu\n", READ_ONCE(to_lb_rule(item)->matches));
}

static ssize_t lb_rule_hits_show(struct config_item *item, char *page)
{
	return sysfs_emit(page, "%llu\n", READ_ONCE(to_lb_rule(item)->hits));
}

static const char * const actions[] = {
	[LB_ACTION_ERROR]	= "error",
	[LB_ACTION_DROP]	= "drop",
	[LB_ACTION_DELAY]	= "delay",
	[LB_ACTION_BREAK]	= "break",
	[LB_ACTION_FAIL_QP]	= "fail_qp",
	[LB_ACTION_FAIL_CQ]	= "fail_cq",
	[LB_ACTION_FAIL_MR]	= "fail_mr",
};

static const char * const events[] = {
	[IB_EVENT_QP_FATAL]		= "qp_fatal",
	[IB_EVENT_QP_REQ_ERR]		= "qp_req_err",
	[IB_EVENT_QP_ACCESS_ERR]	= "qp_access_err",
};

static const struct lb_names action_names = { actions, ARRAY_SIZE(actions) };
static const struct lb_names event_names = { events, ARRAY_SIZE(events), "IBV_EVENT_" };

#define LB_RULE_SETTING(file, field, ...)				\
	LB_SETTING(lb_rule, file,					\
		   .offset = offsetof(struct lb_rule_spec, field), __VA_ARGS__)

LB_RULE_SETTING(device, device, .is_device = true);
LB_RULE_SETTING(destination, destination, .is_device = true);
LB_RULE_SETTING(qp, qp, .min = 1, .max = IB_MULTICAST_QPN - 1, .any = true);
LB_RULE_SETTING(opcode, opcode, .names = &lb_opcode_names, .any = true);
LB_RULE_SETTING(pid, pid, .max = PID_MAX_LIMIT, .any = true);
LB_RULE_SETTING(nth, nth, .max = U32_MAX);
LB_RULE_SETTING(every, every, .max = U32_MAX);
LB_RULE_SETTING(probability, probability, .max = 100);
LB_RULE_SETTING(seed, seed, .max = U32_MAX);
LB_RULE_SETTING(action, fault.action, .names = &action_names);
LB_RULE_SETTING(status, fault.status, .names = &lb_status_names, .min = 1);
LB_RULE_SETTING(delay_us, fault.delay_us, .max = LB_MAX_DELAY_US);
LB_RULE_SETTING(event, fault.event, .names = &event_names);
LB_RULE_SETTING(enable, enable, .max = 1);
CONFIGFS_ATTR_RO(lb_rule_, matches);
CONFIGFS_ATTR_RO(lb_rule_, hits);

static struct configfs_attribute *lb_rule_attrs[] = {
	&lb_rule_attr_device,
	&lb_rule_attr_destination,
	&lb_rule_attr_qp,
	&lb_rule_attr_opcode,
	&lb_rule_attr_pid,
	&lb_rule_attr_nth,
	&lb_rule_attr_every,
	&lb_rule_attr_probability,
	&lb_rule_attr_seed,
	&lb_rule_attr_action,
	&lb_rule_attr_status,
	&lb_rule_attr_delay_us,
	&lb_rule_attr_event,
	&lb_rule_attr_enable,
	&lb_rule_attr_matches,
	&lb_rule_attr_hits,
	NULL
};

static void lb_rule_release(struct config_item *item)
{
	kfree(container_of(item, struct lb_rule_item, item));
}

static struct configfs_item_operations lb_rule_ops = {
	.release = lb_rule_release,
};

static const struct config_item_type lb_rule_type = {
	.ct_owner = THIS_MODULE,
	.ct_item_ops = &lb_rule_ops,
	.ct_attrs = lb_rule_attrs,
};

static struct config_item *lb_rule_make(struct config_group *folder,
					const char *name)
{
	struct lb_rule_item *new = kzalloc_obj(*new, GFP_KERNEL);

	if (!new)
		return ERR_PTR(-ENOMEM);

	new->rule.spec = (struct lb_rule_spec) {
		.qp = LB_ANY,
		.opcode = LB_ANY,
		.pid = LB_ANY,
		.probability = 100,
		.fault.status = IB_WC_GENERAL_ERR,
		.fault.delay_us = USEC_PER_MSEC,
		.fault.event = IB_EVENT_QP_FATAL,
	};
	config_item_init_type_name(&new->item, name, &lb_rule_type);
	return &new->item;
}

/* configfs has waited for every store, and allows no more. */
static void lb_rule_drop(struct config_group *folder, struct config_item *item)
{
	struct lb_rule_spec disabled = {};

	lb_rule_update(to_lb_rule(item), &disabled);
	config_item_put(item);
}

static struct configfs_group_operations lb_rules_ops = {
	.make_item = lb_rule_make,
	.drop_item = lb_rule_drop,
};

static const struct config_item_type lb_rules_type = {
	.ct_owner = THIS_MODULE,
	.ct_group_ops = &lb_rules_ops,
};

void __init lb_fault_add_folder(struct config_group *root)
{
	static struct config_group folder;

	config_group_init_type_name(&folder, "rules", &lb_rules_type);
	configfs_add_default_group(&folder, root);
	lb_paths_add_folder(root);
}
