// SPDX-License-Identifier: GPL-2.0
/*
 * The library's line to the driver, and through it to the check. Unlike a socket, that
 * reaches every descendant, whatever its user and its namespaces.
 *
 * A program may close our files, and get their numbers for its own. So we tag them, and look
 * before each use. Under the lock we make bare system calls, at which no thread is cancelled.
 */
#include <fcntl.h>
#include <pthread.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "loans.h"

struct file {
	int fd;
	int tag;			/* its signal for I/O, which is never sent */
};

static const struct lb_observer_page closed, *page = &closed;
/* The C library reserves these signals, so no program's file has one. */
static struct file node = { -1, 32 }, observer = { -1, 33 };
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

static bool has_tag(int fd, const struct file *file)
{
	return fcntl(fd, F_GETSIG) == file->tag;
}

static int fd_of(struct file *file, int (*open_anew)(void))
{
	int old = PEEK(file->fd), fd;

	if (has_tag(old, file))
		return old;
	fd = open_anew();
	fcntl(fd, F_SETSIG, file->tag);
	if (__atomic_compare_exchange_n(&file->fd, &old, fd, false, __ATOMIC_SEQ_CST,
					__ATOMIC_SEQ_CST))
		return fd;
	/* Another thread has been quicker. */
	syscall(SYS_close, fd);
	return old;
}

static int open_node(void)
{
	return syscall(SYS_openat, AT_FDCWD, "/dev/" LB_NODE, O_RDONLY | O_CLOEXEC);
}

static int open_observer(void)
{
	return ioctl(fd_of(&node, open_node), LB_IOCTL_OBSERVE);
}

/* Our mapping keeps the driver's observer, whatever the program closes. */
static int observer_fd(void)
{
	return fd_of(&observer, open_observer);
}

static void close_files(void)
{
	if (has_tag(observer.fd, &observer))
		close(observer.fd);
	if (has_tag(node.fd, &node))
		close(node.fd);
}

/* For a fork's child, which gets one of its own if it opens a device. */
void observer_close(void)
{
	if (!owner)
		return;
	munmap((void *)page, sizeof(*page));
	close_files();
	page = &closed;
	owner = 0;
}

void observer_open(void)
{
	static bool is_prepared;
	void *mapped;

	if (owner || !getenv(SUPPRESS_VARIABLE))
		return;
	mapped = mmap(NULL, sizeof(*page), PROT_READ, MAP_SHARED, observer_fd(), 0);
	if (mapped == MAP_FAILED) {
		close_files();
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
	return write(observer_fd(), message, size) > 0;
}

__u32 observer_openings(void)
{
	return PEEK(PEEK(page)->openings);
}

__u32 observer_holds(void)
{
	return PEEK(PEEK(page)->holds);
}

void observer_tell_poll(__u32 qp_num)
{
	int error = errno;

	ioctl(fd_of(&node, open_node), LB_IOCTL_POLL, &qp_num);
	errno = error;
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

bool observer_read(struct lb_observation *observation)
{
	int error = errno;
	long got = syscall(SYS_read, observer_fd(), observation, sizeof(*observation));

	errno = error;
	return got == sizeof(*observation);
}

bool observer_ask(__u32 qp_num, struct lb_qp_status *status)
{
	*status = (struct lb_qp_status){ .cursor = qp_num - 1 };
	return PEEK(owner) && !ioctl(fd_of(&node, open_node), LB_IOCTL_NEXT_QP, status) &&
	       status->qp_num == qp_num;
}
