// SPDX-License-Identifier: GPL-2.0
/* devices/NAME in configfs: the settings of the device with that name. */

#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/module.h>
#include <linux/slab.h>

#include "configfs/device.h"
#include "configfs/hooks.h"
#include "configfs/setting.h"

struct lb_device_item {
	struct config_item item;
	struct list_head node;
	u64 serial;
	char fabric[IB_DEVICE_NAME_MAX];
	struct lb_device_config config;
};

/* The mutex guards the list and each item's settings. It nests inside RTNL. */
static LIST_HEAD(lb_device_items);
static DEFINE_MUTEX(lb_device_items_mutex);
static void (*lb_device_config_changed)(void);

static struct lb_device_item *to_lb_device_item(struct config_item *item)
{
	return container_of(item, struct lb_device_item, item);
}

/*
 * A device follows the folder that has its name. Renamed to a name that has none,
 * it stays with the one that it had. *@folder remembers which, or is 0.
 */
void lb_device_config_read(const char *name, u64 *folder,
			   struct lb_device_config *config)
{
	struct lb_device_item *device, *found = NULL;

	mutex_lock(&lb_device_items_mutex);
	list_for_each_entry(device, &lb_device_items, node)
		if (!strcmp(config_item_name(&device->item), name) ||
		    (!found && device->serial == *folder))
			found = device;
	if (found)
		*config = found->config;
	else
		lb_device_config_init(config);
	*folder = found ? found->serial : 0;
	mutex_unlock(&lb_device_items_mutex);
}

static ssize_t lb_dev_show(struct config_item *item,
			   const struct lb_setting *setting, char *page)
{
	ssize_t len;

	mutex_lock(&lb_device_items_mutex);
	len = lb_setting_format(setting, &to_lb_device_item(item)->config, page);
	mutex_unlock(&lb_device_items_mutex);
	return len;
}

static int lb_dev_store(struct config_item *item,
			const struct lb_setting *setting, const char *page)
{
	int err;

	mutex_lock(&lb_device_items_mutex);
	err = lb_setting_parse(item, setting, page,
			       &to_lb_device_item(item)->config);
	mutex_unlock(&lb_device_items_mutex);
	if (!err)
		lb_device_config_changed();
	return err;
}

static ssize_t lb_dev_fabric_show(struct config_item *item, char *page)
{
	struct lb_device_item *device = to_lb_device_item(item);
	ssize_t len;

	mutex_lock(&lb_device_items_mutex);
	len = sysfs_emit(page, "%s\n", device->config.fabric ? device->fabric : "none");
	mutex_unlock(&lb_device_items_mutex);
	return len;
}

static u32 lb_fabric_number(const char *name)
{
	struct lb_device_item *device;
	static u32 last_number;

	if (!strcasecmp(name, "none"))
		return 0;
	list_for_each_entry(device, &lb_device_items, node)
		if (!strcmp(device->fabric, name))
			return device->config.fabric;
	return ++last_number;
}

static ssize_t lb_dev_fabric_store(struct config_item *item, const char *page, size_t size)
{
	struct lb_device_item *device = to_lb_device_item(item);
	char name[sizeof(device->fabric)];
	int err;

	err = lb_setting_word(item, "fabric", page, name, sizeof(name));
	if (err)
		return err;

	mutex_lock(&lb_device_items_mutex);
	device->config.fabric = lb_fabric_number(name);
	strscpy(device->fabric, name, sizeof(device->fabric));
	mutex_unlock(&lb_device_items_mutex);
	lb_device_config_changed();
	return size;
}

/* In Gb/s, over four lanes. */
static const char * const speeds[] = {
	[const_ilog2(IB_SPEED_SDR)] = "10",	[const_ilog2(IB_SPEED_DDR)] = "20",
	[const_ilog2(IB_SPEED_QDR)] = "40",	[const_ilog2(IB_SPEED_FDR)] = "56",
	[const_ilog2(IB_SPEED_EDR)] = "100",	[const_ilog2(IB_SPEED_HDR)] = "200",
	[const_ilog2(IB_SPEED_NDR)] = "400",
};

