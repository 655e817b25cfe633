// SPDX-License-Identifier: GPL-2.0
/* Preloaded, this is an allocator that holds its lock over a fork, as jemalloc does. */
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <unistd.h>

void *__libc_calloc(size_t count, size_t size);

static pthread_mutex_t heap = PTHREAD_MUTEX_INITIALIZER;

static void lock_heap(void)
{
	pthread_mutex_lock(&heap);
}

static void unlock_heap(void)
{
	pthread_mutex_unlock(&heap);
}

/* Give another thread the time to come to the lock. */
static void before_fork(void)
{
	lock_heap();
	usleep(1000);
}

void *calloc(size_t count, size_t size)
{
	static bool is_used;
	void *block;

	if (!is_used) {
		is_used = true;
		pthread_atfork(before_fork, unlock_heap, unlock_heap);
	}
	lock_heap();
	block = __libc_calloc(count, size);
	unlock_heap();
	return block;
}

void *malloc(size_t size)
{
	return calloc(1, size);
}
