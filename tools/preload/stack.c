// SPDX-License-Identifier: GPL-2.0
/*
 * Takes call stacks. To unwind takes many times as long as a post, and threads queue up for
 * it. So we unwind once, and remember where on the stack each return address lay. If a later
 * call has the same stack pointer, and those places hold the same addresses, it is the same.
 */
#include <pthread.h>
#include <unwind.h>

#include "preload.h"

#define BUCKETS		4096
#define SHORTCUTS	16384
/* The calls that one function makes all have the same stack pointer. */
#define WAYS		64
#define MOST_STACKS	65536
/* Ours are on top of the program's. */
#define DEPTH		(MAX_CALLS + 8)

struct shortcut {
	void **base;
	struct stack *stack;
	int count;
	struct {
		void **place;
		void *address;
	} returns[DEPTH];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
/* One is never changed or freed, so a search needs no lock. */
static struct shortcut *shortcuts[SHORTCUTS + WAYS];
static struct stack *buckets[BUCKETS], unknown;

/* A static unwinder would tie us to the glibc that we were built with. */
static typeof(_Unwind_Backtrace) *unwind;
static typeof(_Unwind_GetIPInfo) *get_ip;
static typeof(_Unwind_GetCFA) *get_cfa;
static typeof(_Unwind_GetGR) *get_register;

void stack_init(void)
{
	void *library = dlopen("libgcc_s.so.1", RTLD_LAZY);

	if (!library)
		return;
	get_ip = dlsym(library, "_Unwind_GetIPInfo");
	get_cfa = dlsym(library, "_Unwind_GetCFA");
	get_register = dlsym(library, "_Unwind_GetGR");
	unwind = dlsym(library, "_Unwind_Backtrace");
}

void stacks_lock(void)
{
	inside++;
	pthread_mutex_lock(&lock);
}

void stacks_unlock(void)
{
	pthread_mutex_unlock(&lock);
	inside--;
}

static size_t mix(size_t hash, const void *address)
{
	return (hash + (size_t)address) * 0x9e3779b97f4a7c15 >> 24;
}

static struct stack *intern(void * const *calls, int count)
{
	size_t hash = 0, size = count * sizeof(*calls);
	struct stack *stack, **bucket;
	static int total;

	for (int i = 0; i < count; i++)
		hash = mix(hash, calls[i]);
	bucket = &buckets[hash % BUCKETS];
	for (stack = *bucket; stack; stack = stack->next)
		if (stack->count == count && !memcmp(stack->calls, calls, size))
			return stack;
	if (total == MOST_STACKS)
		return &unknown;

	total++;
	stack = allocate(sizeof(*stack) + size);
	stack->count = count;
	memcpy(stack->calls, calls, size);
	stack->next = *bucket;
	*bucket = stack;
	return stack;
}

/* Under the library's lock too, as it does not unwind. */
struct stack *stack_of_instruction(void *address)
{
	struct stack *stack;

	stacks_lock();
	stack = intern(&address, 1);
	stacks_unlock();
	return stack;
}

struct walk {
	struct shortcut found;
	void **record;			/* on arm64, the frame record of the last function */
};

/* The place of the address at which @frame goes on, or NULL. */
static void **return_place(struct walk *walk, struct _Unwind_Context *frame)
{
	void **top = (void **)get_cfa(frame), **place = top - 1;

#ifdef __aarch64__
	place = walk->record + 1;
	walk->record = (void **)get_register(frame, 29);
#endif
	return place >= walk->found.base && place < top ? place : NULL;
}

static _Unwind_Reason_Code take_frame(struct _Unwind_Context *frame, void *data)
{
	struct walk *walk = data;
	struct shortcut *found = &walk->found;
	void **place = return_place(walk, frame), *address = (void *)get_ip(frame, &(int){ 0 });

	if (!address || found->count == DEPTH)
		return _URC_END_OF_STACK;
	/* The frames below the base are those of the walk itself. */
	if ((void **)get_cfa(frame) > found->base) {
		found->returns[found->count].place = place;
		found->returns[found->count++].address = address;
	}
	return _URC_NO_REASON;
}

/* From the inside out, so that each place that we read is part of a live frame. */
static bool holds(const struct shortcut *shortcut)
{
	for (int i = 0; i < shortcut->count; i++)
		if (!shortcut->returns[i].place ||
		    *shortcut->returns[i].place != shortcut->returns[i].address)
			return false;
	return true;
}

static struct stack *without_ours(const struct shortcut *found)
{
	void *calls[MAX_CALLS];
	int count = 0;

	for (int i = 0; i < found->count && count < MAX_CALLS; i++) {
		char *address = found->returns[i].address;

		if (address < __ehdr_start || address >= __etext)
			calls[count++] = address;
	}
	return intern(calls, count);
}

static void keep(struct shortcut **ways, const struct shortcut *found)
{
	struct shortcut *copy;
	int way = 0;

	while (way < WAYS && ways[way])
		way++;
	if (way == WAYS)
		return;
	copy = allocate(sizeof(*copy));
	*copy = *found;
	POKE(ways[way], copy);
}

[[gnu::noinline]]
static struct stack *learn(struct shortcut **ways, void **base)
{
	struct walk walk = { .found.base = base };
	int error = errno;

	inside++;
	if (unwind)
		unwind(take_frame, &walk);
	inside--;

	stacks_lock();
	walk.found.stack = without_ours(&walk.found);
	/* It does not if there is a signal's frame, or if return addresses are signed. */
	if (holds(&walk.found))
		keep(ways, &walk.found);
	stacks_unlock();
	errno = error;
	return walk.found.stack;
}

static _Unwind_Reason_Code stop_at_signal(struct _Unwind_Context *frame, void *was_interrupted)
{
	get_ip(frame, was_interrupted);
	return *(int *)was_interrupted ? _URC_END_OF_STACK : _URC_NO_REASON;
}

bool stack_is_free_of_signals(void)
{
	int was_interrupted = !unwind;

	inside++;
	if (unwind)
		unwind(stop_at_signal, &was_interrupted);
	inside--;
	return !was_interrupted;
}

struct stack *stack_here(void)
{
	void **base = __builtin_frame_address(0);
	struct shortcut **ways = &shortcuts[mix(0, base) % SHORTCUTS];
	const struct shortcut *way;
	struct stack *stack;

	for (int i = 0; i < WAYS && (way = PEEK(ways[i])); i++)
		if (way->base == base && holds(way))
			return way->stack;
	stack = learn(ways, base);
	/* Not a tail call, or the walk's own frames would be above the base. */
	asm volatile("" : : : "memory");
	return stack;
}
