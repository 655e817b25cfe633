// SPDX-License-Identifier: GPL-2.0
/*
 * With userfaultfd or FUSE, a user can make a page fault last for ever. Such a fault must
 * not block a doorbell or a work item, and must end when nobody needs the page any more.
 * Only a signal can end it. So each one gets a thread of its own, the pager, which a work
 * item watches and can kill. The thread holds the address space and its owner's
 * credentials, but no QP, key or device.
 */

#include <linux/cred.h>
#include <linux/kthread.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>
#include <linux/sched/task.h>
#include <linux/user_namespace.h>
#include <linux/wait_bit.h>

#include "memory/key.h"
#include "paging/pager.h"
#include "trace/counters.h"

/* The most bytes that one quick fetch maps. */
#define LB_FETCH_AHEAD		SZ_1M
#define LB_THREADS_PER_USER	64
#define LB_WATCH_JIFFIES	(HZ / 10)

/**
 * struct lb_pager - one slow fetch
 * @users: whoever has started it, and @work
 * @asked: what to fetch
 * @wake: is called at the end, or NULL
 * @id: for @wake
 * @abandoned: the pages are not wanted any more
 * @work: starts @thread, watches it, and cleans up after it
 * @thread: NULL until it has started
 * @mm: held for @thread
 * @cred: the region's owner's, held with @mm
 * @uid: the user against whose limit @thread counts
 * @node: in lb_pagers, while @mm is held
 * @rest: what is still to be fetched; only @thread changes it
 * @error: of the first page of @rest, or -EINPROGRESS
 * @exited: @thread runs none of the module's code any more
 * @done: @rest and @error are final
 */
struct lb_pager {
	refcount_t users;
	struct lb_miss asked;
	void (*wake)(u32 id);
	u32 id;
	bool abandoned;

	struct delayed_work work;
	struct task_struct *thread;
	struct mm_struct *mm;
	const struct cred *cred;
	kuid_t uid;
	struct list_head node;

	struct lb_miss rest;
	int error;
	struct completion exited;
	struct completion done;
};

/* Only the work items use the list, and they run one at a time. */
static LIST_HEAD(lb_pagers);
static struct workqueue_struct *lb_pager_wq;
static atomic_t lb_unfinished_pagers;

/* Get a reference to the region of @miss, or NULL if it has gone. */
static struct lb_mr *lb_region_get(const struct lb_miss *miss)
{
	struct lb_hint hint = {};
	struct lb_key *key;

	rcu_read_lock();
	key = lb_key_get_own(miss->pd, miss->region, &hint);
	rcu_read_unlock();
	/* A re-registration may have given the key other addresses. */
	if (key && key->kind == LB_KEY_USER && key->pages->mirror &&
	    lb_mirror_covers(key->pages->mirror, miss))
		return container_of(key, struct lb_mr, key);
	if (key)
		lb_key_put(key);
	return NULL;
}

/*
 * Like lb_mirror_fill(), but for more pages, and it returns -ENOENT if the region has gone.
 * This is the only place that sleeps while it holds a key. Only the region's deregistration
 * waits for it.
 */
long lb_fetch(const struct lb_miss *miss)
{
	struct lb_mr *mr = lb_region_get(miss);
	struct lb_miss rest = *miss;
	long bytes;

	if (!mr)
		return -ENOENT;
	rest.length = min_t(unsigned long, rest.length, LB_FETCH_AHEAD);
	do {
		bytes = lb_mirror_fill(mr->pages.mirror, &rest);
		if (bytes > 0)
			lb_miss_advance(&rest, bytes);
	} while (bytes > 0 && rest.length);

	if (rest.addr != miss->addr) {
		lb_count(to_lb_device(mr->ibmr.device), LB_PAGE_FAULTS);
		bytes = rest.addr - miss->addr;
	}
	lb_key_put(&mr->key);
	return bytes;
}

