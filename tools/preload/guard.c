// SPDX-License-Identifier: GPL-2.0
/* Has AddressSanitizer or valgrind report any access to a buffer that the device is to fill. */
#include "objects.h"

/* AddressSanitizer's unit. It would round a release outwards, into memory that is not ours. */
#define GRANULE 8UL

/* valgrind's client requests, whose numbers and instructions are its ABI. */
enum {
	IS_RUNNING	= 0x1001,
	MAKE_NO_ACCESS	= 'M' << 24 | 'C' << 16,
	MAKE_DEFINED	= MAKE_NO_ACCESS + 2,
	DISCARD_BLOCK	= MAKE_NO_ACCESS + 3,
	CREATE_BLOCK	= MAKE_NO_ACCESS + 10,
};

static void (*poison)(const void *address, size_t length);
static void (*unpoison)(const void *address, size_t length);
static void *(*reported_address)(void);
static bool under_valgrind;

/* We come before AddressSanitizer, but hide nothing from it. */
EXPORT const char *__asan_default_options(void)
{
	return "verify_asan_link_order=0";
}

/* On a real CPU, the rotations add up to nothing, and this returns 0. */
static unsigned long ask_valgrind(unsigned long request, const void *a, size_t b, const void *c)
{
	unsigned long words[6] = { request, (unsigned long)a, b, (unsigned long)c }, result = 0;

#if defined(__x86_64__)
	asm volatile("rolq $3, %%rdi; rolq $13, %%rdi; rolq $61, %%rdi; rolq $51, %%rdi\n"
		     "xchgq %%rbx, %%rbx"
		     : "+d"(result) : "a"(words) : "cc", "memory");
#elif defined(__aarch64__)
	asm volatile("mov x3, %0; mov x4, %1\n"
		     "ror x12, x12, #3; ror x12, x12, #13; ror x12, x12, #51; ror x12, x12, #61\n"
		     "orr x10, x10, x10; mov %0, x3"
		     : "+r"(result) : "r"(words) : "cc", "memory", "x3", "x4");
#else
	(void)words;
#endif
	return result;
}

/* AddressSanitizer has printed its report, and is about to end the process. */
static void after_report(const char *text)
{
	const struct request *request;

	if (inside)
		return;
	enter();
	request = loans_guarded_at(reported_address());
	if (request)
		request_blame(request, request_misuse(request), "touched by", NULL,
			      "was read or written before the request completed");
	if (leave())
		process_end();
}

void guard_init(void)
{
	void (*set_callback)(void (*callback)(const char *text));

	under_valgrind = ask_valgrind(IS_RUNNING, NULL, 0, NULL);
	set_callback = dlsym(RTLD_DEFAULT, "__asan_set_error_report_callback");
	if (!set_callback)
		return;
	reported_address = dlsym(RTLD_DEFAULT, "__asan_get_report_address");
	unpoison = dlsym(RTLD_DEFAULT, "__asan_unpoison_memory_region");
	poison = dlsym(RTLD_DEFAULT, "__asan_poison_memory_region");
	set_callback(after_report);
}

bool guard_is_possible(void)
{
	return poison || under_valgrind;
}

/* Nobody tells us when a function returns, and the guard would hit the next one's variables. */
bool guard_suits(const char *address)
{
	static __thread void *bottom;
	static __thread size_t size;
	pthread_attr_t attributes;

	if (!size && !pthread_getattr_np(pthread_self(), &attributes)) {
		pthread_attr_getstack(&attributes, &bottom, &size);
		pthread_attr_destroy(&attributes);
	}
	return (size_t)(address - (char *)bottom) >= size;
}

static void apply(void (*change)(const void *address, size_t length), char *address, size_t length)
{
	unsigned long start = ((unsigned long)address + GRANULE - 1) & -GRANULE;
	unsigned long end = ((unsigned long)address + length) & -GRANULE;

	if (change && start < end)
		change((void *)start, end - start);
}

unsigned long guard_begin(char *address, size_t length, const char *request)
{
	char name[80];

	apply(poison, address, length);
	if (!under_valgrind)
		return 0;
	snprintf(name, sizeof(name), "buffer of a %s request that has not completed,", request);
	ask_valgrind(MAKE_NO_ACCESS, address, length, NULL);
	return ask_valgrind(CREATE_BLOCK, address, length, name);
}

void guard_end(char *address, size_t length, unsigned long token)
{
	apply(unpoison, address, length);
	ask_valgrind(DISCARD_BLOCK, NULL, token, NULL);
	ask_valgrind(MAKE_DEFINED, address, length, NULL);
}
