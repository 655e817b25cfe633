// SPDX-License-Identifier: GPL-2.0
/*
 * The driver, like most adapters, gives an MR one key for both uses. So the program gets an
 * lkey with a mark, which each post takes off again. The rkey stays as it is, since a peer
 * may not have this library. No key of the driver's has its top bit set.
 */
#include "objects.h"

#define MARK		0x90000000U
#define TOP_DIGIT(key)	((key) >> 28)

/* A bit for the first hexadecimal digit of each key that we have marked. */
static unsigned int digits;

void key_mark(struct mr *mr)
{
	struct ibv_mr *ibv = mr->object.ibv;

	ibv->lkey = mr->object.number ^ MARK;
	mr->is_marked = true;
	POKE(digits, digits | 1 << TOP_DIGIT(ibv->lkey));
}

/*
 * The driver counts its keys up, so a peer's begin as ours do. What begins otherwise is
 * rubbish, and the driver's explanation should show it as it is.
 */
__u32 key_reveal(__u32 key)
{
	return key >> 31 && PEEK(digits) & 1 << TOP_DIGIT(key) ? key ^ MARK : key;
}