/* Fetch the first pages of @rest, and advance @rest past them. */
static int lb_fetch_slowly(struct mm_struct *mm, struct lb_miss *rest)
{
	struct lb_miss piece = *rest;
	long bytes = lb_fault_in(mm, rest);

	if (bytes < 0)
		return bytes == -EINTR || bytes == -ENOMEM ? bytes : -EFAULT;
	piece.length = bytes;
	bytes = lb_fetch(&piece);
	if (bytes == -EFAULT || bytes == -ENOMEM)
		return bytes;
	/* If the pages are gone again, the next miss brings them back. */
	lb_miss_advance(rest, piece.length);
	return 0;
}

static int lb_pager_thread(void *data)
{
	struct lb_pager *pager = data;
	const struct cred *own;
	int err = 0;

	allow_signal(SIGKILL);
	/* A fault can allocate disk blocks, and root could exceed quotas or use reserved ones. */
	own = override_creds(pager->cred);
	while (pager->rest.length && !err) {
		err = lb_fetch_slowly(pager->mm, &pager->rest);
		cond_resched();
	}
	revert_creds(own);
	WRITE_ONCE(pager->error, err);
	mod_delayed_work(lb_pager_wq, &pager->work, 0);
	kthread_complete_and_exit(&pager->exited, 0);
}

/*
 * Whether only pagers still use the address space. They must not keep it alive, because
 * that would also keep the QPs and regions of a process that has exited.
 */
static bool lb_owner_has_gone(const struct lb_pager *pager)
{
	const struct lb_pager *other;
	int pagers = 0;

	list_for_each_entry(other, &lb_pagers, node)
		pagers += other->mm == pager->mm;
	return atomic_read(&pager->mm->mm_users) <= pagers;
}

/* A user namespace can give its maker thousands of uids, which all count as that user. */
static kuid_t lb_responsible_user(const struct cred *cred)
{
	const struct user_namespace *ns;
	kuid_t uid = cred->euid;

	for (ns = cred->user_ns; ns->parent; ns = ns->parent)
		if (!uid_eq(ns->owner, GLOBAL_ROOT_UID))
			uid = ns->owner;
	return uid;
}

/* The pager is on the list. */
static struct task_struct *lb_pager_make_thread(struct lb_pager *pager)
{
	const struct lb_pager *other;
	struct task_struct *thread;
	unsigned int threads = 0;

	if (lb_owner_has_gone(pager))
		return ERR_PTR(-EFAULT);
	list_for_each_entry(other, &lb_pagers, node)
		threads += uid_eq(other->uid, pager->uid);
	if (threads > LB_THREADS_PER_USER)
		return ERR_PTR(-EBUSY);
	thread = kthread_create(lb_pager_thread, pager, "rdma_lb_pager");
	return IS_ERR(thread) ? ERR_PTR(-EBUSY) : thread;
}

static void lb_pager_leave_mm(struct lb_pager *pager)
{
	list_del(&pager->node);
	mmput_async(pager->mm);
	put_cred(pager->cred);
}

static int lb_pager_spawn(struct lb_pager *pager)
{
	struct lb_mr *mr = lb_region_get(&pager->asked);
	struct task_struct *thread;

	if (!mr)
		return -ENOENT;
	pager->mm = lb_mirror_get_mm(mr->pages.mirror);
	if (pager->mm)
		pager->cred = lb_mirror_get_cred(mr->pages.mirror);
	lb_key_put(&mr->key);
	if (!pager->mm)
		return -EFAULT;

	pager->uid = lb_responsible_user(pager->cred);
	list_add(&pager->node, &lb_pagers);
	thread = lb_pager_make_thread(pager);
	if (IS_ERR(thread)) {
		lb_pager_leave_mm(pager);
		return PTR_ERR(thread);
	}
	pager->thread = get_task_struct(thread);
	wake_up_process(thread);
	return 0;
}

static bool lb_pager_is_wanted(const struct lb_pager *pager)
{
	return !READ_ONCE(pager->abandoned) && xa_load(&lb_keys.entries, pager->asked.region) &&
	       !lb_owner_has_gone(pager);
}

