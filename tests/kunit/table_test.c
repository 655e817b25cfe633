// SPDX-License-Identifier: GPL-2.0
/* The tables, and the lifetime rule in loopback_helper.h. */

#include <kunit/test.h>
#include <linux/delay.h>
#include <linux/prandom.h>

#include "loopback_helper.h"

#define FIRST_ID	5
#define NR_IDS		8

static struct lb_table table;

static int table_init(struct kunit *test)
{
	lb_table_init(&table, FIRST_ID, FIRST_ID + NR_IDS - 1);
	return 0;
}

static void table_exit(struct kunit *test)
{
	KUNIT_EXPECT_TRUE(test, xa_empty(&table.entries));
}

static void reserved_entry_is_hidden(struct kunit *test)
{
	struct lb_entry *entry = lb_table_reserve(&table, test);
	unsigned long id = 0;

	KUNIT_ASSERT_NOT_NULL(test, entry);
	KUNIT_EXPECT_NULL(test, lb_table_get(&table, entry->id));
	KUNIT_EXPECT_NULL(test, lb_table_get_next(&table, &id));
	lb_table_remove(&table, entry);
}

struct removal {
	struct work_struct work;
	struct lb_entry *entry;
};

static void remove_entry(struct work_struct *work)
{
	lb_table_remove(&table, container_of(work, struct removal, work)->entry);
}

static void removal_waits_for_holders(struct kunit *test)
{
	struct removal removal = { .entry = lb_table_reserve(&table, test) };

	KUNIT_ASSERT_NOT_NULL(test, removal.entry);
	lb_entry_publish(removal.entry);
	KUNIT_ASSERT_PTR_EQ(test, lb_table_get(&table, FIRST_ID), (void *)test);
	KUNIT_EXPECT_FALSE(test, lb_entry_has_other_holders(removal.entry));
	KUNIT_ASSERT_PTR_EQ(test, lb_table_get(&table, FIRST_ID), (void *)test);
	KUNIT_EXPECT_TRUE(test, lb_entry_has_other_holders(removal.entry));

	INIT_WORK_ONSTACK(&removal.work, remove_entry);
	queue_work(lb_wq, &removal.work);
	/* Once the table's share is gone, only the two holds are left to wait for. */
	while (refcount_read(&removal.entry->users) > 2)
		msleep(20);
	KUNIT_EXPECT_NULL(test, lb_table_get(&table, FIRST_ID));
	KUNIT_EXPECT_TRUE(test, lb_entry_has_other_holders(removal.entry));
	lb_entry_put(removal.entry);
	KUNIT_EXPECT_TRUE(test, work_busy(&removal.work));

	lb_entry_put(removal.entry);
	flush_work(&removal.work);
	destroy_work_on_stack(&removal.work);
}

static void *look_up(u32 id, struct lb_hint *hint)
{
	struct lb_entry **object;

	guard(rcu)();
	object = lb_entry_get(lb_table_find(&table, id, hint));
	if (object)
		lb_entry_put(*object);
	return object;
}

static void hint_follows_the_table(struct kunit *test)
{
	struct lb_entry *entries[NR_IDS], *heir;
	struct lb_hint hint = {};
	int i;

	KUNIT_EXPECT_NULL(test, look_up(FIRST_ID, &hint));
	for (i = 0; i < NR_IDS; i++) {
		entries[i] = lb_table_reserve(&table, &entries[i]);
		KUNIT_ASSERT_NOT_NULL(test, entries[i]);
		KUNIT_EXPECT_NULL(test, look_up(FIRST_ID + i, &hint));
		lb_entry_publish(entries[i]);
		KUNIT_EXPECT_PTR_EQ(test, look_up(FIRST_ID + i, &hint), (void *)&entries[i]);
	}

	/* The table is full, so the number that the hint has is given out again. */
	lb_table_remove(&table, entries[NR_IDS - 1]);
	heir = lb_table_reserve(&table, &heir);
	KUNIT_ASSERT_NOT_NULL(test, heir);
	lb_entry_publish(heir);
	KUNIT_EXPECT_PTR_EQ(test, look_up(FIRST_ID + NR_IDS - 1, &hint), (void *)&heir);

	entries[NR_IDS - 1] = heir;
	for (i = 0; i < NR_IDS; i++)
		lb_table_remove(&table, entries[i]);
}

/* The model is an array, and a hand that goes round it. */
static void numbers_go_round(struct kunit *test)
{
	struct lb_entry *model[NR_IDS] = {}, *entry;
	unsigned int hand = 0, used = 0, step, i;
	struct rnd_state random;

	prandom_seed_state(&random, 1);
	for (step = 0; step < 1000; step++) {
		i = prandom_u32_state(&random) % NR_IDS;
		KUNIT_ASSERT_PTR_EQ(test, lb_table_get(&table, FIRST_ID + i),
				    model[i] ? (void *)&model[i] : NULL);
		if (model[i])
			lb_entry_put(model[i]);

		if (model[i] && prandom_u32_state(&random) % 2) {
			lb_table_remove(&table, model[i]);
			model[i] = NULL;
			used--;
		} else if (used == NR_IDS) {
			KUNIT_ASSERT_NULL(test, lb_table_reserve(&table, test));
		} else {
			while (model[hand])
				hand = (hand + 1) % NR_IDS;
			entry = lb_table_reserve(&table, &model[hand]);
			KUNIT_ASSERT_NOT_NULL(test, entry);
			KUNIT_ASSERT_EQ(test, entry->id, FIRST_ID + hand);
			lb_entry_publish(entry);
			model[hand] = entry;
			hand = (hand + 1) % NR_IDS;
			used++;
		}
	}
	for (i = 0; i < NR_IDS; i++)
		if (model[i])
			lb_table_remove(&table, model[i]);
}

static struct kunit_case table_cases[] = {
	KUNIT_CASE(reserved_entry_is_hidden),
	KUNIT_CASE(removal_waits_for_holders),
	KUNIT_CASE(hint_follows_the_table),
	KUNIT_CASE(numbers_go_round),
	{}
};

static struct kunit_suite table_suite = {
	.name = "rdma_loopback_table",
	.init = table_init,
	.exit = table_exit,
	.test_cases = table_cases,
};

kunit_test_suite(table_suite);
