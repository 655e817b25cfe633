/* SPDX-License-Identifier: GPL-2.0 */
/* The memory that the program has lent to its requests. All of this is under the lock. */
#ifndef PRELOAD_LOANS_H
#define PRELOAD_LOANS_H

#include <sys/queue.h>

#include "preload.h"

/* What a request does with its buffers. */
enum use { USE_NONE, USE_INLINE, USE_SOURCE, USE_RESULT, USE_RECEIVE };

struct loan {
	char *address;
	size_t length;
	__u32 key;			/* as the program gave it */
	struct region *region;
	__u64 time;
};

/* What a request's buffers held. */
struct contents {
	LIST_ENTRY(contents) node;
	bool has_sum;
	__u64 sum;			/* of a source */
	char *posted, *later;		/* copies of the start of a receive's buffer, or NULL */
	const struct loan *loan;	/* of that buffer, until the second look */
	const struct stack *looker;	/* the call that has made @later, if it is known */
};

struct request;

/* loans.c */
/* With a @guarded request, a sanitizer is to report any access to the buffer. */
void loan_begin(struct loan *loan, enum use use, const struct request *guarded);
void loan_end(struct loan *loan);
/* Whether only the program, and the loan's own request, can have changed the buffer. */
bool loan_is_private(const struct loan *loan);
/* The call that has freed the buffer during the loan, or NULL. */
const struct stack *loan_freer(const struct loan *loan);
/* The program has a right to this memory after all. */
void loans_excuse(const char *address, size_t length);
void loans_unguard(const char *address, size_t length);
/* It sends this, and has made no loan of it. */
void loans_read(const char *address, size_t length);
void loans_free(const char *address, size_t length, const struct stack *stack);
bool loans_overlap(const char *address, size_t length);
const struct request *loans_guarded_at(const char *address);

/* contents.c */
/* Counts the request, and says whether it is one of those to be read. */
bool contents_are_sampled(const struct request *request);
void contents_note(struct request *request);
bool contents_want_a_look(void);
void contents_look(const struct stack *looker);
bool source_has_changed(const struct request *request);
bool receive_was_written(const struct request *request, size_t received);
void contents_forget(struct contents *contents);

/* guard.c */
void guard_init(void);
/* Whether the program has AddressSanitizer, or runs under valgrind. Neither needs the lock. */
bool guard_is_possible(void);
bool guard_suits(const char *address);
/* Returns the token for guard_end(). */
unsigned long guard_begin(char *address, size_t length, const char *request);
void guard_end(char *address, size_t length, unsigned long token);

/* memory.c */
void memory_init(void);
/* Once, when the process turns out to be checked. */
void memory_hook(void);
/* The program has registered this. */
void memory_watch(const char *address, size_t length);

#endif
