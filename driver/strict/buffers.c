// SPDX-License-Identifier: GPL-2.0
/*
 * Finds the mistakes that a program can make with a request's memory between the post and
 * the moment when the request runs. A change after that is not reported: the peer already
 * has the data, so an adapter would have sent the same bytes.
 */

#include "memory/copy.h"
#include "strict/stale.h"
#include "strict/strict.h"

static struct lb_access lb_local_access(struct lb_qp *qp)
{
	return (struct lb_access) {
		.qp = &qp->ibqp,
		.pd = qp->ibqp.pd,
		.hint = &qp->sq.local_key,
	};
}

/* Get a key that allows @sge, or NULL. A bad key is reported later, when the request runs. */
static struct lb_key *lb_local_key(struct lb_qp *qp, const struct ib_sge *sge,
				   struct lb_hint *hint)
{
	const struct lb_access access = {
		.qp = &qp->ibqp, .pd = qp->ibqp.pd, .hint = hint, .quiet = true,
	};
	struct lb_key *key;

	if (lb_key_get(&access, sge->lkey, sge->addr, sge->length, &key))
		return NULL;
	/* Only these two kinds will still mean the same when the request runs. */
	if (key->kind == LB_KEY_USER || key->kind == LB_KEY_DMA)
		return key;
	lb_key_put(key);
	return NULL;
}

/* Returns whether every SGE has a key that lasts until it is deregistered. */
static bool lb_examine_sges(struct lb_qp *qp, const struct lb_wqe *wqe, struct lb_record *record)
{
	const struct ib_sge *sge;
	struct lb_key *key;
	bool lasting = true;

	record->by_address = true;
	for (sge = wqe->sge; sge < wqe->sge + wqe->num_sge; sge++) {
		if (!sge->length || (!qp->user && sge->lkey == LB_DMA_LKEY))
			continue;
		key = lb_local_key(qp, sge, &qp->sq.local_key);
		if (!key) {
			record->by_address = false;
			lasting = false;
			continue;
		}
		if (key->stale)
			lb_stale_check(key, qp->ibqp.qp_num, &wqe->label, sge->addr, sge->length);
		if (key->kind == LB_KEY_USER)
			record->by_address &= key->pages->mm &&
					      lb_key_user_address(key, sge->addr) == sge->addr;
		lb_key_put(key);
	}
	return lasting;
}

/*
 * Return the bit of the finding to report if the key @value is destroyed, or 0 if there is
 * no such key. This may look at another user's key, but reveals nothing: the bit is used
 * only if the request later fails with LB_CAUSE_KEY_UNKNOWN.
 */
static u32 lb_existence(u32 value)
{
	struct lb_entry *entry;

	entry = xa_load(&lb_keys.entries, value >> LB_KEY_BYTE_BITS);
	if (!entry || !refcount_read(&entry->users))
		return 0;
	return BIT(READ_ONCE(entry->is_window) ? LB_WINDOW_IN_USE : LB_MR_IN_USE);
}

/*
 * Return a bit for each kind of object that the request uses, and that exists now. If one
 * of its keys is already missing, no key is later reported as destroyed too early.
 */
static u32 lb_existing_objects(const struct lb_qp *qp, const struct lb_wqe *wqe, bool lasting)
{
	u32 ah = lb_qp_is_datagram(qp) && qp->user && wqe->ud.ah_num ? BIT(LB_AH_IN_USE) : 0;

	if (wqe->opcode == IB_WR_BIND_MW)
		return !wqe->binding.length || lb_existence(wqe->binding.mr_key) ?
		       lb_existence(wqe->binding.key) : 0;
	if (!lasting)
		return ah;
	if (wqe->remote_rights && wqe->remote.length)
		return lb_existence(wqe->remote.lkey);
	return ah | (wqe->num_sge ? BIT(LB_MR_IN_USE) : 0);
}

static bool lb_overlap(const struct ib_sge *a, const struct ib_sge *b)
{
	return a->length && b->length &&
	       (a->addr - b->addr < b->length || b->addr - a->addr < a->length);
}

