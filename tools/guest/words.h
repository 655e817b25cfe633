/* SPDX-License-Identifier: GPL-2.0 */
/* A list of texts that grows, in the form that exec takes. */
#ifndef GUEST_WORDS_H
#define GUEST_WORDS_H

#include <stddef.h>

/* It ends with NULL, unless it is empty. */
struct words {
	char **items;
	size_t count;
};

[[gnu::format(printf, 2, 3)]]
void words_add(struct words *words, const char *format, ...);
/* @texts ends with NULL, or is NULL. */
void words_add_all(struct words *words, char * const *texts);
void words_free(struct words *words);
/* Returns a text to be freed. */
char *words_join(const struct words *words, char separator);

#endif