static void lb_pager_finish(struct lb_pager *pager)
{
	complete_all(&pager->done);
	/* If threads or memory ran out, leave the retry to the QP's timer. */
	if (pager->wake && pager->error != -EBUSY && pager->error != -ENOMEM)
		pager->wake(pager->id);
	lb_pager_put(pager);
	if (atomic_dec_and_test(&lb_unfinished_pagers))
		wake_up_var(&lb_unfinished_pagers);
}

static void lb_pager_work(struct work_struct *work)
{
	struct lb_pager *pager = container_of(work, struct lb_pager, work.work);
	int err;

	if (!pager->thread) {
		err = READ_ONCE(pager->abandoned) ? -EINTR : lb_pager_spawn(pager);
		if (err) {
			pager->error = err;
			return lb_pager_finish(pager);
		}
	}
	if (READ_ONCE(pager->error) == -EINPROGRESS) {
		if (!lb_pager_is_wanted(pager))
			send_sig(SIGKILL, pager->thread, 1);
		queue_delayed_work(lb_pager_wq, &pager->work, LB_WATCH_JIFFIES);
		return;
	}

	wait_for_completion(&pager->exited);
	cancel_delayed_work(&pager->work);
	put_task_struct(pager->thread);
	lb_pager_leave_mm(pager);
	lb_pager_finish(pager);
}

/* In any context. Returns NULL if there is no memory at hand. */
struct lb_pager *lb_pager_start(const struct lb_miss *miss, void (*wake)(u32 id), u32 id)
{
	struct lb_pager *pager = kzalloc_obj(*pager, GFP_NOWAIT | __GFP_NOWARN);

	if (!pager)
		return NULL;
	refcount_set(&pager->users, 2);
	pager->asked = *miss;
	pager->rest = *miss;
	pager->wake = wake;
	pager->id = id;
	pager->error = -EINPROGRESS;
	init_completion(&pager->exited);
	init_completion(&pager->done);
	INIT_DELAYED_WORK(&pager->work, lb_pager_work);
	atomic_inc(&lb_unfinished_pagers);
	queue_delayed_work(lb_pager_wq, &pager->work, 0);
	return pager;
}

/*
 * Return what the pager knows about the first page of @miss: -EINPROGRESS while it is
 * fetching that page, -EFAULT if nothing is mapped there, another error if a later try may
 * succeed, or 0 if it knows of no obstacle.
 */
int lb_pager_answer(struct lb_pager *pager, const struct lb_miss *miss)
{
	const struct lb_miss *asked = &pager->asked;

	if (completion_done(&pager->done))
		return pager->error != -EFAULT || lb_is_same_miss(&pager->rest, miss) ?
		       pager->error : 0;
	return miss->region == asked->region && miss->write == asked->write &&
	       miss->addr - asked->addr < asked->length ? -EINPROGRESS : 0;
}

/* Returns -EINPROGRESS if the time runs out, or a fatal signal comes. */
int lb_pager_wait(struct lb_pager *pager, unsigned long timeout)
{
	/* Without this, a process could queue pagers faster than they are started or refused. */
	flush_work(&pager->work.work);
	return wait_for_completion_killable_timeout(&pager->done, timeout) > 0 ? pager->error :
										 -EINPROGRESS;
}

/* Drop the caller's reference. The fetch goes on. */
void lb_pager_put(struct lb_pager *pager)
{
	if (refcount_dec_and_test(&pager->users))
		kfree(pager);
}

/* End *@pager, if there is one, and forget it. */
void lb_pager_abandon(struct lb_pager **pager)
{
	if (!*pager)
		return;
	WRITE_ONCE((*pager)->abandoned, true);
	lb_pager_put(*pager);
	*pager = NULL;
}

int __init lb_paging_init(void)
{
	int err = lb_mirrors_init();

	if (err)
		return err;
	lb_pager_wq = alloc_ordered_workqueue("rdma_loopback_pager", 0);
	if (lb_pager_wq)
		return 0;
	lb_mirrors_exit();
	return -ENOMEM;
}

/* Every region is gone, so no pager is wanted. */
void lb_paging_exit(void)
{
	wait_var_event(&lb_unfinished_pagers, !atomic_read(&lb_unfinished_pagers));
	destroy_workqueue(lb_pager_wq);
	lb_mirrors_exit();
}