/* An SGE of @wqe that overlaps one of @read, or NULL. */
static const struct ib_sge *lb_shared_sge(const struct lb_wqe *wqe, const struct lb_wqe *read,
					  bool by_address)
{
	const struct ib_sge *sge, *other;

	for (sge = wqe->sge; sge < wqe->sge + wqe->num_sge; sge++)
		for (other = read->sge; other < read->sge + read->num_sge; other++)
			if ((by_address || sge->lkey == other->lkey) && lb_overlap(sge, other))
				return sge;
	return NULL;
}

/* Check a SEND or WRITE against an earlier READ or atomic whose slot is not yet freed. */
static void lb_examine_pair(struct lb_qp *qp, u64 serial, u64 read_serial, bool in_flight)
{
	const struct lb_wqe *wqe = lb_request(qp, serial), *read = lb_request(qp, read_serial);
	struct lb_record *record = lb_record(qp, serial), *other = lb_record(qp, read_serial);
	bool by_address = record->by_address && other->by_address, found = false;
	const struct ib_sge *sge = lb_shared_sge(wqe, read, by_address);

	/* If the READ may change the source, a different checksum is not the program's fault. */
	if (read_serial >= lb_head(qp) && (sge || !by_address))
		record->summed = false;
	if (!in_flight)
		return;

	if (sge)
		found = lb_find_in(qp, wqe, LB_UNFENCED_SOURCE,
				   "the %s request has no fence, but its buffer at %#llx is still being filled by an earlier %s (wr_id %#llx)",
				   lb_opcode_of(wqe), qp->user ? sge->addr : 0,
				   lb_opcode_of(read), qp->user ? read->label.wr_id : 0);
	if (wqe->op->kind == LB_OP_WRITE && read->op->kind == LB_OP_READ &&
	    wqe->remote.lkey == read->remote.lkey && lb_overlap(&wqe->remote, &read->remote))
		found |= lb_find_in(qp, wqe, LB_UNFENCED_OVERWRITE,
				    "the rdma_write request has no fence, but its target at %#llx is still being read by an earlier rdma_read (wr_id %#llx)",
				    qp->user ? wqe->remote.addr : 0,
				    qp->user ? read->label.wr_id : 0);
	if (found)
		other->overtaker = serial;
}

/*
 * A READ or atomic counts as in flight until its slot is freed, a fence is posted, or
 * max_rd_atomic later ones have been posted. An adapter would finish it before it went past
 * any of those.
 */
static void lb_examine_order(struct lb_qp *qp, u64 serial, int *budget)
{
	const struct lb_wqe *wqe = lb_request(qp, serial);
	struct lb_record *record = lb_record(qp, serial);
	struct lb_strict *strict = qp->strict;
	u64 back, read;

	if (wqe->flags & IB_SEND_FENCE)
		strict->nr_fenced = strict->nr_reads;

	for (back = 1; back <= strict->nr_reads; back++) {
		bool in_flight = back <= qp->attr.max_rd_atomic &&
				 back <= strict->nr_reads - strict->nr_fenced;

		/* We keep no older READs, and one of them may still fill the source. */
		if (back > ARRAY_SIZE(strict->reads)) {
			record->summed = false;
			break;
		}
		read = strict->reads[(strict->nr_reads - back) % ARRAY_SIZE(strict->reads)];
		if (read < strict->freed)
			break;
		record->reads += in_flight;
		if (!(wqe->op->flags & LB_OP_GATHERS))
			continue;
		lb_examine_pair(qp, serial, read, in_flight);
		*budget -= LB_COMPARISON_COST * (1 + wqe->num_sge * lb_request(qp, read)->num_sge);
	}

	if (wqe->op->flags & LB_OP_SCATTERS) {
		record->reads = min_t(u32, record->reads + 1, qp->attr.max_rd_atomic);
		strict->reads[strict->nr_reads++ % ARRAY_SIZE(strict->reads)] = serial;
	}
}

