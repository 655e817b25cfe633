// SPDX-License-Identifier: GPL-2.0
/* The copy loop on random layouts, against a model that moves single bytes. */

#include <kunit/test.h>
#include <linux/prandom.h>

#include "device/context.h"
#include "memory/copy.h"

#define ARENA		SZ_4K
#define MIN_SHIFT	4
#define NR_SGES		6

/* A region whose blocks lie all over an arena, and a list of parts of it. */
struct side {
	u8 arena[ARENA];
	unsigned long blocks[ARENA >> MIN_SHIFT];
	struct lb_pages pages;
	struct lb_key key;
	struct ib_sge sge[NR_SGES];
	struct lb_cursor cursor;
	struct lb_hint hint;
};

struct fixture {
	struct lb_pd pd;
	struct ib_qp qp;
	struct side from, to;
	u8 expected[ARENA];
	struct rnd_state random;
};

static u32 below(struct fixture *f, u32 limit)
{
	return prandom_u32_state(&f->random) % limit;
}

static void remove_key(void *key)
{
	lb_key_remove(key);
}

static int side_init(struct kunit *test, struct fixture *f, struct side *side)
{
	int err = lb_key_reserve(&side->key, &f->pd.ibpd, LB_KEY_USER);

	if (err)
		return err;
	side->pages.blocks = side->blocks;
	side->key.pages = &side->pages;
	side->key.valid = true;
	side->cursor.access = (struct lb_access) {
		.qp = &f->qp,
		.pd = &f->pd.ibpd,
		.hint = &side->hint,
	};
	lb_entry_publish(side->key.entry);
	return kunit_add_action_or_reset(test, remove_key, &side->key);
}

static int copy_init(struct kunit *test)
{
	struct fixture *f = kunit_kzalloc(test, sizeof(*f), GFP_KERNEL);

	if (!f)
		return -ENOMEM;
	f->qp.pd = &f->pd.ibpd;
	prandom_seed_state(&f->random, 3);
	test->priv = f;
	return side_init(test, f, &f->from) ?: side_init(test, f, &f->to);
}

/* Returns the length of the list. Its SGEs do not overlap, and some are empty. */
static u32 lay_out(struct fixture *f, struct side *side)
{
	unsigned int shift = MIN_SHIFT + below(f, 7), count = ARENA >> shift, i;
	struct lb_key *key = &side->key;
	u32 total = 0, share;

	prandom_bytes_state(&f->random, side->arena, ARENA);
	side->pages.shift = shift;
	for (i = 0; i < count; i++)
		side->blocks[i] = (unsigned long)side->arena + (i << shift);
	/* Few swaps leave runs of neighbours, which the loop merges. */
	for (i = below(f, count); i; i--) {
		unsigned int a = below(f, count), b = below(f, count);

		swap(side->blocks[a], side->blocks[b]);
	}

	key->offset = below(f, 100);
	key->length = ARENA - key->offset;
	key->iova = (u64)prandom_u32_state(&f->random) << below(f, 31);
	share = key->length / NR_SGES;
	for (i = 0; i < NR_SGES; i++) {
		struct ib_sge *sge = &side->sge[i];

		sge->length = below(f, 4) ? below(f, share + 1) : 0;
		sge->addr = key->iova + (NR_SGES - 1 - i) * share +
			    below(f, share - sge->length + 1);
		sge->lkey = sge->length ? key->value : 0;
		total += sge->length;
	}
	return total;
}

/* Where byte @n of the list is in the arena. */
static size_t locate(const struct side *side, u32 n)
{
	const struct ib_sge *sge = side->sge;
	u64 offset, size = BIT(side->pages.shift);

	while (n >= sge->length)
		n -= sge++->length;
	offset = sge->addr + n - side->key.iova + side->key.offset;
	return side->blocks[offset / size] + offset % size -
	       (unsigned long)side->arena;
}

static bool copy_slice(struct fixture *f, u32 offset, u32 slice, u32 length)
{
	struct lb_cursor *from = &f->from.cursor, *to = &f->to.cursor;
	bool done;

	guard(rcu)();
	done = lb_cursor_open(from, f->from.sge, offset, length) &&
	       lb_cursor_open(to, f->to.sge, offset, length) &&
	       !lb_copy(to, from, slice);
	lb_cursor_close(from);
	lb_cursor_close(to);
	return done;
}

static void copy_matches_the_model(struct kunit *test)
{
	struct fixture *f = test->priv;
	u32 length, offset, slice, n;
	int round;

	for (round = 0; round < 500; round++) {
		length = lay_out(f, &f->from);
		n = lay_out(f, &f->to);
		length = min(length, n);

		memcpy(f->expected, f->to.arena, ARENA);
		for (n = 0; n < length; n++)
			f->expected[locate(&f->to, n)] = f->from.arena[locate(&f->from, n)];

		for (offset = 0; offset < length; offset += slice) {
			slice = 1 + below(f, length - offset);
			KUNIT_ASSERT_TRUE(test, copy_slice(f, offset, slice, length));
		}
		KUNIT_ASSERT_EQ_MSG(test, memcmp(f->to.arena, f->expected, ARENA), 0,
				    "in round %d", round);
	}
	KUNIT_EXPECT_EQ(test, refcount_read(&f->from.key.entry->users), 1);
	KUNIT_EXPECT_EQ(test, refcount_read(&f->to.key.entry->users), 1);
}

static void overlapping_bytes_move_intact(struct kunit *test)
{
	struct fixture *f = test->priv;
	struct lb_cursor from, to;
	u8 *arena = f->to.arena;
	int shift;

	for (shift = -20; shift <= 20; shift++) {
		prandom_bytes_state(&f->random, arena, ARENA);
		memcpy(f->expected, arena + 100, 1000);
		lb_cursor_open_buffer(&from, arena + 100, 1000);
		lb_cursor_open_buffer(&to, arena + 100 + shift, 1000);
		KUNIT_ASSERT_EQ(test, lb_copy(&to, &from, 1000), 0);
		KUNIT_EXPECT_EQ(test, memcmp(arena + 100 + shift, f->expected, 1000), 0);
	}
}

static void key_that_goes_away_stops_the_copy(struct kunit *test)
{
	struct fixture *f = test->priv;
	struct side *side = &f->from;
	struct lb_cursor to;
	bool opened, copied;
	u32 length;

	do {
		length = lay_out(f, side);
	} while (!side->sge[0].length || !side->sge[1].length);

	lb_cursor_open_buffer(&to, f->expected, length);
	rcu_read_lock();
	opened = lb_cursor_open(&side->cursor, side->sge, 0, length);
	side->key.valid = false;
	copied = opened && !lb_copy(&to, &side->cursor, length);
	lb_cursor_close(&side->cursor);
	rcu_read_unlock();

	KUNIT_EXPECT_TRUE(test, opened && !copied);
	KUNIT_EXPECT_EQ(test, side->cursor.cause, LB_CAUSE_KEY_NOT_VALID);
	KUNIT_EXPECT_EQ(test, to.span, length - side->sge[0].length);
}

static struct kunit_case copy_cases[] = {
	KUNIT_CASE(copy_matches_the_model),
	KUNIT_CASE(overlapping_bytes_move_intact),
	KUNIT_CASE(key_that_goes_away_stops_the_copy),
	{}
};

static struct kunit_suite copy_suite = {
	.name = "rdma_loopback_copy",
	.init = copy_init,
	.test_cases = copy_cases,
};

kunit_test_suite(copy_suite);
