/* SPDX-License-Identifier: GPL-2.0 */
/* Which of its optional parts the driver was built with. */
#ifndef SELFTESTS_PART_H
#define SELFTESTS_PART_H

#include "util.h"

bool driver_has_configfs(void);
bool driver_has_fault(void);
bool driver_has_paging(void);
bool driver_has_strict(void);

/* In a test or its set-up: skip the test if the driver lacks @part. */
#define NEEDS_PART(part)							\
	do {									\
		if (!driver_has_##part())					\
			SKIP(return, "the driver lacks the part " #part);	\
	} while (0)

#endif
