/* SPDX-License-Identifier: GPL-2.0 */
/* A QP of lo_cm, as the connection manager sees it. */
#ifndef LB_COMPANION_END_H
#define LB_COMPANION_END_H

#include <linux/llist.h>

#include "companion/backlog.h"
#include "companion/guard.h"
#include "engine/qp.h"

/**
 * struct lb_request - a connect that waits for its answer
 * @id: the number in lb_requests, or 0 if there is no request. It never repeats,
 *	as a listener can keep it for as long as it likes.
 * @ticket: its place among its listener's requests
 * @deadline: for the answer
 * @data: the private data
 * @length: of @data
 * @ird: the connecting side's inbound read depth
 * @ord: and its outbound one
 */
struct lb_request {
	unsigned long id;
	struct lb_ticket ticket;
	unsigned long deadline;
	void *data;
	u8 length;
	u8 ird;
	u8 ord;
};

/**
 * struct lb_end - one end of a connection
 * @handle: stands in for the QP, which can be destroyed before its ID is
 * @users: the QP, and the core's references
 * @uid: of the QP's creator
 * @spares: that user's ends that have no users
 * @spare: in @spares
 * @qp: NULL once it is destroyed
 * @id: held while connecting or connected
 * @peer: while connected
 * @request: while connecting
 * @closed: a connection has ended, and the QP has not been reset since
 * @timeout: ends a connect that nobody answers
 * @guard: stands between a process's connect and the core
 *
 * The core modifies @handle without holding a reference to it. So an end is not
 * freed before the module goes, and is used again only for the same user.
 */
struct lb_end {
	struct ib_qp handle;
	refcount_t users;
	kuid_t uid;
	struct llist_head *spares;
	struct llist_node spare;

	struct lb_qp *qp;
	struct iw_cm_id *id;
	struct lb_end *peer;
	struct lb_request request;
	bool closed;
	struct delayed_work timeout;
	struct lb_guard guard;
};

/* Guards the listeners, the requests, and each end from @qp on. */
extern struct mutex lb_cm_mutex;
/* Ends by the number of their request. */
extern struct xarray lb_requests;

struct lb_end *lb_end_find(u32 qp_num);
void lb_end_hold_id(struct lb_end *end, struct iw_cm_id *id);
int lb_end_notify(struct lb_end *end, enum iw_cm_event_type type, int status,
		  const struct iw_cm_conn_param *param);

int lb_end_make_request(struct lb_end *end, const struct iw_cm_conn_param *param);
void lb_end_forget_request(struct lb_end *end);
void lb_end_refuse(struct lb_end *end, int status,
		   const struct iw_cm_conn_param *param);

int lb_end_connect_qp(struct lb_end *end, const struct lb_end *peer, u32 ird,
		      u32 ord);
void lb_end_fail_qp(struct lb_end *end);

#endif /* LB_COMPANION_END_H */
