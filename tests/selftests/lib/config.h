/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The driver's settings in configfs. Settings are given as one string of
 * FILE=VALUE words, and are written in that order.
 */
#ifndef SELFTESTS_CONFIG_H
#define SELFTESTS_CONFIG_H

#include "util.h"

#define CONFIG "/sys/kernel/config/rdma_loopback"

/* Make the rule unless it exists, and write to it. */
void rule_set(const char *name, const char *settings, ...);
long rule_number(const char *name, const char *file);
void rule_remove(const char *name);

/* The same for a path. */
void path_set(const char *name, const char *settings, ...);
long path_number(const char *name, const char *file);

/* The same for a device's settings. NULL names the default device. */
void device_set(const char *device, const char *settings, ...);
void device_restore(const char *device);

/* Call this from FIXTURE_TEARDOWN_PARENT(), which also runs after an abort. */
void config_clear(void);

#endif
