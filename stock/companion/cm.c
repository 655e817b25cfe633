// SPDX-License-Identifier: GPL-2.0
/*
 * The connection manager of lo_cm: it matches connects to listeners in memory,
 * and then connects the two QPs as a program would by hand.
 */

#include <linux/cred.h>
#include <net/ipv6.h>
#include <rdma/ib_addr.h>
#include <rdma/rdma_cm.h>

#include "companion/companion.h"
#include "companion/wire.h"
#include "strict/checker.h"

struct lb_listener {
	struct list_head node;
	struct lb_backlog backlog;
};

static LIST_HEAD(lb_listeners);
/* rdma_cm's, and the same for every listener. */
static iw_cm_handler lb_request_handler;

/* rdma_cm is the only user of the iWARP CM, and its IDs begin with this. */
static const struct rdma_cm_id *lb_cm_owner(const struct iw_cm_id *id)
{
	return id->context;
}

static struct net *lb_cm_net(const struct iw_cm_id *id)
{
	return lb_cm_owner(id)->route.addr.dev_addr.net;
}

/* In strict mode, refuse the private data that RoCE would. */
static bool lb_is_too_long(struct lb_checker *checker, u32 qp_num, const char *verb, u32 length,
			   u32 max)
{
	return IS_ENABLED(CONFIG_RDMA_LOOPBACK_STRICT) && length > max &&
	       lb_find(checker, LB_PRIVATE_DATA_TOO_LONG, qp_num, NULL,
		       "%s() was given %u bytes of private data, but RoCE carries only %u",
		       verb, length, max);
}

/* A process can name any QP by its number, and the core checks nothing. */
static struct lb_end *lb_end_claim(const struct iw_cm_id *id,
				   const struct iw_cm_conn_param *param)
{
	struct lb_end *end = lb_end_find(param->qpn);

	if (!end || !end->qp || end->id || READ_ONCE(end->guard.reply) ||
	    !lb_qp_is_reliable(end->qp) || param->private_data_len > U8_MAX)
		return NULL;
	if (end->qp->user)
		return uid_eq(end->uid, current_euid()) &&
		       end->qp->net_cookie == lb_cm_net(id)->net_cookie ? end : NULL;
	if (lb_cm_owner(id)->qp != &end->qp->ibqp)
		return NULL;
	/* The kernel's clients are all on lo_cm, whichever namespace they serve. */
	spin_lock_irq(&end->qp->lock);
	end->qp->net_cookie = lb_cm_net(id)->net_cookie;
	spin_unlock_irq(&end->qp->lock);
	return end;
}

static bool lb_addr_is_loopback(struct sockaddr_storage *addr)
{
	if (addr->ss_family == AF_INET)
		return ipv4_is_loopback(((struct sockaddr_in *)addr)->sin_addr.s_addr);
	return ipv6_addr_loopback(&((struct sockaddr_in6 *)addr)->sin6_addr);
}

static bool lb_addr_is_zero(struct sockaddr_storage *addr)
{
	if (addr->ss_family == AF_INET)
		return ipv4_is_zeronet(((struct sockaddr_in *)addr)->sin_addr.s_addr);
	return ipv6_addr_any(&((struct sockaddr_in6 *)addr)->sin6_addr);
}

static __be16 *lb_addr_port(struct sockaddr_storage *addr)
{
	/* The port is in the same place in both families. */
	return &((struct sockaddr_in *)addr)->sin_port;
}

static bool lb_listens_on(struct iw_cm_id *listener, struct sockaddr_storage *to)
{
	struct sockaddr_storage *on = &listener->m_local_addr;
	union ib_gid a, b;

	if (*lb_addr_port(on) != *lb_addr_port(to))
		return false;
	/* rdma_cm binds no device to these, and so listens on all addresses. */
	if (lb_addr_is_zero(on) || lb_addr_is_loopback(on))
		return on->ss_family == to->ss_family || !listener->afonly;
	return !rdma_ip2gid((struct sockaddr *)on, &a) &&
	       !rdma_ip2gid((struct sockaddr *)to, &b) && !memcmp(&a, &b, sizeof(a));
}

