// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <string.h>

#include "message.h"

#define TYPE_OFFSET	4
#define TAG_OFFSET	5
/* Tversion and Rversion go on with msize[4] length[2] version[length]. */
#define MSIZE_OFFSET	P9_HEADER_LEN
#define LENGTH_OFFSET	(MSIZE_OFFSET + 4)
#define VERSION_OFFSET	(LENGTH_OFFSET + 2)

/* Plain 9P2000 has no numbers, and Linux's client looks this very text up. */
#define EIO_TEXT	"Input/output error"

static __u32 get_number(const __u8 *field, unsigned int bytes)
{
	__u32 value = 0;

	while (bytes--)
		value = value << 8 | field[bytes];
	return value;
}

/* Returns the end of the field, as put_string() does. */
static __u8 *put_number(__u8 *field, unsigned int bytes, __u32 value)
{
	for (; bytes--; value >>= 8)
		*field++ = value;
	return field;
}

static __u8 *put_string(__u8 *field, const char *text)
{
	return mempcpy(put_number(field, 2, strlen(text)), text, strlen(text));
}

__u32 message_size(const __u8 *message)
{
	return get_number(message, P9_SIZE_LEN);
}

__u8 message_type(const __u8 *message)
{
	return message[TYPE_OFFSET];
}

__u16 message_tag(const __u8 *message)
{
	return get_number(message + TAG_OFFSET, 2);
}

struct request message_request(const __u8 *message)
{
	struct request request = { .tag = message_tag(message), .type = message_type(message) };

	request.flushes = request.type == P9_TFLUSH && message_size(message) >= P9_HEADER_LEN + 2;
	if (request.flushes)
		request.old_tag = get_number(message + P9_HEADER_LEN, 2);
	return request;
}

/* Linux's client also goes by how the version begins. */
static bool version_begins(const __u8 *message, const char *text)
{
	size_t length = strlen(text);

	return message_size(message) >= VERSION_OFFSET + length &&
	       get_number(message + LENGTH_OFFSET, 2) >= length &&
	       !memcmp(message + VERSION_OFFSET, text, length);
}

enum p9_dialect message_dialect(const __u8 *rversion)
{
	if (version_begins(rversion, "9P2000.L"))
		return P9_2000_L;
	return version_begins(rversion, "9P2000.u") ? P9_2000_U : P9_2000;
}

/* The server answers with no more than it is offered, so both ends keep the limit. */
void message_limit_msize(__u8 *message, __u32 limit)
{
	if (message_type(message) == P9_TVERSION && message_size(message) >= LENGTH_OFFSET &&
	    get_number(message + MSIZE_OFFSET, 4) > limit)
		put_number(message + MSIZE_OFFSET, 4, limit);
}

void message_write_failure(__u8 *reply, const struct request *request, enum p9_dialect dialect,
			   __u32 msize)
{
	__u8 *end = reply + P9_HEADER_LEN;

	if (request->type == P9_TFLUSH) {
		/* The protocol lets no flush fail. */
		reply[TYPE_OFFSET] = P9_RFLUSH;
	} else if (request->type == P9_TVERSION) {
		/* No form of error is agreed yet, and every dialect knows this refusal. */
		reply[TYPE_OFFSET] = P9_RVERSION;
		end = put_string(put_number(end, 4, msize), "unknown");
	} else if (dialect == P9_2000_L) {
		reply[TYPE_OFFSET] = P9_RLERROR;
		end = put_number(end, 4, EIO);
	} else {
		reply[TYPE_OFFSET] = P9_RERROR;
		end = put_string(end, EIO_TEXT);
		if (dialect == P9_2000_U)
			end = put_number(end, 4, EIO);
	}
	put_number(reply, P9_SIZE_LEN, end - reply);
	put_number(reply + TAG_OFFSET, 2, request->tag);
}
