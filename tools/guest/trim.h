/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A file server holds a descriptor for each inode that the guest has cached, and fails
 * lookups once it has @file_limit. This makes the guest forget unused ones before that.
 */
#ifndef GUEST_TRIM_H
#define GUEST_TRIM_H

void trim_start(unsigned int file_limit);

#endif
