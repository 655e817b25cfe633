// SPDX-License-Identifier: GPL-2.0
#include <argz.h>
#include <err.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "channel.h"
#include "words.h"

void words_add(struct words *words, const char *format, ...)
{
	va_list args;

	words->items = reallocarray(words->items, words->count + 2, sizeof(*words->items));
	va_start(args, format);
	if (!words->items || vasprintf(&words->items[words->count], format, args) < 0)
		err(EXIT_NO_GUEST, NULL);
	va_end(args);
	words->items[++words->count] = NULL;
}

void words_add_all(struct words *words, char * const *texts)
{
	for (; texts && *texts; texts++)
		words_add(words, "%s", *texts);
}

void words_free(struct words *words)
{
	while (words->count)
		free(words->items[--words->count]);
	free(words->items);
	words->items = NULL;
}

char *words_join(const struct words *words, char separator)
{
	char *text;
	size_t size;

	if (!words->count)
		return strdup("");
	if (argz_create(words->items, &text, &size))
		err(EXIT_NO_GUEST, NULL);
	argz_stringify(text, size, separator);
	return text;
}
