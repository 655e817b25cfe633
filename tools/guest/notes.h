/* SPDX-License-Identifier: GPL-2.0 */
/* What the guest itself tells the user, apart from the command's output. */
#ifndef GUEST_NOTES_H
#define GUEST_NOTES_H

void notes_open(int channel);
[[gnu::format(printf, 1, 2)]]
void say(const char *format, ...);

/* The output of "rdma-loopback status". */
void notes_status(void);
/* The driver's sentences about what has failed. */
void notes_explain(void);
/* Its reason for refusing a value in a rule of --fault. */
void notes_explain_rule(void);
/* Names a file that will be thrown away, unless all such are the system's. */
void notes_lost_files(const char *current_folder);

/* Returns once "rdma-loopback capture" records into CAPTURE_FIFO. */
void notes_start_capture(void);
/* The first returns once it has written all, and the second passes on its last words. */
void notes_end_capture(void);
void notes_tell_capture(void);

#endif
