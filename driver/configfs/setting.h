/* SPDX-License-Identifier: GPL-2.0 */
/* A configfs file that holds a number, a word that stands for one, or a device's name. */
#ifndef LB_CONFIGFS_SETTING_H
#define LB_CONFIGFS_SETTING_H

#include <linux/configfs.h>

#include "trace/names.h"

#define LB_MAX_DELAY_US (60 * USEC_PER_SEC)

/* In a selector: match everything. */
#define LB_ANY U32_MAX

struct lb_setting {
	const char *name;
	size_t offset;			/* of a u32, in the folder's values */
	u32 min;
	u32 max;			/* unused with @names */
	const struct lb_names *names;
	bool any;			/* "any" is allowed, and means LB_ANY */
	bool is_device;			/* it is a name, empty for "any", and no u32 */
};

/*
 * Define prefix_attr_file, whose setting is the remaining arguments. It calls
 * prefix_show() and prefix_store(), which are told the setting.
 */
#define LB_SETTING(prefix, file, ...)					\
static const struct lb_setting prefix##_setting_##file = {		\
	.name = #file, __VA_ARGS__					\
};									\
static ssize_t prefix##_##file##_show(struct config_item *item, char *page) \
{									\
	return prefix##_show(item, &prefix##_setting_##file, page);	\
}									\
static ssize_t prefix##_##file##_store(struct config_item *item,	\
				       const char *page, size_t size)	\
{									\
	return prefix##_store(item, &prefix##_setting_##file, page) ?: size; \
}									\
CONFIGFS_ATTR(prefix##_, file)

int lb_setting_word(struct config_item *item, const char *file,
		    const char *page, char *word, size_t size);
int lb_setting_parse(struct config_item *item, const struct lb_setting *setting,
		     const char *page, void *values);
ssize_t lb_setting_format(const struct lb_setting *setting, const void *values,
			  char *page);

#endif /* LB_CONFIGFS_SETTING_H */
