// SPDX-License-Identifier: GPL-2.0
/* The key check against a plain model, and revoking a key that is in use. */

#include <kunit/test.h>
#include <linux/prandom.h>

#include "device/context.h"
#include "memory/access.h"
#include "memory/rebind.h"

#define RIGHTS (IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_WRITE | \
		IB_ACCESS_REMOTE_READ | IB_ACCESS_REMOTE_ATOMIC)

struct fixture {
	struct lb_pd pds[2];
	struct ib_qp qp;
	struct lb_mr mr;
	struct lb_hint hint;
	struct rnd_state random;
};

static int fixture_init(struct kunit *test)
{
	struct fixture *f = kunit_kzalloc(test, sizeof(*f), GFP_KERNEL);

	if (!f || lb_key_reserve(&f->mr.key, &f->pds->ibpd, LB_KEY_FAST_REG))
		return -ENOMEM;
	lb_entry_publish(f->mr.key.entry);
	f->qp.pd = &f->pds->ibpd;
	prandom_seed_state(&f->random, 2);
	test->priv = f;
	return 0;
}

static void fixture_exit(struct kunit *test)
{
	struct fixture *f = test->priv;

	if (f)
		lb_key_remove(&f->mr.key);
}

static u32 below(struct fixture *f, u32 limit)
{
	return prandom_u32_state(&f->random) % limit;
}

/* A number close to where sums wrap, in 64 bits or in 32. */
static u64 near_an_edge(struct fixture *f)
{
	static const u64 edges[] = { 0, 0, SZ_4G, BIT_ULL(63) };

	return edges[below(f, ARRAY_SIZE(edges))] + below(f, 16) - 8;
}

/* This is in 128 bits, where nothing wraps. */
static enum lb_cause model(const struct lb_access *access,
			   const struct lb_key *key, u32 value, u64 addr,
			   u64 length)
{
	bool window = key->kind == LB_KEY_WINDOW_1 || key->kind == LB_KEY_WINDOW_2;

	if (access->pd != key->entry->pd)
		return LB_CAUSE_KEY_OTHER_PD;
	if (!key->valid)
		return LB_CAUSE_KEY_NOT_VALID;
	if (value != key->value)
		return LB_CAUSE_KEY_STALE;
	if (key->kind == LB_KEY_WINDOW_2 && key->qp_num != access->qp->qp_num)
		return LB_CAUSE_KEY_OTHER_QP;
	if ((window && access->origin == LB_LOCAL) ||
	    (key->kind == LB_KEY_DMA && access->origin == LB_REMOTE_USER))
		return LB_CAUSE_KEY_WRONG_KIND;
	if ((key->rights & access->rights) != access->rights)
		return LB_CAUSE_KEY_LACKS_RIGHT;
	if (length && (addr < key->iova || (__uint128_t)addr + length >
					   (__uint128_t)key->iova + key->length))
		return LB_CAUSE_KEY_OUT_OF_RANGE;
	return LB_CAUSE_NONE;
}

static enum lb_cause check(const struct lb_access *access, u32 value, u64 addr,
			   u64 length)
{
	guard(rcu)();
	return lb_key_check(access, value, addr, length);
}

static void check_matches_the_model(struct kunit *test)
{
	struct fixture *f = test->priv;
	struct lb_key *key = &f->mr.key;
	unsigned long seen = 0;
	int round;

	for (round = 0; round < 20000; round++) {
		struct lb_access access = {
			.qp = &f->qp,
			.pd = &f->pds[!below(f, 16)].ibpd,
			.hint = &f->hint,
			.rights = BIT(below(f, 5)) & RIGHTS,
			.origin = below(f, LB_REMOTE_USER + 1),
		};
		u32 value = key->value ^ (below(f, 16) ? 0 : BIT(below(f, 8)));
		u64 addr = near_an_edge(f), length = near_an_edge(f);
		enum lb_cause expected;

		key->kind = below(f, LB_KEY_WINDOW_2 + 1);
		key->valid = below(f, 16);
		key->qp_num = !below(f, 8);
		key->rights = RIGHTS & ~BIT(below(f, 8));
		key->iova = near_an_edge(f);
		key->length = near_an_edge(f);

		expected = model(&access, key, value, addr, length);
		seen |= BIT(expected);
		KUNIT_ASSERT_EQ_MSG(test, check(&access, value, addr, length),
				    expected, "in round %d", round);
	}
	KUNIT_EXPECT_EQ(test, seen, BIT(LB_CAUSE_NONE) |
			GENMASK(LB_CAUSE_KEY_WRONG_KIND, LB_CAUSE_KEY_STALE));
	KUNIT_EXPECT_EQ(test, refcount_read(&key->entry->users), 1);
}

