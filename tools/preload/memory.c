// SPDX-License-Identifier: GPL-2.0
/* Sees the program give memory back. */
#include <malloc.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "loans.h"

/* glibc may give a block of this size back to the kernel, without a call of munmap(). */
#define LARGE_BLOCK (128 << 10)

static void (*next_free)(void *block);
static int (*next_munmap)(void *address, size_t length);
static size_t (*size_of)(void *block);
/* Set if a sanitizer tells us of each release, which then includes C++'s. */
static int (*sanitizer_owns)(const void *block);
/* All that was ever registered lies between these. */
static const char *lowest = (char *)-1, *highest;

void memory_init(void)
{
	inside++;
	POKE(next_free, dlsym(RTLD_NEXT, "free"));
	POKE(next_munmap, dlsym(RTLD_NEXT, "munmap"));
	inside--;
}

static bool may_be_registered(const char *address, size_t length)
{
	return address < PEEK(highest) && address + length > PEEK(lowest);
}

static void note_free(void *block)
{
	size_t size = size_of(block);
	const struct stack *stack;
	int error = errno;
	bool is_lent;

	if (!may_be_registered(block, size))
		return;
	enter_quietly();
	is_lent = loans_overlap(block, size);
	leave();
	if (is_lent || size >= LARGE_BLOCK) {
		stack = stack_here();
		enter_quietly();
		loans_free(block, size, stack);
		history_add(UNMAPPED, (__u64)block & -(__u64)getpagesize(), (__u64)block + size - 1,
			    stack);
		leave();
	}
	errno = error;
}

static bool is_of_interest(const void *block)
{
	return block && (const char *)block < PEEK(highest) && !inside;
}

EXPORT void free(void *block)
{
	/* Another library's constructor has come first. dlsym() may call us, and that leaks. */
	if (!PEEK(next_free)) {
		if (inside)
			return;
		memory_init();
	}
	if (is_of_interest(block) && !sanitizer_owns)
		note_free(block);
	next_free(block);
}

static void sanitizer_allocates(const void *block, size_t size)
{
}

static void sanitizer_frees(void *block)
{
	if (is_of_interest(block) && sanitizer_owns(block))
		note_free(block);
}

/* The driver finds a use of the old pages. We only know who has unmapped them. */
EXPORT int munmap(void *address, size_t length)
{
	if (!inside && may_be_registered(address, length)) {
		const struct stack *stack = stack_here();

		enter_quietly();
		loans_excuse(address, length);
		history_add(UNMAPPED, (__u64)address, (__u64)address + length - 1, stack);
		leave();
	}
	return next_munmap ? next_munmap(address, length) : syscall(SYS_munmap, address, length);
}

void memory_hook(void)
{
	int (*install)(void *allocates, void *frees);

	install = dlsym(RTLD_DEFAULT, "__sanitizer_install_malloc_and_free_hooks");
	size_of = dlsym(RTLD_NEXT, "malloc_usable_size");
	if (!install)
		return;
	size_of = dlsym(RTLD_DEFAULT, "__sanitizer_get_allocated_size");
	sanitizer_owns = dlsym(RTLD_DEFAULT, "__sanitizer_get_ownership");
	install(sanitizer_allocates, sanitizer_frees);
}

void memory_watch(const char *address, size_t length)
{
	if (address < lowest)
		POKE(lowest, address);
	if (address + length > highest)
		POKE(highest, address + length);
}
