// SPDX-License-Identifier: GPL-2.0
/*
 * A command hangs if every thread that has used the device has waited for some seconds, one of
 * them for a completion, and neither a request nor a peer outside the check can bring one.
 * A thread can still give up by itself, so a hang is only told of, and fails nothing.
 */
#include <err.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>

#include "hang.h"
#include "machine.h"
#include "report.h"
#include "sleep.h"
#include "status.h"

#define HANG_MS		5000
#define LOOK_MS		1000
/* A thread that has not said for so long that it polls has stopped. */
#define STALE_MS	(5 * WAIT_NEWS_MS / 2)
#define MOST_THREADS	4096
#define MOST_SHOWN	16

static struct thread {
	pid_t pid, tid;
	long long polled;		/* when it last said that it polls in vain, or 0 */
	long long polls_since;
	struct calls *calls;		/* of that poll, or NULL */
	enum sleep sleep;		/* at the last look */
	unsigned long wakeups;
	long long sleeps_since;
} threads[MOST_THREADS];
static size_t nr_threads;
/* It is no longer known which threads use the device. */
static bool is_overrun;

static bool polls(const struct thread *thread, long long now)
{
	return thread->polled && now - thread->polled < STALE_MS;
}

/* Look where each thread sleeps, and forget those that have gone. */
static void review_threads(long long now)
{
	for (size_t i = nr_threads; i--;) {
		struct thread *thread = &threads[i];
		unsigned long wakeups = 0;
		enum sleep sleep = sleep_of(thread->pid, thread->tid, &wakeups);

		if (sleep != thread->sleep || wakeups != thread->wakeups)
			thread->sleeps_since = now;
		thread->sleep = sleep;
		thread->wakeups = wakeups;
		if (sleep == THREAD_IS_GONE) {
			free(thread->calls);
			memmove(thread, thread + 1, (--nr_threads - i) * sizeof(*thread));
		}
	}
}

static struct thread *find_thread(pid_t pid, pid_t tid)
{
	for (size_t i = 0; i < nr_threads; i++)
		if (threads[i].pid == pid && threads[i].tid == tid)
			return &threads[i];
	if (nr_threads == MOST_THREADS && !is_overrun)
		review_threads(now_ms());
	is_overrun |= nr_threads == MOST_THREADS;
	if (is_overrun)
		return NULL;
	threads[nr_threads] = (struct thread){ .pid = pid, .tid = tid };
	return &threads[nr_threads++];
}

void hang_take_news(pid_t pid, const void *message)
{
	static struct wait_news news;
	struct thread *thread;

	memcpy(&news, message, sizeof(news));
	thread = find_thread(pid, news.tid);
	if (!thread || !news.in_vain_ms)
		return;
	thread->polled = now_ms();
	thread->polls_since = thread->polled - news.in_vain_ms;
	if (!news.calls.count)
		return;
	thread->calls = thread->calls ?: malloc(sizeof(*thread->calls));
	if (!thread->calls)
		err(EXIT_NO_CHECK, NULL);
	calls_clean(&news.calls);
	*thread->calls = news.calls;
	strcpy(thread->calls->title, "polls in");
}

static bool is_checked(pid_t pid)
{
	for (size_t i = 0; i < nr_threads; i++)
		if (threads[i].pid == pid)
			return true;
	return false;
}

static bool has_waited_long(const struct thread *thread, long long now)
{
	if (polls(thread, now))
		return thread->polled - thread->polls_since >= HANG_MS;
	return thread->sleep != THREAD_GOES_ON && now - thread->sleeps_since >= HANG_MS;
}

static bool is_set_up(const struct lb_qp_status *qp)
{
	return strcmp(qp->state.text, "RESET") && strcmp(qp->state.text, "INIT");
}

/* Whether a completion can come from @qp, or from outside to @qp, while our threads wait. */
static bool may_complete(const struct lb_qp_status *qp, bool has_datagrams)
{
	if (!is_checked(qp->pid))
		return has_datagrams && !strcmp(qp->type.text, "UD");
	if (qp->sends && !(qp->flags & LB_QP_WAITS_FOR_EVER))
		return true;
	return *qp->peer_state.text && !is_checked(qp->peer_pid);
}

static bool has_armed_cq(int driver, const struct lb_qp_status *qp)
{
	struct lb_qp_cqs cqs = { .qp_num = qp->qp_num };

	return !ioctl(driver, LB_IOCTL_QP_CQS, &cqs) &&
	       (cqs.send.flags | cqs.recv.flags) & LB_CQ_IS_ARMED;
}

