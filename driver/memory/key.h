/* SPDX-License-Identifier: GPL-2.0 */
/* Keys, and the regions and windows that they belong to. */
#ifndef LB_MEMORY_KEY_H
#define LB_MEMORY_KEY_H

#include "loopback_helper.h"
#include "memory/pages.h"
#include "trace/explain.h"

/* A key is an index into lb_keys, followed by a low byte that its owner may choose. */
#define LB_KEY_BYTE_BITS	8
#define LB_KEY_BYTE_MASK	0xffU
/* With this local key, a kernel QP's addresses are kernel addresses. */
#define LB_DMA_LKEY		BIT(LB_KEY_BYTE_BITS)

#define LB_WRITING_RIGHTS	(IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_WRITE | \
				 IB_ACCESS_REMOTE_ATOMIC)

enum lb_key_kind {
	LB_KEY_USER,
	LB_KEY_DMA,
	LB_KEY_FAST_REG,
	LB_KEY_WINDOW_1,
	LB_KEY_WINDOW_2,
};

/**
 * struct lb_key - what a key grants
 * @entry: in lb_keys. Its PD is the only one whose QPs can use the key.
 * @kind: what the key belongs to
 * @valid: whether the fields below mean anything
 * @value: all 32 bits, as they are now
 * @rights: IB_ACCESS_* flags
 * @qp_num: the only QP that a type 2 window serves
 * @iova: the address of the first byte, as requests give it
 * @length: in bytes
 * @offset: of the first byte in @pages
 * @pages: the memory, or NULL if addresses are kernel addresses
 * @stale: follows those pages in strict mode, else NULL
 * @lock: serialises those who change the key
 *
 * The fields below @valid change only while it is false and the entry has no
 * other holder. So a holder that has seen it true can go on using them.
 */
struct lb_key {
	struct lb_entry *entry;
	enum lb_key_kind kind;
	bool valid;
	u32 value;
	u32 rights;
	u32 qp_num;
	u64 iova;
	u64 length;
	u64 offset;
	const struct lb_pages *pages;
	struct lb_stale *stale;
	spinlock_t lock;	/* see above */
};

/*
 * The pages that map_mr_sg() has listed for the next registration. They are
 * apart from the live ones because the last registration may still be valid.
 */
struct lb_page_list {
	struct lb_pages pages;
	u32 count;
	u32 max;
};

struct lb_mr {
	struct ib_mr ibmr;
	struct lb_key key;
	struct lb_pages pages;
	/* The windows bound to the region, or -1 once it is being deregistered. */
	atomic_t windows;
	bool replaces;				/* a re-registration has made it */
	union {
		struct ib_umem *umem;		/* LB_KEY_USER, if it is pinned */
		struct lb_page_list next;	/* LB_KEY_FAST_REG */
	};
};

struct lb_mw {
	struct ib_mw ibmw;
	struct lb_key key;
	struct lb_mr *mr;	/* counts this window; under key.lock */
};

int lb_key_reserve(struct lb_key *key, const struct ib_pd *pd,
		   enum lb_key_kind kind);
int lb_key_inherit(struct lb_key *key, const struct ib_pd *pd, const struct lb_key *old);
void lb_key_remove(struct lb_key *key);

/* Get the key of @pd that has @index, whatever it allows. */
static inline struct lb_key *lb_key_get_own(const struct ib_pd *pd, u32 index,
					    struct lb_hint *hint)
{
	return lb_entry_get_in_pd(lb_table_find(&lb_keys, index, hint), pd);
}

/* Convert @addr, as a request gives it, to the address at which the process registered it. */
static inline u64 lb_key_user_address(const struct lb_key *key, u64 addr)
{
	return key->pages->base + key->offset + (addr - key->iova);
}

static inline bool lb_key_is_followed(const struct lb_key *key)
{
	return IS_ENABLED(CONFIG_RDMA_LOOPBACK_STRICT) && unlikely(key->stale);
}

static inline void lb_key_put(struct lb_key *key)
{
	lb_entry_put(key->entry);
}

#endif /* LB_MEMORY_KEY_H */
