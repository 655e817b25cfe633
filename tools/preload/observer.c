// SPDX-License-Identifier: GPL-2.0
/*
 * The library's line to the driver, and through it to the check. Unlike a socket, that
 * reaches every descendant, whatever its user and its namespaces.
 */
#include <fcntl.h>
#include <pthread.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "loans.h"

static const struct lb_observer_page closed, *page = &closed;
static int node = -1, observer = -1;
static pthread_mutex_t opening = PTHREAD_MUTEX_INITIALIZER;
static pid_t owner;

void opening_lock(void)
{
	pthread_mutex_lock(&opening);
}

void opening_unlock(void)
{
	pthread_mutex_unlock(&opening);
}

bool observer_is_open(void)
{
	return PEEK(owner) && PEEK(owner) == getpid();
}

/* For a fork's child, which gets one of its own if it opens a device. */
void observer_close(void)
{
	if (!owner)
		return;
	munmap((void *)page, sizeof(*page));
	close(observer);
	close(node);
	page = &closed;
	owner = 0;
}

void observer_open(void)
{
	static bool is_prepared;
	void *mapped;

	if (owner || !getenv(SUPPRESS_VARIABLE))
		return;
	node = open("/dev/" LB_NODE, O_RDONLY | O_CLOEXEC);
	observer = ioctl(node, LB_IOCTL_OBSERVE);
	mapped = mmap(NULL, sizeof(*page), PROT_READ, MAP_SHARED, observer, 0);
	if (mapped == MAP_FAILED) {
		close(observer);
		close(node);
		return;
	}
	if (!is_prepared) {
		stack_init();
		guard_init();
		memory_hook();
		is_prepared = true;
	}
	POKE(page, mapped);
	POKE(owner, getpid());
}

bool observer_send(const void *message, size_t size)
{
	return write(observer, message, size) > 0;
}

__u32 observer_openings(void)
{
	return PEEK(PEEK(page)->openings);
}

__u32 observer_writes(void)
{
	return PEEK(PEEK(page)->writes);
}

/* A write that comes meanwhile can only make the answer true. */
bool observer_was_written(__u32 since, __u32 except)
{
	const struct lb_observer_page *now = PEEK(page);
	__u32 last = PEEK(now->writer) == except ? PEEK(now->last_of_others) : PEEK(now->writes);

	return last - since - 1 < PEEK(now->writes) - since;
}

bool observer_has_news(void)
{
	return PEEK(PEEK(page)->unread);
}

/* Not by read(), at which a thread could be cancelled while it has the lock. */
bool observer_read(struct lb_observation *observation)
{
	int error = errno;
	long got = syscall(SYS_read, observer, observation, sizeof(*observation));

	errno = error;
	return got == sizeof(*observation);
}

bool observer_ask(__u32 qp_num, struct lb_qp_status *status)
{
	*status = (struct lb_qp_status){ .cursor = qp_num - 1 };
	return PEEK(owner) && !ioctl(node, LB_IOCTL_NEXT_QP, status) && status->qp_num == qp_num;
}
