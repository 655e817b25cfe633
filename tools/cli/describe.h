/* SPDX-License-Identifier: GPL-2.0 */
/* Tells the guest what to run, and to give it this process's user, variables and limits. */
#ifndef CLI_DESCRIBE_H
#define CLI_DESCRIBE_H

#include "../guest/channel.h"
#include "machine.h"

/* What all jobs of one guest share. The tool that runs it greets each visitor with this. */
struct surroundings {
	__u64 memlock;
	__u32 nodes;
	__u32 as_root;
	char device_name[NAME_SIZE];	/* empty without --name */
};

void send_text(int channel, enum message_type type, __u32 value, const char *text);
/* @texts ends with NULL, or is NULL. */
void send_texts(int channel, enum message_type type, char * const *texts);

/* A closed stream must not become one of our descriptors, so this comes before any is opened. */
void fill_closed_streams(void);
/* Sends what has a message of its own, and puts the rest into @job. */
void describe_job(int channel, struct job *job, char * const *command, const char *folder,
		  const struct surroundings *surroundings);

#endif