static const struct lb_names speed_names = { speeds, ARRAY_SIZE(speeds) };
static const char * const port_states[] = { "down", "up" };
static const struct lb_names port_names = { port_states, ARRAY_SIZE(port_states) };

#define LB_DEVICE_SETTING(file, field, ...)				\
	LB_SETTING(lb_dev, file,					\
		   .offset = offsetof(struct lb_device_config, field), __VA_ARGS__)

CONFIGFS_ATTR(lb_dev_, fabric);
LB_DEVICE_SETTING(speed, speed, .names = &speed_names);
LB_DEVICE_SETTING(port, port_up, .names = &port_names);
#ifdef CONFIG_RDMA_LOOPBACK_FAULT
LB_DEVICE_SETTING(defer_us, defer_us, .max = LB_MAX_DELAY_US);
#endif
#ifdef CONFIG_RDMA_LOOPBACK_INFINIBAND
static const char * const link_layers[] = { "Ethernet", "InfiniBand" };
static const struct lb_names link_layer_names = { link_layers, ARRAY_SIZE(link_layers) };
LB_DEVICE_SETTING(link_layer, infiniband, .names = &link_layer_names);
#endif
#ifdef CONFIG_RDMA_LOOPBACK_STRICT
LB_DEVICE_SETTING(strict, strict, .max = 1);
#endif
LB_DEVICE_SETTING(max_pd, limits[LB_LIMIT_PD], .max = LB_MAX_OBJECTS);
LB_DEVICE_SETTING(max_cq, limits[LB_LIMIT_CQ], .max = LB_MAX_OBJECTS);
LB_DEVICE_SETTING(max_qp, limits[LB_LIMIT_QP], .max = LB_MAX_OBJECTS);
LB_DEVICE_SETTING(max_srq, limits[LB_LIMIT_SRQ], .max = LB_MAX_OBJECTS);
LB_DEVICE_SETTING(max_mr, limits[LB_LIMIT_MR], .max = LB_MAX_MRS);
LB_DEVICE_SETTING(max_mw, limits[LB_LIMIT_MW], .max = LB_MAX_OBJECTS);
LB_DEVICE_SETTING(max_ah, limits[LB_LIMIT_AH], .max = LB_MAX_OBJECTS);
LB_DEVICE_SETTING(max_inline_data, limits[LB_LIMIT_INLINE], .max = LB_TOP_INLINE);
LB_DEVICE_SETTING(max_sge, limits[LB_LIMIT_SGE], .min = 1, .max = LB_MAX_SGE);
LB_DEVICE_SETTING(max_qp_wr, limits[LB_LIMIT_WR], .min = 1, .max = LB_TOP_WR);
LB_DEVICE_SETTING(max_cqe, limits[LB_LIMIT_CQE], .min = 1, .max = LB_TOP_CQE);

#ifdef CONFIG_RDMA_LOOPBACK_PROFILE
static ssize_t lb_dev_profile_show(struct config_item *item, char *page)
{
	const char *profile = to_lb_device_item(item)->config.profile;
	ssize_t len;

	mutex_lock(&lb_device_items_mutex);
	len = sysfs_emit(page, "%s\n", *profile ? profile : "none");
	mutex_unlock(&lb_device_items_mutex);
	return len;
}

static ssize_t lb_dev_profile_store(struct config_item *item, const char *page, size_t size)
{
	char name[LB_PROFILE_SIZE];
	int err;

	err = lb_setting_word(item, "profile", page, name, sizeof(name));
	if (err)
		return err;

	mutex_lock(&lb_device_items_mutex);
	strscpy(to_lb_device_item(item)->config.profile, strcasecmp(name, "none") ? name : "",
		sizeof(name));
	mutex_unlock(&lb_device_items_mutex);
	return size;
}

static const char * const mtus[] = {
	[IB_MTU_256] = "256",	[IB_MTU_512] = "512",	[IB_MTU_1024] = "1024",
	[IB_MTU_2048] = "2048",	[IB_MTU_4096] = "4096",
};

static const struct lb_names mtu_names = { mtus, ARRAY_SIZE(mtus) };

