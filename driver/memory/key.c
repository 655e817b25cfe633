// SPDX-License-Identifier: GPL-2.0
/* A key's place in the table. */

#include <linux/random.h>

#include "memory/key.h"

/* The PD is set here because the core sets its own copy only afterwards. */
static void lb_key_init(struct lb_key *key, const struct ib_pd *pd, enum lb_key_kind kind)
{
	WRITE_ONCE(key->entry->pd, pd);
	WRITE_ONCE(key->entry->is_window, kind >= LB_KEY_WINDOW_1);
	key->kind = kind;
	spin_lock_init(&key->lock);
}

int lb_key_reserve(struct lb_key *key, const struct ib_pd *pd,
		   enum lb_key_kind kind)
{
	key->entry = lb_table_reserve(&lb_keys, key);
	if (!key->entry)
		return -ENOMEM;

	lb_key_init(key, pd, kind);
	key->value = key->entry->id << LB_KEY_BYTE_BITS;
	/* A window starts with the byte 0, as programs bind with 0 and keep using the first key. */
	if (kind < LB_KEY_WINDOW_1)
		key->value |= get_random_u8();
	return 0;
}

/* Give @key the value of @old, whose place it is to take with lb_table_succeed(). */
int lb_key_inherit(struct lb_key *key, const struct ib_pd *pd, const struct lb_key *old)
{
	key->entry = lb_entry_alloc(key);
	if (!key->entry)
		return -ENOMEM;

	lb_key_init(key, pd, old->kind);
	key->entry->id = old->entry->id;
	key->value = old->value;
	return 0;
}

/* Returns once no copy uses the key any more. */
void lb_key_remove(struct lb_key *key)
{
	lb_table_remove(&lb_keys, key->entry);
}
