// SPDX-License-Identifier: GPL-2.0
/*
 * Reads what people write to configfs. A write can return only an errno, so
 * the reason for a refusal goes to the kernel's log.
 */

#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/ctype.h>
#include <linux/string.h>
#include <linux/sysfs.h>
#include <rdma/ib_verbs.h>

#include "configfs/setting.h"

/* Copy the one word in @page to @word, without the space around it. */
int lb_setting_word(struct config_item *item, const char *file,
		    const char *page, char *word, size_t size)
{
	size_t len;

	page = skip_spaces(page);
	len = strcspn(page, " \t\r\n");
	if (!len || len >= size || *skip_spaces(page + len)) {
		pr_warn("%s/%s: write one word, of at most %zu characters\n",
			config_item_name(item), file, size - 1);
		return -EINVAL;
	}
	strscpy(word, page, len + 1);
	return 0;
}

static int lb_parse_name(struct config_item *item,
			 const struct lb_setting *setting, const char *word,
			 u32 *value)
{
	const struct lb_names *names = setting->names;
	const char *prefix = names->prefix ?: "", *name = word;
	char choices[320];
	int len = 0;
	u32 i;

	if (!strncasecmp(word, prefix, strlen(prefix)))
		name += strlen(prefix);

	for (i = setting->min; i < names->count; i++) {
		if (!names->words[i])
			continue;
		if (!strcasecmp(name, names->words[i])) {
			*value = i;
			return 0;
		}
		len += scnprintf(choices + len, sizeof(choices) - len, " %s",
				 names->words[i]);
	}
	pr_warn("%s/%s: '%s' is not one of:%.*s%s\n", config_item_name(item),
		setting->name, word, len, choices, setting->any ? " any" : "");
	return -EINVAL;
}

static int lb_parse_number(struct config_item *item,
			   const struct lb_setting *setting, const char *word,
			   u32 *value)
{
	/* A leading zero is padding, as in perftest's output, and not octal. */
	int err = kstrtou32(word, strncasecmp(word, "0x", 2) ? 10 : 16, value);

	if (!err && (*value < setting->min || *value > setting->max))
		err = -ERANGE;
	if (err)
		pr_warn("%s/%s: '%s' is not a whole number from %u to %u%s\n",
			config_item_name(item), setting->name, word,
			setting->min, setting->max,
			setting->any ? ", or any" : "");
	return err;
}

/* Store the setting in @values, or fail and leave them as they were. */
int lb_setting_parse(struct config_item *item, const struct lb_setting *setting,
		     const char *page, void *values)
{
	char word[IB_DEVICE_NAME_MAX];
	u32 value;
	int err;

	err = lb_setting_word(item, setting->name, page, word, sizeof(word));
	if (err)
		return err;

	/* The device need not exist yet. */
	if (setting->is_device) {
		strscpy(values + setting->offset, strcasecmp(word, "any") ? word : "",
			sizeof(word));
		return 0;
	}
	if (setting->any && !strcasecmp(word, "any"))
		value = LB_ANY;
	else if (setting->names)
		err = lb_parse_name(item, setting, word, &value);
	else
		err = lb_parse_number(item, setting, word, &value);
	if (!err)
		*(u32 *)(values + setting->offset) = value;
	return err;
}

ssize_t lb_setting_format(const struct lb_setting *setting, const void *values,
			  char *page)
{
	u32 value = *(const u32 *)(values + setting->offset);
	const char *device = values + setting->offset;

	if (setting->is_device)
		return sysfs_emit(page, "%s\n", *device ? device : "any");
	if (setting->any && value == LB_ANY)
		return sysfs_emit(page, "any\n");
	if (setting->names)
		return sysfs_emit(page, "%s\n", lb_name(setting->names, value));
	return sysfs_emit(page, "%u\n", value);
}