static void reserved_keys_never_exist(struct kunit *test)
{
	struct fixture *f = test->priv;
	struct lb_access access = { .qp = &f->qp, .pd = &f->pds->ibpd, .hint = &f->hint };

	KUNIT_EXPECT_EQ(test, check(&access, 0, 0, 1), LB_CAUSE_KEY_UNKNOWN);
	KUNIT_EXPECT_EQ(test, check(&access, LB_DMA_LKEY, 0, 1), LB_CAUSE_KEY_UNKNOWN);
}

static void invalidation_waits_for_a_copy(struct kunit *test)
{
	struct fixture *f = test->priv;
	struct lb_access access = { .qp = &f->qp, .pd = &f->pds->ibpd, .hint = &f->hint };
	struct lb_key *key = &f->mr.key, *held;
	struct lb_binding binding = { .key = key->value };
	enum lb_cause first, use, bind, second;

	key->valid = true;
	scoped_guard(rcu)
		use = lb_key_get(&access, key->value, 0, 0, &held);
	KUNIT_ASSERT_EQ(test, use, LB_CAUSE_NONE);

	local_irq_disable();
	first = lb_key_invalidate(&f->qp, f->qp.pd, key->value);
	use = lb_key_check(&access, key->value, 0, 0);
	bind = lb_mr_register(&f->qp, &binding);
	lb_key_put(held);
	second = lb_key_invalidate(&f->qp, f->qp.pd, key->value);
	local_irq_enable();

	KUNIT_EXPECT_EQ(test, first, LB_CAUSE_BUSY);
	KUNIT_EXPECT_EQ(test, use, LB_CAUSE_KEY_NOT_VALID);
	KUNIT_EXPECT_EQ(test, bind, LB_CAUSE_BUSY);
	KUNIT_EXPECT_EQ(test, second, LB_CAUSE_NONE);
}

/* With no users, the entry would refuse a hold. So none has been tried. */
static void stranger_takes_no_hold(struct kunit *test)
{
	struct fixture *f = test->priv;
	struct lb_access access = { .qp = &f->qp, .pd = &f->pds[1].ibpd, .hint = &f->hint };

	refcount_set(&f->mr.key.entry->users, 0);
	KUNIT_EXPECT_EQ(test, check(&access, f->mr.key.value, 0, 0), LB_CAUSE_KEY_OTHER_PD);
}

static void window_waits_until_the_core_has_the_region(struct kunit *test)
{
	struct lb_mw *mw = kunit_kzalloc(test, sizeof(*mw), GFP_KERNEL);
	struct ib_uobject uobject = { .usecnt = ATOMIC_INIT(-1) };
	struct fixture *f = test->priv;
	struct lb_binding binding = { .length = 1, .mr_key = f->mr.key.value };
	enum lb_cause unknown, locked, settled;

	KUNIT_ASSERT_NOT_NULL(test, mw);
	KUNIT_ASSERT_EQ(test, lb_key_reserve(&mw->key, &f->pds->ibpd, LB_KEY_WINDOW_2), 0);
	lb_entry_publish(mw->key.entry);
	binding.key = mw->key.value;
	f->mr.key.rights = IB_ACCESS_MW_BIND;
	f->mr.key.length = 1;
	f->mr.key.valid = true;

	local_irq_disable();
	unknown = lb_mw_bind(&f->qp, &binding);
	f->mr.ibmr.uobject = &uobject;
	locked = lb_mw_bind(&f->qp, &binding);
	atomic_set(&uobject.usecnt, 0);
	settled = lb_mw_bind(&f->qp, &binding);
	local_irq_enable();
	lb_key_remove(&mw->key);

	KUNIT_EXPECT_EQ(test, unknown, LB_CAUSE_KEY_UNKNOWN);
	KUNIT_EXPECT_EQ(test, locked, LB_CAUSE_KEY_UNKNOWN);
	KUNIT_EXPECT_EQ(test, settled, LB_CAUSE_NONE);
}

static struct kunit_case key_cases[] = {
	KUNIT_CASE(check_matches_the_model),
	KUNIT_CASE(reserved_keys_never_exist),
	KUNIT_CASE(invalidation_waits_for_a_copy),
	KUNIT_CASE(stranger_takes_no_hold),
	KUNIT_CASE(window_waits_until_the_core_has_the_region),
	{}
};

static struct kunit_suite key_suite = {
	.name = "rdma_loopback_key",
	.init = fixture_init,
	.exit = fixture_exit,
	.test_cases = key_cases,
};

kunit_test_suite(key_suite);
