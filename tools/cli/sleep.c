// SPDX-License-Identifier: GPL-2.0
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "machine.h"
#include "sleep.h"

#define TASK "/proc/%d/task/%d/"

/* A call sleeps for ever if its argument number @timeout is a null pointer, or negative @ms. */
static const struct call {
	long number;
	enum sleep sleep;
	int timeout;
	bool ms;
} calls[] = {
	{ SYS_futex, SLEEPS_FOR_THREAD, 3, false },
	{ SYS_ppoll, SLEEPS_IN_POLL, 2, false },
	{ SYS_pselect6, SLEEPS_IN_POLL, 4, false },
	{ SYS_epoll_pwait, SLEEPS_IN_POLL, 3, true },
#ifdef SYS_poll
	{ SYS_poll, SLEEPS_IN_POLL, 2, true },
	{ SYS_select, SLEEPS_IN_POLL, 4, false },
	{ SYS_epoll_wait, SLEEPS_IN_POLL, 3, true },
#endif
};

const char *sleep_words(enum sleep sleep)
{
	static const char * const words[] = {
		[SLEEPS_FOR_CQ_EVENT] = "sleeps for an event of a CQ",
		[SLEEPS_FOR_CM_EVENT] = "sleeps for an event of rdma_cm",
		[SLEEPS_IN_POLL] = "sleeps in poll(), select() or epoll_wait()",
		[SLEEPS_FOR_DATA] = "sleeps for data from a socket or a pipe",
		[SLEEPS_FOR_THREAD] = "sleeps for another thread",
		[SLEEPS_FOR_CHILD] = "sleeps for the end of a child process",
	};

	return words[sleep];
}

static enum sleep sleep_on_file(pid_t pid, pid_t tid, int fd, bool reads)
{
	char path[64], file[64] = "";

	snprintf(path, sizeof(path), TASK "fd/%d", pid, tid, fd);
	if (readlink(path, file, sizeof(file) - 1) < 0)
		return THREAD_GOES_ON;
	/* librdmacm gives each of its commands by a write. */
	if (!reads)
		return strcmp(file, "/dev/infiniband/rdma_cm") ? THREAD_GOES_ON :
								 SLEEPS_FOR_CM_EVENT;
	if (!strcmp(file, "anon_inode:[infinibandevent]"))
		return SLEEPS_FOR_CQ_EVENT;
	return strncmp(file, "socket:", 7) && strncmp(file, "pipe:", 5) ? THREAD_GOES_ON :
									  SLEEPS_FOR_DATA;
}

static enum sleep sleep_in_call(pid_t pid, pid_t tid)
{
	unsigned long args[5];
	long number;

	if (sscanf(first_line(TASK "syscall", pid, tid), "%ld %lx %lx %lx %lx %lx", &number,
		   &args[0], &args[1], &args[2], &args[3], &args[4]) != 6)
		return THREAD_GOES_ON;
	if (number == SYS_read || number == SYS_recvfrom || number == SYS_recvmsg ||
	    number == SYS_write)
		return sleep_on_file(pid, tid, args[0], number != SYS_write);
	if (number == SYS_wait4 || number == SYS_waitid)
		return SLEEPS_FOR_CHILD;
	for (const struct call *call = calls; call < calls + sizeof(calls) / sizeof(*calls); call++)
		if (call->number == number &&
		    (call->ms ? (int)args[call->timeout] < 0 : !args[call->timeout]))
			return call->sleep;
	return THREAD_GOES_ON;
}

enum sleep sleep_of(pid_t pid, pid_t tid, unsigned long *wakeups)
{
	char line[256], state = 'X';
	FILE *status;

	snprintf(line, sizeof(line), TASK "status", pid, tid);
	status = fopen(line, "re");
	if (!status)
		return THREAD_IS_GONE;
	while (fgets(line, sizeof(line), status))
		if (sscanf(line, "State: %c", &state) != 1 &&
		    sscanf(line, "voluntary_ctxt_switches: %lu", wakeups) == 1)
			break;
	fclose(status);
	if (state == 'Z' || state == 'X')
		return THREAD_IS_GONE;
	return state == 'S' ? sleep_in_call(pid, tid) : THREAD_GOES_ON;
}