/* A listener has a copy on every companion, and only that of its namespace counts. */
static bool lb_is_within_reach(const struct iw_cm_id *listener, const struct iw_cm_id *from)
{
	const struct lb_device *dev = to_lb_device(listener->device);
	const struct net *net = lb_cm_net(from);

	return net_eq(lb_cm_net(listener), net) && dev->net_cookie == net->net_cookie &&
	       READ_ONCE(dev->port_up) && lb_cm_owner(listener)->ps == lb_cm_owner(from)->ps;
}

/*
 * rdma_cm lets two IDs have one port if they are in different port spaces, or if
 * one of them had AFONLY set when it was bound. Neither may take from the other.
 */
static struct lb_backlog *lb_find_backlog(const struct iw_cm_id *from,
					  struct sockaddr_storage *to)
{
	struct lb_backlog *found = NULL;
	struct lb_listener *listener;

	list_for_each_entry(listener, &lb_listeners, node) {
		struct iw_cm_id *id = listener->backlog.listener;

		if (!lb_is_within_reach(id, from) || !lb_listens_on(id, to))
			continue;
		found = &listener->backlog;
		if (id->m_local_addr.ss_family == to->ss_family)
			break;
	}
	return found;
}

static struct lb_backlog *lb_backlog_of(const struct rdma_cm_id *owner)
{
	struct lb_listener *listener;

	list_for_each_entry(listener, &lb_listeners, node)
		if (lb_cm_owner(listener->backlog.listener) == owner)
			return &listener->backlog;
	return NULL;
}

/*
 * The core drops the events of a listener that is going, and would leak their
 * private data. So a request gets its data only here, on its way to rdma_cm.
 */
static bool lb_fetch_request(unsigned long number, struct iw_cm_event *event, u8 *data)
{
	struct lb_end *client;
	bool found;

	mutex_lock(&lb_cm_mutex);
	client = xa_load(&lb_requests, number);
	found = client && lb_ticket_deliver(&client->request.ticket);
	if (found && client->request.length) {
		event->private_data_len = client->request.length;
		event->private_data = memcpy(data, client->request.data, client->request.length);
	}
	mutex_unlock(&lb_cm_mutex);
	return found;
}

/* If this fails, the core rejects the request that @id then names, if any. */
static int lb_deliver_request(struct iw_cm_id *id, struct iw_cm_event *event)
{
	/* Once rdma_cm has taken @id, it can be destroyed at any time. */
	const struct rdma_cm_id *listening = lb_cm_owner(id);
	unsigned long number = (uintptr_t)id->provider_data;
	struct iw_cm_event whole = *event;
	struct lb_backlog *backlog;
	struct lb_end *client;
	int err = -ECONNRESET;
	u8 data[U8_MAX];

	if (lb_fetch_request(number, &whole, data))
		err = lb_companion_offer(lb_request_handler, id, &whole);
	else
		id->provider_data = NULL;

	mutex_lock(&lb_cm_mutex);
	/* InfiniBand's CM too takes this error, and no other, to mean "later". */
	client = err == -ENOMEM ? xa_load(&lb_requests, number) : NULL;
	if (client && lb_ticket_put_back(&client->request.ticket))
		id->provider_data = NULL;
	backlog = lb_backlog_of(listening);
	if (backlog)
		lb_backlog_offer_done(backlog, err == -ENOMEM);
	mutex_unlock(&lb_cm_mutex);
	return err;
}

