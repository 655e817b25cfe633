// SPDX-License-Identifier: GPL-2.0
/*
 * WRITEs, READs and SENDs whose source and destination overlap. An adapter copies
 * from the lowest address up, so a move down gives what memmove() gives. A move up
 * leaves its destination undefined, but like any request must change nothing else.
 *
 * The world's memory is written by spoiled requests, and so has no known contents.
 * These moves have their own, with a context and two QPs that nothing spoils.
 */
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "fuzz.h"

/* The driver copies 256 KiB at a time. */
#define LENGTH_MAX (576 * KIB)
#define FIELD_SIZE (768 * KIB)
#define MOVE_SGES 3

/* One of the regions that all cover the field's pages. */
struct view {
	__u8 *mem;
	struct ibv_mr *mr;
	bool on_demand;
};

/* The places are offsets in the field. */
struct move {
	const struct operation *op;
	__u32 from, to, length;
	const struct view *source, *destination;
	bool lacks_pages;
};

static const struct operation {
	const char *name;
	enum ibv_wr_opcode opcode;
	enum goal goal;
} operations[] = {
	{ "WRITE", IBV_WR_RDMA_WRITE, WRITE_DOWN },
	{ "READ", IBV_WR_RDMA_READ, READ_DOWN },
	{ "SEND", IBV_WR_SEND, SEND_DOWN },
};

static struct endpoint requester, responder;
static struct view views[4];
/* If the field is shared, @alias maps it a second time. Otherwise it is @field. */
static __u8 *field, *alias;
static __u8 expected[FIELD_SIZE];

void overlap_open(void)
{
	bool shared = one_in(2);

	ep_open(&requester, OPTS(.sge = MOVE_SGES));
	ep_open(&responder, OPTS(.sge = MOVE_SGES, .pd = requester.pd));
	pair_connect(&requester, &responder);

	field = map_fresh(NULL, FIELD_SIZE, shared ? MAP_SHARED : MAP_PRIVATE, -1);
	alias = shared ? mremap(field, 0, FIELD_SIZE, MREMAP_MAYMOVE) : field;
	must(alias != MAP_FAILED);
	memset(expected, 0, FIELD_SIZE);

	for (unsigned int i = 0; i < ARRAY_SIZE(views); i++) {
		struct view *view = &views[i];

		view->mem = i < 2 ? field : alias;
		view->on_demand = i % 2;
		view->mr = ibv_reg_mr(requester.pd, view->mem, FIELD_SIZE,
				      view->on_demand ? ACCESS_PAGED : ACCESS_ALL);
		must(view->mr);
	}
}

static bool is_as_expected(size_t start, size_t end)
{
	if (!memcmp(field + start, expected + start, end - start))
		return true;
	while (field[start] == expected[start])
		start++;
	return complain("the byte at %#zx is %#x, not %#x", start, field[start], expected[start]);
}

void overlap_close(void)
{
	must(is_as_expected(0, FIELD_SIZE));
	pair_close(&requester, &responder);
	must(alias == field || !munmap(alias, FIELD_SIZE));
	must(!munmap(field, FIELD_SIZE));
}

static struct move pick_move(void)
{
	struct move move = { .op = pick(operations) };
	__u32 distance, low;
	bool up = one_in(4);

	move.length = 2 + (one_in(3) ? below(LENGTH_MAX) : random_size(64 * KIB));
	distance = 1 + random_size(MIN(move.length - 2, FIELD_SIZE - move.length - 1));
	low = below(FIELD_SIZE - move.length - distance + 1);
	move.from = up ? low : low + distance;
	move.to = up ? low + distance : low;
	move.source = pick(views);
	move.destination = one_in(2) ? move.source : pick(views);
	return move;
}

/* Leave a gap, so that the driver misses a page after it has copied others. */
static void make_gap(struct move *move, const struct view *view, __u32 start)
{
	struct ibv_sge sge = { (uintptr_t)view->mem + start, move->length, view->mr->lkey };
	__u32 off = below(move->length);

	if (view->on_demand && !one_in(4))
		must(!attempt(advise(requester.pd, IBV_ADVISE_MR_ADVICE_PREFETCH_WRITE,
				     IBV_ADVISE_MR_FLAG_FLUSH, sge)));
	if (one_in(4))
		return;
	take_pages(view->mem + start + off, 1 + below(move->length - off), alias != field);
	move->lacks_pages |= view->on_demand;
}

/* Cut a range into SGEs that follow each other, and return how many. */
static int cut(struct ibv_sge *sge, const struct view *view, __u32 start, __u32 length)
{
	int n = 1 + below(MOVE_SGES);

	for (int i = 0; i < n; i++) {
		__u32 part = i == n - 1 ? length : below(length);

		sge[i] = (struct ibv_sge){ (uintptr_t)view->mem + start, part, view->mr->lkey };
		start += part;
		length -= part;
	}
	return n;
}

static bool run_move(const struct move *move)
{
	enum ibv_wr_opcode opcode = move->op->opcode;
	struct ibv_sge from[MOVE_SGES], to[MOVE_SGES];
	int nr_from = cut(from, move->source, move->from, move->length);
	int nr_to = cut(to, move->destination, move->to, move->length);
	bool read = opcode == IBV_WR_RDMA_READ;
	struct request req;

	request_init(&req, &requester, opcode, 1, 0, 0);
	req.wr.sg_list = read ? to : from;
	req.wr.num_sge = read ? nr_to : nr_from;
	request_target(&req, (read ? from : to)->addr,
		       (read ? move->source : move->destination)->mr->rkey);
	if (takes_recv(opcode))
		must(!try_post_recv(&responder, 2, to, nr_to));
	must(!attempt(try_post(&requester, &req.wr)));
	return completes_exactly(&requester, &responder, opcode, move->length);
}

static const char *view_name(const struct view *view)
{
	if (view->mem == field)
		return view->on_demand ? "on demand" : "pinned";
	return view->on_demand ? "on demand, second mapping" : "pinned, second mapping";
}

static bool describe(const struct move *move)
{
	return complain("in a %s of %u bytes from %#x (%s) to %#x (%s)", move->op->name,
			move->length, move->from, view_name(move->source), move->to,
			view_name(move->destination));
}

void move_overlapping(void)
{
	struct move move = pick_move();
	size_t start = MIN(move.from, move.to), end = MAX(move.from, move.to) + move.length;
	bool down = move.to < move.from;

	/* Earlier moves have left repeats, among which a wrong byte could look right. */
	fill(expected + start, end - start, random_word());
	memcpy(field + start, expected + start, end - start);
	make_gap(&move, move.source, move.from);
	if (move.destination != move.source)
		make_gap(&move, move.destination, move.to);

	must(run_move(&move) || describe(&move));
	memmove(expected + move.to, down ? expected + move.from : field + move.to, move.length);
	must(is_as_expected(start - MIN(start, GUARD), MIN(end + GUARD, FIELD_SIZE)) ||
	     describe(&move));

	reach(down ? move.op->goal : MOVE_UP);
	if (down && !move.source->on_demand && !move.destination->on_demand)
		reach(PINNED_DOWN);
	if (down && move.lacks_pages)
		reach(PAGED_DOWN);
}