static bool is_awaited(int driver, const struct lb_qp_status *qp, long long now)
{
	for (const struct thread *thread = threads; thread < threads + nr_threads; thread++)
		if (thread->pid == qp->pid &&
		    (polls(thread, now) || thread->sleep == SLEEPS_FOR_CQ_EVENT ||
		     (thread->sleep == SLEEPS_IN_POLL && has_armed_cq(driver, qp))))
			return true;
	return false;
}

static bool is_hopeless(int driver, const struct lb_qp_status *qps, size_t count, long long now)
{
	bool has_datagrams = false, awaited = false;

	for (size_t i = 0; i < count; i++) {
		has_datagrams |= is_checked(qps[i].pid) && !strcmp(qps[i].type.text, "UD");
		awaited = awaited || (is_set_up(&qps[i]) && is_awaited(driver, &qps[i], now));
	}
	for (size_t i = 0; i < count; i++)
		if (may_complete(&qps[i], has_datagrams))
			return false;
	return awaited;
}

static void print_thread(FILE *out, const struct thread *thread, long long now)
{
	fprintf(out, "thread %d of pid %d (%s) %s\n", thread->tid, thread->pid,
		printable((char *)first_line("/proc/%d/comm", thread->pid)),
		polls(thread, now) ? "polls, and finds no completion" : sleep_words(thread->sleep));
	if (polls(thread, now) && thread->calls)
		calls_print(out, thread->calls);
}

/* A QP whose request waits says the most, and so comes first. */
static void print_qps(FILE *out, const struct lb_qp_status *qps, size_t count)
{
	size_t shown = 0;

	for (int idle = 0; idle < 2; idle++)
		for (size_t i = 0; i < count; i++)
			if (is_checked(qps[i].pid) && idle == !qps[i].sends && shown++ < MOST_SHOWN)
				status_print_qp(out, &qps[i]);
	if (shown > MOST_SHOWN)
		fprintf(out, "'rdma-loopback status' lists %zu more QPs\n", shown - MOST_SHOWN);
}

/* A completion that came after the arming would have disarmed the CQ. */
static bool print_arm_race(FILE *out, const struct lb_cq_status *cq, __u32 entries, pid_t pid)
{
	if (cq->flags != LB_CQ_IS_ARMED || !entries)
		return false;
	fprintf(out,
		"%s: CQ %u of pid %d has %u completion%s from before ibv_req_notify_cq(), for which no event will come\n    fix: %s\n",
		kinds[ARM_RACE].name, cq->cq_num, pid, entries, entries == 1 ? "" : "s",
		kinds[ARM_RACE].fix);
	return true;
}

static void print_first_arm_race(FILE *out, int driver, const struct lb_qp_status *qps,
				 size_t count)
{
	for (const struct lb_qp_status *qp = qps; qp < qps + count; qp++) {
		struct lb_qp_cqs cqs = { .qp_num = qp->qp_num };

		if (is_checked(qp->pid) && !ioctl(driver, LB_IOCTL_QP_CQS, &cqs) &&
		    (print_arm_race(out, &cqs.send, qp->send_cq_entries, qp->pid) ||
		     print_arm_race(out, &cqs.recv, qp->recv_cq_entries, qp->pid)))
			return;
	}
}

/* In one write, as others share the stream. */
static void print_hang(int driver, const struct lb_qp_status *qps, size_t count, long long now)
{
	size_t size;
	char *text;
	FILE *out = open_memstream(&text, &size);

	if (!out)
		err(EXIT_NO_CHECK, NULL);
	fprintf(out,
		"hang: every thread that uses the device has waited for %d s, and no request can end that\n",
		HANG_MS / 1000);
	for (size_t i = 0; i < nr_threads && i < MOST_SHOWN; i++)
		print_thread(out, &threads[i], now);
	if (nr_threads > MOST_SHOWN)
		fprintf(out, "%zu more threads wait\n", nr_threads - MOST_SHOWN);
	print_qps(out, qps, count);
	print_first_arm_race(out, driver, qps, count);
	fclose(out);
	fputs(text, stderr);
	free(text);
}

static void look(int driver, long long now)
{
	/* Once for each hang. */
	static bool is_told;
	const struct lb_qp_status *qps;
	size_t count;

	review_threads(now);
	for (size_t i = 0; i < nr_threads; i++)
		if (!has_waited_long(&threads[i], now)) {
			is_told = false;
			return;
		}
	if (is_told || !nr_threads)
		return;
	qps = status_read_qps(driver, &count);
	is_told = is_hopeless(driver, qps, count, now);
	if (is_told)
		print_hang(driver, qps, count, now);
}

int hang_look(int driver)
{
	static long long due;
	long long now = now_ms();

	if (!nr_threads || is_overrun)
		return -1;
	if (now >= due) {
		look(driver, now);
		due = now + LOOK_MS;
	}
	return due - now;
}