CONFIGFS_ATTR(lb_dev_, profile);
LB_DEVICE_SETTING(max_sge_rd, limits[LB_LIMIT_READ_SGE], .max = LB_MAX_SGE);
LB_DEVICE_SETTING(max_srq_sge, limits[LB_LIMIT_SRQ_SGE], .max = LB_MAX_SGE);
LB_DEVICE_SETTING(max_srq_wr, limits[LB_LIMIT_SRQ_WR], .max = LB_TOP_WR);
LB_DEVICE_SETTING(max_qp_rd_atom, limits[LB_LIMIT_READS_IN], .max = LB_TOP_RD_ATOMIC);
LB_DEVICE_SETTING(max_qp_init_rd_atom, limits[LB_LIMIT_READS_OUT], .max = LB_TOP_RD_ATOMIC);
LB_DEVICE_SETTING(max_msg_sz, limits[LB_LIMIT_MESSAGE], .min = SZ_4K, .max = LB_MAX_MESSAGE);
LB_DEVICE_SETTING(max_mr_mib, limits[LB_LIMIT_MR_MIB], .min = 1, .max = INT_MAX);
LB_DEVICE_SETTING(max_mcast_qp_attach, limits[LB_LIMIT_GROUP_QPS], .min = 1,
		  .max = LB_MAX_GROUP_QPS);
LB_DEVICE_SETTING(mtu, limits[LB_LIMIT_MTU], .names = &mtu_names);
LB_DEVICE_SETTING(roce_lid, limits[LB_LIMIT_ROCE_LID], .max = U16_MAX);
LB_DEVICE_SETTING(cq_ex_flags, limits[LB_LIMIT_CQ_FIELDS], .max = LB_ALL_CQ_FIELDS);
LB_DEVICE_SETTING(sq_bytes, limits[LB_LIMIT_SQ_BYTES], .max = SZ_1G);
LB_DEVICE_SETTING(sq_rc_header, limits[LB_LIMIT_RC_HEADER], .max = SZ_1K);
LB_DEVICE_SETTING(sq_ud_header, limits[LB_LIMIT_UD_HEADER], .max = SZ_1K);
LB_DEVICE_SETTING(uc, limits[LB_HAS_UC], .max = 1);
LB_DEVICE_SETTING(xrc, limits[LB_HAS_XRC], .max = 1);
LB_DEVICE_SETTING(atomics, limits[LB_HAS_ATOMICS], .max = 1);
LB_DEVICE_SETTING(flush, limits[LB_HAS_FLUSH], .max = 1);
LB_DEVICE_SETTING(srq, limits[LB_HAS_SRQ], .max = 1);
LB_DEVICE_SETTING(srq_resize, limits[LB_HAS_SRQ_RESIZE], .max = 1);
LB_DEVICE_SETTING(windows, limits[LB_HAS_WINDOWS], .max = 1);
LB_DEVICE_SETTING(multicast, limits[LB_HAS_MULTICAST], .max = 1);
LB_DEVICE_SETTING(paging, limits[LB_HAS_PAGING], .max = 1);
LB_DEVICE_SETTING(rereg, limits[LB_HAS_REREG], .max = 1);
LB_DEVICE_SETTING(empty_mr, limits[LB_HAS_EMPTY_MR], .max = 1);
LB_DEVICE_SETTING(qp_ex, limits[LB_HAS_QP_EX], .max = 1);
LB_DEVICE_SETTING(error_fields, limits[LB_HAS_ERROR_FIELDS], .max = 1);
LB_DEVICE_SETTING(cq_moderation, limits[LB_HAS_MODERATION], .max = 1);
#endif

