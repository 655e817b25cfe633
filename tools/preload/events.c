// SPDX-License-Identifier: GPL-2.0
/*
 * Finds the two waits for a CQ's events that never end. Another thread might yet end
 * either, so they get some time. After that we end the process, as it would only hang.
 */
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <unistd.h>

#include "objects.h"
#include "waits.h"

#define PATIENCE_MS	2000
#define NAP_MS		10

static LIST_HEAD(, cq) undrained;

void events_settle(struct cq *cq)
{
	if (cq->armed)
		LIST_REMOVE(cq, undrained);
	POKE(cq->armed, NULL);
}

/* It still has QPs only if their destruction has gone past us. */
void events_forget(struct cq *cq)
{
	struct qp *qp;

	events_settle(cq);
	LIST_FOREACH(qp, &cq->senders, sender)
		qp->send_cq = NULL;
	LIST_FOREACH(qp, &cq->receivers, receiver)
		qp->recv_cq = NULL;
}

/* With @solicited_only, a completion that brings no event is what the program has asked for. */
int events_arm(struct ibv_cq *ibv, int solicited_only)
{
	struct cq *cq = OBJECT_OF(ibv);

	if (cq && ibv->channel && !solicited_only) {
		const struct stack *stack = stack_here();

		enter();
		events_settle(cq);
		LIST_INSERT_HEAD(&undrained, cq, undrained);
		POKE(cq->armed, stack);
		leave();
	}
	return context_find(ibv->context)->ops.req_notify_cq(ibv, solicited_only);
}

/* The driver tells of a CQ only as part of a QP's status. */
static __u32 unpolled(const struct cq *cq)
{
	const struct qp *sender = LIST_FIRST(&cq->senders);
	const struct qp *qp = sender ?: LIST_FIRST(&cq->receivers);
	struct lb_qp_status status;

	if (!qp || !observer_ask(qp->object.number, &status))
		return 0;
	return sender ? status.send_cq_entries : status.recv_cq_entries;
}

/* A program may leave a completion unpolled, and sleep for the next, such as that of a reply. */
static bool may_get_more(const struct cq *cq)
{
	struct lb_qp_status status;
	const struct qp *qp;

	LIST_FOREACH(qp, &cq->senders, sender)
		if (observer_ask(qp->object.number, &status) && status.sends)
			return true;
	LIST_FOREACH(qp, &cq->receivers, receiver)
		if (observer_ask(qp->object.number, &status) && status.receives)
			return true;
	return false;
}

/* A CQ of @channel that is armed and not empty, or NULL. */
static struct cq *suspect_of(const struct ibv_comp_channel *channel)
{
	struct cq *cq, *next;

	for (cq = LIST_FIRST(&undrained); cq; cq = next) {
		next = LIST_NEXT(cq, undrained);
		if (cq->channel != channel)
			continue;
		if (unpolled(cq))
			return cq;
		events_settle(cq);
	}
	return NULL;
}

/* Any signal ends a poll(), but it ends libibverbs' read() only if its handler says so. */
static bool signals_interrupt(void)
{
	struct sigaction action;

	for (int number = 1; number < NSIG; number++)
		if (!sigaction(number, NULL, &action) && action.sa_handler != SIG_DFL &&
		    action.sa_handler != SIG_IGN && !(action.sa_flags & SA_RESTART) &&
		    number != SIGSEGV && number != SIGBUS && number != SIGFPE && number != SIGILL)
			return true;
	return false;
}

/* A completion that came after the arming would have brought an event. Returns false for EINTR. */
static bool watch_sleep(struct ibv_comp_channel *channel)
{
	struct blame blame = { ARM_RACE, .titles = { "armed by", "slept in" } };
	struct pollfd fd = { .fd = channel->fd, .events = POLLIN };
	struct cq *cq;
	int ready;

	if (poll(&fd, 1, 0))
		return true;
	enter();
	cq = suspect_of(channel);
	leave();
	if (!cq || fcntl(fd.fd, F_GETFL) & O_NONBLOCK)
		return true;
	ready = poll(&fd, 1, PATIENCE_MS);
	if (ready)
		return ready > 0 || !signals_interrupt();

	enter();
	if (suspect_of(channel) == cq && !may_get_more(cq) && !poll(&fd, 1, 0)) {
		blame.stacks[ORIGIN] = cq->armed;
		tell(&blame,
		     "the program sleeps for an event, but its CQ has a completion from before ibv_req_notify_cq(), which brings none");
	}
	if (leave())
		process_end();
	return true;
}

EXPORT int ibv_get_cq_event(struct ibv_comp_channel *channel, struct ibv_cq **ibv,
			    void **cq_context)
{
	const struct context *context = context_find(channel->context);
	struct cq *cq;
	int result;

	if (!context || !context->is_checked)
		return NEXT(ibv_get_cq_event)(channel, ibv, cq_context);
	waits_note_use();
	if (!watch_sleep(channel)) {
		errno = EINTR;
		return -1;
	}
	result = NEXT(ibv_get_cq_event)(channel, ibv, cq_context);
	cq = result ? NULL : OBJECT_OF(*ibv);
	if (cq) {
		enter();
		cq->events++;
		events_settle(cq);
		leave();
	}
	return result;
}

/* With a QP, its destruction fails at once. */
static int unacknowledged(struct cq *cq)
{
	struct ibv_cq *ibv = cq->object.ibv;
	int count;

	enter();
	count = cq->events - PEEK(ibv->comp_events_completed);
	if (!LIST_EMPTY(&cq->senders) || !LIST_EMPTY(&cq->receivers))
		count = 0;
	leave();
	return count;
}

void events_await_acks(struct cq *cq, const struct stack *destroyer)
{
	struct blame blame = { UNACKED_EVENTS, .titles = { "made by", "destroyed by" } };
	int count;

	for (int waited = 0; (count = unacknowledged(cq)) > 0 && waited < PATIENCE_MS;
	     waited += NAP_MS)
		poll(NULL, 0, NAP_MS);
	if (count <= 0)
		return;
	enter();
	blame.stacks[ORIGIN] = cq->object.made;
	blame.stacks[MISTAKE] = destroyer;
	tell(&blame,
	     "ibv_destroy_cq() waits for %d event%s that the program has got and never acknowledged",
	     count, count == 1 ? "" : "s");
	if (leave())
		process_end();
}
