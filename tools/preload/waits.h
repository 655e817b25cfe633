/* SPDX-License-Identifier: GPL-2.0 */
/* What a check must know of a process's threads to tell a hang; see cli/hang.c. */
#ifndef PRELOAD_WAITS_H
#define PRELOAD_WAITS_H

#include "finding.h"

/* A thread that polls in vain says so this often. */
#define WAIT_NEWS_MS 1000

/* A thread's first message says only that it uses the device. */
struct wait_news {
	__s32 tid;
	__u32 in_vain_ms;		/* for how long it has only polled, and found nothing */
	struct calls calls;		/* of its poll, once for each long wait */
};

/* Neither is called under the lock. */
void waits_note_use(void);
void waits_note_poll(bool has_found);
/* For a fork's child. */
void waits_forget(void);

#endif