void lb_buffers_examine(struct lb_qp *qp, u64 serial, int *budget)
{
	const struct lb_wqe *wqe = lb_request(qp, serial);
	struct lb_record *record = lb_record(qp, serial);
	bool lasting = lb_examine_sges(qp, wqe, record);

	record->existed = lb_existing_objects(qp, wqe, lasting);
	record->summed = lasting && wqe->num_sge && wqe->op->flags & LB_OP_GATHERS &&
			 lb_checks(qp->strict->checker, LB_BUFFER_CHANGED);
	lb_examine_order(qp, serial, budget);
}

/* Add one slice of the source buffer to the checksum. Returns true when none is left. */
static bool lb_sum_slice(struct lb_qp *qp, u64 serial, struct lb_sum *sum,
			 struct lb_runner *runner)
	__must_hold(&qp->sq.lock)
{
	struct lb_cursor cursor = { .access = lb_local_access(qp) };
	const struct lb_wqe *wqe = lb_request(qp, serial);
	struct lb_record *record = lb_record(qp, serial);
	const void *bytes;
	u32 left, length;

	if (!record->summed)
		return true;
	if (!sum->offset)
		xxh64_reset(&sum->state, 0);
	left = lb_runner_spend(runner, wqe->length - sum->offset);

	lb_runner_unlock(qp, runner);
	if (lb_cursor_open(&cursor, wqe->sge, sum->offset, sum->offset + left))
		for (; left && (bytes = lb_cursor_take(&cursor, left, &length)); left -= length) {
			xxh64_update(&sum->state, bytes, length);
			sum->offset += length;
		}
	lb_cursor_close(&cursor);
	lb_runner_lock(qp, runner);

	record->summed = !left;
	return left || sum->offset == wqe->length;
}

/* These two return false if they need another slice. */
bool lb_buffers_sum(struct lb_qp *qp, u64 serial, struct lb_runner *runner)
{
	if (!lb_record(qp, serial)->summed)
		return true;
	if (!lb_sum_slice(qp, serial, &qp->strict->first_sum, runner))
		return false;
	lb_record(qp, serial)->sum = xxh64_digest(&qp->strict->first_sum.state);
	return true;
}

bool lb_buffers_compare(struct lb_qp *qp, u64 serial, struct lb_runner *runner)
{
	const struct lb_wqe *wqe = lb_request(qp, serial);
	struct lb_record *record = lb_record(qp, serial);
	struct lb_sum *sum = &qp->strict->second_sum;

	if (!lb_sum_slice(qp, serial, sum, runner))
		return false;
	if (record->summed && xxh64_digest(&sum->state) != record->sum) {
		record->summed = false;
		lb_find_in(qp, wqe, LB_BUFFER_CHANGED,
			   "the buffer of the %s request (%u bytes at %#llx) was changed before the request completed",
			   lb_opcode_of(wqe), wqe->length, qp->user ? wqe->sge->addr : 0);
	}
	/* A request that has to wait is compared at each try, if that is cheap. */
	record->summed &= wqe->length <= LB_SLICE;
	sum->offset = 0;
	return true;
}

/*
 * If the latest READ or atomic is being delayed, claim the watchpoints for its buffer.
 * Returns the claim's turn, or 0, and sets the range to watch.
 */
u64 lb_buffers_claim_watch(struct lb_qp *qp, u64 *addr, u32 *length)
{
	const struct lb_strict *strict = qp->strict;
	u64 serial = lb_last_read(strict);
	struct lb_checker *checker = strict->checker;
	const struct lb_wqe *wqe = lb_request(qp, serial);
	struct lb_record *record = lb_record(qp, serial);
	struct lb_key *key;

	if (!strict->nr_reads || serial < max(strict->released, lb_head(qp)) || record->watch ||
	    !wqe->num_sge || !wqe->sge->length || !lb_checks(checker, LB_RESULT_USED_EARLY))
		return 0;
	key = lb_local_key(qp, wqe->sge, &(struct lb_hint) {});
	if (!key)
		return 0;
	*addr = lb_key_user_address(key, wqe->sge->addr);
	/* A dma-buf has no address in the process. */
	*length = key->pages->mm ? min(wqe->sge->length, wqe->length) : 0;
	lb_key_put(key);
	/* An on-demand region can have any addresses. */
	if (!*length || !access_ok(u64_to_user_ptr(*addr), *length))
		return 0;
	record->watch = lb_watch_claim(&checker->watch);
	return record->watch;
}

