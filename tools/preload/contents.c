// SPDX-License-Identifier: GPL-2.0
/*
 * Finds writes to a lent buffer by comparing its bytes. They are read by a system call, which
 * cannot crash, and which neither a sanitizer nor the driver's watchpoints notice.
 *
 * A message overwrites the evidence in a receive's buffer. So that gets a second look, at
 * the program's next post of a send, or its next poll. A byte that then is neither what it
 * was at the post, nor what it is at the completion, was written by the program.
 */
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "objects.h"

/* A mistake belongs to a line of code. So a call's first requests are read, and then a sample. */
#define FIRST_POSTS	256
#define FIRST_BYTES	(32 << 20)
#define SAMPLE		61
/* Of a receive's buffer. */
#define COPIED		4096

static LIST_HEAD(, contents) unseen;
static bool any_unseen;

static bool peek(void *to, const char *from, size_t length)
{
	struct iovec local = { to, length }, remote = { (void *)from, length };
	int error = errno;
	bool whole;

	whole = syscall(SYS_process_vm_readv, getpid(), &local, 1, &remote, 1, 0) == (long)length;
	errno = error;
	return whole;
}

/* Each step is one to one, so a change within one word always shows. */
static bool add_to_sum(__u64 *sum, const struct loan *loan)
{
	static __u64 words[8192];

	for (size_t done = 0, length; done < loan->length; done += length) {
		length = loan->length - done < sizeof(words) ? loan->length - done : sizeof(words);
		words[(length - 1) / sizeof(*words)] = 0;
		if (!peek(words, loan->address + done, length))
			return false;
		for (size_t i = 0; i * sizeof(*words) < length; i++)
			*sum = ((*sum << 29 | *sum >> 35) ^ words[i]) * 0x9e3779b97f4a7c15;
	}
	return true;
}

static bool take_sum(const struct request *request, __u64 *sum)
{
	*sum = 0;
	for (int i = 0; i < request->count; i++)
		if (!loan_is_private(&request->loans[i]) || !add_to_sum(sum, &request->loans[i]))
			return false;
	return true;
}

static size_t copied_of(const struct loan *loan)
{
	return loan->length < COPIED ? loan->length : COPIED;
}

/* Returns NULL if the bytes mean nothing. */
static char *take_copy(const struct loan *loan)
{
	char *copy;

	if (!loan_is_private(loan))
		return NULL;
	copy = allocate(copied_of(loan));
	if (peek(copy, loan->address, copied_of(loan)))
		return copy;
	free(copy);
	return NULL;
}

bool contents_are_sampled(const struct request *request)
{
	struct stack *stack = request->stack;

	if (stack->posts++ >= FIRST_POSTS || stack->bytes >= FIRST_BYTES)
		return !(stack->posts % SAMPLE);
	for (int i = 0; i < request->count && request->use == USE_SOURCE; i++)
		stack->bytes += request->loans[i].length;
	return true;
}

void contents_note(struct request *request)
{
	struct contents *contents = &request->contents;

	if (!request->count)
		return;
	if (request->use == USE_SOURCE) {
		contents->has_sum = take_sum(request, &contents->sum);
		return;
	}
	contents->posted = take_copy(request->loans);
	if (contents->posted) {
		contents->loan = request->loans;
		LIST_INSERT_HEAD(&unseen, contents, node);
		POKE(any_unseen, true);
	}
}

/* Needs no lock. */
bool contents_want_a_look(void)
{
	return PEEK(any_unseen);
}

static void mark_seen(struct contents *contents)
{
	if (contents->loan)
		LIST_REMOVE(contents, node);
	contents->loan = NULL;
}

void contents_look(const struct stack *looker)
{
	struct contents *contents;

	while ((contents = LIST_FIRST(&unseen))) {
		contents->later = take_copy(contents->loan);
		contents->looker = looker;
		mark_seen(contents);
	}
	POKE(any_unseen, false);
}

bool source_has_changed(const struct request *request)
{
	__u64 sum;

	return request->contents.has_sum && take_sum(request, &sum) && sum != request->contents.sum;
}

bool receive_was_written(const struct request *request, size_t received)
{
	const char *posted = request->contents.posted, *later = request->contents.later;
	char *now = later ? take_copy(request->loans) : NULL;
	bool written = false;

	if (now && memcmp(later, posted, copied_of(request->loans)))
		for (size_t i = 0; i < copied_of(request->loans) && !written; i++)
			written = later[i] != posted[i] && (i >= received || later[i] != now[i]);
	free(now);
	return written;
}

void contents_forget(struct contents *contents)
{
	mark_seen(contents);
	free(contents->posted);
	free(contents->later);
}
