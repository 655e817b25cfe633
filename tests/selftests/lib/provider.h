/* SPDX-License-Identifier: GPL-2.0 */
/* Which provider libibverbs has chosen for the device. */
#ifndef SELFTESTS_PROVIDER_H
#define SELFTESTS_PROVIDER_H

#include "util.h"

bool provider_is_ours(void);

#endif
