// SPDX-License-Identifier: GPL-2.0
/*
 * The core's iWARP CM trusts its callers, but rdma_ucm lets any user be one:
 *
 * - A reject or an accept on an ID that waits for a reply makes it stop
 *   waiting. To destroy or disconnect it is then a BUG().
 * - A reject between an accept and its ESTABLISHED event is a BUG() too.
 *
 * The driver is not called in time to refuse either. But a process's calls on
 * one ID are serialised, so it is enough that neither state outlasts the call
 * that enters it. An accept returns only once the core has seen ESTABLISHED.
 * A connect tells the core at once that it has succeeded, and hides that from
 * rdma_cm, which gets the true reply from here.
 *
 * The core tells the driver before it lets go of a connected ID. That is when
 * lb_guard_wait() keeps rdma_cm's side of the ID alive for the reply.
 */

#include <linux/slab.h>
#include <linux/wait_bit.h>

#include "companion/guard.h"
#include "device/device.h"

struct lb_reply {
	struct iw_cm_id *id;
	struct iw_cm_event event;
	bool then_close;
	u8 data[U8_MAX];
};

/* A process can make this queue's work wait, so nothing else runs on it. */
static struct workqueue_struct *lb_guard_wq;
/* The same for every ID that connects or accepts. */
static iw_cm_handler lb_rdma_cm_handler;

static int lb_ignore_event(struct iw_cm_id *id, struct iw_cm_event *event)
{
	return 0;
}

static int lb_notice_event(struct iw_cm_id *id, struct iw_cm_event *event)
{
	/* The barrier is the one that wake_up_var() needs. */
	smp_store_mb(id->cm_handler, lb_rdma_cm_handler);
	wake_up_var(id);
	return event->event == IW_CM_EVENT_ESTABLISHED ?
	       lb_rdma_cm_handler(id, event) : 0;
}

/* Call this before the ID's first event, and lb_guard_settle() after it. */
void lb_guard_watch(struct iw_cm_id *id)
{
	WRITE_ONCE(lb_rdma_cm_handler, id->cm_handler);
	id->cm_handler = lb_notice_event;
}

/* The caller holds no lock that the handler of another ID could need. */
void lb_guard_settle(struct iw_cm_id *id)
{
	wait_var_event(id, READ_ONCE(id->cm_handler) != lb_notice_event);
}

static void lb_guard_work(struct work_struct *work)
{
	struct lb_guard *guard = container_of(work, struct lb_guard, work);
	struct iw_cm_event close = { .event = IW_CM_EVENT_CLOSE };
	struct lb_reply *reply = guard->reply;
	struct iw_cm_id *id = reply->id;

	/* This waits for the connect to return. For a process it never fails. */
	lb_rdma_cm_handler(id, &reply->event);
	/* Only the core believes in a connection that was refused. */
	if (reply->event.status)
		id->cm_handler = lb_ignore_event;

	spin_lock(&guard->lock);
	if (reply->event.status || reply->then_close)
		id->event_handler(id, &close);
	WRITE_ONCE(guard->reply, NULL);
	/* Pairs with lb_guard_wait(). */
	smp_store_release(&guard->replies, guard->replies + 1);
	spin_unlock(&guard->lock);

	/* The store before wake_up_var()'s look for waiters. */
	smp_mb();
	wake_up_var(guard);
	id->rem_ref(id);
	kfree(reply);
}

void lb_guard_init(struct lb_guard *guard)
{
	spin_lock_init(&guard->lock);
	INIT_WORK(&guard->work, lb_guard_work);
}

/* If this succeeds, a reply has to follow, and so does lb_guard_settle(). */
int lb_guard_connect(struct lb_guard *guard, struct iw_cm_id *id)
{
	struct iw_cm_event success = {
		.event = IW_CM_EVENT_CONNECT_REPLY,
		.local_addr = id->m_local_addr,
		.remote_addr = id->m_remote_addr,
	};
	/* A QP has one at most. A charge could sleep for long, with a mutex held. */
	struct lb_reply *reply = kzalloc_obj(*reply, GFP_KERNEL);

	if (!reply)
		return -ENOMEM;
	id->add_ref(id);
	reply->id = id;
	WRITE_ONCE(guard->reply, reply);
	guard->connects++;

	/* This allocates nothing, and the core has set an event aside for it. */
	lb_guard_watch(id);
	id->event_handler(id, &success);
	return 0;
}

/* Returns false if @event is the core's to deliver. */
bool lb_guard_take(struct lb_guard *guard, const struct iw_cm_event *event)
{
	struct lb_reply *reply;

	spin_lock(&guard->lock);
	reply = guard->reply;
	if (reply && event->event == IW_CM_EVENT_CLOSE) {
		reply->then_close = true;
	} else if (reply) {
		reply->event = *event;
		reply->event.private_data = reply->data;
		if (event->private_data_len)
			memcpy(reply->data, event->private_data,
			       event->private_data_len);
		queue_work(lb_guard_wq, &guard->work);
	}
	spin_unlock(&guard->lock);
	return reply;
}

/* Wait for the replies to so many connects, and not for those to later ones. */
void lb_guard_wait(struct lb_guard *guard, unsigned long connects)
{
	/* Pairs with lb_guard_work(). */
	wait_var_event(guard, smp_load_acquire(&guard->replies) >= connects);
}

int __init lb_guards_init(void)
{
	lb_guard_wq = alloc_workqueue("rdma_loopback_cm", WQ_UNBOUND, 0);
	return lb_guard_wq ? 0 : -ENOMEM;
}

void lb_guards_exit(void)
{
	destroy_workqueue(lb_guard_wq);
}
