/* SPDX-License-Identifier: GPL-2.0 */
/* The connects that wait for one listener of lo_cm. */
#ifndef LB_COMPANION_BACKLOG_H
#define LB_COMPANION_BACKLOG_H

#include <rdma/iw_cm.h>

/**
 * struct lb_backlog - a listener's requests that have no answer yet
 * @listener: the core's ID
 * @mutex: guards all of this. Callers hold it, except to start or stop a backlog.
 * @waiting: tickets that rdma_cm does not have, oldest first
 * @delivered: those that it has
 * @offered: the core has an event of ours to deliver
 * @carrier: the core's work item, if that delivered the last offer
 * @pause: in jiffies, before the next offer if the listener has no room
 * @work: makes every offer
 */
struct lb_backlog {
	struct iw_cm_id *listener;
	struct mutex *mutex;	/* shared with the tickets' owners */
	struct list_head waiting;
	struct list_head delivered;
	bool offered;
	struct work_struct *carrier;
	unsigned long pause;
	struct delayed_work work;
};

/**
 * struct lb_ticket - a request's place in a backlog
 * @backlog: NULL if it is in none
 * @node: in one of that backlog's lists
 * @delivered: which one
 * @event: to offer. It has no private data, and is the ticket's owner's to free.
 */
struct lb_ticket {
	struct lb_backlog *backlog;
	struct list_head node;
	bool delivered;
	struct iw_cm_event *event;
};

void lb_backlog_start(struct lb_backlog *backlog, struct mutex *mutex,
		      struct iw_cm_id *listener);
struct lb_ticket *lb_backlog_oldest(struct lb_backlog *backlog);
void lb_backlog_offer_done(struct lb_backlog *backlog, bool full);
void lb_backlog_disown(struct lb_backlog *backlog);
void lb_backlog_stop(struct lb_backlog *backlog);

void lb_ticket_join(struct lb_ticket *ticket, struct lb_backlog *backlog);
bool lb_ticket_deliver(struct lb_ticket *ticket);
bool lb_ticket_put_back(struct lb_ticket *ticket);
void lb_ticket_leave(struct lb_ticket *ticket);

#endif /* LB_COMPANION_BACKLOG_H */
