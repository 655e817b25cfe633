/* SPDX-License-Identifier: GPL-2.0 */
/* A trace of the system rdma_loopback_wire. Each function exits if it fails. */
#ifndef CLI_TRACE_H
#define CLI_TRACE_H

#include <event-parse.h>

/* Returns the number of CPUs. The trace is removed at exit. */
int trace_start(unsigned int snap_length);
/* For a signal handler. What has been recorded can still be read. */
void trace_stop(void);
/* The oldest event, or NULL for now. @record holds until the next call, in calendar time. */
struct tep_event *trace_next(struct tep_record *record);
/* Returns when there are events, at a signal, or within half a second. */
void trace_wait(void);
unsigned long long trace_lost_events(void);

#endif /* CLI_TRACE_H */
