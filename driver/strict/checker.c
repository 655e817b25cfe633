// SPDX-License-Identifier: GPL-2.0
/* The life of a checker, and what it remembers. */

#include <linux/hashtable.h>
#include <linux/pid_namespace.h>
#include <linux/sched/mm.h>
#include <linux/slab.h>
#include <rdma/loopback-abi.h>

#include "strict/checker.h"

/*
 * The code that refuses a verb knows only the calling process, so checkers can be found by
 * their address space.
 */
static DEFINE_HASHTABLE(lb_checkers, 6);
static DEFINE_SPINLOCK(lb_checkers_lock);

static void lb_checker_enlist(struct lb_checker *checker, struct lb_report **reports,
			      unsigned int count)
{
	unsigned int i;

	checker->observer = lb_observer_adopt();
	for (i = 0; i < count; i++) {
		if (!checker->observer)
			lb_report_note_unobserved(reports[i]);
		checker->reports[i] = reports[i];
		checker->pids[i] = pid_nr_ns(task_tgid(current), ns_of_pid(reports[i]->owner));
		/* The nearest check that has chosen one decides. */
		checker->seed = checker->seed ?: lb_held_seed(reports[i]);
	}
	checker->nr_reports = count;
	checker->mm = current->mm;
	mmgrab(checker->mm);
	spin_lock(&lb_checkers_lock);
	hash_add_rcu(lb_checkers, &checker->node, (unsigned long)checker->mm);
	spin_unlock(&lb_checkers_lock);
}

/* For the calling process, or for the kernel. Returns NULL if it is not to be strict. */
struct lb_checker *lb_checker_create(struct ib_device *ibdev, bool user)
{
	struct lb_report *reports[LB_MAX_NESTED];
	unsigned int count = user ? lb_reports_join(reports, true) : 0;
	struct lb_checker *checker;

	if (!count && !READ_ONCE(to_lb_device(ibdev)->strict))
		return NULL;

	checker = kzalloc_obj(*checker, GFP_KERNEL_ACCOUNT);
	if (!checker) {
		lb_reports_put(reports, count);
		return ERR_PTR(-ENOMEM);
	}
	checker->ibdev = ibdev;
	if (user) {
		checker->pid = task_tgid_nr(current);
		get_task_comm(checker->comm, current->group_leader);
	}
	spin_lock_init(&checker->held.lock);
	lb_watch_init(&checker->watch);
	INIT_LIST_HEAD(&checker->suspects);
	spin_lock_init(&checker->suspects_lock);
	mutex_init(&checker->suspects_mutex);
	if (count)
		lb_checker_enlist(checker, reports, count);
	return checker;
}

void lb_checker_destroy(struct lb_checker *checker)
{
	if (!checker)
		return;
	lb_held_hand_over(checker);
	lb_watch_destroy(&checker->watch);
	lb_observer_put(checker->observer);
	if (checker->nr_reports) {
		spin_lock(&lb_checkers_lock);
		hash_del_rcu(&checker->node);
		spin_unlock(&lb_checkers_lock);
		mmdrop(checker->mm);
	}
	lb_reports_put(checker->reports, checker->nr_reports);
	kfree_rcu(checker, rcu);
}

/* The flags that our provider gets for a context. @checker may be NULL. */
u32 lb_checker_flags(const struct lb_checker *checker)
{
	return checker ? LB_CONTEXT_IS_STRICT : 0;
}

/* Whether anyone wants @finding to be looked for. @checker may be NULL. */
bool lb_checks(const struct lb_checker *checker, enum lb_finding finding)
{
	unsigned int i;

	if (!checker)
		return false;
	for (i = 0; i < checker->nr_reports; i++)
		if (!test_bit(finding, &checker->reports[i]->suppressed))
			return true;
	return !checker->nr_reports;
}

/* @checker may be NULL. */
void lb_checker_note_dereg(struct lb_checker *checker, u32 key)
{
	u32 place;

	if (!checker)
		return;
	place = (u32)atomic_inc_return(&checker->nr_deregistered);
	WRITE_ONCE(checker->deregistered[place % ARRAY_SIZE(checker->deregistered)], key);
}

/* Tells a key that was deregistered lately from one that never existed. */
bool lb_checker_saw_dereg(const struct lb_checker *checker, u32 key)
{
	int i;

	for (i = 0; key && i < ARRAY_SIZE(checker->deregistered); i++)
		if (READ_ONCE(checker->deregistered[i]) == key)
			return true;
	return false;
}

/* The calling process's latest checker that has reports, or NULL. Under RCU. */
struct lb_checker *lb_checker_of_current(void)
{
	struct lb_checker *checker;

	if (!in_task())
		return NULL;
	hash_for_each_possible_rcu(lb_checkers, checker, node, (unsigned long)current->mm)
		if (checker->mm == current->mm)
			break;
	return checker;
}
