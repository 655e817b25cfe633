// SPDX-License-Identifier: GPL-2.0
/*
 * A listener can be full in two places: the iWARP CM has a fixed number of
 * events for it, and rdma_ucm queues only so many that the program has not read.
 * So requests wait here, and only the oldest is offered, which takes one event.
 *
 * rdma_ucm does not say when it has room again. An answer to an earlier request
 * is a sign of it, and prompts one offer. A program that reads requests without
 * answering them is served by a timer, which backs off.
 */

#include "companion/backlog.h"

#define LB_MAX_PAUSE	(HZ / 4)
/* The core drops an event in silence if it has no memory for the new ID. */
#define LB_OFFER_LOST	(5 * HZ)

static void lb_backlog_offer_in(struct lb_backlog *backlog, unsigned long delay)
{
	mod_delayed_work(system_long_wq, &backlog->work, delay);
}

static void lb_backlog_back_off(struct lb_backlog *backlog)
{
	lb_backlog_offer_in(backlog, backlog->pause);
	backlog->pause = min_t(unsigned long, 2 * backlog->pause, LB_MAX_PAUSE);
}

/* The oldest request that rdma_cm does not have, or NULL. */
struct lb_ticket *lb_backlog_oldest(struct lb_backlog *backlog)
{
	lockdep_assert_held(backlog->mutex);
	return list_first_entry_or_null(&backlog->waiting, struct lb_ticket, node);
}

static void lb_backlog_work(struct work_struct *work)
{
	struct lb_backlog *backlog = container_of(work, struct lb_backlog, work.work);
	struct work_struct *carrier = READ_ONCE(backlog->carrier);
	struct iw_cm_id *listener = backlog->listener;
	struct lb_ticket *ticket;

	/*
	 * Some kernels from 6.11 on corrupt their workqueue if an ID gets events
	 * while its work item still runs. That item lives as long as the listener.
	 */
	if (carrier)
		flush_work(carrier);

	mutex_lock(backlog->mutex);
	WRITE_ONCE(backlog->carrier, NULL);
	ticket = lb_backlog_oldest(backlog);
	backlog->offered = ticket && !listener->event_handler(listener, ticket->event);
	if (backlog->offered)
		lb_backlog_offer_in(backlog, LB_OFFER_LOST);
	else if (ticket)
		lb_backlog_back_off(backlog);
	mutex_unlock(backlog->mutex);
}

void lb_backlog_start(struct lb_backlog *backlog, struct mutex *mutex,
		      struct iw_cm_id *listener)
{
	*backlog = (struct lb_backlog) { .listener = listener, .mutex = mutex, .pause = 1 };
	INIT_LIST_HEAD(&backlog->waiting);
	INIT_LIST_HEAD(&backlog->delivered);
	INIT_DELAYED_WORK(&backlog->work, lb_backlog_work);
}

/* The handler of an offer calls this last, from the core's work item. */
void lb_backlog_offer_done(struct lb_backlog *backlog, bool full)
{
	backlog->offered = false;
	WRITE_ONCE(backlog->carrier, current_work());
	if (!full)
		backlog->pause = 1;

	if (!lb_backlog_oldest(backlog))
		cancel_delayed_work(&backlog->work);
	else if (full)
		lb_backlog_back_off(backlog);
	else
		lb_backlog_offer_in(backlog, 0);
}

/* Requests that have reached rdma_cm outlive their listener. */
void lb_backlog_disown(struct lb_backlog *backlog)
{
	struct lb_ticket *ticket, *next;

	list_for_each_entry_safe(ticket, next, &backlog->delivered, node)
		lb_ticket_leave(ticket);
}

/* It has no tickets by now, and nothing can find it. */
void lb_backlog_stop(struct lb_backlog *backlog)
{
	cancel_delayed_work_sync(&backlog->work);
}

void lb_ticket_join(struct lb_ticket *ticket, struct lb_backlog *backlog)
{
	if (!backlog->offered && !lb_backlog_oldest(backlog))
		lb_backlog_offer_in(backlog, 0);
	ticket->backlog = backlog;
	list_add_tail(&ticket->node, &backlog->waiting);
}

/* Returns false for a second offer of one request, made as the first seemed lost. */
bool lb_ticket_deliver(struct lb_ticket *ticket)
{
	if (!ticket->backlog || ticket->delivered)
		return false;
	ticket->delivered = true;
	list_move(&ticket->node, &ticket->backlog->delivered);
	return true;
}

/* rdma_cm had no room for it. Returns false if the listener has gone since. */
bool lb_ticket_put_back(struct lb_ticket *ticket)
{
	if (!ticket->backlog)
		return false;
	ticket->delivered = false;
	list_move(&ticket->node, &ticket->backlog->waiting);
	return true;
}

void lb_ticket_leave(struct lb_ticket *ticket)
{
	struct lb_backlog *backlog = ticket->backlog;

	if (!backlog)
		return;
	list_del(&ticket->node);
	ticket->backlog = NULL;
	if (ticket->delivered && !backlog->offered && lb_backlog_oldest(backlog))
		lb_backlog_offer_in(backlog, 0);
}
