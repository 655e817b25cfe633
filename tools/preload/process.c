// SPDX-License-Identifier: GPL-2.0
/* The lock, and the process's start, forks and end. */
#include <err.h>
#include <stdnoreturn.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "objects.h"
#include "waits.h"

/* What glibc's pthread_atfork() calls. That itself is in no shared library. */
EXPORT int __register_atfork(void (*before)(void), void (*parent)(void), void (*child)(void),
			     void *dso);
#pragma weak on_exit

__thread int inside;

static pthread_mutex_t lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
static void (*next_exit)(int status);
/* A child of vfork() shares this, and has not failed. */
static pid_t failed;
static bool watches_forks;

void enter_quietly(void)
{
	inside++;
	pthread_mutex_lock(&lock);
}

void enter(void)
{
	enter_quietly();
	history_explain();
}

bool leave(void)
{
	bool fails;

	pthread_mutex_unlock(&lock);
	fails = deliver_pending();
	inside--;
	return fails;
}

void *allocate_raw(size_t size)
{
	void *memory = malloc(size);

	if (!memory) {
		warnx("rdma-loopback: out of memory");
		abort();
	}
	return memory;
}

void *allocate(size_t size)
{
	return memset(allocate_raw(size), 0, size);
}

static noreturn void exit_at_once(int status)
{
	if (next_exit)
		next_exit(status);
	for (;;)
		syscall(SYS_exit_group, status);
}

void process_end(void)
{
	fflush(stdout);
	exit_at_once(EXIT_FINDINGS);
}

/* Go exits by a system call of its own, so this is our last chance. */
void process_fail(void)
{
	POKE(failed, getpid());
	if (dlsym(RTLD_DEFAULT, "_cgo_topofstack"))
		process_end();
}

static bool has_failed(void)
{
	return PEEK(failed) == getpid();
}

/*
 * A process that gives up, or has no time for its handlers, is not expected to tidy up. A signal
 * may have interrupted malloc(), so its handler leaves the driver's last news to the check.
 */
static void finish(bool is_orderly)
{
	if (!observer_is_open())
		return;
	if (!inside && stack_is_free_of_signals()) {
		enter();
		leave();
		if (is_orderly) {
			enter();
			objects_review(NULL);
			leave();
		}
		await_deliveries();
	}
	deliver_counts();
}

/* glibc lets a handler call exit(), and goes on with the next handler. */
static void at_exit(int status, void *unused)
{
	finish(!status);
	if (has_failed())
		exit(EXIT_FINDINGS);
}

EXPORT void _exit(int status)
{
	finish(false);
	exit_at_once(has_failed() ? EXIT_FINDINGS : status);
}

EXPORT void _Exit(int status)
{
	_exit(status);
}

/* The allocator's handlers may call free(). */
static void before_fork(void)
{
	opening_lock();
	inside++;
	telling_lock();
	pthread_mutex_lock(&lock);
	stacks_lock();
}

static void after_fork(bool in_child)
{
	stacks_unlock();
	pthread_mutex_unlock(&lock);
	telling_unlock(in_child);
	inside--;
	opening_unlock();
}

static void in_parent(void)
{
	after_fork(false);
}

static void in_child(void)
{
	observer_close();
	objects_disown();
	/* The device fills only the parent's copy of a buffer. */
	loans_unguard(NULL, SIZE_MAX >> 1);
	waits_forget();
	after_fork(true);
}

static int register_handlers(void (*before)(void), void (*parent)(void), void (*child)(void),
			     void *dso)
{
	static typeof(__register_atfork) *next;

	if (!PEEK(next))
		POKE(next, dlsym(RTLD_NEXT, "__register_atfork"));
	/* That is the only error that pthread_atfork() has. */
	return PEEK(next) ? PEEK(next)(before, parent, child, dso) : ENOMEM;
}

/*
 * The earlier a handler is registered, the nearer to the fork it runs. Any other may wait for a
 * thread that needs our locks, so ours must be nearer. But the holder of our locks may need the
 * allocator's, so its handlers must be nearer still. It has registered them by its first use.
 */
static void watch_forks(void)
{
	free(malloc(1));
	if (!__atomic_exchange_n(&watches_forks, true, __ATOMIC_RELAXED))
		register_handlers(before_fork, in_parent, in_child, NULL);
}

static bool is_allocators(const void *function)
{
	struct module module, allocator;

	return module_at(function, &module) && module_at(malloc, &allocator) &&
	       module.path == allocator.path;
}

/* The constructors of the libraries that a program links come here before ours has run. */
EXPORT int __register_atfork(void (*before)(void), void (*parent)(void), void (*child)(void),
			     void *dso)
{
	if (!PEEK(watches_forks) && !is_allocators(before))
		watch_forks();
	return register_handlers(before, parent, child, dso);
}

/* A handler that is registered this early runs after all destructors. */
static void __attribute__((__constructor__)) start(void)
{
	next_exit = dlsym(RTLD_NEXT, "_exit");
	memory_init();
	watch_forks();
	if (on_exit && getenv(SUPPRESS_VARIABLE))
		on_exit(at_exit, NULL);
}
