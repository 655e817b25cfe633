/* SPDX-License-Identifier: GPL-2.0 */
/* On-demand paging: regions whose pages are fetched when a request needs them. */
#ifndef LB_PAGING_HOOKS_H
#define LB_PAGING_HOOKS_H

#include "engine/result.h"

struct lb_cursor;
struct lb_mirror;
struct lb_mr;
struct lb_pager;
struct lb_qp;
struct lb_runner;
struct lb_transfer;

#ifdef CONFIG_RDMA_LOOPBACK_PAGING

/* Pages that a copy has found absent. This holds nothing, so it can outlive the region. */
struct lb_miss {
	const struct ib_pd *pd;
	u32 region;		/* in lb_keys */
	bool write;
	unsigned long addr;	/* in the region's process */
	unsigned long length;
};

/* A user of the mirror's pages. It must not sleep or be preempted until lb_mirror_leave(). */
struct lb_reader {
	atomic_t *count;	/* NULL while it has not entered */
	unsigned long index;	/* of the leaf that it is in */
	const unsigned long *entries;
};

int lb_paging_init(void);
void lb_paging_exit(void);
void lb_paging_setup(struct ib_device *ibdev);
void lb_paging_advertise(struct ib_device_attr *attr);

int lb_mr_mirror(struct lb_mr *mr, u64 start, u64 length);
void lb_mirror_leave(struct lb_mirror *mirror, struct lb_reader *reader);

void lb_void_tickets(struct lb_qp *peer, struct lb_qp *qp);
struct lb_result lb_await_page(struct lb_qp *peer, struct lb_transfer *xfer,
			       struct lb_cursor *cursor);
void lb_runner_fetch(struct lb_runner *runner);
void lb_pager_abandon(struct lb_pager **pager);

static inline void lb_reader_init(struct lb_reader *reader)
{
	reader->count = NULL;
}

static inline bool lb_reader_has_entered(const struct lb_reader *reader)
{
	return unlikely(reader->count);
}

#else

struct lb_miss {};
struct lb_reader {};

static inline int lb_paging_init(void) { return 0; }
static inline void lb_paging_exit(void) {}
static inline void lb_paging_setup(struct ib_device *ibdev) {}
static inline void lb_paging_advertise(struct ib_device_attr *attr) {}

static inline int lb_mr_mirror(struct lb_mr *mr, u64 start, u64 length) { return -EOPNOTSUPP; }
static inline void lb_mirror_leave(struct lb_mirror *mirror, struct lb_reader *reader) {}

static inline void lb_void_tickets(struct lb_qp *peer, struct lb_qp *qp) {}

static inline struct lb_result lb_await_page(struct lb_qp *peer, struct lb_transfer *xfer,
					     struct lb_cursor *cursor)
{
	return lb_failed(IB_WC_LOC_PROT_ERR, LB_CAUSE_PAGE_ABSENT);
}

static inline void lb_runner_fetch(struct lb_runner *runner) {}
static inline void lb_pager_abandon(struct lb_pager **pager) {}
static inline void lb_reader_init(struct lb_reader *reader) {}
static inline bool lb_reader_has_entered(const struct lb_reader *reader) { return false; }

#endif

/* Only for a region of which lb_is_on_demand() is true */
bool lb_cursor_fill_on_demand(struct lb_cursor *cursor, u32 span);
void lb_mirror_destroy(struct lb_mirror *mirror);

#endif /* LB_PAGING_HOOKS_H */
