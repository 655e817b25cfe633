/* SPDX-License-Identifier: GPL-2.0 */
/* Fault rules, faulty paths and deferred mode. While none is in use, each hook is a load or two. */
#ifndef LB_FAULT_HOOKS_H
#define LB_FAULT_HOOKS_H

#include "engine/result.h"

struct config_group;
struct lb_qp;
struct lb_transfer;
struct lb_wqe;

#ifdef CONFIG_RDMA_LOOPBACK_FAULT

/* So many requests in a row were all posted by this time. */
struct lb_burst {
	ktime_t posted_by;
	u32 count;
};

/**
 * struct lb_fault_state - the faults of a send queue's oldest request, under sq.lock
 * @not_before: when it may run, or 0
 * @status: the enum ib_wc_status that the responder is to refuse it with, or 0
 * @lost: it is lost on its way
 * @batch: the requests that follow it without a delay, in deferred mode
 * @drawn_for: the device on whose lossy path it has drawn lots, or NULL; only for comparing
 * @drawn_at: when it did
 * @lost_until: when one of its tries gets through, by those lots
 * @bursts: the requests from it on, as far as a slow path has seen them
 */
struct lb_fault_state {
	ktime_t not_before;
	u8 status;
	bool lost;
	u32 batch;
	const struct lb_device *drawn_for;
	ktime_t drawn_at;
	ktime_t lost_until;
	struct lb_burst bursts[2];
};

/* The rules and paths that are enabled. */
extern atomic_t lb_nr_faults;

/*
 * This is no static key, because rules come and go under traffic, and often in
 * QEMU. Its emulator can hang a guest that patches code which another CPU runs.
 */
static inline bool lb_faults_enabled(void)
{
	return unlikely(atomic_read(&lb_nr_faults));
}

void lb_fault_add_folder(struct config_group *root);
int lb_fault_on_create(struct ib_device *ibdev, enum lb_limit kind, bool user);
struct lb_result lb_fault_start(struct lb_qp *qp, const struct lb_wqe *wqe);
bool lb_fault_is_early(struct lb_qp *qp);
bool lb_fault_cuts(const struct lb_device *a, const struct lb_device *b);
struct lb_result lb_fault_cross_path(struct lb_transfer *xfer, const struct lb_device *to);

static inline struct lb_result lb_fault_cross(struct lb_transfer *xfer, const struct lb_device *to)
{
	return lb_faults_enabled() ? lb_fault_cross_path(xfer, to) : lb_done();
}

static inline bool lb_fault_may_start(const struct lb_device *dev,
				      const struct lb_fault_state *state)
{
	return unlikely(READ_ONCE(dev->defer_us) || state->batch) || lb_faults_enabled();
}

static inline bool lb_fault_delays(struct lb_qp *qp, const struct lb_fault_state *state)
{
	return unlikely(state->not_before) && lb_fault_is_early(qp);
}

static inline bool lb_fault_loses(const struct lb_fault_state *state)
{
	return unlikely(state->lost);
}

static inline enum ib_wc_status lb_fault_status(const struct lb_fault_state *state)
{
	return state->status;
}

static inline void lb_fault_end_request(struct lb_fault_state *state)
{
	state->not_before = 0;
	state->status = IB_WC_SUCCESS;
	state->lost = false;
}

static inline void lb_fault_end_batch(struct lb_fault_state *state)
{
	state->batch = 0;
	state->drawn_for = NULL;
	state->bursts[0].count = 0;
}

#else

struct lb_fault_state {};

static inline void lb_fault_add_folder(struct config_group *root) {}

static inline int lb_fault_on_create(struct ib_device *ibdev, enum lb_limit kind, bool user)
{
	return 0;
}

static inline bool lb_fault_may_start(const struct lb_device *dev,
				      const struct lb_fault_state *state)
{
	return false;
}

static inline struct lb_result lb_fault_start(struct lb_qp *qp, const struct lb_wqe *wqe)
{
	return lb_done();
}

static inline struct lb_result lb_fault_cross(struct lb_transfer *xfer, const struct lb_device *to)
{
	return lb_done();
}

static inline bool lb_fault_delays(struct lb_qp *qp, const struct lb_fault_state *state)
{
	return false;
}

static inline bool lb_fault_cuts(const struct lb_device *a, const struct lb_device *b)
{
	return false;
}

static inline bool lb_fault_loses(const struct lb_fault_state *state) { return false; }
static inline enum ib_wc_status lb_fault_status(const struct lb_fault_state *state) { return 0; }
static inline void lb_fault_end_request(struct lb_fault_state *state) {}
static inline void lb_fault_end_batch(struct lb_fault_state *state) {}

#endif

#endif /* LB_FAULT_HOOKS_H */