void lb_buffers_end_watch(struct lb_qp *qp, u64 serial)
{
	const struct lb_wqe *wqe = lb_request(qp, serial);
	struct lb_record *record = lb_record(qp, serial);
	unsigned long ip;

	ip = record->watch ? lb_watch_end(&qp->strict->checker->watch, record->watch) : 0;
	if (ip && READ_ONCE(qp->state) == IB_QPS_RTS)
		lb_find_in(qp, wqe, LB_RESULT_USED_EARLY,
			   "the buffer of the %s request (%u bytes at %#llx) was read or written before the request completed, by the code at %#lx",
			   lb_opcode_of(wqe), wqe->length, wqe->sge->addr, ip);
	record->watch = 0;
}

static bool lb_blame_mr(struct lb_qp *qp, const struct lb_label *post, const char *what, u32 key)
{
	return lb_find(qp->strict->checker, LB_MR_IN_USE, qp->ibqp.qp_num, post,
		       "the %s request uses MR %#x, which was deregistered before the request completed",
		       what, key);
}

/* Report a request that fails because an object has gone since its post. */
static bool lb_blame_object(struct lb_qp *qp, u64 serial, enum lb_cause cause)
{
	const struct lb_wqe *wqe = lb_request(qp, serial);
	u32 existed = lb_record(qp, serial)->existed, key, i;
	bool binds = wqe->opcode == IB_WR_BIND_MW;

	if (cause == LB_CAUSE_BAD_AH && existed & BIT(LB_AH_IN_USE))
		return lb_find_in(qp, wqe, LB_AH_IN_USE,
				  "the %s request uses an AH that was destroyed before the request completed",
				  lb_opcode_of(wqe));
	if (cause != LB_CAUSE_KEY_UNKNOWN || !(existed & ~BIT(LB_AH_IN_USE)))
		return false;

	/* A SEND has no remote key. If its receive's is lost, that is the peer's finding. */
	key = binds ? wqe->binding.key : wqe->remote.lkey;
	if (existed & BIT(LB_WINDOW_IN_USE) && !lb_existence(key))
		return lb_find_in(qp, wqe, LB_WINDOW_IN_USE,
				  "the %s request uses window %#x, which was freed before the request completed",
				  lb_opcode_of(wqe), key);

	if (binds)
		key = wqe->binding.mr_key;
	for (i = 0; i < wqe->num_sge; i++)
		if (wqe->sge[i].length && !lb_existence(wqe->sge[i].lkey))
			key = wqe->sge[i].lkey;
	return key && lb_blame_mr(qp, &wqe->label, lb_opcode_of(wqe), key);
}

/*
 * Report a receive that fails because its MR has been deregistered. The driver does not see
 * the post of a receive, so this goes by the keys that were deregistered last.
 */
bool lb_buffers_blame_recv(struct lb_qp *qp, enum lb_cause cause)
{
	const struct lb_recv *recv = qp->recv;
	u32 i;

	for (i = 0; cause == LB_CAUSE_KEY_UNKNOWN && i < recv->num_sge; i++)
		if (lb_checker_saw_dereg(qp->strict->checker, recv->sge[i].lkey) &&
		    !lb_existence(recv->sge[i].lkey))
			return lb_blame_mr(qp, &recv->label, "receive", recv->sge[i].lkey);
	return false;
}

/* Returns true if the failure has been reported as a finding, and so needs no error entry. */
bool lb_buffers_blame(struct lb_qp *qp, u64 serial, enum lb_cause cause)
{
	const struct lb_wqe *wqe = lb_request(qp, serial);

	if (cause == LB_CAUSE_NO_RECEIVE && !qp->attr.rnr_retry)
		return lb_find_in(qp, wqe, LB_RECEIVER_NOT_READY,
				  "the %s request was posted before QP %u had a receive for it, and rnr_retry is 0",
				  lb_opcode_of(wqe), qp->attr.dest_qp_num);
	return lb_cause_has_finding(cause) || lb_blame_object(qp, serial, cause);
}
