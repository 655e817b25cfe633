/* SPDX-License-Identifier: GPL-2.0 */
/* What a check reports. The library and the tool both have this part. */
#ifndef PRELOAD_FINDING_H
#define PRELOAD_FINDING_H

#include <stdbool.h>
#include <stdio.h>

#include "../../driver/uapi/rdma/rdma_user_loopback.h"

/* ThreadSanitizer's, which few programs use for anything else. */
#define EXIT_FINDINGS 66

/* A check sets both, with a rule on each line. The library checks only if the first is set. */
#define SUPPRESS_VARIABLE	"RDMA_LOOPBACK_SUPPRESS"
#define FAIL_VARIABLE		"RDMA_LOOPBACK_FAIL_ON"

/* For SARIF: the repository's real folder, with no slash at its end. */
#define REPOSITORY_VARIABLE	"RDMA_LOOPBACK_REPOSITORY"

#define MAX_FRAMES 20

/* Only a finding fails a check. */
enum level { LEVEL_ERROR, LEVEL_NOTE, LEVEL_FINDING, NR_LEVELS };

/* The mistakes that the library finds. */
enum kind {
	BUFFER_CHANGED,
	RESULT_USED_EARLY,
	RECV_BUFFER_USED,
	BUFFER_FREED,
	ARM_RACE,
	UNACKED_EVENTS,
	DESTROY_FAILED,
	WRONG_KEY,
	LID_ONLY,
	DESTROYED_IN_FLIGHT,
	LEAK,
	NR_KINDS
};

struct kind_of_finding {
	const char *name;
	enum level level;
	const char *fix;
};

extern const struct kind_of_finding kinds[NR_KINDS];

/* A call. What is not known is empty or 0. */
struct frame {
	char function[192];
	char file[256];
	char object[192];		/* the program or the library */
	char in_repository[144];	/* the path there of @file, or with no @line of @object */
	__u64 address;			/* as @object was linked */
	__u64 line;
};

/* A call stack, innermost first. It is absent if @count is 0. */
struct calls {
	char title[24];			/* as in "posted by" */
	char source[104];		/* the text of the first frame's line */
	__u64 count;
	struct frame frames[MAX_FRAMES];
};

/* The call that posted the request or made the object, and the call that is at fault. */
enum { ORIGIN, MISTAKE, NR_STACKS };

/* The library sends one of these as a message. */
struct finding {
	struct lb_report_entry entry;
	__u64 id;			/* unique among those of its pid */
	__u64 stream[2];		/* the device and inode to which it was printed, or 0 */
	__u32 level;
	__u32 is_drivers;		/* so the report has an entry of this name and pid */
	char node[16];			/* of a cluster */
	struct calls stacks[NR_STACKS];
};

_Static_assert(sizeof(struct finding) <= LB_MESSAGE_SIZE, "it is sent in one piece");

/* It sends one of these at its exit, for each finding that has occurred again. */
struct recount {
	__u64 id;
	__u64 count;
};

/* finding.c */
/* Returns NULL for a name that only the driver knows, or nobody. */
const struct kind_of_finding *kind_named(const char *name);
/* A process chooses its names, so they can hold anything. This leaves plain ASCII. */
char *printable(char *text);
/* Make a finding from a process safe to use. */
void finding_clean(struct finding *finding);
void calls_clean(struct calls *calls);
void finding_set_stream(struct finding *finding, int fd);
void frame_print(FILE *out, const struct frame *frame);
void calls_print(FILE *out, const struct calls *calls);
/* In one write, as others share the stream. */
void finding_print(int fd, const struct finding *finding);

/* verdict.c */
/* Apply the check's rules, which can raise the level. Returns false if they suppress it. */
bool finding_stands(struct finding *finding);

#endif