/* Put the request in line for its listener. */
static int lb_cm_request(struct lb_end *end)
{
	struct iw_cm_event *event = end->request.ticket.event;
	struct lb_backlog *backlog;

	if (!READ_ONCE(end->qp->dev->port_up))
		return -ENETDOWN;

	*event = (struct iw_cm_event) {
		.event = IW_CM_EVENT_CONNECT_REQUEST,
		.local_addr = end->id->m_remote_addr,
		.remote_addr = end->id->m_local_addr,
		.provider_data = (void *)end->request.id,
		/* Swapped, they would make the NFS server refuse its client. */
		.ird = end->request.ird,
		.ord = end->request.ord,
	};
	/* As for sockets, the zero address means this host. */
	if (lb_addr_is_zero(&event->local_addr)) {
		event->local_addr = event->remote_addr;
		*lb_addr_port(&event->local_addr) = *lb_addr_port(&end->id->m_remote_addr);
	}

	backlog = lb_find_backlog(end->id, &event->local_addr);
	if (!backlog)
		return -ECONNREFUSED;
	lb_ticket_join(&end->request.ticket, backlog);
	return 0;
}

static int lb_end_connect(struct lb_end *end, struct iw_cm_id *id,
			  const struct iw_cm_conn_param *param)
{
	int err;

	if (lb_is_too_long(lb_checker_of(end->qp->ibqp.pd), param->qpn, "rdma_connect",
			   param->private_data_len, LB_ROCE_CONNECT_DATA))
		return -EINVAL;
	err = lb_end_make_request(end, param);
	if (err)
		return err;
	err = end->qp->user ? lb_guard_connect(&end->guard, id) : 0;
	if (err) {
		lb_end_forget_request(end);
		return err;
	}

	lb_end_hold_id(end, id);
	lb_wire_connect(end, lb_cm_owner(id)->ps);
	if (lb_cm_request(end))
		lb_end_refuse(end, -ECONNREFUSED, NULL);
	return 0;
}

/* A program that is told of a refusal may use the same QP again at once. */
static void lb_await_last_reply(u32 qp_num)
{
	unsigned long connects = 0;
	struct lb_end *end;

	mutex_lock(&lb_cm_mutex);
	end = lb_end_find(qp_num);
	if (end && !end->id && uid_eq(end->uid, current_euid()))
		connects = end->guard.connects;
	mutex_unlock(&lb_cm_mutex);
	if (connects)
		lb_guard_wait(&end->guard, connects);
}

static int lb_iw_connect(struct iw_cm_id *id, struct iw_cm_conn_param *param)
{
	struct lb_end *end;
	int err;

	if (!lb_companion_serves(lb_cm_net(id)))
		return lb_refuse(id->device, -ENETUNREACH,
				 "this network namespace is not served; run \"rdma-loopback attach\" on the host");

	lb_await_last_reply(param->qpn);
	mutex_lock(&lb_cm_mutex);
	end = lb_end_claim(id, param);
	err = end ? lb_end_connect(end, id, param) : -EINVAL;
	mutex_unlock(&lb_cm_mutex);
	lb_guard_settle(id);
	return err;
}

static int lb_cm_join(struct lb_end *client, struct iw_cm_id *id,
		      const struct iw_cm_conn_param *param)
{
	struct iw_cm_conn_param depths = { .ird = param->ird, .ord = param->ord };
	struct lb_end *server = lb_end_claim(id, param);
	int err;

	if (!server || lb_is_too_long(lb_checker_of(server->qp->ibqp.pd), param->qpn, "rdma_accept",
				      param->private_data_len, LB_ROCE_ACCEPT_DATA))
		return -EINVAL;
	lb_wire_accept(client, server, param);
	err = lb_end_connect_qp(server, client, param->ird, param->ord);
	if (err)
		return err;
	err = lb_end_connect_qp(client, server, client->request.ird,
				client->request.ord) ?:
	      lb_end_notify(client, IW_CM_EVENT_CONNECT_REPLY, 0, param);
	if (err) {
		/* Or the client could use a QP whose owner is told of a failure. */
		lb_end_fail_qp(server);
		return err;
	}

	lb_end_forget_request(client);
	lb_end_hold_id(server, id);
	server->peer = client;
	client->peer = server;
	if (server->qp->user)
		lb_guard_watch(id);
	/* This allocates nothing, and the core has set an event aside for it. */
	return lb_end_notify(server, IW_CM_EVENT_ESTABLISHED, 0, &depths);
}

