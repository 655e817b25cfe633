/* SPDX-License-Identifier: GPL-2.0 */
/* What every suite includes. */
#ifndef SELFTESTS_SELFTEST_H
#define SELFTESTS_SELFTEST_H

#include "kselftest_harness.h"

/* An emulated debug kernel on a busy host needs far more than the usual 30 s. */
#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT 300

#include "child.h"
#include "link.h"
#include "part.h"
#include "provider.h"
#include "window.h"
#include "work.h"

#endif
