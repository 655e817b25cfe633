// SPDX-License-Identifier: GPL-2.0
/*
 * mistimed NAME [--correct]: programs whose mistakes show only with some timings, or as a
 * hang. Each has a correct twin.
 */
#include <err.h>
#include <poll.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

#include "../selftests/lib/child.h"
#include "../selftests/lib/work.h"

#define PAUSE_SECONDS 8

static struct endpoint a, b;
static struct ibv_comp_channel *channel;
static bool correct;

static void open_a(void)
{
	struct ibv_pd *pd = open_pd(NULL);

	channel = ibv_create_comp_channel(pd->context);
	ep_open(&a, OPTS(.pd = pd, .cq = ibv_create_cq(pd->context, 32, NULL, channel, 0)));
	fill(a.buf, a.size, 1);
}

static void open_both(int access)
{
	open_a();
	ep_open(&b, OPTS(.access = ACCESS_ALL | access));
	pair_connect(&a, &b);
}

static bool spin(struct ibv_cq *cq)
{
	while (!poll_one(cq))
		;
	return !last_wc.status;
}

static bool get_event(void)
{
	struct ibv_cq *cq;
	void *context;

	return !ibv_get_cq_event(channel, &cq, &context);
}

static bool trusts_its_post(void)
{
	bool arrived;

	open_both(0);
	post_op(&a, IBV_WR_RDMA_WRITE, 7, 0, 64);
	must(!correct || spin(a.scq));
	arrived = __atomic_load_n(b.buf, __ATOMIC_RELAXED) == a.buf[0];
	return (correct || spin(a.scq)) && arrived;
}

/* Only a WRITE that is delayed survives this. */
static bool clears_the_target_late(void)
{
	open_both(0);
	post_op(&a, IBV_WR_RDMA_WRITE, 1, 0, 64);
	if (!correct)
		ep_blank(&b);
	return spin(a.scq) && ep_holds(&b, 0, 64, 1);
}

static bool polls_the_last_byte(void)
{
	open_both(correct ? 0 : IBV_ACCESS_RELAXED_ORDERING);
	for (int i = 1; i <= 4; i++) {
		memset(a.buf, i, a.size);
		post_op(&a, IBV_WR_RDMA_WRITE, 1, 0, a.size);
		while (__atomic_load_n(&b.buf[a.size - 1], __ATOMIC_ACQUIRE) != i)
			;
		if (b.buf[0] != i || !spin(a.scq))
			return false;
	}
	return true;
}

/* It then waits to be looked at, with its CQ armed. */
static bool forgets_to_acknowledge(void)
{
	open_both(0);
	must(!ibv_req_notify_cq(a.scq, 0));
	for (int i = 0; i < 3; i++) {
		post_op(&a, IBV_WR_RDMA_WRITE, 1, 0, 8);
		must(get_event() && !ibv_req_notify_cq(a.scq, i == 2) && spin(a.scq));
	}
	ibv_ack_cq_events(a.scq, correct ? 3 : 1);
	puts("waiting");
	fflush(stdout);
	return pause();
}

static void *receives(void *unused)
{
	must(spin(b.rcq));
	return unused;
}

/* The twin is silent for longer than a check waits. */
static bool forgets_its_receive(void)
{
	pthread_t thread;

	open_both(0);
	must(!pthread_create(&thread, NULL, receives, NULL));
	post_op(&a, IBV_WR_SEND, 9, 0, 8);
	if (correct) {
		sleep(PAUSE_SECONDS);
		post_recv(&b, 2, 0, 8);
	}
	return !pthread_join(thread, NULL);
}

/* The twin's SEND fails once its retries are used up, which takes 8.6 s. */
static bool waits_for_a_lost_peer(void)
{
	open_both(0);
	a.attr.timeout = correct ? 18 : 0;
	a.attr.retry_cnt = 7;
	pair_connect(&a, &b);
	ep_bring_up(&b, IBV_QPS_INIT);
	must(!ibv_req_notify_cq(a.scq, 0));
	post_op(&a, IBV_WR_SEND, 1, 0, 8);
	return get_event();
}

static bool arms_late(void)
{
	open_both(0);
	must(!correct || !ibv_req_notify_cq(a.scq, 0));
	post_op(&a, IBV_WR_RDMA_WRITE, 1, 0, 8);
	must(correct || !ibv_req_notify_cq(a.scq, 0));
	return poll(&(struct pollfd){ .fd = channel->fd, .events = POLLIN }, 1, -1) == 1;
}

static const struct {
	const char *name;
	bool (*run)(void);
} programs[] = {
	{ "trusts-its-post", trusts_its_post },
	{ "clears-the-target-late", clears_the_target_late },
	{ "polls-the-last-byte", polls_the_last_byte },
	{ "forgets-to-acknowledge", forgets_to_acknowledge },
	{ "forgets-its-receive", forgets_its_receive },
	{ "waits-for-a-lost-peer", waits_for_a_lost_peer },
	{ "arms-late", arms_late },
};

int main(int argc, char **argv)
{
	correct = argc == 3 && !strcmp(argv[2], "--correct");
	for (size_t i = 0; argc == 2 + correct && i < sizeof(programs) / sizeof(*programs); i++)
		if (!strcmp(argv[1], programs[i].name))
			return !programs[i].run();
	errx(2, "usage: mistimed NAME [--correct]");
}
