// SPDX-License-Identifier: GPL-2.0
/*
 * A runner divides its slice into chunks, offers them to a helper on another CPU, and
 * starts to copy them itself. The helper takes any chunks that are left when it arrives. So
 * a helper that is late, or never runs, costs nothing.
 *
 * - The helper uses copies of the runner's cursors, and so relies on the keys that the
 *   runner holds. The runner goes on only when every chunk that was taken has been copied.
 * - Neither of them is preempted within a chunk.
 * - The runner copies the end of the slice last, because programs poll on it.
 *
 * A module cannot ask which CPU is idle. So the scheduler places the helper, and the helper
 * stops as soon as another task wants its CPU. After its last chunk it spins, so as to be
 * ready for the next slice or message. It spins for as long as it has helped, within the
 * bounds below.
 */

#include <linux/sched/clock.h>
#include <linux/sched/stat.h>

#include "split/hooks.h"
#include "trace/counters.h"

#define LB_CHUNK		SZ_32K
#define LB_TAIL			SZ_256
#define LB_LEAST_SPLIT		SZ_128K
#define LB_LEAST_LINGER_NS	(50 * NSEC_PER_USEC)
#define LB_MOST_LINGER_NS	(500 * NSEC_PER_USEC)
/* After a helper has found its CPU busy, none is woken for this long. */
#define LB_HELPER_REST_JIFFIES	DIV_ROUND_UP(HZ, 50)

/**
 * struct lb_offer - the slice that a CPU is copying
 * @untaken: chunks not yet taken. Decrementing it takes one, and gives the right to
 *	read the fields up to @failed.
 * @undone: chunks not yet copied
 * @to: at the start of the slice
 * @from: likewise
 * @length: of all chunks together
 * @failed: a chunk has missed a page
 * @helper: serves this CPU's offers
 * @wanted: @helper is queued or running
 * @rest_until: when @helper may be queued again
 */
struct lb_offer {
	atomic_t untaken;
	atomic_t undone;
	const struct lb_cursor *to;
	const struct lb_cursor *from;
	u32 length;
	bool failed;

	struct work_struct helper;
	bool wanted;
	u64 rest_until;
};

static DEFINE_PER_CPU_ALIGNED(struct lb_offer, lb_offers);
static struct workqueue_struct *lb_helper_wq;

/* Returns false if there was no chunk left. */
static bool lb_take_chunk(struct lb_offer *offer, bool helping)
{
	int after = atomic_dec_if_positive(&offer->untaken);
	struct lb_cursor to, from;
	u32 start;

	if (after < 0)
		return false;
	start = (DIV_ROUND_UP(offer->length, LB_CHUNK) - 1 - after) * LB_CHUNK;
	to = *offer->to;
	from = *offer->from;
	lb_cursor_skip(&to, start);
	lb_cursor_skip(&from, start);
	if (lb_copy(&to, &from, min_t(u32, offer->length - start, LB_CHUNK)))
		WRITE_ONCE(offer->failed, true);
	else if (helping)
		lb_count(to_lb_device(to.access.qp->device), LB_HELPED_CHUNKS);
	/* Order the chunk's bytes before the count; pairs with lb_offer_slice(). */
	atomic_dec_return_release(&offer->undone);
	return true;
}

static bool lb_may_linger(u64 start, u64 last_chunk)
{
	return local_clock() - last_chunk <
	       clamp_t(u64, last_chunk - start, LB_LEAST_LINGER_NS, LB_MOST_LINGER_NS);
}

static void lb_help(struct work_struct *work)
{
	struct lb_offer *offer = container_of(work, struct lb_offer, helper);
	u64 start = local_clock(), last = start;
	bool alone, taken;

	do {
		preempt_disable();
		alone = single_task_running();
		taken = alone && lb_take_chunk(offer, true);
		preempt_enable();
		if (taken)
			last = local_clock();
		else
			cpu_relax();
		/* Also a quiescent state, which a kernel without preemption needs. */
		cond_resched();
	} while (alone && (taken || lb_may_linger(start, last)));

	if (!alone)
		WRITE_ONCE(offer->rest_until, get_jiffies_64() + LB_HELPER_REST_JIFFIES);
	WRITE_ONCE(offer->wanted, false);
}

