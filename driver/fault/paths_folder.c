// SPDX-License-Identifier: GPL-2.0
/* paths/NAME in configfs: the faults of one path. */

#include <linux/module.h>
#include <linux/slab.h>

#include "configfs/setting.h"
#include "fault/paths.h"

struct lb_path_item {
	struct config_item item;
	struct lb_path path;
};

/* Held to read a path's spec, and from reading it to updating it. */
static DEFINE_MUTEX(lb_path_mutex);

static struct lb_path *to_lb_path(struct config_item *item)
{
	return &container_of(item, struct lb_path_item, item)->path;
}

static ssize_t lb_path_show(struct config_item *item, const struct lb_setting *setting, char *page)
{
	ssize_t len;

	mutex_lock(&lb_path_mutex);
	len = lb_setting_format(setting, &to_lb_path(item)->spec, page);
	mutex_unlock(&lb_path_mutex);
	return len;
}

static int lb_path_store(struct config_item *item, const struct lb_setting *setting,
			 const char *page)
{
	struct lb_path *path = to_lb_path(item);
	struct lb_path_spec spec;
	int err;

	mutex_lock(&lb_path_mutex);
	spec = path->spec;
	err = lb_setting_parse(item, setting, page, &spec);
	if (!err)
		lb_path_update(path, &spec);
	mutex_unlock(&lb_path_mutex);
	return err;
}

static ssize_t lb_path_lost_show(struct config_item *item, char *page)
{
	return sysfs_emit(page, "%llu\n", READ_ONCE(to_lb_path(item)->lost));
}

#define LB_PATH_SETTING(file, field, ...) \
	LB_SETTING(lb_path, file, .offset = offsetof(struct lb_path_spec, field), __VA_ARGS__)

LB_PATH_SETTING(device, device, .is_device = true);
LB_PATH_SETTING(peer, peer, .is_device = true);
LB_PATH_SETTING(loss_ppm, loss_ppm, .max = LB_ALL_LOST_PPM);
LB_PATH_SETTING(delay_us, delay_us, .max = LB_MAX_DELAY_US);
LB_PATH_SETTING(seed, seed, .max = U32_MAX);
LB_PATH_SETTING(enable, enable, .max = 1);
CONFIGFS_ATTR_RO(lb_path_, lost);

static struct configfs_attribute *lb_path_attrs[] = {
	&lb_path_attr_device,
	&lb_path_attr_peer,
	&lb_path_attr_loss_ppm,
	&lb_path_attr_delay_us,
	&lb_path_attr_seed,
	&lb_path_attr_enable,
	&lb_path_attr_lost,
	NULL
};

static void lb_path_release(struct config_item *item)
{
	kfree(container_of(item, struct lb_path_item, item));
}

static struct configfs_item_operations lb_path_ops = {
	.release = lb_path_release,
};

static const struct config_item_type lb_path_type = {
	.ct_owner = THIS_MODULE,
	.ct_item_ops = &lb_path_ops,
	.ct_attrs = lb_path_attrs,
};

static struct config_item *lb_path_make(struct config_group *folder, const char *name)
{
	struct lb_path_item *new = kzalloc_obj(*new, GFP_KERNEL);

	if (!new)
		return ERR_PTR(-ENOMEM);
	config_item_init_type_name(&new->item, name, &lb_path_type);
	return &new->item;
}

/* configfs has waited for every store, and allows no more. */
static void lb_path_drop(struct config_group *folder, struct config_item *item)
{
	struct lb_path_spec disabled = {};

	lb_path_update(to_lb_path(item), &disabled);
	config_item_put(item);
}

static struct configfs_group_operations lb_paths_ops = {
	.make_item = lb_path_make,
	.drop_item = lb_path_drop,
};

static const struct config_item_type lb_paths_type = {
	.ct_owner = THIS_MODULE,
	.ct_group_ops = &lb_paths_ops,
};

void __init lb_paths_add_folder(struct config_group *root)
{
	static struct config_group folder;

	config_group_init_type_name(&folder, "paths", &lb_paths_type);
	configfs_add_default_group(&folder, root);
}
