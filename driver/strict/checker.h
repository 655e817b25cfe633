/* SPDX-License-Identifier: GPL-2.0 */
/* A checker makes a context, or a PD of a kernel user, strict, and collects its findings. */
#ifndef LB_STRICT_CHECKER_H
#define LB_STRICT_CHECKER_H

#include "device/context.h"
#include "strict/finding.h"
#include "strict/observer.h"
#include "strict/report.h"
#include "strict/watch.h"
#include "trace/explain.h"

/**
 * struct lb_checker - the strict state of a context, or of a PD of the kernel's
 * @reports: take the findings. On a device that root has made strict there may be
 *	none, and the kernel's log does.
 * @pids: the process, as the owner of each report sees it
 * @nr_reports: the length of @reports and of @pids
 * @mm: the process's address space, held while there are reports
 * @node: among the checkers with reports, by @mm
 * @rcu: for those who walk that table
 * @ibdev: the device
 * @pid: the process, for the log; 0 for the kernel
 * @comm: its name
 * @logged: a bit for each finding that has been written to the log
 * @paid_until: delays that reached their limit have used the allowance up to this time
 * @seed: of its choices of timing
 * @nr_qps: how many it has ever had
 * @held: the requests that were delayed last
 * @observer: the process's, or NULL
 * @deregistered: the keys of the regions that it deregistered last
 * @nr_deregistered: how many it has deregistered in all
 * @watch: on the buffer of a READ
 * @suspects: the regions whose pages may have changed
 * @suspects_lock: guards @suspects, and what their notifiers write
 * @suspects_mutex: keeps a region from going while its pages are compared
 */
struct lb_checker {
	struct lb_report *reports[LB_MAX_NESTED];
	pid_t pids[LB_MAX_NESTED];
	unsigned int nr_reports;
	struct mm_struct *mm;
	struct hlist_node node;
	struct rcu_head rcu;
	struct ib_device *ibdev;
	pid_t pid;
	char comm[TASK_COMM_LEN];
	unsigned long logged;
	atomic64_t paid_until;
	u64 seed;
	atomic_t nr_qps;
	struct lb_held held;
	struct lb_observer *observer;
	u32 deregistered[64];
	atomic_t nr_deregistered;
	struct lb_watch watch;
	struct list_head suspects;
	spinlock_t suspects_lock;	/* see above */
	struct mutex suspects_mutex;	/* see above */
};

static inline bool lb_cause_has_finding(enum lb_cause cause)
{
	return cause >= LB_CAUSE_PSN_MISMATCH;
}

bool lb_checks(const struct lb_checker *checker, enum lb_finding finding);
struct lb_checker *lb_checker_of_current(void);
bool lb_checker_saw_dereg(const struct lb_checker *checker, u32 key);

/* cq.c */
int lb_hear_of_poll(const u32 __user *from);

/* tell.c */
__printf(5, 6)
bool lb_find(struct lb_checker *checker, enum lb_finding finding, u32 qp_num,
	     const struct lb_label *post, const char *fmt, ...);
void lb_tell_error(const struct ib_qp *qp, u32 peer, const struct lb_label *post,
		   const char *what, const char *how, enum lb_cause cause);

#endif /* LB_STRICT_CHECKER_H */