/* Returns whether a helper may come. */
static bool lb_call_helper(struct lb_offer *offer)
{
	if (READ_ONCE(offer->wanted))
		return true;
	if (num_online_cpus() == 1 || time_before64(get_jiffies_64(), READ_ONCE(offer->rest_until)))
		return false;
	WRITE_ONCE(offer->wanted, true);
	queue_work(lb_helper_wq, &offer->helper);
	return true;
}

/* Returns false if the bytes have to be copied again. The cursors do not move. */
static bool lb_offer_slice(struct lb_offer *offer, const struct lb_cursor *to,
			   const struct lb_cursor *from, u32 length)
{
	int chunks = DIV_ROUND_UP(length, LB_CHUNK);

	offer->to = to;
	offer->from = from;
	offer->length = length;
	offer->failed = false;
	atomic_set(&offer->undone, chunks);
	/* Order those stores before the offer of the chunks; pairs with lb_take_chunk(). */
	atomic_set_release(&offer->untaken, chunks);

	while (lb_take_chunk(offer, false))
		;
	atomic_cond_read_acquire(&offer->undone, !VAL);
	return !offer->failed;
}

/* Whether the next @length bytes are in one SGE of a process's memory, which is held. */
static bool lb_can_split(struct lb_cursor *cursor, u32 length)
{
	return cursor->key && cursor->key->pages && cursor->key->pages->mm &&
	       cursor->span + cursor->in_sge >= length && lb_cursor_hold(cursor);
}

/*
 * One CPU that copies forwards can move bytes down within a buffer, but two cannot. So look
 * for the start of the source among the destination's pages. Addresses would not tell, as
 * shared memory can be mapped anywhere at either end. An absent page counts as an overlap.
 */
static bool lb_may_overwrite_source(const struct lb_cursor *to, const struct lb_cursor *from,
				    u32 length)
{
	struct lb_cursor walker = *to;
	const void *piece;
	u32 size;

	/* No other process can write to an anonymous page. */
	if (to->key->pages->mm != from->key->pages->mm &&
	    folio_test_anon(virt_to_folio(from->addr)))
		return false;

	for (; length; length -= size) {
		piece = lb_cursor_take(&walker, length, &size);
		if (!piece || (from->addr >= piece && from->addr < piece + size))
			return true;
	}
	return false;
}

/* Like lb_copy(), for a task that cannot be preempted. On PREEMPT_RT it never splits. */
u32 lb_copy_split(struct lb_cursor *to, struct lb_cursor *from, u32 length)
{
	struct lb_offer *offer = raw_cpu_ptr(&lb_offers);

	if (!IS_ENABLED(CONFIG_PREEMPT_RT) && length >= LB_LEAST_SPLIT &&
	    lb_can_split(from, length) && lb_can_split(to, length) &&
	    !lb_may_overwrite_source(to, from, length) && lb_call_helper(offer) &&
	    lb_offer_slice(offer, to, from, length - LB_TAIL)) {
		lb_cursor_skip(to, length - LB_TAIL);
		lb_cursor_skip(from, length - LB_TAIL);
		length = LB_TAIL;
	}
	return to->cause || from->cause ? length : lb_copy(to, from, length);
}

int __init lb_split_init(void)
{
	int cpu;

	for_each_possible_cpu(cpu)
		INIT_WORK(&per_cpu(lb_offers, cpu).helper, lb_help);
	lb_helper_wq = alloc_workqueue("rdma_loopback_copy", WQ_UNBOUND, 0);
	return lb_helper_wq ? 0 : -ENOMEM;
}

void lb_split_exit(void)
{
	destroy_workqueue(lb_helper_wq);
}
