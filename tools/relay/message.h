/* SPDX-License-Identifier: GPL-2.0 */
/* The little of 9P's wire format that the relay reads and writes. */
#ifndef RELAY_MESSAGE_H
#define RELAY_MESSAGE_H

#include <stdbool.h>
#include <linux/types.h>

/* A message starts size[4] type[1] tag[2]. */
#define P9_SIZE_LEN	4
#define P9_HEADER_LEN	7

enum p9_type {
	P9_RLERROR = 7,
	P9_TVERSION = 100,
	P9_RVERSION = 101,
	P9_RERROR = 107,
	P9_TFLUSH = 108,
	P9_RFLUSH = 109,
};

/* Each has its own form of error. */
enum p9_dialect {
	P9_2000,
	P9_2000_U,
	P9_2000_L,
};

/* What must be remembered of a request to answer it. */
struct request {
	__u16 tag;
	__u8 type;
	bool flushes;
	__u16 old_tag;		/* the request that it flushes */
};

/* Needs only the size field. */
__u32 message_size(const __u8 *message);

/* These need a whole message, whose size is at least P9_HEADER_LEN. */
__u8 message_type(const __u8 *message);
__u16 message_tag(const __u8 *message);
struct request message_request(const __u8 *message);
enum p9_dialect message_dialect(const __u8 *rversion);
void message_limit_msize(__u8 *message, __u32 limit);

/* Writes the reply that ends @request when there is no server. */
void message_write_failure(__u8 *reply, const struct request *request, enum p9_dialect dialect,
			   __u32 msize);

#endif