/* After a failed accept, the core does not call lb_iw_reject(). */
static int lb_iw_accept(struct iw_cm_id *id, struct iw_cm_conn_param *param)
{
	struct lb_end *client;
	int err;

	lb_await_last_reply(param->qpn);
	mutex_lock(&lb_cm_mutex);
	client = xa_load(&lb_requests, (uintptr_t)id->provider_data);
	err = client ? lb_cm_join(client, id, param) : -ECONNRESET;
	if (client && client->request.id)
		lb_end_refuse(client, -ECONNREFUSED, NULL);
	mutex_unlock(&lb_cm_mutex);
	lb_guard_settle(id);
	return err;
}

/* A reject names no QP, so it is the caller that is strict or not. */
static bool lb_reject_is_too_long(const struct iw_cm_id *id, u8 length)
{
	struct lb_checker *checker;
	bool too_long;

	if (length <= LB_ROCE_REJECT_DATA)
		return false;
	checker = lb_checker_create(id->device, current->mm);
	if (IS_ERR(checker))
		return false;
	too_long = lb_is_too_long(checker, 0, "rdma_reject", length, LB_ROCE_REJECT_DATA);
	lb_checker_destroy(checker);
	return too_long;
}

/* The core is done with the request even if this fails, so the client is told anyway. */
static int lb_iw_reject(struct iw_cm_id *id, const void *data, u8 length)
{
	bool too_long = lb_reject_is_too_long(id, length);
	struct iw_cm_conn_param param = {
		.private_data = data,
		.private_data_len = too_long ? 0 : length,
	};
	struct lb_end *client;

	mutex_lock(&lb_cm_mutex);
	client = xa_load(&lb_requests, (uintptr_t)id->provider_data);
	if (client)
		lb_end_refuse(client, -ECONNREFUSED, &param);
	mutex_unlock(&lb_cm_mutex);
	return too_long ? -EINVAL : 0;
}

static int lb_iw_create_listen(struct iw_cm_id *id, int backlog)
{
	struct lb_listener *listener = kzalloc_obj(*listener, GFP_KERNEL_ACCOUNT);

	if (!listener)
		return -ENOMEM;
	lb_backlog_start(&listener->backlog, &lb_cm_mutex, id);
	WRITE_ONCE(lb_request_handler, id->cm_handler);
	id->cm_handler = lb_deliver_request;
	id->provider_data = listener;

	mutex_lock(&lb_cm_mutex);
	list_add_tail(&listener->node, &lb_listeners);
	mutex_unlock(&lb_cm_mutex);
	return 0;
}

/* Requests that have reached rdma_cm can still be accepted. */
static int lb_iw_destroy_listen(struct iw_cm_id *id)
{
	struct lb_listener *listener = id->provider_data;
	struct lb_ticket *ticket;

	mutex_lock(&lb_cm_mutex);
	list_del(&listener->node);
	while ((ticket = lb_backlog_oldest(&listener->backlog)))
		lb_end_refuse(container_of(ticket, struct lb_end, request.ticket),
			      -ECONNREFUSED, NULL);
	lb_backlog_disown(&listener->backlog);
	mutex_unlock(&lb_cm_mutex);

	lb_backlog_stop(&listener->backlog);
	kfree(listener);
	return 0;
}

const struct ib_device_ops lb_cm_ops = {
	.iw_accept = lb_iw_accept,
	.iw_connect = lb_iw_connect,
	.iw_create_listen = lb_iw_create_listen,
	.iw_destroy_listen = lb_iw_destroy_listen,
	.iw_reject = lb_iw_reject,
};