static struct configfs_attribute *lb_device_attrs[] = {
	&lb_dev_attr_fabric,
	&lb_dev_attr_speed,
	&lb_dev_attr_port,
#ifdef CONFIG_RDMA_LOOPBACK_FAULT
	&lb_dev_attr_defer_us,
#endif
#ifdef CONFIG_RDMA_LOOPBACK_INFINIBAND
	&lb_dev_attr_link_layer,
#endif
#ifdef CONFIG_RDMA_LOOPBACK_STRICT
	&lb_dev_attr_strict,
#endif
	&lb_dev_attr_max_pd,
	&lb_dev_attr_max_cq,
	&lb_dev_attr_max_qp,
	&lb_dev_attr_max_srq,
	&lb_dev_attr_max_mr,
	&lb_dev_attr_max_mw,
	&lb_dev_attr_max_ah,
	&lb_dev_attr_max_inline_data,
	&lb_dev_attr_max_sge,
	&lb_dev_attr_max_qp_wr,
	&lb_dev_attr_max_cqe,
#ifdef CONFIG_RDMA_LOOPBACK_PROFILE
	&lb_dev_attr_profile,
	&lb_dev_attr_max_sge_rd,
	&lb_dev_attr_max_srq_sge,
	&lb_dev_attr_max_srq_wr,
	&lb_dev_attr_max_qp_rd_atom,
	&lb_dev_attr_max_qp_init_rd_atom,
	&lb_dev_attr_max_msg_sz,
	&lb_dev_attr_max_mr_mib,
	&lb_dev_attr_max_mcast_qp_attach,
	&lb_dev_attr_mtu,
	&lb_dev_attr_roce_lid,
	&lb_dev_attr_cq_ex_flags,
	&lb_dev_attr_sq_bytes,
	&lb_dev_attr_sq_rc_header,
	&lb_dev_attr_sq_ud_header,
	&lb_dev_attr_uc,
	&lb_dev_attr_xrc,
	&lb_dev_attr_atomics,
	&lb_dev_attr_flush,
	&lb_dev_attr_srq,
	&lb_dev_attr_srq_resize,
	&lb_dev_attr_windows,
	&lb_dev_attr_multicast,
	&lb_dev_attr_paging,
	&lb_dev_attr_rereg,
	&lb_dev_attr_empty_mr,
	&lb_dev_attr_qp_ex,
	&lb_dev_attr_error_fields,
	&lb_dev_attr_cq_moderation,
#endif
	NULL
};

static void lb_device_item_release(struct config_item *item)
{
	kfree(to_lb_device_item(item));
}

static struct configfs_item_operations lb_device_item_ops = {
	.release = lb_device_item_release,
};

static const struct config_item_type lb_device_item_type = {
	.ct_owner = THIS_MODULE,
	.ct_item_ops = &lb_device_item_ops,
	.ct_attrs = lb_device_attrs,
};

static struct config_item *lb_device_item_make(struct config_group *folder,
					       const char *name)
{
	struct lb_device_item *device;
	static u64 last_serial;

	if (strlen(name) >= IB_DEVICE_NAME_MAX) {
		pr_warn("a device's name has at most %d characters\n",
			IB_DEVICE_NAME_MAX - 1);
		return ERR_PTR(-ENAMETOOLONG);
	}

	device = kzalloc_obj(*device, GFP_KERNEL);
	if (!device)
		return ERR_PTR(-ENOMEM);
	lb_device_config_init(&device->config);
	config_item_init_type_name(&device->item, name, &lb_device_item_type);

	mutex_lock(&lb_device_items_mutex);
	device->serial = ++last_serial;
	list_add(&device->node, &lb_device_items);
	mutex_unlock(&lb_device_items_mutex);

	lb_device_config_changed();
	return &device->item;
}

static void lb_device_item_drop(struct config_group *folder,
				struct config_item *item)
{
	mutex_lock(&lb_device_items_mutex);
	list_del(&to_lb_device_item(item)->node);
	mutex_unlock(&lb_device_items_mutex);

	lb_device_config_changed();
	config_item_put(item);
}

static struct configfs_group_operations lb_devices_ops = {
	.make_item = lb_device_item_make,
	.drop_item = lb_device_item_drop,
};

static const struct config_item_type lb_devices_type = {
	.ct_owner = THIS_MODULE,
	.ct_group_ops = &lb_devices_ops,
};

void __init lb_devices_folder_init(struct config_group *folder,
				   void (*changed)(void))
{
	lb_device_config_changed = changed;
	config_group_init_type_name(folder, "devices", &lb_devices_type);
}
