// SPDX-License-Identifier: GPL-2.0

#include <linux/hashtable.h>
#include <linux/slab.h>
#include <linux/wait_bit.h>

#include "engine/share.h"
#include "loopback_helper.h"

/* A try costs a few thousand instructions, so these take well under 1% of a CPU. */
#define LB_IDLE_TRY_GAP_NS	(NSEC_PER_SEC / 512)
#define LB_LATEST_IDLE_TRY_NS	(32LL * NSEC_PER_SEC)

/**
 * struct lb_share - the QPs of one process
 * @node: in lb_shares
 * @owner: the process, which each QP holds; NULL for a QP of the kernel's
 * @members: the QPs; under lb_shares_mutex
 * @work: gives one turn
 * @lock: guards the rest; no lock is taken under it
 * @waiting: for their turns, oldest first
 * @serving: the one whose turn it is, or NULL
 * @last_idle_try: the latest time for which a long wait has set its timer
 */
struct lb_share {
	struct hlist_node node;
	const struct pid *owner;
	unsigned int members;
	struct work_struct work;

	spinlock_t lock;	/* see above */
	struct list_head waiting;
	struct lb_turn *serving;
	ktime_t last_idle_try;
};

static DEFINE_HASHTABLE(lb_shares, 8);
static DEFINE_MUTEX(lb_shares_mutex);
/* Apart from lb_wq, so that no process delays the kernel's writeback. */
static struct workqueue_struct *lb_user_wq;

static void lb_share_queue(struct lb_share *share)
{
	queue_work(share->owner ? lb_user_wq : lb_wq, &share->work);
}

/* Going to the back of the workqueue after each turn lets the other shares have theirs. */
static void lb_share_work(struct work_struct *work)
{
	struct lb_share *share = container_of(work, struct lb_share, work);
	struct lb_turn *turn;
	bool more;

	spin_lock_irq(&share->lock);
	turn = list_first_entry_or_null(&share->waiting, struct lb_turn, node);
	if (turn)
		list_del_init(&turn->node);
	WRITE_ONCE(share->serving, turn);
	spin_unlock_irq(&share->lock);
	if (!turn)
		return;

	turn->take(turn);

	spin_lock_irq(&share->lock);
	WRITE_ONCE(share->serving, NULL);
	more = !list_empty(&share->waiting);
	spin_unlock_irq(&share->lock);
	/* The mark before the wait queue; pairs with wait_var_event(). */
	smp_mb();
	wake_up_var(turn);
	if (more)
		lb_share_queue(share);
}

static struct lb_share *lb_share_find(const struct pid *owner)
{
	struct lb_share *share;

	hash_for_each_possible(lb_shares, share, node, (unsigned long)owner)
		if (share->owner == owner)
			break;
	return share;
}

/* @take may sleep, but not for anything that a process can hold up. */
int lb_share_join(struct lb_turn *turn, struct pid *owner, void (*take)(struct lb_turn *turn))
{
	/* A charge can sleep for long, so it comes before the mutex. */
	struct lb_share *new = kzalloc_obj(*new, GFP_KERNEL_ACCOUNT);

	if (!new)
		return -ENOMEM;
	new->owner = owner;
	INIT_WORK(&new->work, lb_share_work);
	spin_lock_init(&new->lock);
	INIT_LIST_HEAD(&new->waiting);
	INIT_LIST_HEAD(&turn->node);
	turn->take = take;

	mutex_lock(&lb_shares_mutex);
	turn->share = owner ? lb_share_find(owner) ?: new : new;
	if (!turn->share->members++ && owner)
		hash_add(lb_shares, &new->node, (unsigned long)owner);
	mutex_unlock(&lb_shares_mutex);

	if (turn->share != new)
		kfree(new);
	return 0;
}

/* Nothing but the turn itself can ask for another by now. A zeroed @turn may leave too. */
void lb_share_leave(struct lb_turn *turn)
{
	struct lb_share *share = turn->share;
	bool last;

	if (!share)
		return;
	spin_lock_irq(&share->lock);
	while (share->serving == turn) {
		spin_unlock_irq(&share->lock);
		wait_var_event(turn, READ_ONCE(share->serving) != turn);
		spin_lock_irq(&share->lock);
	}
	list_del(&turn->node);
	spin_unlock_irq(&share->lock);

	mutex_lock(&lb_shares_mutex);
	last = !--share->members;
	if (last)
		hash_del(&share->node);
	mutex_unlock(&lb_shares_mutex);

	if (last) {
		cancel_work_sync(&share->work);
		kfree(share);
	}
}

/* In any context. */
void lb_share_ask(struct lb_turn *turn)
{
	struct lb_share *share = turn->share;
	unsigned long flags;
	bool idle;

	spin_lock_irqsave(&share->lock, flags);
	idle = !share->serving && list_empty(&share->waiting);
	if (list_empty(&turn->node))
		list_add_tail(&turn->node, &share->waiting);
	spin_unlock_irqrestore(&share->lock, flags);
	if (idle)
		lb_share_queue(share);
}

bool lb_share_has_backlog(const struct lb_turn *turn)
{
	return !list_empty(&turn->share->waiting) || READ_ONCE(turn->share->serving);
}

/* Lengthen @nap so that the share's long waits, however many, are tried at a fixed rate. */
s64 lb_share_space_out(const struct lb_turn *turn, ktime_t now, s64 nap)
{
	struct lb_share *share = turn->share;
	unsigned long flags;

	spin_lock_irqsave(&share->lock, flags);
	share->last_idle_try = clamp(share->last_idle_try + LB_IDLE_TRY_GAP_NS, now,
				     now + LB_LATEST_IDLE_TRY_NS);
	nap = max(nap, share->last_idle_try - now);
	spin_unlock_irqrestore(&share->lock, flags);
	return nap;
}

int __init lb_shares_init(void)
{
	lb_user_wq = alloc_workqueue("rdma_loopback_user", WQ_UNBOUND, 0);
	return lb_user_wq ? 0 : -ENOMEM;
}

void lb_shares_exit(void)
{
	destroy_workqueue(lb_user_wq);
}
