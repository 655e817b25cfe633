// SPDX-License-Identifier: GPL-2.0
/*
 * A check can see in /proc where a thread sleeps. It cannot see which threads use the device,
 * or that a busy thread only polls an empty CQ. So each thread tells it that.
 */
#include <pthread.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "preload.h"
#include "waits.h"

/* The clock is read at one of so many empty polls. */
#define POLLS_PER_LOOK	16
/* Finding the lines of a stack takes long, so a short wait goes without. */
#define STACK_AFTER_MS	3000

static __thread struct {
	bool is_known;
	bool has_told_stack;
	unsigned long empty_polls;
	long long since, told;
} self;

static void send_news(long long in_vain_ms, const struct stack *stack)
{
	struct wait_news *news = allocate(sizeof(*news));
	int error = errno, cancel_state;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	telling_lock();
	news->tid = syscall(SYS_gettid);
	news->in_vain_ms = in_vain_ms;
	if (stack)
		symbolise(stack, &news->calls);
	if (observer_is_open())
		observer_send(news, sizeof(*news));
	free(news);
	telling_unlock(false);
	pthread_setcancelstate(cancel_state, NULL);
	errno = error;
}

static void introduce(void)
{
	if (self.is_known)
		return;
	self.is_known = true;
	send_news(0, NULL);
}

void waits_note_use(void)
{
	introduce();
	self.empty_polls = 0;
}

static void look_at_clock(void)
{
	struct timespec time;
	long long now;
	bool with_stack;

	clock_gettime(CLOCK_MONOTONIC_COARSE, &time);
	now = time.tv_sec * 1000LL + time.tv_nsec / 1000000;
	if (self.empty_polls == POLLS_PER_LOOK) {
		self.since = now;
		self.told = now;
		self.has_told_stack = false;
	}
	if (now - self.told < WAIT_NEWS_MS)
		return;
	self.told = now;
	with_stack = !self.has_told_stack && now - self.since >= STACK_AFTER_MS;
	self.has_told_stack |= with_stack;
	send_news(now - self.since, with_stack ? stack_here() : NULL);
}

void waits_note_poll(bool has_found)
{
	introduce();
	self.empty_polls = has_found ? 0 : self.empty_polls + 1;
	if (!has_found && !(self.empty_polls % POLLS_PER_LOOK))
		look_at_clock();
}

void waits_forget(void)
{
	memset(&self, 0, sizeof(self));
}
