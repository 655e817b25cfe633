// SPDX-License-Identifier: GPL-2.0
#include <infiniband/verbs.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/uio.h>

#include "cqs.h"

/*
 * An acknowledgment never reaches the kernel: libibverbs counts it in the public struct
 * ibv_cq, whose address is the CQ's handle. Returns -1 if we may not debug the process, or
 * find something else there, as in a 32-bit program.
 */
static long long unacknowledged(const struct lb_cq_status *cq, pid_t pid)
{
	struct ibv_cq theirs;
	struct iovec to = { &theirs, sizeof(theirs) };
	struct iovec from = { (void *)(uintptr_t)cq->user_handle, sizeof(theirs) };

	if (!cq->events)
		return 0;
	if (process_vm_readv(pid, &to, 1, &from, 1, 0) != sizeof(theirs) ||
	    (__u32)theirs.cqe != cq->size)
		return -1;
	/* Events may have come and been acknowledged since the driver counted. */
	return (int)(cq->events - theirs.comp_events_completed) < 0 ? 0 :
	       cq->events - theirs.comp_events_completed;
}

static const char *arming(const struct lb_cq_status *cq)
{
	return cq->flags & LB_CQ_ONLY_SOLICITED ? "solicited" :
	       cq->flags & LB_CQ_IS_ARMED ? "all" : NULL;
}

/* A QP that has gone meanwhile has none. */
static struct lb_qp_cqs read_cqs(int driver, const struct lb_qp_status *qp)
{
	struct lb_qp_cqs cqs = { .qp_num = qp->qp_num };

	ioctl(driver, LB_IOCTL_QP_CQS, &cqs);
	return cqs;
}

static void print_cq(FILE *out, const struct lb_cq_status *cq, const char *which, pid_t pid)
{
	long long open = unacknowledged(cq, pid);

	if (!arming(cq) && !cq->events)
		return;
	fprintf(out, "    events:  the %s is ", which);
	if (arming(cq))
		fprintf(out, "armed for %s completions", arming(cq));
	else
		fprintf(out, "not armed");
	if (cq->events)
		fprintf(out, "; %u sent", cq->events);
	if (open > 0)
		fprintf(out, ", %lld not acknowledged", open);
	else if (cq->events)
		fprintf(out, open ? ", and the acknowledgements cannot be read" :
				    ", all acknowledged");
	fputc('\n', out);
}

void cqs_print(FILE *out, int driver, const struct lb_qp_status *qp)
{
	struct lb_qp_cqs cqs = read_cqs(driver, qp);
	bool shared = cqs.send.cq_num == cqs.recv.cq_num;

	print_cq(out, &cqs.send, shared ? "CQ" : "send CQ", qp->pid);
	if (!shared)
		print_cq(out, &cqs.recv, "receive CQ", qp->pid);
}

static void add_cq(struct json_object *parent, const char *key, const struct lb_cq_status *cq,
		   pid_t pid)
{
	long long open = unacknowledged(cq, pid);
	struct json_object *object;

	if (!cq->size)
		return;
	object = json_object_new_object();
	json_number(object, "cq", cq->cq_num);
	if (arming(cq))
		json_text(object, "armed", arming(cq));
	json_number(object, "events", cq->events);
	if (open >= 0)
		json_number(object, "unacknowledged", open);
	json_object_object_add(parent, key, object);
}

void cqs_add_to_json(int driver, const struct lb_qp_status *qp, struct json_object *object)
{
	struct lb_qp_cqs cqs = read_cqs(driver, qp);

	add_cq(object, "send_cq", &cqs.send, qp->pid);
	add_cq(object, "recv_cq", &cqs.recv, qp->pid);
}
